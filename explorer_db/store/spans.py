"""Gathers a trace's host spans, and gives them back numbered and nested."""

from collections.abc import Iterator

import duckdb
import numpy as np
import pyarrow as pa

from explorer_db.cancelling import Job, fetch_all
from explorer_db.definitions.tables import all_tables
from explorer_db.readers.arrays import to_arrow, to_numpy
from explorer_db.readers.base import Batch, Issue, Scan
from explorer_db.readers.system.ahead import ahead
from explorer_db.sqltext import identifier
from explorer_db.store.engine import quiet
from explorer_db.store.nesting import Spans, cover, depths, parents

SPANS = "SystemProfileEvents"
CHUNK_ROWS = 1 << 16

_DERIVED = ("trace_id", "parent_id", "depth", "self_ns")
_TIMED = "start_ts IS NOT NULL AND end_ts >= start_ts"
_EPOCH = 10**17  # A time on the Unix clock, in ns, is above this.
# Hardware spans lie on their core, whichever thread happened to report them.
_TRACK = """hash(
    trace_event_source, instance_id, process_id,
    CASE WHEN trace_event_source = 'neuron_hw' THEN NULL ELSE thread_id END,
    CASE WHEN trace_event_source = 'neuron_hw' THEN [nc_idx, pcore_idx] END,
    framework_stream_id
)"""


