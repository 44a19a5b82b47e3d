"""Turns a program into text, with no Python step for each instruction.

A program repeats a few *forms*: instructions that differ only in addresses, immediates and
semaphores. Each form is decoded once, into a template with a placeholder for each of those
fields, and Arrow kernels fill the placeholders of all instructions together.
"""

import binascii
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from explorer_db.common.arrays import texts, to_arrow, to_numpy
from explorer_db.readers.neuron.programs import Code, Integers

CACHED_FORMS = 1 << 14
_ROWS_AT_ONCE = 1 << 13
# No text from a file can hold this mark, since names in instructions end at their first zero.
_MARK = "\0"
_NOTHING = texts([""])[0]


class Style(IntEnum):
    """How a piece of a template is written."""

    LITERAL = 0
    DECIMAL = 1
    SIGNED = 2
    HEX = 3
    FIXED_POINT = 4
    SHORT_FLOAT = 5
    SEMAPHORE = 6


def placeholder(style: Style, offset: int, width: int = 4) -> str:
    """Stand, in a template, for the little-endian field at this offset of each instruction."""
    return f"{_MARK}{style.value},{offset},{width}{_MARK}"


def address(offset: int, width: int = 4) -> str:
    """Stand for a field in hex."""
    return "0x" + placeholder(Style.HEX, offset, width)


def form_masks(free: Mapping[int, Iterable[int]], common: Iterable[int]) -> Code:
    """Make, for each opcode, the mask that clears the bytes which only placeholders read.

    Of an opcode that is not in `free`, nothing is kept past the 12 bytes that all share.
    """
    masks = np.full((256, 64), 0xFF, np.uint8)
    masks[[opcode for opcode in range(256) if opcode not in free], 12:] = 0
    masks[:, list(common)] = 0
    for opcode, offsets in free.items():
        masks[opcode, list(offsets)] = 0
    return masks


def find_forms(code: Code, masks: Code) -> tuple[list[bytes], Integers]:
    """Return the distinct forms, and the index of each instruction's form among them."""
    masked = masks[code[:, 0]]
    masked &= code
    rows = pa.Array.from_buffers(pa.binary(64), len(code), [None, pa.py_buffer(masked)])
    encoded = rows.dictionary_encode()
    return encoded.dictionary.to_pylist(), to_numpy(encoded.indices)


def fill(
    templates: Sequence[str], chosen: Integers, code: Code, semaphore_names: Mapping[int, str]
) -> pa.Array:
    """Write out the template that is chosen for each instruction."""
    if not len(code):
        return texts([])
    parsed = [_parse(template) for template in templates]
    literals = texts(literal for pieces, _ in parsed for literal in pieces)
    fields = np.concatenate([fields for _, fields in parsed], axis=1)
    sizes = np.array([len(pieces) for pieces, _ in parsed])
    firsts = np.cumsum(sizes) - sizes
    writers = _WRITERS | {Style.SEMAPHORE: _semaphore_writer(tuple(semaphore_names.items()))}
    parts = []
    for start in range(0, len(code), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        counts = sizes[chosen[rows]]
        bounds = np.concatenate([[0], np.cumsum(counts)])
        pieces = np.repeat(firsts[chosen[rows]] - bounds[:-1], counts) + np.arange(bounds[-1])
        owners = np.repeat(np.arange(len(counts)), counts)
        written = _write_pieces(pieces, owners, literals, fields, code[rows], writers)
        lists = pa.ListArray.from_arrays(to_arrow(bounds.astype(np.int32)), written)
        parts.append(pc.binary_join(lists, _NOTHING))
    return pa.concat_arrays(parts)


_Writer = Callable[[NDArray[np.uint64]], pa.Array]


@lru_cache(CACHED_FORMS)
def _parse(template: str) -> tuple[list[str], NDArray[np.uint8]]:
    """Split a template into pieces: their literal texts, and their styles, offsets and widths."""
    pieces = template.split(_MARK)
    fields = np.zeros((3, len(pieces)), np.uint8)
    for index in range(1, len(pieces), 2):
        fields[:, index] = [int(number) for number in pieces[index].split(",")]
        pieces[index] = ""
    return pieces, fields


def _write_pieces(
    pieces: Integers,
    owners: Integers,
    literals: pa.Array,
    fields: NDArray[np.uint8],
    code: Code,
    writers: Mapping[Style, _Writer],
) -> pa.Array:
    """Give the text of each piece, reading a placeholder from the instruction that owns it."""
    styles, offsets, widths = fields
    padded = code.tobytes() + bytes(7)
    words = np.ndarray(code.size, "<u8", padded, strides=(1,))  # One starts at every byte.
    piece_styles = styles[pieces]
    pool, places, size = [literals], pieces.copy(), len(literals)
    for style, write in writers.items():
        placeholders = np.flatnonzero(piece_styles == style.value)
        if len(placeholders):
            which = pieces[placeholders]
            spare = (64 - 8 * widths[which]).astype(np.uint64)
            pool.append(write(words[owners[placeholders] * 64 + offsets[which]] << spare >> spare))
            places[placeholders] = np.arange(size, size + len(placeholders))
            size += len(placeholders)
    return pa.concat_arrays(pool).take(to_arrow(places))


def hex_digits(values: NDArray[np.uint64]) -> pa.Array:
    """Write numbers in hex, without a prefix."""
    digits = pa.py_buffer(binascii.hexlify(values.astype(">u8").tobytes()))
    bounds = pa.py_buffer(np.arange(len(values) + 1, dtype=np.int32) * 16)
    padded = pa.Array.from_buffers(pa.string(), len(values), [None, bounds, digits])
    return pc.ascii_lpad(pc.ascii_ltrim(padded, "0"), 1, "0")


def _floats(values: NDArray[np.uint64]) -> NDArray[np.float32]:
    return values.astype(np.uint32).view(np.float32)


def _fixed_point(values: NDArray[np.uint64]) -> pa.Array:
    distinct, places = np.unique(values, return_inverse=True)
    return texts(f"{value:f}" for value in _floats(distinct).tolist()).take(to_arrow(places))


@lru_cache(16)
def _semaphore_writer(names: tuple[tuple[int, str], ...]) -> _Writer:
    named = {number: f"S[{number}] ({name})" for number, name in names}
    labels = texts(named.get(number, f"$S[{number}]") for number in range(256))
    return lambda values: labels.take(to_arrow(values))


_WRITERS: dict[Style, _Writer] = {
    Style.DECIMAL: lambda values: to_arrow(values).cast(pa.string()),
    Style.SIGNED: lambda values: to_arrow(values.astype(np.int32)).cast(pa.string()),
    Style.HEX: hex_digits,
    Style.FIXED_POINT: _fixed_point,
    Style.SHORT_FLOAT: lambda values: to_arrow(_floats(values)).cast(pa.string()),
}
