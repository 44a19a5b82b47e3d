"""`saved.x` and `saved_x` work in every kind of SQL, and no macro of the user's changes them."""

from dataclasses import replace

import pytest

import explorer_db
from tests.tiny import write_tiny

# The capture has three instructions of 350 ns in all. Tensor is active for 300 ns, 150 before 250.
QUERIES = {
    "two": "-- @param top BIGINT = 2\nSELECT duration_ns FROM Instruction ORDER BY 1 LIMIT $top",
    "counted": "SELECT count(*) AS a, (SELECT count(*) FROM saved_two) AS b FROM saved.two",
    "tensor": "SELECT engines.active_ns FROM saved.engines WHERE engine = 'Tensor'",
    "drawn": "SELECT random() AS x",
    "redrawn": "FROM saved.drawn",
    "ns": "SELECT 1 AS saved_ns, saved_ns + 1 AS more",
    "loop": "FROM saved_loop",
    "mine": "CREATE OR REPLACE MACRO is_wait(opcode) AS true; SELECT 1",
}
both = pytest.mark.parametrize("saved", ["saved.", "saved_"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spellings")
    for name, sql in QUERIES.items():
        (folder / f"{name}.sql").write_text(sql)
    write_tiny(folder / "ntff.json")
    return folder


@pytest.fixture(scope="module")
def profile(folder):
    with explorer_db.open(folder / "ntff.json", queries=folder) as opened:
        yield opened


def rule_rows(results, sql):
    rule = replace(results.query("drawn"), name="rule", subject="rules", sql=sql)
    return [list(row.values()) for row in results.select(rule, {})]


@pytest.mark.parametrize("confined", [False, True])
def test_sql_and_saved_queries_read_every_row(folder, confined):
    with explorer_db.open(folder / "ntff.json", queries=folder, confined=confined) as profile:
        for saved in ("saved_", "saved."):
            assert profile.page_sql(f"SELECT sum(duration_ns) FROM {saved}two").rows == [[350]]
            assert profile.page_sql(f"FROM {saved}counted").rows == [[3, 3]]
        assert profile.page_run("counted").rows == [[3, 3]]


@both
def test_a_rule_reads_the_reports_window_and_others_do_not(profile, saved):
    direct = f"SELECT active_ns FROM {saved}engines WHERE engine = 'Tensor'"
    with profile._results({"end_ts": 250}) as results:
        assert rule_rows(results, direct) == rule_rows(results, f"FROM {saved}tensor") == [[150]]
        assert profile.page_sql(direct).rows == [[300]]


@both
def test_in_a_report_only_a_rule_gets_the_default_top(profile, saved):
    with profile._results({}) as results:
        count = f"SELECT count(*) FROM {saved}two"
        assert rule_rows(results, count) == [[2]]
        assert rule_rows(results, f"FROM {saved}counted") == [[3, 3]]
        assert rule_rows(results, count) == [[2]]


def test_a_report_runs_a_query_once_under_both_names(profile):
    sql = "FROM saved.drawn UNION FROM saved_drawn UNION FROM saved_redrawn"
    with profile._results({}) as results:
        assert rule_rows(results, sql) == [[results.rows("drawn")[0]["x"]]]


def test_a_report_names_a_cycle(profile):
    with profile._results({}) as results, pytest.raises(explorer_db.QueryError, match="itself"):
        results.rows("loop")


@both
def test_a_macro_can_be_given_a_saved_query(profile, saved):
    sql = f"SELECT count(*) FROM query_table('{saved}tensor')"
    assert profile.page_sql(sql).rows == [[1]]


@pytest.mark.parametrize("kind", ["TABLE", "TEMP TABLE"])
def test_the_users_own_names_stay_theirs(folder, kind):
    with explorer_db.open(folder / "ntff.json", queries=folder) as profile:
        profile.sql(f"CREATE {kind} saved_two AS FROM saved.two LIMIT 1")
        counts = "SELECT count(*), (SELECT count(*) FROM saved.two) FROM saved_two"
        assert profile.page_sql(counts).rows == [[1, 3]]
        assert profile.page_run("ns").rows == [[1, 2]]


def test_a_result_may_have_other_types_than_the_view(profile):
    with profile._results({}) as results:
        results._cursor.execute("""CREATE TEMP TABLE "result of drawn" AS SELECT 7 AS x""")
        results._stored.add("result of drawn")
        assert rule_rows(results, "FROM saved.drawn") == [[7]]


@pytest.mark.parametrize(
    "sql",
    [
        "CREATE OR REPLACE MACRO is_wait(opcode) AS true",
        'create /* mine */ temp function main."Clip_ns"(a, b, c, d) AS 0',
        "CREATE TEMPORARY MACRO IF NOT EXISTS _windows(a, b, c) AS TABLE SELECT 1",
        "EXPLAIN ANALYZE CREATE MACRO sum(x) AS 0",
        "DROP MACRO TABLE IF EXISTS _windows",
    ],
)
def test_a_macro_cannot_take_the_name_of_ours_or_of_duckdbs(profile, sql):
    with pytest.raises(explorer_db.QueryError, match="Give your macro another name"):
        profile.sql(sql)
    assert profile.page_run("tensor").rows == [[300]]


def test_nor_can_one_in_a_saved_query_or_a_rule(profile):
    refused = pytest.raises(explorer_db.QueryError, match="is_wait is a macro of explorer-db")
    with refused:
        profile.run("mine")
    with profile._results({}) as results, refused:
        rule_rows(results, QUERIES["mine"])


def test_a_macro_with_a_name_of_its_own_works(profile):
    sql = "CREATE MACRO to_us(ns) AS ns / 1000; SELECT to_us(active_ns) FROM saved_tensor"
    assert profile.page_sql(sql).rows == [[0.3]]
