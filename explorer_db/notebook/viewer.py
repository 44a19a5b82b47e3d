"""The viewer as the output of a cell."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from explorer_db.common.memory import query_bytes
from explorer_db.common.progress import Progress
from explorer_db.errors import UsageError, warn
from explorer_db.notebook.viewer_process import Server, server_for
from explorer_db.render.html.frame import CLASSES, STYLE
from explorer_db.store.selection import TraceRef

PAGES = ("summary", "timeline", "hierarchy", "source", "tensors", "memory", "compare", "database")


class Viewer:
    """The viewer, which shows when it is a cell's result or is given to `display`."""

    def __init__(self, server: Server, state: Mapping[str, str], height: int) -> None:
        self._server = server
        self._state = state
        self._height = height

    def close(self) -> None:
        """Stop its server, which the other cells that show this source share."""
        self._server.stop()

    def __repr__(self) -> str:
        return f"<Viewer on port {self._server.port}, which shows only in a notebook>"

    def _repr_html_(self) -> str:
        given = json.dumps({"address": self._server.address, "state": urlencode(self._state)})
        script = (files(__package__) / "viewer.js").read_text(encoding="utf-8")
        # A notebook may run a script element before it is in the page, and `onload` only after.
        frame = (
            f'<iframe hidden title="explorer-db" height="{self._height:d}" allow="clipboard-write"'
            f' data-viewer="{escape(given)}" onload="{escape(script)}"></iframe>'
        )
        line = "<p>To see the viewer, run the cell again.</p>"
        return f'<div class="{CLASSES}">{STYLE}{line}{frame}</div>'


def viewer_of(
    opening: Mapping[str, Any],
    traces: Sequence[TraceRef],
    page: str | None,
    source_roots: Sequence[Path],
    height: int,
    port: int,
    progress: Progress,
) -> Viewer:
    """Return the viewer of what `open` was given, which came to these traces."""
    if page is not None and page not in PAGES:
        raise UsageError(f"The viewer has no page {page}. Choose from {', '.join(PAGES)}.")
    if not isinstance(height, int) or height <= 0:
        raise UsageError(f"The height is a number of pixels, not {height!r}.")
    if opening["filters"]:
        raise UsageError("The viewer cannot filter a capture. Give the filters to `ingest`.")
    chosen = [trace.name for trace in traces if opening["trace"] or opening["where"]]
    if chosen[1:]:
        warn("The viewer shows all the traces of the source, and not only the chosen ones.")
    limit = opening["memory_limit"]
    profiles = len({trace.profile for trace in traces})
    options = [
        ("display-name", f"{profiles} profiles" if profiles > 1 else None),
        ("workspace", opening["workspace"]),
        ("memory-limit", None if limit == query_bytes(None) else limit),
        *(("queries", folder) for folder in opening["queries"]),
        *(("source-root", root.expanduser().absolute()) for root in source_roots),
    ]
    arguments = [f"--{name}={value}" for name, value in options if value is not None]
    progress("Starting the viewer", None)
    source = ",".join(map(str, opening["source"]))
    server = server_for([*arguments, "--", source], opening["cwd"], port)
    state = {"view": page, "trace": chosen[0] if len(chosen) == 1 else None}
    return Viewer(server, {key: value for key, value in state.items() if value}, height)
