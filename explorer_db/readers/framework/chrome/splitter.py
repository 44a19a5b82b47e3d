"""Cuts a trace into pieces of whole events, and finds its way back after damage.

The bracket scan takes every run of events that are whole and one comma apart. Where it stops, one
record is mended or skipped, and the scan starts afresh behind it.
"""

import re
from collections.abc import Iterator
from io import BufferedIOBase
from typing import IO, cast

import numpy as np

from explorer_db.codecs.json.brackets import Positions, spread
from explorer_db.codecs.json.repair import (
    EVENT_START,
    KEY,
    DamageError,
    Mended,
    Text,
    UnfinishedError,
    gap_end,
    mend,
)
from explorer_db.codecs.json.stream import (
    MAX_DEPTH,
    MAX_RECORD_BYTES,
    Chunk,
    CutOffError,
    Value,
    Walker,
)
from explorer_db.readers.framework.chrome.issues import Tally

EVENTS = "traceEvents"

_PIECE_BYTES = 8 << 20  # Planning a piece's query costs as much as parsing a megabyte.
_MIN_WINDOW = 1 << 12
_MAX_WINDOW = 1 << 20
_MARGIN = 1 << 13  # How far the mender may look past a value.
_ARRAY_END = re.compile(rb'(?<=\})\s*+\](?=\s*+(?:,\s*+"\w+"\s*:|\}?\s*+\Z))')
_NEEDED_KEY = re.compile(rb'"(?:traceEvents|baseTimeNanoseconds|distributedInfo)"\s*:')


