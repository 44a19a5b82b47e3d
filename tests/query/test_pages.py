"""The pages of a query are those of one result."""

from decimal import Decimal

import pytest

import explorer_db
from explorer_db.errors import ExplorerWarning, QueryError
from explorer_db.query import pages, result_prefix
from tests.tiny import write_tiny

TIED = "SELECT range % 3 AS tie, range AS n FROM range(2259) ORDER BY tie"


@pytest.fixture(scope="module", params=[False, True], ids=["open", "confined"])
def profile(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    (folder / "tied.sql").write_text(f"-- Which rows tie?\n{TIED}")
    source = write_tiny(folder / "tiny.json")
    with explorer_db.open(source, confined=request.param, queries=folder) as opened:
        yield opened


@pytest.fixture
def short_prefix(monkeypatch):
    """Keep few rows, in a file, so that paging has to run the query again."""
    monkeypatch.setattr(result_prefix, "_MAX_PREFETCH_ROWS", 300)
    monkeypatch.setattr(result_prefix, "_MAX_BYTES_IN_MEMORY", 1000)


def paged(fetch, text, limit=200):
    rows, more = [], True
    while more:
        page = fetch(text, offset=len(rows), limit=limit)
        rows, more = rows + page.rows, page.truncated
    return rows


def assert_whole(rows, numbers=range(2259)):
    assert sorted(n for _, n in rows) == list(numbers)
    assert [tie for tie, _ in rows] == sorted(tie for tie, _ in rows)


def test_ties_are_neither_skipped_nor_repeated(profile):
    assert_whole(paged(profile.page_sql, TIED))
    assert_whole(paged(profile.page_run, "tied"))
    assert_whole(paged(profile.page_sql, "SELECT random(), range FROM range(2259) ORDER BY 1"))


def test_rows_past_those_kept_continue_the_same_order(profile, short_prefix):
    sql = "SELECT range % 3 AS tie, range // 6 FROM range(2400) ORDER BY tie, random()"
    rows = paged(profile.page_sql, sql)
    assert_whole(rows, [n // 6 for n in range(2400)])
    assert profile.page_sql(sql, offset=200, limit=900).rows == rows[200:1100]


def test_values_that_change_are_an_error_once_and_then_whole(profile, short_prefix):
    sql = "SELECT random(), range FROM range(2259) ORDER BY 1 -- Never kept before."
    with pytest.raises(QueryError, match="begin again"):
        paged(profile.page_sql, sql)
    assert_whole(paged(profile.page_sql, sql))


def test_a_result_that_was_let_go_is_not_continued_silently(profile, monkeypatch):
    monkeypatch.setattr(pages, "MAX_RESULTS", 1)
    profile._pages.clear()
    for count in (5, 6):
        profile.page_sql(f"FROM range({count})", limit=2)
    with pytest.warns(ExplorerWarning, match="another run"):
        profile.page_sql("FROM range(5)", offset=2, limit=2)


def test_values_stay_exact(profile):
    sql = "SELECT 0::HUGEINT, 1::HUGEINT << 100, 1.5, 7::DECIMAL(38), 0.5::FLOAT, '', [1], NULL"
    [row] = profile.page_sql(sql).rows
    assert row == [0, 2**100, 1.5, 7, 0.5, "", [1], None]
    assert not any(isinstance(value, Decimal) for value in row)


def test_a_first_page_sees_a_table_that_has_changed(tmp_path):
    with explorer_db.open(write_tiny(tmp_path / "tiny.json")) as profile:
        for start in (0, 50):
            profile.sql(f"CREATE OR REPLACE TEMP TABLE t AS FROM range({start}, {start + 3})")
            assert paged(profile.page_sql, "FROM t", 2) == [[start], [start + 1], [start + 2]]
