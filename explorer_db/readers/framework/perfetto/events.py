"""Resolves each event against the incremental state of its sequence."""

from collections import Counter
from collections.abc import Iterator

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.common.arrays import flags, table_of, to_arrow
from explorer_db.common.issues import Issue
from explorer_db.readers.framework.perfetto.annotations import Annotations
from explorer_db.readers.framework.perfetto.clocks import BOOT, Clocks
from explorer_db.readers.framework.perfetto.sequence_state import (
    Flags,
    Integers,
    Interned,
    LastValues,
    fields,
    integers,
    items,
    join_items,
)
from explorer_db.readers.framework.perfetto.tracks import Tracks

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
FLOWS = ("flow_ids", "flow_ids_old", "terminating_flow_ids", "terminating_flow_ids_old")

_CLEARS, _NEEDS_STATE = 1, 2
_READ = ("track_event", "track_descriptor", "clock_snapshot", "interned_data", "defaults")
_EXTRAS = {"extra_values": "extra_tracks", "extra_double_values": "extra_double_tracks"}
_LOSSES = {
    "dropped_events": "The recorder lost packets, so counts and totals are too low.",
    "lost_state": "Events that rely on packets which the file lacks were skipped.",
    "unsupported_event": "Events that are no slice, instant or counter, such as those in "
    "Chrome's legacy encoding, were skipped.",
    "bad_counter": "Counter values that name no track were skipped.",
}

Columns = dict[str, pa.Array]


