"""What a profile shows of itself in a notebook: its traces, its tables and what to try next."""

from collections.abc import Iterator, Sequence
from typing import Any

from explorer_db.analysis.templates import counted
from explorer_db.common.cancellation import CancellableCall
from explorer_db.errors import ExplorerError
from explorer_db.query.errors import query_errors
from explorer_db.query.listings import row_counts_sql
from explorer_db.query.session import Session
from explorer_db.render.blocks import Block, Grid, Heading, Paragraph
from explorer_db.render.html.frame import CLASSES
from explorer_db.render.html.page import markup, text

_MAX_TRACES = 20
_TRACES = """
    SELECT name, kind, format, rank, concat_ws(
        ', ', if(is_synthetic, 'synthetic', NULL), if(is_sampled, 'events missing', NULL)
    ) FROM Trace ORDER BY trace_id
"""
_LOSSES = "SELECT count(*) FROM IngestIssue WHERE severity <> 'info'"
# A table that must have rows, a call, and what it gives.
_NEXT = (
    ("Trace", "report()", "the verdict, and findings ranked by the time at stake"),
    ("Summary", 'run("engines")', "how busy each engine was"),
    ("Instruction", "plot.engine_timeline()", "when each was busy"),
    ("Instruction", "whatif()", "what limits the kernel, and what a change would gain"),
    ("SystemProfileEvents", 'run("overview")', "steps, executions and memory"),
    ("SystemProfileEvents", "plot.timeline()", "what the host did"),
    ("CounterSample", 'run("monitor")', "what neuron-monitor saw"),
    ("Trace", "view()", "the whole viewer, in a cell"),
    ("Trace", 'sql("FROM Trace")', "any SQL, as a DataFrame"),
)


def overview(session: Session) -> str | None:
    """Return HTML that takes the notebook's own style, or None if the profile cannot be read."""
    try:
        traces, tables, [(losses,)] = (
            _fetch(session, sql) for sql in (_TRACES, row_counts_sql(empty=False), _LOSSES)
        )
    except ExplorerError:
        return None
    names = ", ".join(dict.fromkeys(trace.profile for trace in session.traces))
    filled = {name for name, *_ in tables}
    calls = "".join(
        f"<li><code>.{text(call)}</code>: {gives}</li>"
        for table, call, gives in _NEXT
        if table in filled
    )
    body = markup([Heading(f"Profile {names}", 3), *_blocks(traces, tables, losses)])
    return f'<div class="{CLASSES}">{body}<ul>{calls}</ul></div>'


def _blocks(
    traces: Sequence[Sequence[Any]], tables: Sequence[Sequence[Any]], losses: int
) -> Iterator[Block]:
    cells = [["" if cell is None else str(cell) for cell in row] for row in traces[:_MAX_TRACES]]
    yield Grid(("trace", "kind", "format", "rank", "notes"), cells, [False] * 5)
    if more := len(traces) - len(cells):
        yield Paragraph(f"And {more:,} more, in the table Trace.")
    if losses:
        yield Paragraph(f"The load gave {counted(losses, 'warning')}: see the table IngestIssue.")
    yield Heading("Tables with rows", 4)
    yield Paragraph(", ".join(f"{name} ({rows:,})" for name, _, rows in tables if rows))
    if computed := [name for name, _, rows in tables if rows is None]:
        yield Paragraph(f"Computed when a query first reads them: {', '.join(computed)}.")
    yield Heading("Try next", 4)


def _fetch(session: Session, sql: str) -> list[tuple[Any, ...]]:
    with session.scratch({}) as run, query_errors(sql):
        rows = run(sql, {})
        return CancellableCall(rows.cursor, rows.relation.fetchall).result()
