"""Reads the plain data of a pickle, and runs none of it.

The standard unpickler is unsafe even with its globals turned off: a few bytes make it allocate
gigabytes for its memo, or hash a tuple that is nested or shared without bound. Nothing here
recurses, and only text is hashed.
"""

import struct
from typing import Any

MAX_OPCODES = 100_000_000
MAX_CONTAINERS = 8_000_000

_MARK, _STOP, _EMPTY_DICT, _SETITEM, _SETITEMS, _APPEND, _TUPLE = b"(.}suat"
_BINGET, _LONG_BINGET, _BINPUT, _LONG_BINPUT, _BINFLOAT = b"hjqrG"
_SHORT_BINUNICODE, _MEMOIZE, _LONG1, _FROZENSET = b"\x8c\x94\x8a\x91"
_EMPTY_LISTS = b"])\x8f"
_APPENDS = b"e\x90"
_SHORT_TUPLES = b"\x85\x86\x87"
_INTEGERS = {ord("K"): 1, ord("M"): 2, ord("J"): 4}
_CONSTANTS = {ord("N"): None, 0x88: True, 0x89: False}
_STRINGS = {ord("X"): 4, 0x8D: 8, ord("C"): 1, ord("B"): 4, 0x8E: 8}
"""The width of the length of the other forms of text and bytes."""
_SKIPPED = {0x80: 1, 0x95: 8}
"""The width of the argument of PROTO and FRAME."""
_GLOBALS = b"ci\x93\x82\x83\x84"


class PickleError(ValueError):
    """The pickle is refused. The message continues a sentence that starts with the file's name."""


def load_plain(data: bytes) -> Any:
    """Return the value of a pickle of protocol 2 to 5.

    Tuples and sets become lists, and bytes text. Entries whose key is not text are dropped. The
    result may share its parts or contain itself, so walk it only along a known shape.
    """
    try:
        return _load(data)
    except (IndexError, KeyError, TypeError, AttributeError, struct.error):
        raise PickleError("is cut off or damaged") from None


def _load(data: bytes) -> Any:
    stack: list[Any] = []
    marks: list[int] = []
    memo: list[Any] = []
    texts: dict[bytes, str] = {}
    at = containers = 0
    for _ in range(MAX_OPCODES):
        opcode = data[at]
        at += 1
        if opcode == _MEMOIZE:
            memo.append(stack[-1])
        elif opcode == _BINGET:
            stack.append(memo[data[at]])
            at += 1
        elif opcode == _LONG_BINGET:
            stack.append(memo[int.from_bytes(data[at : at + 4], "little")])
            at += 4
        elif opcode == _SHORT_BINUNICODE or opcode in _STRINGS:
            if opcode == _SHORT_BINUNICODE:
                start, size = at + 1, data[at]
            else:
                start = at + _STRINGS[opcode]
                size = int.from_bytes(data[at:start], "little")
            at = start + size
            if (text := texts.get(raw := data[start:at])) is None:
                text = texts[raw] = raw.decode(errors="replace")
            stack.append(text)
        elif opcode == _MARK:
            marks.append(len(stack))
        elif width := _INTEGERS.get(opcode):
            stack.append(int.from_bytes(data[at : at + width], "little", signed=width == 4))
            at += width
        elif opcode in (_SETITEMS, _SETITEM):
            first = marks.pop() if opcode == _SETITEMS else len(stack) - 2
            items = iter(stack[first:])
            del stack[first:]
            target = stack[-1]
            for key in items:
                value = next(items, None)
                if type(key) is str:
                    target[key] = value
        elif opcode in (_BINPUT, _LONG_BINPUT):
            width = 1 if opcode == _BINPUT else 4
            index = int.from_bytes(data[at : at + width], "little")
            at += width
            memo += [None] * (index == len(memo))  # Picklers number their entries in order.
            memo[index] = stack[-1]
        elif opcode == _APPEND or opcode in _APPENDS:
            first = len(stack) - 1 if opcode == _APPEND else marks.pop()
            stack[first - 1].extend(stack[first:])
            del stack[first:]
        elif opcode == _LONG1:
            end = at + 1 + data[at]
            stack.append(int.from_bytes(data[at + 1 : end], "little", signed=True))
            at = end
        elif opcode in _CONSTANTS:
            stack.append(_CONSTANTS[opcode])
        elif opcode == _BINFLOAT:
            stack += struct.unpack_from(">d", data, at)
            at += 8
        elif opcode in _SKIPPED:
            at += _SKIPPED[opcode]
        elif opcode == _STOP:
            return stack.pop()
        else:
            containers += 1
            if containers > MAX_CONTAINERS:
                raise PickleError(f"has more than {MAX_CONTAINERS:,} lists and dictionaries")
            stack.append({} if opcode == _EMPTY_DICT else _new_list(opcode, stack, marks, data, at))
    raise PickleError(f"has more than {MAX_OPCODES:,} opcodes")


def _new_list(opcode: int, stack: list[Any], marks: list[int], data: bytes, at: int) -> list[Any]:
    """Take a list's items off the stack. Any other opcode is refused."""
    if opcode in _EMPTY_LISTS:
        return []
    if opcode in _SHORT_TUPLES:
        first = len(stack) - 1 - _SHORT_TUPLES.index(opcode)
    elif opcode in (_TUPLE, _FROZENSET):
        first = marks.pop()
    elif opcode in _GLOBALS:
        raise PickleError(
            f"names the Python global {_global_name(opcode, stack, data, at)}. Loading that "
            "could run code, so only a pickle of plain data is read"
        )
    else:
        raise PickleError(f"is damaged or is not plain data: byte {at - 1} is opcode {opcode:#04x}")
    items = stack[first:]
    del stack[first:]
    return items


def _global_name(opcode: int, stack: list[Any], data: bytes, at: int) -> str:
    if opcode in b"ci":
        parts = data[at : at + 200].decode(errors="replace").split("\n")[:2]
    else:
        parts = [part[:100] for part in stack[-2:] if opcode == 0x93 and type(part) is str]
    return ascii(".".join(parts)) if parts else "of a registered extension"
