"""The rows of a built-in query, in groups that state once what their rows share."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import explorer_db
from explorer_db.api.sql import Page
from explorer_db.api.window import span_of
from explorer_db.errors import QueryError, collected_warnings, warn
from explorer_db.server.common.services import BaseServices

_MAX_ROWS = 100_000

Record = dict[str, Any]


@dataclass(frozen=True)
class Result:
    """All the rows of a saved query, what span of time they cover, and its warnings."""

    page: Page
    span: str | None
    warnings: Sequence[str]

    @property
    def why_empty(self) -> str:
        """What the profile lacks. It is empty if the profile has the data, and nothing matches."""
        return " ".join(self.warnings)

    def warn(self) -> None:
        """Issue its warnings."""
        for warning in self.warnings:
            warn(warning)


def read_all(
    services: BaseServices, profile: explorer_db.Profile, name: str, window: Mapping[str, object]
) -> Result:
    """Run a saved query, in a window if it takes one, without the limit of its own `top`."""
    [query] = explorer_db.queries(
        name, queries=services.settings.queries, workspace=services.settings.workspace
    )
    params = dict(window) if query.window else {}
    params |= {each.name: _MAX_ROWS + 1 for each in query.parameters if each.name == "top"}
    with collected_warnings() as warnings:
        page = profile.page_run(name, params, limit=_MAX_ROWS)
    if page.truncated:
        raise QueryError(f"The query {name} has too many rows. Choose a `trace`.")
    return Result(page, span_of(profile, query, params), warnings)


def grouped(records: Sequence[Record], shared: Sequence[str], top: int) -> list[Record]:
    """Return an object for each value of the `shared` columns, with its first `top` rows."""
    groups: dict[tuple[object, ...], list[Record]] = defaultdict(list)
    for record in records:
        own = {name: value for name, value in record.items() if name not in shared}
        groups[tuple(record[name] for name in shared)].append(own)
    return [
        dict(zip(shared, values, strict=True))
        | ({"more_rows": len(rows) - top} if rows[top:] else {})
        | {"rows": rows[:top]}
        for values, rows in groups.items()
    ]
