"""Charts over time, in lanes that share one axis. Each draws the rows of a single trace."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle

from explorer_db.analysis.results import Row
from explorer_db.common.units import BYTE_UNITS, TIME_UNITS
from explorer_db.render.charts import style
from explorer_db.render.charts.style import Spec, axis, figure, label, unit_for

_COLOURS = {
    "Tensor": style.BLUE,
    "Vector": style.TEAL,
    "Scalar": style.GREEN,
    "GpSimd": style.ROSE,
    "DMA": style.AMBER,
    "Collectives": style.PURPLE,
}
_MEMORIES = {"hbm": "HBM", "host": "Host", "sbuf": "SBUF", "psum": "PSUM"}
# A clock that reads more than this does not count from its trace's start.
_MAX_RELATIVE_NS = 10**12


@dataclass(frozen=True)
class TimeAxis:
    """Turns times into small numbers, since JavaScript cannot hold a 64-bit integer."""

    origin: int
    size: int
    unit: str
    bounds: tuple[int, int]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "TimeAxis":
        """Return the axis for rows that have `start_ts` and `end_ts`."""
        first, last = min(row["start_ts"] for row in rows), max(row["end_ts"] for row in rows)
        origin = first if abs(first) > _MAX_RELATIVE_NS else 0
        return cls(origin, *unit_for(last - first, TIME_UNITS), (first, last))

    def at(self, ts: int) -> float:
        return (ts - self.origin) / self.size

    def steps(self, rows: Sequence[Row], levels: Sequence[float], colour: str) -> Spec:
        """Return a line that holds each level through its row's bin."""
        return {
            "type": "scatter",
            "mode": "lines",
            "x": [*(self.at(row["start_ts"]) for row in rows), self.at(rows[-1]["end_ts"])],
            "y": [*levels, levels[-1]],
            "line": {"shape": "hv", "color": colour, "width": 1.5},
        }

    def spec(self, lanes: int) -> Spec:
        bounds = [self.at(ts) for ts in self.bounds]
        return axis(
            f"Time since {self.origin} ns on the trace's clock" if self.origin else "",
            range=bounds,
            minallowed=bounds[0],
            maxallowed=bounds[1],
            ticksuffix=f" {self.unit}",
            exponentformat="none",
            anchor=f"y{_suffix(lanes - 1)}",
        )


def engine_timeline(rows: Sequence[Row]) -> Spec | None:
    """Draw `timeline`: a lane for each engine, filled as high as it was busy."""
    if not rows:
        return None
    lanes: dict[tuple[str, int | None], list[Row]] = defaultdict(list)
    for row in rows:
        lanes[row["lane"], row["pcore_idx"]].append(row)
    is_paired = len({core for _, core in lanes} - {None}) > 1
    time_axis = TimeAxis.of(rows)
    data, axes = [], {}
    for at, ((lane, core), bins) in enumerate(lanes.items()):
        name = label(f"{lane}, core {core}" if is_paired and core is not None else lane, 36)
        colour = _COLOURS.get(lane, style.SLATE)
        line = time_axis.steps(bins, [round(row["busy_share"], 6) for row in bins], colour)
        line["line"]["width"] = 0
        hover = f"{name}: %{{y:.1%}} busy at %{{x}}<extra></extra>"
        fill = {"fill": "tozeroy", "fillcolor": colour, "hovertemplate": hover}
        data.append(line | fill | {"name": name, "yaxis": f"y{_suffix(at)}"})
        axes[f"yaxis{_suffix(at)}"] = axis(
            domain=_domain(at, len(lanes), 0.18),
            range=[0, 1],
            tickvals=[0.5],
            ticktext=[name],
            ticklabelstandoff=8,
            showgrid=False,
            fixedrange=True,
        )
    tracks = [_track(settings["domain"]) for settings in axes.values()]
    height = 60 + 30 * len(lanes)
    return figure(
        data, height, xaxis=time_axis.spec(len(lanes)), hovermode="x", shapes=tracks, **axes
    )


def memory_timeline(rows: Sequence[Row]) -> Spec | None:
    """Draw `memory_timeline`: a lane for each kind of memory, with a line for each location."""
    if not rows:
        return None
    lanes: dict[str, dict[str | None, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        lanes[row["memory"]][row["location"]].append(row)
    colours = dict(zip(dict.fromkeys(row["location"] for row in rows), cycle(style.SERIES)))
    time_axis = TimeAxis.of(rows)
    data, axes, listed = [], {}, set()
    for at, (memory, lines) in enumerate(lanes.items()):
        own = [row for bins in lines.values() for row in bins]
        peaks = [row["peak_bytes"] for row in own]
        if None in peaks:
            column, size, unit = "peak_share", 0.01, "%"
        else:
            size, unit = unit_for(max(peaks), BYTE_UNITS)
            column, unit = "peak_bytes", f" {unit}"
        for location, bins in lines.items():
            line = time_axis.steps(bins, [row[column] / size for row in bins], colours[location])
            name = label(location or "unknown", 36)
            line |= {"name": name, "legendgroup": name, "showlegend": location not in listed}
            data.append(line | {"yaxis": f"y{_suffix(at)}"})
            listed.add(location)
        axes[f"yaxis{_suffix(at)}"] = axis(
            label(_MEMORIES.get(memory, memory)),
            domain=_domain(at, len(lanes), 0.22),
            range=[0, 1.12 * max(row[column] for row in own) / size or 1],
            ticksuffix=unit,
            hoverformat=".4~r",
            nticks=5,
            fixedrange=True,
        )
    layout = {"xaxis": time_axis.spec(len(lanes)), "hovermode": "x", "showlegend": len(colours) > 1}
    return figure(data, 70 + 115 * len(lanes), **layout, **axes)


def _suffix(lane: int) -> str:
    """Plotly's axes are y, y2, y3 and so on."""
    return str(lane + 1) if lane else ""


def _domain(lane: int, lanes: int, gap: float) -> list[float]:
    whole = lanes - gap
    return [(lanes - lane - 1) / whole, min((lanes - lane - gap) / whole, 1)]


def _track(domain: Sequence[float]) -> Spec:
    place = {"xref": "paper", "yref": "paper", "x0": 0, "x1": 1, "y0": domain[0], "y1": domain[1]}
    look = {"fillcolor": style.FAINT, "opacity": 0.45, "line": {"width": 0}, "layer": "below"}
    return {"type": "rect"} | place | look
