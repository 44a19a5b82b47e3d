"""A report as one page, with its charts."""

import json
from collections.abc import Iterator, Sequence
from html import escape
from itertools import groupby

from explorer_db.analysis.report.data import ReportData, worst_first
from explorer_db.render import report_blocks
from explorer_db.render.charts.gallery import Chart, charts
from explorer_db.render.html.page import document, markup, text
from explorer_db.render.source_blocks import listings


def report_page(report: ReportData) -> str:
    """Return the page. Plotly's script is in it only if there is something to draw."""
    drawn = list(charts(report.tables, worst_first(report.traces, report.findings)))
    parts = [
        markup([*report_blocks.opening(report), *report_blocks.findings(report)]),
        *_gallery(drawn, report),
        markup([*listings(report.code), *report_blocks.closing(report)]),
    ]
    figures = [chart.figure for chart in drawn]
    return document(f"{report.source}: explorer-db report", "\n".join(parts), figures)


def chart_page(chart: Chart) -> str:
    """Return a page that one chart fills."""
    return document(chart.title, chart_card(chart, is_named=bool(chart.traces)), [chart.figure])


def _gallery(drawn: Sequence[Chart], report: ReportData) -> Iterator[str]:
    if not drawn:
        return
    yield "<h2>Charts</h2>"
    kinds = [trace["kind"] for trace in report.traces]
    if max(kinds.count("device"), kinds.count("system")) > 2:
        yield "<p>A chart shows the few traces with most at stake. Choose others with --trace.</p>"
    if any(trace["is_sampled"] for trace in report.traces):
        yield "<p>The activity of a trace with missing events is not drawn.</p>"
    yield "<noscript><p>The charts need JavaScript.</p></noscript>"
    for is_wide, group in groupby(drawn, key=lambda chart: chart.is_wide):
        cards = "\n".join(chart_card(chart, is_named=len(report.traces) > 1) for chart in group)
        yield cards if is_wide else f'<div class="pair">{cards}</div>'


def chart_card(chart: Chart, *, is_named: bool) -> str:
    """Return a chart's element, which `document` draws."""
    whose = chart.traces[0] if len(chart.traces) == 1 else f"{len(chart.traces):,} traces"
    title = text(chart.title) + (f" <small>{text(whose)}</small>" if is_named else "")
    note = text(chart.note) + (f" Query: <code>{text(chart.query)}</code>" if chart.query else "")
    # In an attribute, nothing in the figure can end an element or begin one.
    figure = escape(json.dumps(chart.figure, separators=(",", ":")), quote=False)
    figure = figure.replace("'", "&#39;")
    return (
        f'<figure class="card chart"><h3>{title}</h3>'
        f"<div data-figure='{figure}'></div><figcaption>{note}</figcaption></figure>"
    )
