"""The interval macros, against sets of covered instants."""

from itertools import groupby

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.definitions.macros import macros_for

EPOCH = 1_800_000_000_000_000_000
KEYS = ["x", "y", None]
times = st.sampled_from([*range(EPOCH, EPOCH + 16), None])
spans = st.lists(st.tuples(st.sampled_from(KEYS), times, times), max_size=14)
BY_EDGES = """
    WITH keyed AS (SELECT key, start_ts, end_ts FROM a), edges AS (FROM _edges('keyed'))
    SELECT key, _enclosed_ns(ts, is_end) FROM _outer_edges('edges') GROUP BY key
"""


@pytest.fixture(scope="module")
def ask():
    connection = duckdb.connect()
    for macro in macros_for(
        "in_window clip_ns union_ns overlap_ns interval_gaps _edges _outer_edges _enclosed_ns"
    ):
        connection.execute(macro.sql)

    def ask(sql, *parameters, **tables):
        for name, rows in tables.items():
            connection.execute(
                f"CREATE OR REPLACE TABLE {name} AS SELECT uuid() AS other, unnest(r)"
                " FROM unnest(?::STRUCT(key VARCHAR, start_ts BIGINT, end_ts BIGINT)[]) AS t(r)",
                [[dict(zip(("key", "start_ts", "end_ts"), row, strict=True)) for row in rows]],
            )
        return sorted(connection.execute(sql, parameters).fetchall(), key=repr)

    return ask


def covered(rows, keys=KEYS):
    return {
        instant
        for key, start, end in rows
        if key in keys and start and end
        for instant in range(start, end)
    }


def runs(instants):
    """The fewest half-open intervals that hold exactly these instants."""
    groups = groupby(enumerate(sorted(instants)), key=lambda pair: pair[1] - pair[0])
    members = [[instant for _, instant in group] for _, group in groups]
    return [(run[0], run[-1] + 1) for run in members]


def keyed_runs(instants_of):
    return sorted(((key, *run) for key in KEYS for run in runs(instants_of([key]))), key=repr)


def keyed_lengths(instants_of):
    lengths = [(key, len(instants_of([key]))) for key in KEYS]
    return [row for row in lengths if row[1]]


@given(spans)
def test_merge_and_union(ask, a):
    def instants(keys):
        return covered(a, keys)

    assert ask("FROM merge_intervals('a', ['key'])", a=a) == keyed_runs(instants)
    assert ask("FROM union_ns('a', ['key'])") == keyed_lengths(instants)
    assert ask("FROM merge_intervals('a')") == runs(covered(a))
    assert ask("FROM union_ns('a')") == [(len(covered(a)),)]
    assert ask(BY_EDGES) == keyed_lengths(instants)


@given(spans, spans)
def test_intersection_and_overlap(ask, a, b):
    def both(keys):
        return covered(a, keys) & covered(b, keys)

    assert ask("FROM intersect_intervals('a', 'b', ['key'])", a=a, b=b) == keyed_runs(both)
    assert ask("FROM overlap_ns('a', 'b', ['key'])") == keyed_lengths(both)
    assert ask("FROM overlap_ns('a', 'b')") == [(len(both(KEYS)),)]


@given(spans, times, times)
def test_gaps(ask, a, start, end):
    def idle(keys):
        busy = covered(a, keys)
        if not busy and (keys != KEYS or not (start and end)):
            return set()
        return set(range(start or min(busy), end or max(busy) + 1)) - busy

    assert ask("FROM interval_gaps('a', ['key'], ?, ?)", start, end, a=a) == keyed_runs(idle)
    assert ask("FROM interval_gaps('a', [], ?, ?)", start, end) == runs(idle(KEYS))


@given(spans, times, times)
def test_clipping(ask, a, start, end):
    window = set(range(start or EPOCH, end or EPOCH + 16))
    inside = [covered([row]) & window for row in a]
    clipped = ask("SELECT start_ts, end_ts FROM clip_intervals('a', ?, ?)", start, end, a=a)
    assert clipped == sorted(run for instants in inside for run in runs(instants))
    lengths = [
        (len(instants) if row[1] and row[2] else None,)
        for row, instants in zip(a, inside, strict=True)
    ]
    sql = "SELECT clip_ns(start_ts, end_ts, ?, ?) FROM a"
    assert ask(sql, start, end) == sorted(lengths, key=repr)
    sql = "SELECT count(*) FROM a WHERE start_ts IS NOT NULL AND in_window(start_ts, ?, ?)"
    assert ask(sql, start, end) == [(sum(row[1] in window for row in a),)]


def test_a_mistyped_key_is_an_error(ask):
    with pytest.raises(duckdb.BinderException, match="kee"):
        ask("FROM union_ns('a', ['kee'])", a=[])
