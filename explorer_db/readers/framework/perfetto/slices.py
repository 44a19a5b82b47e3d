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
    """Pairs one file's halves. `marks` gets a row for each place where a flow touches a slice."""

    def __init__(self, marks: Spool) -> None:
        self._marks = marks
        self._unfinished = 0
        self._unbegun = 0

    def of(self, chunks: Iterable[pa.Table]) -> Iterator[pa.Table]:
        """Take halves in order of track and time. What is still open waits for the next chunk."""
        held = None
        for chunk in chunks:
            halves = chunk if held is None else pa.concat_tables([held, chunk])
            kind, track = integers(halves["type"]), integers(halves["track"])
            last = _partners(kind, track)
            waits = (kind == BEGIN) & (last < 0) & (track == track[-1])
            held = halves.filter(to_arrow(waits))
            self._unbegun += int((kind == END).sum() - ((kind == BEGIN) & (last >= 0)).sum())
            first = np.flatnonzero((kind != END) & ~waits)
            yield self._joined(halves, first, last[first])
        if held is not None:
            yield self._joined(held, np.arange(len(held)), np.full(len(held), -1))

    def issues(self) -> Iterator[Issue]:
        """Say what could not be paired."""
        if self._unfinished:
            message = "Slices never end, so their durations are unknown."
            yield Issue("unpaired_event", "warning", message, self._unfinished)
        if self._unbegun:
            message = "Ends of slices that never began were skipped."
            yield Issue("unmatched_end", "warning", message, self._unbegun, loses_events=True)

    def _joined(self, halves: pa.Table, first: Integers, last: Integers) -> pa.Table:
        self._unfinished += int((last < 0).sum())
        begins, ends = halves.take(to_arrow(first)), halves.take(to_arrow(last, last >= 0))
        others = halves.take(to_arrow(last, (last >= 0) & (last != first)))
        spans = table_of(
            {name: begins[name] for name in ("track", "name", "category", "extras")}
            | {"id": begins["position"], "start_ts": begins["time"], "end_ts": ends["time"]}
            | {"late_name": others["name"], "late_extras": others["extras"]}
        )
        for half in (begins, others):
            for name in FLOWS:
                flows, rows = items(half[name].combine_chunks())
                if len(rows):
                    at = to_arrow(rows)
                    self._marks.add(
                        table_of(
                            {n: spans[n].take(at) for n in ("id", "start_ts", "end_ts", "category")}
                            | {n: half[n].take(at) for n in ("time", "position")}
                            | {"flow": flows, "ends": np.full(len(rows), "terminating" in name)}
                        )
                    )
        return spans


def _partners(kind: Integers, track: Integers) -> Integers:
    """Return the end of each begin, or -1. An instant is its own.

    Among the halves at one depth of one track, a begin's end is the very next.
    """
    depth = np.cumsum((kind == BEGIN).astype(np.int64) - (kind == END)) + (kind == END)
    order = np.flatnonzero(kind != INSTANT)
    order = order[np.argsort(depth[order], kind="stable")]
    a, b = order[:-1], order[1:]
    pairs = (kind[a] == BEGIN) & (kind[b] == END) & (track[a] == track[b]) & (depth[a] == depth[b])
    last = np.where(kind == INSTANT, np.arange(len(kind)), -1)
    last[a[pairs]] = b[pairs]
    return last
