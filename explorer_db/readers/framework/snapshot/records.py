"""Walks a snapshot's known shape, and checks each value on the way."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

from explorer_db.common.issues import Issue
from explorer_db.errors import InputError

Row = dict[str, Any]
_Value = TypeVar("_Value")

MAX_STACK_CHARS = 32_768
MAX_TEXT_CHARS = 500_000_000
"""Of all distinct stacks. One long name can be shared by every frame."""

_MAX_NAME_CHARS = 500
_MAX_SIZE = 1 << 48
_MAX_TIME_US = 1 << 52  # Twice this still fits in nanoseconds.
_CHANGES = ("alloc", "free", "free_completed")
# PyTorch's documentation has the second name, and its code the first.
_STATES = {"active_pending_free": "active_awaiting_free"}


class Event(NamedTuple):
    """An entry of a device's history. `position` counts that device's entries."""

    device: int
    position: int
    action: str
    time_us: int | None
    address: int | None
    size: int | None
    stream: int | None
    tracking_id: int | None
    stack: str | None


def integer(value: Any, limit: int = 1 << 63, *, signed: bool = False) -> int | None:
    """Return the value if it is a whole number within the limit."""
    return value if type(value) is int and -limit * signed <= value < limit else None


class Records:
    """Reads the segments and the events of the file that is `shown` so in messages."""

    def __init__(self, shown: str) -> None:
        self._shown = shown
        self._seen: set[int] = set()
        self._stacks: dict[int, str | None] = {}
        self._texts: dict[str, str] = {}
        self._chars = self._skipped = self._cut = 0

    def blocks(self, segments: Any) -> Iterator[Row]:
        """Yield rows of SnapshotSegment."""
        for segment in self._records(segments):
            address, pool = integer(segment.get("address")), segment.get("segment_type")
            is_small = pool == "small" if type(pool) is str else segment.get("is_small")
            shared = {
                "segment_address": address,
                "is_small": is_small if type(is_small) is bool else None,
                "stream": integer(segment.get("stream"), signed=True),
                "device_idx": integer(segment.get("device")),
            } | {
                f"segment_{name}": integer(segment.get(name), _MAX_SIZE)
                for name in ("total_size", "allocated_size", "active_size")
            }
            for block in self._records(segment.get("blocks")):
                # Older releases give no address, as the blocks fill their segment in order.
                address = integer(block.get("address", address))
                size, state = integer(block.get("size"), _MAX_SIZE), block.get("state")
                if address is None or size is None or type(state) is not str:
                    self._skipped += 1
                    address = None
                    continue
                yield shared | {
                    "block_address": address,
                    "block_size": size,
                    "block_requested_size": integer(block.get("requested_size"), _MAX_SIZE),
                    "block_state": _STATES.get(state, state[:_MAX_NAME_CHARS]),
                    "source_frames": self._stack(block.get("frames")),
                }
                address += size

    def events(self, traces: Any) -> Iterator[Event]:
        """Yield each device's events in order. One that changes a tensor has its place and size."""
        for device, entries in enumerate(self._list(traces)):
            for position, entry in enumerate(self._records(entries)):
                action = entry.get("action")
                address, size = integer(entry.get("addr")), integer(entry.get("size"), _MAX_SIZE)
                if type(action) is not str or (action in _CHANGES and None in (address, size)):
                    self._skipped += 1
                    continue
                yield Event(
                    *(device, position, action, integer(entry.get("time_us"), _MAX_TIME_US)),
                    *(address, size, integer(entry.get("stream"), signed=True)),
                    integer(entry.get("trace_id")) or None,
                    self._stack(entry.get("frames")) if action == "alloc" else None,
                )

    def issues(self) -> Iterator[Issue]:
        """Say what was left out."""
        message = "Records without a usable action, address or size were skipped."
        yield Issue("bad_record", "error", message, self._skipped, loses_events=True)
        message = "Call stacks that are too long or damaged lack their outer frames."
        yield Issue("cut_stack", "info", message, self._cut)

    def _list(self, value: Any) -> list[Any]:
        self._skipped += value is not None and type(value) is not list
        return self._once(value) if type(value) is list and value else []

    def _records(self, value: Any) -> Iterator[Row]:
        for item in self._list(value):
            if type(item) is dict:
                yield self._once(item)
            else:
                self._skipped += 1

    def _once(self, value: _Value) -> _Value:
        """Only stacks are shared in a real snapshot. Shared records would multiply the rows."""
        if id(value) in self._seen:
            raise InputError(
                f"{self._shown} is not a memory snapshot: its records repeat or contain each other."
            )
        self._seen.add(id(value))
        return value

    def _stack(self, frames: Any) -> str | None:
        if type(frames) is not list:
            return None
        if id(frames) not in self._stacks:
            text = "\n".join(self._lines(frames))
            self._chars += 0 if text in self._texts else len(text)
            if self._chars > MAX_TEXT_CHARS:
                raise InputError(
                    f"{self._shown} has over {MAX_TEXT_CHARS:,} characters of call stacks."
                )
            self._stacks[id(frames)] = self._texts.setdefault(text, text) or None
        return self._stacks[id(frames)]

    def _lines(self, frames: list[Any]) -> Iterator[str]:
        room = MAX_STACK_CHARS
        for frame in frames:
            match frame:
                case {"name": str(name), "filename": str(file), "line": int(line)} if room > 0:
                    text = f"{name[:_MAX_NAME_CHARS]} ({file[-_MAX_NAME_CHARS:]}:{line})"
                    room -= len(text) + 1
                    yield text.replace("\n", " ")
                case _:
                    self._cut += 1
                    return
