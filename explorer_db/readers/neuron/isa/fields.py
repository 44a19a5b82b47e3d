"""Data types, lists and enums, which instructions of every kind share."""

import struct
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

TYPE_NAMES = {
    1: "uint64",
    2: "int8",
    3: "uint8",
    4: "int16",
    5: "uint16",
    6: "bfloat16",
    7: "fp16",
    8: "int32",
    9: "uint32",
    10: "fp32",
    11: "fp32r",
    12: "int64",
    13: "fp8e3",
    14: "fp8e4",
    15: "fp8e5",
}
TYPE_SIZES = dict(zip(TYPE_NAMES, (8, 1, 1, 2, 2, 2, 2, 4, 4, 4, 4, 8, 1, 1, 1), strict=True))
DATA_TYPES = [{**TYPE_NAMES, 6: "bf16"}.get(code) for code in range(256)]
"""By code, as columns spell them. TYPE_NAMES is for the text of operands."""


class Text(NamedTuple):
    """How to write an opcode's own fields, and the bytes that only its placeholders read."""

    write: Callable[[bytes], str]
    free: tuple[int, ...] = ()


def named(names: Mapping[int, str], value: int) -> str:
    """Name a value of an enum, or give its number."""
    return names.get(value, str(value))


def listed(values: Iterable[object]) -> str:
    """Join values with commas."""
    return ",".join(map(str, values))


def unpack(form: bytes, layout: str, offset: int) -> tuple[int, ...]:
    """Read little-endian integers, laid out as for `struct`."""
    return struct.unpack_from("<" + layout, form, offset)


def pattern(steps: Iterable[int], counts: Iterable[int]) -> str:
    """Write how an operand is walked, innermost dimension first."""
    return f"[{listed(steps)}][{listed(counts)}]"
