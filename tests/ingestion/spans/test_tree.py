from contextlib import closing

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.ingestion.loaded_trace import SPANS
from explorer_db.ingestion.spans import presorted
from explorer_db.ingestion.spans import stage as module
from explorer_db.ingestion.spans.stage import SpanStage
from explorer_db.readers.base import Batch

SPAN = st.tuples(st.integers(0, 1), st.integers(1, 20), st.integers(0, 12))


def by_definition(spans):
    """Each span's parent, depth and self time, by comparing every pair."""
    order = sorted(range(len(spans)), key=lambda i: (spans[i][1], -spans[i][2], i))
    ticks = [set(range(start, start + length)) for _, start, length in spans]
    parent, depth = {}, {}
    for place, i in enumerate(order):
        own = ticks[i] or {spans[i][1]}
        around = [j for j in order[:place] if spans[j][0] == spans[i][0] and own <= ticks[j]]
        parent[i] = around[-1] if around else None
        depth[i] = depth[around[-1]] + 1 if around else 0
    return {
        i: (
            parent[i],
            depth[i],
            len(ticks[i].difference(*(ticks[c] for c in order if parent[c] == i))),
        )
        for i in order
    }


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect(config={"threads": 1}) as connection:
        yield connection


@given(st.lists(SPAN, min_size=1, max_size=25), st.integers(1, 9))
def test_nesting_in_chunks_follows_the_definition(connection, spans, chunk_rows):
    rows = [
        {"id": id, "thread_id": thread, "start_ts": start, "end_ts": start + length}
        for id, (thread, start, length) in enumerate(spans)
    ]
    with pytest.MonkeyPatch.context() as patch, closing(SpanStage(connection)) as stage:
        patch.setattr(module, "CHUNK_ROWS", chunk_rows)
        patch.setattr(module, "MAX_SORT_ROWS", 3 * chunk_rows)
        patch.setattr(presorted, "BUCKET_ROWS", 4)
        for part in (rows[:7], rows[7:]):
            stage.add(Batch(SPANS, pa.Table.from_pylist(part)))
        nested = [row for batch in stage.drain() for row in batch.rows.to_pylist()]
    assert len(nested) == len(spans)
    found = {row["id"]: (row["parent_id"], row["depth"], row["self_ns"]) for row in nested}
    assert found == by_definition(spans)


def test_an_id_that_comes_again_in_a_later_batch_is_noticed(connection):
    with closing(SpanStage(connection)) as stage:
        for ids in ([1, 2], [2, 3]):
            stage.add(Batch(SPANS, pa.table({"id": ids})))
        issue, *batches = stage.drain()
    assert issue.code == "renumbered"
    rows = [(row["id"], row["depth"]) for batch in batches for row in batch.rows.to_pylist()]
    assert rows == [(1, None), (2, None), (3, None), (4, None)]
