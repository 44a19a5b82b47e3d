"""The rows of `whatif` as one page, with bars of the measured and the predicted time."""

from collections.abc import Sequence

from explorer_db.analysis.results import Row
from explorer_db.analysis.templates import format_value
from explorer_db.render import whatif_blocks as blocks
from explorer_db.render.html.page import document, markup, text

_MAX_DRAWN = 4


def whatif_page(rows: Sequence[Row], change: str | None) -> str:
    """Return the page. The traces that change the most are drawn."""
    predicted = [row for row in rows if change and row["predicted_ns"]]
    drawn = sorted(predicted, key=lambda row: -abs(row["saving_ns"]))[:_MAX_DRAWN]
    parts = [
        markup(blocks.opening(rows, change)),
        *(_card(row) for row in drawn),
        markup(blocks.closing(rows, change)),
    ]
    return document(blocks.title(change), "\n".join(parts))


def _card(row: Row) -> str:
    times = {"Measured": row["measured_ns"], "Predicted": row["predicted_ns"]}
    runtime = 0 if row["kernel_ns"] is None else row["measured_ns"] - row["kernel_ns"]
    longest = max(times.values())
    bars = "".join(
        f'<dt>{name}</dt><dd class="bar">'
        f'<span class="runtime" style="width: {runtime / longest:.2%}"></span>'
        f'<span class="kernel" style="width: {max(time - runtime, 0) / longest:.2%}"></span>'
        f'</dd><dd class="number">{format_value(time, "ns")}</dd>'
        for name, time in times.items()
    )
    note = f"Grey is the runtime's {format_value(runtime, 'ns')}, which no change shortens."
    caption = f"<figcaption>{note}</figcaption>" if runtime else ""
    head = f"<h3>{text(row['trace'])}</h3>"
    return f'<figure class="card chart">{head}<dl class="bars">{bars}</dl>{caption}</figure>'
