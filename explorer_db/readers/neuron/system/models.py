"""Ties each execution to its model.

What the hardware reports names only the core and the execution. The host's calls for the same
execution name the model, and may come anywhere in the file.
"""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.common.arrays import texts
from explorer_db.common.issues import Issue
from explorer_db.readers.base import Context
from explorer_db.readers.common.spool import Spool
from explorer_db.readers.neuron.system.spans import Spans

# A model switch may name the model that leaves, so the call that prepares the execution counts
# before any other. Where the witnesses disagree, the model is unknown.
_TIED = """
    WITH best AS (
        FROM witnesses QUALIFY prepares = max(prepares) OVER (PARTITION BY nc_idx, exec_id)
    ),
    agreed AS (
        SELECT nc_idx, exec_id, min(model_id) AS model, min(model_name) AS model_name FROM best
        GROUP BY ALL HAVING min(model_id) = max(model_id)
    )
    SELECT untied.* REPLACE (
        model AS model_id,
        CASE WHEN model IS NULL THEN extra_attributes_json ELSE json_merge_patch(
            json_merge_patch('{}', json_object('model_id', model, 'model_name', model_name)),
            extra_attributes_json
        )::VARCHAR END AS extra_attributes_json
    )
    FROM untied LEFT JOIN agreed
        ON untied.nc_idx IS NOT DISTINCT FROM agreed.nc_idx AND untied.exec_id = agreed.exec_id
"""


class Models:
    """Holds back the spans that belong to an execution and name no model."""

    def __init__(self, context: Context) -> None:
        self._untied = Spool(context, "untied")
        self._witnesses = Spool(context, "witnesses")
        self._unknown = 0

    def sift(self, spans: Spans) -> pa.Table:
        """Return the rows that are complete."""
        rows = spans.rows
        executes, named = rows["exec_id"].is_valid(), rows["model_id"].is_valid()
        witnesses = (
            rows.select(["nc_idx", "exec_id", "model_id"])
            .append_column("model_name", spans.attributes.column("model_name"))
            .append_column("prepares", _is_named(rows, "kbl_exec_pre"))
        )
        self._witnesses.add(witnesses.filter(pc.and_(executes, named)))
        waits = pc.and_not(executes, named)
        self._untied.add(rows.filter(waits))
        return rows.filter(pc.invert(waits))

    def tied(self) -> Iterator[pa.Table]:
        """Yield the rows that were held back."""
        for rows in self._untied.select(_TIED, self._witnesses):
            models = rows["model_id"].filter(_is_named(rows, "nc_exec_running"))
            self._unknown += models.null_count
            yield rows

    def issues(self) -> Iterator[Issue]:
        """Say what could not be tied."""
        if self._unknown:
            message = "The host's calls do not tell the model of these nc_exec_running events."
            yield Issue("unknown_model", "info", message, self._unknown)


def _is_named(rows: pa.Table, name: str) -> pa.ChunkedArray:
    return pc.is_in(rows["name"], texts([name]))