class Events:
    """Takes the blocks of one file in order."""

    def __init__(self, cursor: duckdb.DuckDBPyConnection, shown: str) -> None:
        self.clocks, self.tracks = Clocks(), Tracks()
        self._annotations = Annotations(cursor, shown)
        self._interned = {
            "names": Interned(),
            "categories": Interned(),
            "annotation_names": self._annotations.names,
            "annotation_values": self._annotations.values,
        }
        self._generations, self._intact, self._seen, self._current_defaults = (
            LastValues() for _ in range(4)
        )
        self._defaults: pa.Array | None = None
        self._position = 0
        self._others = 0
        self._losses: Counter[str] = Counter()

    def of(self, block: pa.Table) -> tuple[pa.Table, pa.Table]:
        """Return the block's slice events and counter samples."""
        packets = {name: block[name].combine_chunks() for name in block.column_names}
        position = self._position + np.arange(len(block))
        self._position += len(block)
        self._others += int((~np.any([flags(packets[n].is_valid()) for n in _READ], 0)).sum())
        self.tracks.add(packets["track_descriptor"])

        sequences = integers(packets["sequence_id"])
        clears = (integers(packets["sequence_flags"]) & _CLEARS > 0) | flags(
            packets["state_cleared"]
        )
        generations = self._generations.at(sequences, clears, position)
        generations = np.where(generations < 0, -1 - sequences, generations)
        for name, entries in fields(packets["interned_data"]).items():
            self._interned[name].add(entries, generations)
        defaults = self._defaults_of(packets["defaults"], sequences, clears)
        event = fields(packets["track_event"])
        kind = integers(event["type"])
        usable = self._usable(packets, sequences, clears, kind)
        ids = integers(pc.coalesce(packets["clock_id"], defaults["clock_id"]), BOOT)
        clock, time = self.clocks.read(packets, ids, sequences, usable)
        track = integers(pc.coalesce(event["track_uuid"], defaults["track_uuid"]))
        origins = table_of(
            {
                "position": position,
                "generation": generations,
                "track": track,
                "clock": clock,
                "time": time,
            }
        )
        is_slice = to_arrow(usable & (kind != COUNTER))
        sliced = fields(packets["track_event"].filter(is_slice))
        slice_events = self._slice_events(origins.filter(is_slice), sliced)
        samples = pa.concat_tables(self._samples(origins, event, defaults, usable))
        for interned in self._interned.values():
            interned.keep(np.append(self._generations.values, -1 - self._seen.values))
        return slice_events, samples

    def issues(self) -> Iterator[Issue]:
        """Report what was skipped."""
        for code, count in (+self._losses).items():
            yield Issue(code, "warning", _LOSSES[code], count, loses_events=True)
        if unknown := sum(interned.unknown for interned in self._interned.values()):
            message = "Names are given by a number that the file does not explain."
            yield Issue("unknown_name", "warning", message, unknown)
        if self._annotations.unread:
            message = "Annotations that are empty or hold a protobuf message are null."
            yield Issue("unread_annotation", "info", message, self._annotations.unread)
        if self._others:
            message = "Packets of other kinds than track events, such as ftrace, were skipped."
            yield Issue("other_packets", "info", message, self._others)

    def _usable(
        self, packets: Columns, sequences: Integers, clears: Flags, kind: Integers
    ) -> Flags:
        """After a loss, a sequence's state cannot be trusted until it is cleared."""
        dropped = flags(packets["previous_packet_dropped"])
        intact = self._intact.at(sequences, clears | dropped, clears) > 0
        # Recorders set the flag on a sequence's first packet, whether or not any was lost.
        is_first = np.zeros(len(sequences), bool)
        found, first = np.unique(sequences, return_index=True)
        is_first[first[~np.isin(found, self._seen.values)]] = True
        self._seen.at(found, np.ones(len(found), bool), found)
        is_event = flags(packets["track_event"].is_valid())
        is_known = (kind >= BEGIN) & (kind <= COUNTER)
        lacks_state = ~intact & (integers(packets["sequence_flags"]) & _NEEDS_STATE > 0)
        self._losses["dropped_events"] += int((dropped & ~is_first).sum())
        self._losses["unsupported_event"] += int((is_event & ~is_known).sum())
        self._losses["lost_state"] += int((is_known & lacks_state).sum())
        return is_known & ~lacks_state

    def _defaults_of(self, given: pa.Array, sequences: Integers, clears: Flags) -> Columns:
        known = given[:0] if self._defaults is None else self._defaults
        self._defaults = pa.concat_arrays([known, given.drop_null()])
        is_given = flags(given.is_valid())
        numbers = np.where(is_given, len(known) + np.cumsum(is_given) - 1, -1)
        rows = self._current_defaults.at(sequences, is_given | clears, numbers)
        defaults = fields(self._defaults.take(to_arrow(rows, rows >= 0)))
        return defaults | fields(defaults["track_event"])

    def _slice_events(self, origins: pa.Table, event: Columns) -> pa.Table:
        generations = integers(origins["generation"])
        iids, rows = items(event["category_iids"])
        interned = join_items(
            self._interned["categories"].get(iids, generations[rows]), rows, len(generations)
        )
        name = pc.coalesce(
            event["name"], self._interned["names"].get(event["name_iid"], generations)
        )
        return table_of(
            {name: origins[name] for name in ("position", "track", "clock", "time")}
            | {name: event[name] for name in ("type", *FLOWS)}
            | {
                "name": name,
                "category": pc.coalesce(
                    join_items(*items(event["categories"]), len(generations)), interned
                ),
                "extras": self._annotations.as_json(event["annotations"], generations),
            }
        )

    def _samples(
        self, origins: pa.Table, event: Columns, defaults: Columns, usable: Flags
    ) -> Iterator[pa.Table]:
        """Yield the values of counter events, and then the extra values of any event."""
        value = pc.coalesce(event["double_counter_value"], _to_double(event["counter_value"]))
        is_counter = usable & (integers(event["type"]) == COUNTER)
        yield origins.append_column("value", value).filter(to_arrow(is_counter))
        for values_name, tracks_name in _EXTRAS.items():
            values, rows = items(event[values_name])
            own = event[tracks_name].take(to_arrow(rows))
            usual = defaults[tracks_name].take(to_arrow(rows))
            tracks = pc.if_else(to_arrow(integers(own.value_lengths()) > 0), own, usual)
            sizes = integers(tracks.value_lengths())
            place = np.arange(len(rows)) - np.searchsorted(rows, rows)
            self._losses["bad_counter"] += int((place >= sizes).sum())
            kept = usable[rows] & (place < sizes)
            uuids = integers(tracks.flatten())[(np.cumsum(sizes) - sizes + place)[kept]]
            found = origins.take(to_arrow(rows[kept]))
            found = found.set_column(found.column_names.index("track"), "track", to_arrow(uuids))
            yield found.append_column("value", _to_double(values.filter(to_arrow(kept))))


def _to_double(column: pa.Array) -> pa.Array:
    return column.cast(pa.float64(), safe=False)
