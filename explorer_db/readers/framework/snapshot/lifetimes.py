"""Pairs each allocation of a snapshot with its release, as PyTorch's own visualiser does."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from explorer_db.common.issues import Issue
from explorer_db.readers.filters import UNIX_TIME
from explorer_db.readers.framework.snapshot.records import Event, Row

_UNIX_US = UNIX_TIME // 1000
_MAX_TIME_US = 2**63 // 1000


class Lifetimes:
    """`blocks` are the rows of SnapshotSegment. `offset_us` leads from the steady clock to Unix."""

    def __init__(
        self, events: Iterable[Event], blocks: Sequence[Row], offset_us: int | None
    ) -> None:
        self._events: dict[int | None, list[Event]] = defaultdict(list)
        for event in events:
            self._events[event.device].append(event)
        self._held: dict[int | None, dict[int | None, Row]] = defaultdict(dict)
        for block in blocks:
            if block["block_state"] == "active_allocated":
                self._held[block["device_idx"]][block["block_address"]] = block
        times = [e.time_us for own in self._events.values() for e in own if e.time_us is not None]
        self._first, self._last = min(times, default=None), max(times, default=None)
        self._shift = 0
        if times and offset_us and max(times) < _UNIX_US <= min(times) + offset_us:
            self._shift = offset_us if max(times) + offset_us < _MAX_TIME_US else 0
        self._gaps = 0

    def rows(self) -> Iterator[Row]:
        """Yield rows of SnapshotAllocation."""
        for device in dict.fromkeys([*self._events, *self._held]):
            for row in self._of_device(self._events[device], self._held[device]):
                times = {n: row[n] + self._shift for n in ("alloc_ts", "free_ts") if row[n]}
                yield row | times | {"device_idx": device}

    def issues(self) -> Iterator[Issue]:
        """Say what limits the rows."""
        message = (
            "The history lacks allocations or releases, as when recording is paused, "
            "so some lifetimes are wrong."
        )
        yield Issue("history_gap", "warning", message, self._gaps)
        if self._first is not None and self._first + self._shift < _UNIX_US:
            yield Issue("no_epoch", "info", "Times are on the host's steady clock, not Unix time.")
        failures = sum(event.action == "oom" for own in self._events.values() for event in own)
        yield Issue("out_of_memory", "info", "The allocator ran out of memory.", failures)

    def _of_device(self, events: Sequence[Event], held: dict[int | None, Row]) -> Iterator[Row]:
        before = {"alloc_ts": self._first, "alloc_index": 0, "pre_existing": True}
        last = events[-1].position if events else 0
        kept = {"free_ts": self._last, "free_index": last, "never_freed": True}
        live: dict[int | None, Event] = {}
        used: set[int | None] = set()
        for event in events:
            if event.action not in ("alloc", "free", "free_completed"):
                continue
            is_free = event.action != "alloc"
            ends = {"free_ts": event.time_us, "free_index": event.position, "never_freed": False}
            if start := live.pop(event.address, None):
                self._gaps += not is_free
                yield _allocated(start) | ends
            elif is_free and event.address in used:
                self._gaps += 1
            elif is_free:
                yield _allocated(event) | before | ends
            if not is_free:
                live[event.address] = event
            used.add(event.address)
        for address, event in live.items():
            size = held[address]["block_size"] if address in held else None
            yield _allocated(event) | kept | {"block_size": size}
        for address, block in held.items():
            if address in live:
                continue
            # The history freed this address, so the block was allocated after its last event.
            self._gaps += address in used
            after = {"alloc_ts": self._last, "alloc_index": last + 1, "pre_existing": False}
            yield _held(block) | kept | (after if address in used else before)


def _allocated(event: Event) -> Row:
    return {
        "address": event.address,
        "size": event.size,
        "block_size": None,
        "stream": event.stream,
        "tracking_id": event.tracking_id,
        "source_frames": event.stack,
        "alloc_ts": event.time_us,
        "alloc_index": event.position,
        "pre_existing": False,
    }


def _held(block: Row) -> Row:
    return {
        "address": block["block_address"],
        "size": block["block_requested_size"] or block["block_size"],
        "block_size": block["block_size"],
        "stream": block["stream"],
        "tracking_id": None,
        "source_frames": block["source_frames"],
    }
