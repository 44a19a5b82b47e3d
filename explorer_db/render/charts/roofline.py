"""The roofline: each trace's rate of work against what its intensity allows."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle
from math import log10

from explorer_db.analysis.results import Row
from explorer_db.analysis.templates import format_value
from explorer_db.render.charts import style
from explorer_db.render.charts.style import Spec, axis, figure, label

_NEEDED = ("intensity", "mfu_raw", "ridge", "peak_flops_per_s", "peak_hbm_bandwidth")
_TERA = 1e12
_MARGIN = 8


def roofline(rows: Sequence[Row]) -> Spec | None:
    """Draw `roofline`: a point for each trace, under the roof of each kind of hardware."""
    known = [row for row in rows if all((row[name] or 0) > 0 for name in _NEEDED)]
    if not known:
        return None
    marks = [row[name] for row in known for name in ("intensity", "ridge")]
    left, right = min(marks) / _MARGIN, max(marks) * _MARGIN
    peaks: dict[tuple[float, float], list[Row]] = defaultdict(list)
    for row in known:
        peaks[row["peak_flops_per_s"], row["peak_hbm_bandwidth"]].append(row)
    data = []
    for (peak, own), colour in zip(peaks.items(), cycle(style.SERIES)):
        points = _points(own, colour) | {"showlegend": len(peaks) == 1}
        data += [_roof(*peak, left, right, colour), points]
    rates = [rate for each in data for rate in each["y"]]
    scale = {"type": "log", "dtick": 1, "exponentformat": "none", "fixedrange": True}
    xaxis = axis("FLOPs for each byte of HBM traffic", range=[log10(left), log10(right)], **scale)
    yaxis = axis("TFLOP/s", range=[log10(min(rates) / 2), log10(max(rates) * 2)], **scale)
    return figure(data, 320, xaxis=xaxis, yaxis=yaxis, showlegend=True)


def _roof(flops: float, bandwidth: float, left: float, right: float, colour: str) -> Spec:
    return {
        "type": "scatter",
        "mode": "lines",
        "name": f"Roof: {format_value(bandwidth, 'bytes/s')}, {format_value(flops, 'FLOPs')}/s",
        "x": [left, flops / bandwidth, right],
        "y": [left * bandwidth / _TERA, flops / _TERA, flops / _TERA],
        "line": {"color": colour, "width": 2},
        "hoverinfo": "skip",
    }


def _points(rows: Sequence[Row], colour: str) -> Spec:
    rates = [row["mfu_raw"] * row["peak_flops_per_s"] for row in rows]
    return {
        "type": "scatter",
        "mode": "markers",
        "name": "Measured",
        "x": [row["intensity"] for row in rows],
        "y": [rate / _TERA for rate in rates],
        "marker": {"color": colour, "size": 11},
        "hovertext": [
            f"{label(row['trace'], 60)}<br>{format_value(rate, 'FLOPs')}/s at "
            f"{format_value(row['intensity'], 'ratio')} FLOPs a byte"
            for row, rate in zip(rows, rates, strict=True)
        ],
        "hoverinfo": "text",
    }
