"""A report that can write itself in each format."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from explorer_db.analysis.origin import Origin
from explorer_db.analysis.report.build import build_report
from explorer_db.analysis.report.data import ReportData, worst_first
from explorer_db.analysis.results import Results
from explorer_db.render.charts.gallery import chart_tables
from explorer_db.render.document import Document, DocumentFormat


@dataclass(frozen=True, repr=False)
class Report(ReportData, Document):
    """What limits a workload: a verdict, key figures, and the findings of every rule."""

    def to_dict(self) -> dict[str, Any]:
        """Return what the JSON format holds."""
        return asdict(self)

    def _render(self, format: DocumentFormat, width: int) -> str:
        if format == DocumentFormat.HTML:
            from explorer_db.render.html.report import report_page

            return report_page(self)
        from explorer_db.render.blocks import markdown, plain
        from explorer_db.render.report_blocks import outline

        return (
            markdown(outline(self))
            if format == DocumentFormat.MARKDOWN
            else plain(outline(self), width)
        )


def make_report(
    results: Results,
    params: Mapping[str, object],
    origin: Origin,
    source_root: Path | None,
    *,
    charts: bool,
) -> Report:
    """Check the rules. With `charts`, also gather the rows that only HTML draws."""
    report = Report(**vars(build_report(results, params, origin, source_root)))
    drawn = chart_tables(results, worst_first(report.traces, report.findings)) if charts else {}
    return replace(report, tables={**report.tables, **drawn})
