"""The lifetime analysis, against a replay of one byte at a time."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.computed import lifetimes as module
from explorer_db.computed.lifetimes import Accesses, lifetimes

READ, WRITE = False, True
SMALL = st.integers(0, 12)


def analysed(rows, accumulates=False):
    """Rows have the fields of Accesses, and results those of Lifetimes."""
    *numbers, is_write = np.array(rows, np.int64).reshape(-1, 5).T
    found = lifetimes(Accesses(*numbers, is_write > 0, (is_write > 0) & accumulates))
    return sorted(zip(*(column.tolist() for column in found), strict=True))


def replayed(rows, accumulates):
    """Yield the owner, address, start and end of each byte's lifetimes."""
    ordered = sorted(enumerate(rows), key=lambda each: (each[1][0], each[1][4]))
    for address in range(25):
        held = None
        for index, (start, end, low, high, is_write) in ordered:
            if not low <= address < high:
                continue
            if held and not is_write:
                held = (held[0], held[1], max(held[2], end), True)
                continue
            if held:
                is_sum = accumulates and not held[3]
                yield held[0], address, held[1], start if is_sum else min(held[2], start)
            held = (index, start, end, not is_write)
        if held:
            yield held[0], address, held[1], held[2]


@pytest.mark.parametrize("chunk", [3, 1 << 14])
@given(
    st.lists(st.tuples(st.integers(-5, 40), SMALL, SMALL, SMALL, st.booleans()), max_size=40),
    st.booleans(),
)
def test_every_byte_lives_as_in_a_replay(monkeypatch, chunk, drawn, accumulates):
    monkeypatch.setattr(module, "_CHUNK_ACCESSES", chunk)
    rows = [(start, start + ns, low, low + size, writes) for start, ns, low, size, writes in drawn]
    found = [
        (owner, address, start, end)
        for owner, low, high, start, end in analysed(rows, accumulates=accumulates)
        for address in range(low, high)
    ]
    assert sorted(found) == sorted(r for r in replayed(rows, accumulates) if r[3] > r[2])


def test_a_range_is_cut_only_where_its_parts_end_apart():
    reads = [(20, 30, 0, 4, READ), (21, 30, 4, 8, READ), (22, 50, 8, 12, READ)]
    assert analysed([(0, 10, 0, 16, WRITE), *reads]) == [
        (0, 0, 8, 0, 30),
        (0, 8, 12, 0, 50),
        (0, 12, 16, 0, 10),
    ]


def test_an_update_in_place_reads_the_old_data_and_then_owns_the_range():
    rows = [(0, 5, 0, 4, WRITE), (10, 20, 0, 4, WRITE), (10, 20, 0, 4, READ)]
    assert analysed(rows) == [(0, 0, 4, 0, 10), (1, 0, 4, 10, 20)]


def test_many_wide_reads_of_many_narrow_writes_stay_small():
    """Byte by byte, or write by write, this would be 400 million steps."""
    count = 20_000
    writes = [(at, at + 1, at, at + 1, WRITE) for at in range(count)]
    reads = [(count + at, count + at + 1, 0, count, READ) for at in range(count)]
    assert analysed(writes + reads) == [(at, at, at + 1, at, 2 * count) for at in range(count)]
