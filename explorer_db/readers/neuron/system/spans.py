"""Joins the starts and stops of the runtime's events into rows of SystemProfileEvents.

A table of start and stop events has the columns `name`, `phase`, `timestamp`, `duration`,
`id`, `thread_id`, `scope` and `tracking_id` (which together identify a span), and the attributes as
the lists `keys` and `values`. Any extra column is one more attribute.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.common.arrays import flags, texts, to_arrow, to_numpy
from explorer_db.common.issues import Issue
from explorer_db.io.prefetch import parallel_map
from explorer_db.readers.base import Context
from explorer_db.readers.common.attributes import (
    DEVICE_TIME,
    STOP,
    Attributes,
    Flags,
    Integers,
    integers,
)
from explorer_db.readers.common.hardware_events import HARDWARE_EVENTS
from explorer_db.readers.common.spool import Spool

PHASES = {"start": 1, "stop": 2, "instant": 3}

_EVENT_COLUMNS = (
    "name",
    "phase",
    "timestamp",
    "duration",
    "id",
    "thread_id",
    "scope",
    "tracking_id",
)
_COLUMN_ATTRIBUTES = {
    "nc_idx": "nc_idx",
    "worker_gid": "worker_gid",
    "device_core_idx": "pcore_idx",
}
"""Attributes that move to a column."""


@dataclass(frozen=True)
class Spans:
    """Rows for SystemProfileEvents, and the same rows' attributes."""

    rows: pa.Table
    attributes: Attributes


class Pairing:
    """Pairs the events of one process. `models` has the name of each model id that is known."""

    def __init__(self, context: Context, models: Mapping[str, str]) -> None:
        self._models = texts(models), texts(models.values())
        self._unmatched = Spool(context, "unmatched")
        self._unpaired = 0
        self._threads = context.threads

    def spans(self, blocks: Iterable[pa.Table]) -> Iterator[Spans]:
        """Pair within each block. The few events that remain spill, and are paired last."""
        for spans, unmatched in parallel_map(self._pair_block, blocks, self._threads):
            self._unmatched.add(unmatched)
            yield spans
        pending = None
        for chunk in self._unmatched.sorted_by('scope, tracking_id, "timestamp", phase'):
            events = chunk if pending is None else pa.concat_tables([pending, chunk])
            first, last, unmatched = _match(events)
            # Only the last event can have its partner in the next chunk.
            is_pending = unmatched == len(events) - 1
            pending = events.take(to_arrow(unmatched[is_pending]))
            yield self._make_spans(events, first, last)
            yield self._unpaired_spans(events.take(to_arrow(unmatched[~is_pending])))
        if pending is not None:
            yield self._unpaired_spans(pending)

    def issues(self) -> Iterator[Issue]:
        """Report what could not be paired."""
        if self._unpaired:
            message = "Events lack their start or their stop, so their durations are unknown."
            yield Issue("unpaired_event", "warning", message, self._unpaired)

    def _pair_block(self, events: pa.Table) -> tuple[Spans, pa.Table]:
        first, last, unmatched = _match(events)
        return self._make_spans(events, first, last), events.take(to_arrow(unmatched))

    def _unpaired_spans(self, events: pa.Table) -> Spans:
        self._unpaired += len(events)
        index, is_stop = np.arange(len(events)), _in_phase(events, "stop")
        return self._make_spans(events, np.where(is_stop, -1, index), np.where(is_stop, index, -1))

    def _make_spans(self, events: pa.Table, first: Integers, last: Integers) -> Spans:
        """Make a span of each first and last event, either of which may be -1."""
        columns = {name: events[name].combine_chunks() for name in events.column_names}
        span = np.full(len(events) + 1, -1)
        span[first] = span[last] = np.arange(len(first))
        attributes = self._attributes(columns).merged(span, _in_phase(events, "stop"), len(first))

        either = to_arrow(np.where(first < 0, last, first))
        rows = {name: columns[name].take(either) for name in ("id", "name", "thread_id")}
        start, end = (columns["timestamp"].take(to_arrow(at, at >= 0)) for at in (first, last))
        duration = pc.coalesce(pc.subtract(end, start), columns["duration"].take(either))
        rows |= {
            "start_ts": start,
            "end_ts": pc.coalesce(end, pc.add(start, duration)),
            "duration_ns": duration,
            "trace_event_source": _sources(rows["name"], attributes),
            "model_id": attributes.column("model_id"),
            "exec_id": integers(attributes.column("exec_id")),
            "sequence_id": attributes.column("nrta_seq_id"),
        }
        promoted = {name: integers(attributes.column(name)) for name in _COLUMN_ATTRIBUTES}
        rows |= {
            _COLUMN_ATTRIBUTES[name]: not_negative(column) for name, column in promoted.items()
        }
        extras = attributes.without({name: flags(c.is_valid()) for name, c in promoted.items()})
        rows["extra_attributes_json"] = extras.as_json()
        return Spans(pa.Table.from_arrays(list(rows.values()), list(rows)), attributes)

    def _attributes(self, columns: Mapping[str, pa.Array]) -> Attributes:
        given = Attributes.of(columns["keys"], columns["values"])
        ids, names = self._models
        extra = {n: c for n, c in columns.items() if n not in (*_EVENT_COLUMNS, "keys", "values")}
        extra["model_name"] = names.take(pc.index_in(given.column("model_id"), ids))
        return given.with_columns(extra)


def not_negative(column: pa.Array) -> pa.Array:
    """Return signed integers, with NULL for -1 (unknown) and for what is too large to be signed."""
    column = column.cast(pa.int64(), safe=False)
    fits = pc.greater_equal(column, to_arrow(np.zeros(1, np.int64))[0])
    return pc.if_else(fits, column, pa.nulls(len(column), pa.int64()))


def _in_phase(events: pa.Table, phase: str) -> Flags:
    return np.equal(to_numpy(events["phase"]), PHASES[phase])


def _match(events: pa.Table) -> tuple[Integers, Integers, Integers]:
    """Return the first and last event of each whole span, and the events that have no partner.

    An instant is its own last event. A record without a phase has none: it may have a duration.
    """
    is_start, is_stop = _in_phase(events, "start"), _in_phase(events, "stop")
    scope, tracking, time = (to_numpy(events[n]) for n in ("scope", "tracking_id", "timestamp"))
    order = np.flatnonzero(is_start | is_stop)
    order = order[np.lexsort([key[order] for key in (is_stop, time, tracking, scope)])]
    a, b = order[:-1], order[1:]
    pairs = is_start[a] & is_stop[b] & (tracking[a] == tracking[b]) & (scope[a] == scope[b])
    a, b = a[pairs], b[pairs]
    names = events["name"].combine_chunks()
    same_name = flags(pc.equal(names.take(to_arrow(a)), names.take(to_arrow(b))))
    a, b = a[same_name], b[same_name]

    last = np.where(_in_phase(events, "instant"), np.arange(len(events)), -1)
    last[a] = b
    first = np.flatnonzero(~(is_start | is_stop) | (last >= 0))
    unmatched = is_start | is_stop
    unmatched[a] = unmatched[b] = False
    return first, last[first], np.flatnonzero(unmatched)


def _sources(names: pa.Array, attributes: Attributes) -> pa.Array:
    is_hardware = flags(pc.is_in(names, texts(HARDWARE_EVENTS)))
    for name in (DEVICE_TIME, STOP + DEVICE_TIME):
        is_hardware |= flags(attributes.column(name).is_valid())
    return texts(["neuron_rt", "neuron_hw"]).take(to_arrow(is_hardware.astype(np.int8)))
