"""The key figures of a report, each a column of a saved query."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from explorer_db.analysis.results import Results

# The kind of trace, the query, its column, and the label. A trace's first row is the one shown.
_KEY_FIGURES = (
    ("device", "roofline", "time_ns", "device time"),
    ("device", "overlap", "after_startup_ns", "after start-up"),
    ("device", "overlap", "busiest_ns", "floor"),
    ("device", "overlap", "busiest", "busiest"),
    ("device", "roofline", "mfu_adjusted", "MFU"),
    ("device", "roofline", "hfu_adjusted", "HFU"),
    ("device", "roofline", "mbu", "MBU"),
    ("device", "roofline", "hbm_bytes", "HBM traffic"),
    ("system", "overview", "executions", "executions"),
    ("system", "overview", "busy_share", "device busy"),
    ("system", "collective_time", "collective_ns", "collectives"),
    ("system", "overview", "host_bytes", "host memory"),
    ("framework", "overview", "steps", "steps"),
    ("framework", "overview", "step_ns", "median step"),
    ("framework", "overview", "busy_share", "device busy"),
    ("framework", "collective_time", "collective_ns", "collectives"),
    ("monitor", "overview", "executions", "executions"),
    ("monitor", "overview", "busy_share", "utilisation"),
    ("monitor", "overview", "host_bytes", "host memory"),
)


_WEIGHTED = ("MFU", "HFU")
"""A slower type raises these and an unused core halves them, so `cores` stands in if it can."""


@dataclass(frozen=True)
class KeyFigure:
    """A figure of one trace: the `column` of the saved query `query`."""

    trace: str
    label: str
    value: int | float | str
    unit: str | None
    query: str
    column: str


def key_figures(
    results: Results, diagnosed: Collection[str], late: Collection[str]
) -> Iterator[KeyFigure]:
    """Yield the figures that are known. `late` has the traces that start-up dominates.

    The verdict says what limits a trace that was `diagnosed`, or whose kernel's window is known.
    """
    by_core = (
        list(_by_core(results)) if results.has("device") and results.has_rows("Instruction") else []
    )
    for kind, query, column, label in _KEY_FIGURES:
        traces = {trace["name"] for trace in results.traces if trace["kind"] == kind}
        if label in _WEIGHTED:
            yield from (each for each in by_core if label == "MFU" and each.column == "mfu")
            traces -= {each.trace for each in by_core}
        if column == "after_startup_ns":
            yield from (each for each in by_core if each.column == "kernel_ns")
        if column == "after_startup_ns":
            traces &= {*late}
        elif query == "overlap":
            traces -= {*diagnosed, *(each.trace for each in by_core)}
        if not traces:
            continue
        unit = next((c.unit for c in results.query(query).columns if c.name == column), None)
        for row in results.rows(query):
            if row["trace"] in traces and row.get(column) is not None:
                yield KeyFigure(row["trace"], label, row[column], unit, query, column)
            traces.discard(row["trace"])


def _by_core(results: Results) -> Iterator[KeyFigure]:
    rows = results.rows("cores")
    cores = Counter(row["trace"] for row in rows)
    for row in {row["trace"]: row for row in rows}.values():
        yield KeyFigure(row["trace"], "kernel time", row["kernel_ns"], "ns", "cores", "kernel_ns")
    for row in rows:
        if row["mfu"] is not None:
            label = "MFU" if cores[row["trace"]] == 1 else f"MFU of core {row['pcore_idx']}"
            yield KeyFigure(row["trace"], label, row["mfu"], "fraction", "cores", "mfu")
