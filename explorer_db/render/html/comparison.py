"""A comparison as one page, with its chart."""

from explorer_db.analysis.compare.data import ComparisonData
from explorer_db.render import comparison_blocks as blocks
from explorer_db.render.charts.sweep import sweep_charts
from explorer_db.render.html.page import document, markup
from explorer_db.render.html.report import chart_card


def comparison_page(comparison: ComparisonData) -> str:
    """Return the page. Plotly's script is in it only if there is something to draw."""
    drawn = list(sweep_charts(comparison))
    parts = [
        "<style>main { max-width: 1400px }</style>",
        markup([*blocks.opening(comparison)]),
        *(chart_card(chart, is_named=False) for chart in drawn),
        markup([blocks.table(comparison), *blocks.closing(comparison)]),
    ]
    return document(blocks.title(comparison), "\n".join(parts), [each.figure for each in drawn])
