"""The timeline of events: a lane for each track and depth, and a bar for each event."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from explorer_db.analysis.results import Results, Row
from explorer_db.analysis.templates import format_value
from explorer_db.definitions.queryfile import read_query
from explorer_db.errors import UsageError
from explorer_db.render.charts import style
from explorer_db.render.charts.gallery import Chart
from explorer_db.render.charts.style import Spec, figure, label, names_axis
from explorer_db.render.charts.timelines import TimeAxis

_NOTE = (
    "A span lies under the one that it is inside. Semaphore waits and instants are left out. "
    "Events within a pixel are one bar: give a shorter window to part them."
)
_WIDTH_IN_CHARACTERS = 130
_MIN_LABEL_LENGTH = 6
_STEP_NUMBER = re.compile(r"#\d+$")
_PROCESS = re.compile(r"^(?:.*?process \S+ (?:\(.*?\) )?(?=thread |core ))?")
_THREAD_TWICE = re.compile(r"thread (\S+) \((thread \1 .*)\)")  # As PyTorch names its threads.


def timeline_chart(results: Results, traces: Sequence[Row]) -> Chart | None:
    """Return the chart of these traces' events in the window, or None if there are none."""
    query = read_query(Path(__file__).with_suffix(".sql"), "notebook")
    rows = results.select(query, {"traces": json.dumps([trace["name"] for trace in traces])})
    if not rows:
        return None
    names = list(dict.fromkeys(row["trace"] for row in rows))
    if names[1:] and not all(row["is_unix"] for row in rows):
        raise UsageError(f"These traces share no clock. {choices(names)}")
    lanes = {lane: at for at, lane in enumerate(dict.fromkeys(map(_lane, rows)))}
    note = _NOTE
    if left_out := rows[0]["lanes"] - len(lanes):
        note += f" The {left_out:,} deepest or least busy lanes are left out."
    if any(trace["is_sampled"] for trace in traces):
        note += " Events are missing from the capture, so a gap may not be idle time."
    drawn = _figure(rows, lanes)
    drawn["layout"]["yaxis"]["ticktext"] = _lane_names(list(lanes), traces)
    return Chart("Timeline", note, "", names, drawn, is_wide=True)


def choices(names: Sequence[str]) -> str:
    """Return the sentence that asks for one of these traces."""
    return f"Choose one with trace=: {', '.join(names[:5])}{', ...' if names[5:] else '.'}"


def _lane(row: Row) -> tuple[str, str, int]:
    return row["trace"], row["lane"], row["level"]


def _figure(rows: Sequence[Row], lanes: dict[tuple[str, str, int], int]) -> Spec:
    time_axis = TimeAxis.of(rows)
    whole = time_axis.bounds[1] - time_axis.bounds[0]
    kinds = [_STEP_NUMBER.sub("", row["name"] or "") for row in rows]
    colours = dict(zip(dict.fromkeys(kinds), cycle(style.SERIES)))
    lengths = [row["end_ts"] - row["start_ts"] for row in rows]
    label_lengths = [_WIDTH_IN_CHARACTERS * length // whole for length in lengths]
    bars = {
        "type": "bar",
        "orientation": "h",
        "base": [time_axis.at(row["start_ts"]) for row in rows],
        "x": [length / time_axis.size for length in lengths],
        "y": [lanes[_lane(row)] for row in rows],
        "width": 0.84,
        "marker": {"color": [colours[kind] for kind in kinds], "line": {"width": 0}},
        "text": [
            label(row["name"], label_length) if label_length >= _MIN_LABEL_LENGTH else ""
            for row, label_length in zip(rows, label_lengths, strict=True)
        ],
        "textposition": "inside",
        "insidetextanchor": "start",
        "textangle": 0,
        "insidetextfont": {"color": "#0b0f14", "size": 11},
        "hovertext": list(map(_hover, rows)),
        "hoverinfo": "text",
    }
    yaxis = names_axis(list(lanes))
    return figure(
        [bars], 70 + 20 * len(lanes), xaxis=time_axis.spec(1), yaxis=yaxis, barmode="overlay"
    )


def _lane_names(lanes: Sequence[tuple[str, str, int]], traces: Sequence[Row]) -> list[str]:
    """Name a track at its first lane, and its rank or trace too if there are several.

    The process is left out where a trace has only one.
    """
    processes = {(trace, *_PROCESS.findall(track)) for trace, track, _ in lanes}
    counts = Counter(trace for trace, process in processes if process)
    ranks = {each["name"]: f"rank {each['rank']}" for each in traces if each["rank"] is not None}
    is_named = len({trace for trace, *_ in lanes}) > 1
    names, last = [], None
    for trace, track, _ in lanes:
        short = _PROCESS.sub("", track) if counts[trace] == 1 else track
        name = label(_THREAD_TWICE.sub(r"\2", short), 44)
        if is_named:
            name = f"{label(ranks.get(trace, trace), 28)}: {name}"
        names.append("" if (trace, track) == last else name)
        last = trace, track
    return names


def _hover(row: Row) -> str:
    among = f", the longest of {row['events']:,}" if row["events"] > 1 else ""
    return f"{label(row['name'])}{among}<br>{format_value(row['longest_ns'], 'ns')}"