class TraceWalker(Walker):
    """Yields the events in pieces, which may still hold damage, and other values as valid JSON."""

    def __init__(self, stream: IO[bytes], shown: str, tally: Tally) -> None:
        super().__init__(stream, shown)
        self._tally = tally
        self._ended = False
        self._stream_is_cut = False
        self._events_closed = False
        self._size = 0
        self._texts: list[Text] = []
        self._starts: list[Positions] = []

    def document(self) -> Iterator[Chunk | Value]:
        """Yield the content in order, up to where the file ends."""
        is_bare = self._opening() == b"["
        try:
            yield from self._events(may_stay_open=True) if is_bare else self._members()
            self._refuse_another()
        except CutOffError:
            self._tally["unfinished_file" if self._events_closed else "cut_off"] += 1
        yield from self._gathered()

    def _members(self) -> Iterator[Chunk | Value]:
        is_first = True
        while self._goes_on(b"}", is_first=is_first):
            is_first = False
            self._fill(_MARGIN)
            key = KEY.match(self._buffer)
            name = key[1].decode(errors="replace") if key else ""
            self._take(key.end() if key else 0)
            if name == EVENTS and self._peek() == b"[":
                self._take(1)
                yield from self._events(may_stay_open=False)
            elif key and (value := self._mended()):
                yield Value(name, value.text)
            else:
                self._skip_to(_NEEDED_KEY)
                self._tally["bad_value"] += 1
                is_first = True

    def _events(self, *, may_stay_open: bool) -> Iterator[Chunk]:
        window, is_first = _MIN_WINDOW, True
        while True:
            try:
                if not self._goes_on(b"]", is_first=is_first):
                    self._events_closed = True
                    return
            except CutOffError:
                if may_stay_open and not self._stream_is_cut:
                    return
                raise
            taken = self._scan(window)
            # After damage the window is small, so that a scan that fails wastes little.
            window = max(_MIN_WINDOW, min(taken * 2, _MAX_WINDOW))
            is_first = not taken and not self._one_record()
            if self._size >= _PIECE_BYTES:
                yield from self._gathered()

    def _goes_on(self, closer: bytes, *, is_first: bool) -> bool:
        """Pass over commas, and over the closing bracket if it comes next."""
        commas = 0
        while self._peek() == b",":
            commas += self._take(gap_end(self._buffer, 0)).count(b",")
        is_closed = self._peek() == closer
        if commas != (not is_first and not is_closed):
            self._tally["stray_comma"] += 1
        self._take(is_closed)
        return not is_closed

    def _scan(self, window: int) -> int:
        """Take the records that are followed by one comma and another record; return their size."""
        self._fill(window)
        if not self._buffer.startswith(b"{"):
            return 0
        found = self._brackets(window)
        starts = found.positions[found.opens & (found.depths == 1)]
        ends = found.positions[~found.opens & (found.depths == 0)] + 1
        closed = found.positions[found.depths < 0]
        starts = starts[starts < closed[0]] if len(closed) else starts
        ends = ends[: len(starts) - 1]
        view = np.frombuffer(self._buffer, np.uint8)
        between = spread(ends, starts[1:])
        marks = between[view[between] > ord(" ")]
        before = np.searchsorted(marks, starts)
        is_sound = (np.diff(before) == 1) & (view[starts[1:]] == ord("{"))
        is_sound &= view[ends - 1] == ord("}")
        is_sound[is_sound] = view[marks[before[:-1][is_sound]]] == ord(",")
        count = len(is_sound) if is_sound.all() else int(is_sound.argmin())
        if not count:
            return 0
        size = int(ends[count - 1])
        if found.depths[found.positions < size].max() > MAX_DEPTH:
            raise self._error(f"values nest more than {MAX_DEPTH} deep")
        view[marks[: count - 1]] = ord("\n")
        del view  # A buffer that is viewed cannot shrink.
        self._keep(self._take(size), starts[:count])
        return size

    def _one_record(self) -> bool:
        """Mend the next record, or skip to the one after it and return False."""
        record = self._mended() if self._buffer.startswith(b"{") else None
        if record:
            self._keep(record.text, np.zeros(1, np.int64))
        else:
            self._skip_to(EVENT_START, _ARRAY_END)
            self._tally["bad_record"] += 1
        return record is not None

    def _mended(self) -> Mended | None:
        window = 2 * _MARGIN
        while True:
            self._fill(window)
            try:
                mended = mend(self._buffer)
                if self._ended or mended.end + _MARGIN <= len(self._buffer):
                    self._take(mended.end)
                    self._tally.update(mended.repairs)
                    return mended
            except UnfinishedError:
                if self._ended:
                    return None
            except DamageError:
                if self._ended or window > 2 * _MARGIN:  # Else it may only have seen too little.
                    return None
            if window > MAX_RECORD_BYTES:
                raise self._error(f"one value is over {MAX_RECORD_BYTES >> 20} MB")
            window = min(max(window * 4, len(self._buffer)), MAX_RECORD_BYTES + _MARGIN)

    def _skip_to(self, sought: re.Pattern[bytes], last: re.Pattern[bytes] | None = None) -> None:
        """Pass over damage, up to the next match of `sought`, or if there is none, of `last`."""
        self._fill(2 * _MARGIN)
        while not (found := sought.search(self._buffer, 1)):
            if self._ended:
                found = last.search(self._buffer, 1) if last else None
                if not found:
                    raise self._cut_off()
                break
            if len(self._buffer) > MAX_RECORD_BYTES:
                raise self._error(f"over {MAX_RECORD_BYTES >> 20} MB in a row are not JSON")
            self._fill(len(self._buffer) * 2)
        self._take(found.start())

    def _keep(self, records: Text, starts: Positions) -> None:
        self._starts.append(starts + self._size)
        self._texts.append(records)
        self._size += len(records)

    def _gathered(self) -> Iterator[Chunk]:
        if self._starts:
            piece = Chunk(
                EVENTS, b"".join(self._texts), np.concatenate([*self._starts, [self._size]])
            )
            self._texts, self._starts, self._size = [], [], 0
            yield piece

    def _fill(self, size: int) -> None:
        """Read in single steps, so that all that precedes the cut in a gzip stream is kept."""
        stream = cast("BufferedIOBase", self._stream)
        while len(self._buffer) < size and not self._ended:
            try:
                block = stream.read1(max(size - len(self._buffer), _MARGIN))
            except EOFError:
                block = b""
                self._stream_is_cut = True
            self._buffer += block
            self._ended = not block
