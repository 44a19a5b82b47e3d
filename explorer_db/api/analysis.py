"""Reports and diffs as data, for clients that lay them out themselves."""

from dataclasses import asdict, replace
from typing import Any

from explorer_db.analysis.diff.changes import Change
from explorer_db.analysis.diff.verdict import describe_change
from explorer_db.analysis.report.data import worst_first
from explorer_db.analysis.report.findings import Finding
from explorer_db.assist.recommend.recommendations import Recommendations
from explorer_db.render.charts.gallery import charts
from explorer_db.render.diff import Diff
from explorer_db.render.diff_blocks import outline
from explorer_db.render.report import Report

__all__ = [
    "Change",
    "Finding",
    "Recommendations",
    "describe_change",
    "diff_with_blocks",
    "report_with_charts",
    "worst_first",
]


def report_with_charts(report: Report, source: str) -> dict[str, Any]:
    """Return a report's JSON under another source's name, with Plotly charts for its tables."""
    figures = charts(report.tables, worst_first(report.traces, report.findings))
    fields = replace(report, source=source, tables={}).to_dict()
    del fields["tables"]
    return fields | {"charts": [vars(chart) for chart in figures]}


def diff_with_blocks(diff: Diff, before: str, after: str) -> dict[str, Any]:
    """Return a diff's JSON under other names for its two runs, with its text as blocks."""
    diff = replace(diff, before=before, after=after)
    blocks = [{"kind": type(block).__name__.lower(), **asdict(block)} for block in outline(diff)]
    return diff.to_dict() | {"blocks": blocks}