class SpanStage:
    """Holds spans in a table that spills, because nesting needs them all and in order."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._cursor: duckdb.DuckDBPyConnection | None = None

    def add(self, item: Batch | Scan) -> None:
        """Take more spans."""
        if self._cursor is None:
            self._cursor = quiet(self._connection.cursor())
            # DuckDB would compress the table as it grows, which takes longer than filling it.
            columns = (
                f"{identifier(name)} {type} USING COMPRESSION uncompressed"
                for name, type in all_tables()[SPANS].types.items()
            )
            self._cursor.execute(f"CREATE TEMP TABLE spans ({', '.join(columns)})")
        if isinstance(item, Batch):
            self._cursor.register("batch", item.rows)
        select = "FROM batch" if isinstance(item, Batch) else item.select
        fetch_all(self._cursor, f"INSERT INTO spans BY NAME {select}")

    def drain(self) -> Iterator[Batch | Issue]:
        """Yield every span taken so far, and forget them."""
        if self._cursor is None:
            return
        yield from _prepare(self._cursor)
        untimed = f"SELECT * EXCLUDE (position) FROM ready WHERE ({_TIMED}) IS NOT TRUE"
        for rows in self._cursor.sql(untimed).to_arrow_reader(CHUNK_ROWS):
            yield Batch(SPANS, pa.Table.from_batches([rows]))
        ordered = self._cursor.sql(
            f"SELECT *, ({_TRACK} >> 1)::BIGINT AS track FROM ready WHERE {_TIMED} "
            "ORDER BY track, start_ts, end_ts DESC, position"
        )
        chunks = Job(self._cursor, lambda: ordered.to_arrow_reader(CHUNK_ROWS)).result()
        yield from ahead(_nested(chunks))
        self.close()

    def close(self) -> None:
        """Free the table."""
        if self._cursor is not None:
            self._cursor.close()
            self._cursor = None


def _prepare(cursor: duckdb.DuckDBPyConnection) -> Iterator[Issue]:
    """Make the view `ready`, in which every span has an id of its own."""
    [(given, last_id, at_zero, latest)] = cursor.execute(
        "SELECT count(id), max(id), count(*) FILTER (start_ts = 0), max(start_ts) FROM spans"
    ).fetchall()
    repeats = (
        given and cursor.execute("SELECT count(id) - count(DISTINCT id) FROM spans").fetchone()
    )
    values = {name: identifier(name) for name in all_tables()[SPANS].types if name not in _DERIVED}
    values["id"] = f"coalesce(id, {last_id or 0} + 1 + rowid)"
    if (repeats and repeats[0]) or (last_id or 0) > 2**63 - 2**40:
        values["id"] = "1 + rowid"
        values["extra_attributes_json"] = (
            "CASE WHEN id IS NULL OR NOT json_valid(coalesce(extra_attributes_json, '{}')) "
            "THEN extra_attributes_json ELSE json_merge_patch("
            "coalesce(extra_attributes_json, '{}'), json_object('id', id))::VARCHAR END"
        )
        message = "Event ids were not unique, so they are numbered anew and kept among the extras."
        yield Issue("renumbered", "info", message, given)
    if at_zero and latest > _EPOCH:
        values["start_ts"] = "nullif(start_ts, 0)"
        values["end_ts"] = "CASE WHEN start_ts <> 0 THEN end_ts END"
        values["duration_ns"] = (
            f"CASE WHEN start_ts <> 0 OR duration_ns < {_EPOCH} THEN duration_ns END"
        )
        yield Issue("zero_time", "warning", "Events stamped 0 have unknown times.", at_zero)
    for name, type in (("model_id", "VARCHAR"), ("exec_id", "BIGINT")):
        values[name] = (
            f"coalesce({name}, CASE WHEN contains(extra_attributes_json, '\"{name}\"') "
            f"THEN TRY(nullif(extra_attributes_json ->> '{name}', '')::{type}) END)"
        )
    listed = ", ".join(f"{sql} AS {identifier(name)}" for name, sql in values.items())
    cursor.execute(f"CREATE TEMP VIEW ready AS SELECT {listed}, rowid AS position FROM spans")


def _nested(chunks: pa.RecordBatchReader) -> Iterator[Batch]:
    """Nest chunk by chunk. Spans that a later one may lie in are held over to the next chunk."""
    held: pa.Table | None = None
    for chunk in chunks:
        zeros = to_arrow(np.zeros(len(chunk), np.int64))
        rows = _with(
            pa.Table.from_batches([chunk]),
            parent_id=pa.nulls(len(chunk), pa.int64()),
            depth=zeros,
            covered=zeros,
            covered_to=chunk["start_ts"],
        )
        first = 0 if held is None else len(held)
        rows = _nest(rows if held is None else pa.concat_tables([held, rows]), first)
        track, start, end = (to_numpy(rows[name]) for name in ("track", "start_ts", "end_ts"))
        is_open = (track == track[-1]) & (end > start[-1])
        held = rows.filter(to_arrow(is_open))
        yield _finished(rows.filter(to_arrow(~is_open)))
    if held is not None:
        yield _finished(held)


def _nest(rows: pa.Table, first: int) -> pa.Table:
    names = ("track", "start_ts", "end_ts", "covered", "covered_to")
    spans = Spans(*(to_numpy(rows[name]).copy() for name in names))
    parent = parents(spans)
    cover(spans, parent, first)
    new_parents = to_arrow(to_numpy(rows["id"])[parent[first:]], parent[first:] >= 0)
    return _with(
        rows,
        parent_id=pa.concat_arrays([*rows["parent_id"][:first].chunks, new_parents]),
        depth=to_arrow(depths(parent, to_numpy(rows["depth"][:first]))),
        covered=to_arrow(spans.covered),
        covered_to=to_arrow(spans.covered_to),
    )


def _finished(rows: pa.Table) -> Batch:
    start, end, covered = (to_numpy(rows[name]) for name in ("start_ts", "end_ts", "covered"))
    rows = rows.drop_columns(["track", "position", "covered", "covered_to"])
    return Batch(SPANS, _with(rows, self_ns=to_arrow(end - start - covered)))


def _with(rows: pa.Table, **columns: pa.Array) -> pa.Table:
    merged = dict(zip(rows.column_names, rows.columns, strict=True)) | columns
    return pa.Table.from_arrays(list(merged.values()), names=list(merged))
