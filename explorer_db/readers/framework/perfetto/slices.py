"""Pairs the begins and ends of slices, which nest on their track."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import table_of, to_arrow
from explorer_db.common.issues import Issue
from explorer_db.readers.common.spool import Spool
from explorer_db.readers.framework.perfetto.events import BEGIN, END, FLOWS, INSTANT
from explorer_db.readers.framework.perfetto.sequence_state import Integers, integers, items


class Slices:
    """Pairs one file's events. `flow_events` gets a row for each flow id of a slice."""

    def __init__(self, flow_events: Spool) -> None:
        self._flow_events = flow_events
        self._unfinished = 0
        self._unmatched_ends = 0

    def of(self, chunks: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Take events in order of track and time. What is still open waits for the next chunk."""
        pending = None
        for chunk in chunks:
            events = chunk if pending is None else pa.concat_tables([pending, chunk])
            kind, track = integers(events["type"]), integers(events["track"])
            last = _match_ends(kind, track)
            is_pending = (kind == BEGIN) & (last < 0) & (track == track[-1])
            pending = events.filter(to_arrow(is_pending))
            self._unmatched_ends += int((kind == END).sum() - ((kind == BEGIN) & (last >= 0)).sum())
            first = np.flatnonzero((kind != END) & ~is_pending)
            yield self._make_spans(events, first, last[first])
        if pending is not None:
            yield self._make_spans(pending, np.arange(len(pending)), np.full(len(pending), -1))

    def issues(self) -> Iterator[Issue]:
        """Report what could not be paired."""
        if self._unfinished:
            message = "Slices never end, so their durations are unknown."
            yield Issue("unpaired_event", "warning", message, self._unfinished)
        if self._unmatched_ends:
            message = "Ends of slices that never began were skipped."
            yield Issue(
                "unmatched_end", "warning", message, self._unmatched_ends, loses_events=True
            )

    def _make_spans(self, events: pa.Table, first: Integers, last: Integers) -> pa.Table:
        self._unfinished += int((last < 0).sum())
        begins, ends = events.take(to_arrow(first)), events.take(to_arrow(last, last >= 0))
        others = events.take(to_arrow(last, (last >= 0) & (last != first)))
        spans = table_of(
            {name: begins[name] for name in ("track", "name", "category", "extras")}
            | {"id": begins["position"], "start_ts": begins["time"], "end_ts": ends["time"]}
            | {"end_name": others["name"], "end_extras": others["extras"]}
        )
        for side in (begins, others):
            for name in FLOWS:
                flows, rows = items(side[name].combine_chunks())
                if len(rows):
                    at = to_arrow(rows)
                    self._flow_events.add(
                        table_of(
                            {n: spans[n].take(at) for n in ("id", "start_ts", "end_ts", "category")}
                            | {n: side[n].take(at) for n in ("time", "position")}
                            | {"flow": flows, "ends": np.full(len(rows), "terminating" in name)}
                        )
                    )
        return spans


def _match_ends(kind: Integers, track: Integers) -> Integers:
    """Return the end of each begin, or -1. An instant is its own.

    Among the events at one depth of one track, a begin's end is the very next.
    """
    depth = np.cumsum((kind == BEGIN).astype(np.int64) - (kind == END)) + (kind == END)
    order = np.flatnonzero(kind != INSTANT)
    order = order[np.argsort(depth[order], kind="stable")]
    a, b = order[:-1], order[1:]
    pairs = (kind[a] == BEGIN) & (kind[b] == END) & (track[a] == track[b]) & (depth[a] == depth[b])
    last = np.where(kind == INSTANT, np.arange(len(kind)), -1)
    last[a[pairs]] = b[pairs]
    return last
