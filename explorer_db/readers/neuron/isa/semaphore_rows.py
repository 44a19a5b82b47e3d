"""The rows of InstructionSemaphore, read from all the instructions of a program at once."""

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import coded, table_of, to_arrow
from explorer_db.readers.neuron.isa import semaphores as modes
from explorer_db.readers.neuron.isa.dma import COMPLETION_BYTES
from explorer_db.readers.neuron.programs import Code, Integers

_EVENT_SEMAPHORE, _RANGE_CLEAR = 0xA0, 0xB0
_OPERATORS = ("==", "<", "<=", ">", ">=", "+=", "-=", "=")
_TIMINGS = (None, "read", "complete", "transfer")
_NO_ROW, _UNKNOWN, _GIVEN = -1, -1, -2
"""`_GIVEN` stands for the value that the instruction holds."""


def _meaning(operator: str, value: int, timing: str | None, *, is_event: bool = False) -> list[int]:
    return [_OPERATORS.index(operator), value, _TIMINGS.index(timing), is_event]


def _meanings() -> tuple[Integers, Integers, Integers]:
    """By mode: what a wait is, what it then does to its event, and what an update is."""
    waits, flips, updates = np.full((3, 256, 4), _NO_ROW)
    for mode, operator in modes.COMPARISONS.items():
        waits[mode] = _meaning(operator, _GIVEN, None)
        waits[mode | modes.FROM_REGISTER] = _meaning(operator, _UNKNOWN, None)
    for mode, awaited in ((6, 1), (14, 0)):
        waits[[mode, mode + 1]] = _meaning("==", awaited, None, is_event=True)
        flips[mode + 1] = _meaning("=", 1 - awaited, "read", is_event=True)
    for flag, timing in ((0, "read"), (modes.ON_COMPLETION, "complete")):
        updates[flag | 1] = _meaning("=", 1, timing, is_event=True)
        updates[flag | 2] = _meaning("=", 0, timing, is_event=True)
        updates[flag | 3] = _meaning("+=", 1, timing)
        updates[flag | 4] = _meaning("-=", 1, timing)
        for mode, operator in modes.ASSIGNMENTS.items():
            updates[flag | mode] = _meaning(operator, _GIVEN, timing)
            updates[flag | mode | modes.FROM_REGISTER] = _meaning(operator, _UNKNOWN, timing)
    return waits, flips, updates


_WAITS, _FLIPS, _UPDATES = _meanings()


def semaphore_rows(code: Code) -> pa.Table:
    """Give each wait and update, with the index of its instruction as `slot`."""
    everything, second = np.arange(len(code)), np.flatnonzero(code[:, 0] == _EVENT_SEMAPHORE)
    parts = [
        _carried(code, everything, _WAITS, 4, 8),
        _carried(code, second, _WAITS, 32, 36),
        _carried(code, everything, _FLIPS, 4, 8),
        _carried(code, second, _FLIPS, 32, 36),
        _carried(code, everything, _UPDATES, 6, 8),
        _carried(code, second, _UPDATES, 34, 40),
        _cleared(code),
        *(_completions(code, opcode, *at) for opcode, at in COMPLETION_BYTES.items()),
    ]
    rows = np.concatenate(parts, axis=1)
    slot, number, operator, value, timing, is_event = rows[:, np.argsort(rows[0], kind="stable")]
    return table_of(
        {
            "slot": slot,
            "action": coded(timing > 0, ["wait", "update"]),
            "semaphore": number.astype(np.int32),
            "is_event": is_event > 0,
            "operator": coded(operator, _OPERATORS),
            "value": to_arrow(value, value != _UNKNOWN),
            "timing": coded(timing, _TIMINGS),
        }
    )


def _rows(slots: Integers, numbers: Integers | Code, meaning: Integers | list[int]) -> Integers:
    rows = np.empty((6, len(slots)), np.int64)
    rows[0], rows[1], rows[2:] = slots, numbers, np.atleast_2d(meaning).T
    return rows


def _carried(code: Code, slots: Integers, meanings: Integers, at: int, value_at: int) -> Integers:
    """Read the mode at `at`, which has its semaphore in the next byte."""
    slots = slots[meanings[code[slots, at], 0] != _NO_ROW]
    rows = _rows(slots, code[slots, at + 1], meanings[code[slots, at]])
    rows[3] = np.where(rows[3] == _GIVEN, code.view("<u4")[slots, value_at // 4], rows[3])
    return rows


def _cleared(code: Code) -> Integers:
    """Mode 0 clears events and mode 1 semaphores. Where mode 2 has its mask is not known."""
    slots = np.flatnonzero((code[:, 0] == _RANGE_CLEAR) & (code[:, 12] <= 1))
    numbers = np.arange(256)
    which, number = np.nonzero((numbers >= code[slots, 13:14]) & (numbers <= code[slots, 14:15]))
    rows = _rows(slots[which], number, _meaning("=", 0, "complete"))
    rows[5] = code[slots[which], 12] == 0
    return rows


def _completions(code: Code, opcode: int, at: int, increment_at: int | None) -> Integers:
    slots = np.flatnonzero(code[:, 0] == opcode)
    rows = _rows(slots, code[slots, at], _meaning("+=", _UNKNOWN, "transfer"))
    if increment_at is not None:
        rows[3] = code[slots, increment_at]
    return rows[:, rows[3] != 0]
