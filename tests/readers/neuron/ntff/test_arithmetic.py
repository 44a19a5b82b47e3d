import io
from collections import defaultdict, deque

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Clock
from explorer_db.readers.neuron.ntff import interval_union
from explorer_db.readers.neuron.ntff.begin_end import Pairer
from explorer_db.readers.neuron.ntff.clocks import picoseconds


@given(st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=40), st.integers(1, 12))
def test_pairing_by_slices_is_a_queue_for_each_key(records, size):
    waiting, expected, alone = defaultdict(deque), [], []
    for time, (key, is_start) in enumerate(records):
        if is_start:
            waiting[key].append(time)
        elif waiting[key]:
            expected.append((waiting[key].popleft(), time))
        else:
            alone.append(time)
    pairer, found = Pairer("f"), []
    for first in range(0, len(records), size):
        keys, starts = np.array(records[first : first + size]).T
        times = np.arange(len(keys)) + first
        pairs = pairer.feed(keys, starts.astype(bool), times, times)
        assert list(pairs.start[pairs.order]) == sorted(pairs.start)
        found += zip(pairs.start, pairs.end, strict=True)
    assert sorted(found) == sorted(expected)
    assert sorted(pairer.unpaired_times) == sorted(
        [*alone, *(t for q in waiting.values() for t in q)]
    )


@given(
    st.integers(2**53, 2**57),
    st.integers(-(2**44), 2**44),
    st.integers(2**20, 2**32 - 1),
    st.integers(1, 2**32 - 1),
)
def test_clocks_are_exact_where_the_product_passes_64_bits(origin, ticks, actual, expected):
    clock = Clock(origin=origin, actual=actual, expected=expected)
    [time] = picoseconds(np.array([origin + ticks], np.uint64), [clock])
    assert time == ticks * expected // actual


SPANS = st.lists(st.tuples(st.integers(0, 80), st.integers(0, 9)), max_size=12)


@given(st.lists(st.tuples(st.sampled_from("ab"), SPANS), max_size=5), st.integers(1, 6))
def test_a_union_by_windows_covers_the_same_ticks(additions, window):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(interval_union, "WINDOW", window)
        patch.setattr(interval_union, "_SAMPLE_STEP", 2)
        covered = interval_union.IntervalUnion(io.BytesIO())
        for label, spans in additions:
            start, length = np.array(spans, np.int64).reshape(-1, 2).T
            covered.add((label,), start, start + length)
        for labels in ("a", "ab"):
            ticks = {
                t
                for x, spans in additions
                if x in labels
                for s, n in spans
                for t in range(s, s + n)
            }
            assert covered.length(lambda label, labels=labels: label[0] in labels) == len(ticks)
