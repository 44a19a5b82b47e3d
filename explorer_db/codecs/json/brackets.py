"""Finds the brackets of JSON text that lie outside strings, with bulk operations."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Positions = NDArray[np.int64]

_BLOCK = 1 << 18  # Keeps each pass within the processor's cache. A multiple of 64.
_QUOTE, _BACKSLASH = b'"\\'
_ONE = np.uint64(1)


@dataclass(frozen=True)
class Brackets:
    """Where each bracket is, whether it opens, and the depth just after it."""

    positions: Positions
    opens: NDArray[np.bool_]
    depths: Positions


def find_brackets(text: NDArray[np.uint8]) -> Brackets:
    """Scan text that starts outside any string."""
    quotes = np.zeros(len(text) // 64 + 1, dtype="<u8")  # One bit a byte.
    found = [np.empty(0, np.int64)]
    for start in range(0, len(text), _BLOCK):
        block = text[start : start + _BLOCK]
        bits = np.packbits(block == _QUOTE, bitorder="little")
        quotes.view(np.uint8)[start // 8 : start // 8 + len(bits)] = bits
        # Setting bit 5 folds [ \ ] onto { | }, which are consecutive.
        found.append(np.flatnonzero((block | 0x20) - ord("{") < 3) + start)
    positions = np.concatenate(found)
    symbols = text[positions]
    escaped = _escaped_quotes(text, positions[symbols == _BACKSLASH])
    np.bitwise_xor.at(quotes, escaped >> 6, _ONE << (escaped & 63).astype(np.uint64))

    positions = positions[symbols & 1 == 1]
    positions = positions[_bits_before(quotes, positions) & 1 == 0]
    opens = text[positions] & 2 == 2
    return Brackets(positions, opens, np.cumsum(np.where(opens, 1, -1)))


def spread(starts: Positions, ends: Positions) -> Positions:
    """Return every position within the half-open ranges."""
    lengths = ends - starts
    shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    positions: Positions = np.arange(len(shifts)) + shifts
    return positions


def _escaped_quotes(text: NDArray[np.uint8], backslashes: Positions) -> Positions:
    """In a run of backslashes, the first, third and so on escape the next byte."""
    index = np.arange(len(backslashes))
    starts_run = np.diff(backslashes, prepend=-2) > 1
    in_run = index - np.maximum.accumulate(np.where(starts_run, index, 0))
    escaped = backslashes[in_run & 1 == 0] + 1
    escaped = escaped[escaped < len(text)]
    quotes: Positions = escaped[text[escaped] == _QUOTE]
    return quotes


def _bits_before(bits: NDArray[np.uint64], positions: Positions) -> Positions:
    counts = np.bitwise_count(bits)
    before_word = np.cumsum(counts, dtype=np.int64) - counts
    word = positions >> 6
    lower = (_ONE << (positions & 63).astype(np.uint64)) - _ONE
    before: Positions = before_word[word] + np.bitwise_count(bits[word] & lower)
    return before
