from collections import defaultdict, deque

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.readers.neuron.ntff.container import Records
from explorer_db.readers.neuron.ntff.lane_pairs import LanePairer

BEGAN, ENDED, OTHER = 1, 5, 6
RECORDS = st.tuples(st.sampled_from([0, 17, 511]), st.sampled_from([BEGAN, ENDED, OTHER]))


@given(st.lists(RECORDS, max_size=40), st.integers(1, 12))
def test_pairing_by_slices_is_a_queue_for_each_lane(records, size):
    waiting, expected, alone = defaultdict(deque), [], []
    for time, (lane, kind) in enumerate(records):
        if kind == BEGAN:
            waiting[lane].append(time)
        elif kind == ENDED and waiting[lane]:
            expected.append((lane, waiting[lane].popleft(), time))
        elif kind == ENDED:
            alone.append(time)
    words = [lane >> 4 << 24 | lane % 16 << 36 | kind << 32 for lane, kind in records]
    stream = Records(np.array(words, np.uint64), np.arange(len(words), dtype=np.uint64))
    pairer, found = LanePairer("f"), []
    for first in range(0, len(stream), size):
        pairs = pairer.feed(stream[first : first + size])
        lanes, times = np.repeat(np.arange(512), pairs.counts), pairs.records.raw_time
        found += zip(lanes, times[pairs.starts], times[pairs.ends], strict=True)
    assert sorted(found) == sorted(expected)
    assert sorted(pairer.unpaired.raw_time) == sorted(
        [*alone, *(time for queue in waiting.values() for time in queue)]
    )
