import io
from concurrent.futures import ThreadPoolExecutor

import pytest

import explorer_db
from explorer_db.query.statements import is_complete


def test_named_and_positional_parameters(profile):
    count = "SELECT count(*) AS n FROM Instruction WHERE duration_ns > "
    assert profile.sql(count + "$n", {"n": 100}).n[0] == 1
    assert profile.sql(count + "?", [50]).n[0] == 2


def test_each_statement_of_a_script_takes_its_own_parameters(profile):
    script = "CREATE TEMP TABLE t AS SELECT $a AS a; SELECT a + $b AS n FROM t -- the end"
    assert profile.sql(script, {"a": 1, "b": 2}).n[0] == 3


def test_a_parameter_that_nothing_uses_is_refused(profile):
    with pytest.raises(explorer_db.UsageError, match=r"\$limt. Did you mean limit"):
        profile.sql("SELECT $limit", {"limt": 1})


def test_a_failure_does_not_repeat_earlier_statements(profile):
    profile.sql("CREATE TEMP TABLE t (n INT)")
    with pytest.raises(explorer_db.QueryError):
        profile.sql("INSERT INTO t VALUES (1); FROM nowhere")
    assert len(profile.sql("FROM t")) == 1


@pytest.mark.parametrize(
    "sql",
    [
        "SHOW TABLES",
        "SELECT table_name FROM information_schema.tables",
        "SELECT view_name FROM duckdb_views()",
    ],
)
def test_introspection_sees_every_table(profile, sql):
    assert {table.name for table in explorer_db.schema()} <= set(profile.sql(sql).iloc[:, 0])


def test_a_table_that_is_not_spelled_out_is_found(profile):
    assert len(profile.sql("FROM query_table('Instr' || 'uction')")) == 3


def test_pivot(profile):
    frame = profile.sql(
        "PIVOT (SELECT engine, duration_ns FROM Instruction) ON engine USING sum(duration_ns)"
    )
    assert frame.to_dict("records") == [{"Tensor": 300, "Vector": 50}]


def test_threads_share_a_profile(profile):
    sql = "SELECT sum(duration_ns) + ? AS n FROM Instruction"
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda n: profile.sql(sql, [n]).n[0], range(12)))
    assert sums == list(range(350, 362))


def test_a_long_query_reports_progress_and_can_be_stopped(exports):
    seen = []

    def progress(activity, fraction):
        if activity == "Running the query":
            seen.append(fraction)

    class Full(io.StringIO):
        def write(self, text):
            if seen:
                raise KeyboardInterrupt

    with explorer_db.open(exports[0], progress=progress) as profile:
        with pytest.raises(KeyboardInterrupt):
            profile.write_sql("FROM range(1_000_000_000_000)", output=Full(), format="csv")
        assert profile.sql("SELECT 1 AS n").n[0] == 1


@pytest.mark.parametrize(
    ("text", "complete"),
    [
        ("SELECT 1;", True),
        ("SELECT 1; -- it's done", True),
        ("SELECT 'it''s';", True),
        ("SELECT 1", False),
        ("SELECT 'a;", False),
        ("SELECT 1 -- ;", False),
        ("SELECT /* ;", False),
        ("SELECT $$a;", False),
    ],
)
def test_where_a_statement_ends(text, complete):
    assert is_complete(text) == complete
