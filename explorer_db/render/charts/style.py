"""What all charts share: colours, layout, units and safe labels."""

from collections.abc import Sequence
from typing import Any

from explorer_db.common.escape import one_line

Spec = dict[str, Any]

BLUE, TEAL, AMBER, PURPLE = "#3f7fe0", "#1fa596", "#e39a2d", "#9670dc"
ROSE, GREEN, SLATE, GREY = "#dd6489", "#74a83c", "#7c8aa0", "#aab3c0"
SERIES = (BLUE, TEAL, AMBER, PURPLE, ROSE, GREEN)
FAINT = "rgba(128,140,160,0.22)"
CLEAR = "rgba(0,0,0,0)"

# Plotly reads tags and entities in a label, `%{` as a template, and `$` as TeX.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "%": "&#37;", "$": "&#36;"})
_LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"}


def label(name: object, max_length: int = 120) -> str:
    """Return a name from a profile as a label that stays text. A long one loses its middle."""
    text = one_line(str(name))
    if len(text) > max_length:
        text = f"{text[: max_length // 3]}…{text[max_length // 3 + 1 - max_length :]}"
    return text.translate(_ENTITIES)


def unit_for(largest: float, units: tuple[int, Sequence[str]]) -> tuple[int, str]:
    """Return the size and the name of the unit that suits amounts up to `largest`."""
    step, names = units
    power = sum(largest >= 2 * step**power for power in range(1, len(names)))
    return step**power, names[power]


def axis(title: str = "", **settings: Any) -> Spec:
    """Return an axis."""
    shared = {"gridcolor": FAINT, "linecolor": FAINT, "zeroline": False, "automargin": True}
    titled = {"title": {"text": title, "standoff": 10, "font": {"size": 12}}} if title else {}
    return shared | titled | settings


def names_axis(names: Sequence[object]) -> Spec:
    """Return a vertical axis with a name at each of 0, 1, 2 and so on, from the top."""
    return axis(
        tickvals=list(range(len(names))),
        ticktext=[label(name, 36) for name in names],
        ticklabelstandoff=8,
        range=[len(names) - 0.5, -0.5],
        showgrid=False,
        fixedrange=True,
    )


def figure(data: Sequence[Spec], height: int, **layout: Any) -> Spec:
    """Return a figure."""
    shared = {
        "height": height,
        "margin": {"l": 12, "r": 20, "t": 12, "b": 28},
        "paper_bgcolor": CLEAR,
        "plot_bgcolor": CLEAR,
        "showlegend": False,
        "legend": dict(_LEGEND),
    }
    return {"data": list(data), "layout": shared | layout}
