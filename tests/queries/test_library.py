"""The built-in queries and the loader's macros, on cases worked out by arithmetic."""

import pytest

from explorer_db.definitions.folders import QUERIES
from explorer_db.definitions.macros import MACROS
from explorer_db.definitions.saved import RULES, find_query
from explorer_db.definitions.tables import all_tables
from tests.queries.cases import DEVICE, ROWS, SUMMARIES
from tests.queries.database import execute, records, run

BUILT_IN = sorted(
    path.stem for path in QUERIES.glob("*/*.sql") if path.parent.name not in (MACROS.name, RULES)
)


@pytest.mark.parametrize(("query", "tables", "values", "rows"), ROWS.values(), ids=list(ROWS))
def test_rows(query, tables, values, rows):
    assert run(query, tables, **values).fetchall() == [pytest.approx(row) for row in rows]


@pytest.mark.parametrize(
    ("tables", "values", "trace", "figures"), SUMMARIES.values(), ids=list(SUMMARIES)
)
def test_summary(tables, values, trace, figures):
    [row] = [row for row in records(run("summary", tables, **values)) if row["trace"] == trace]
    assert {name: row[name] for name in figures} == {
        name: pytest.approx(value, rel=1e-9, abs=0) if isinstance(value, float) else value
        for name, value in figures.items()
    }


def test_adjacent_windows_add_up():
    whole, before, after = (
        records(run("summary", DEVICE, **window))[0]
        for window in ({}, {"end_ts": 25}, {"start_ts": 25})
    )
    ends = ("_time", "_count", "_flops", "_bytes", "_size")
    additive = [name for name in whole if name.endswith(ends) and whole[name] is not None]
    assert len(additive) > 30
    for name in additive:
        assert before[name] + after[name] == pytest.approx(whole[name], rel=1e-9, abs=0), name


@pytest.mark.parametrize("query_name", BUILT_IN)
def test_a_query_declares_its_result(query_name):
    query = find_query(query_name)
    result = run(query_name, {})
    assert [column.name for column in query.columns] == [name for name, *_ in result.description]
    assert "HUGEINT" not in {str(kind) for _, kind, *_ in result.description}
    assert result.fetchall() == []
    assert query.columns[0].name == "trace"
    assert query.question.endswith("?")
    assert query.needs
    assert query.if_empty
    units = {column.unit for table in all_tables().values() for column in table.columns}
    for documented in (*query.columns, *query.parameters):
        assert documented.description
        assert documented.unit in units


ROLLUPS = {
    "_active_time": "ActiveTime",
    "_opcode_summary": "OpcodeSummary",
    "_engine_summary": "EngineSummary",
}


@pytest.mark.parametrize(
    ("macro", "table"),
    [*ROLLUPS.items(), ("_summary", "Summary")],
)
def test_a_loader_macro_gives_columns_of_its_table_for_the_traces_asked_for(macro, table):
    rows = records(execute(f"FROM {macro}([2])", DEVICE))
    assert {row["trace_id"] for row in rows} == {2}
    assert rows[0].keys() <= all_tables()[table].types.keys()


def test_active_time_is_merged_for_each_core_without_waits():
    sql = "SELECT engine, pcore_idx, start_ts, end_ts, duration_ns FROM _active_time([1])"
    assert sorted(execute(sql, DEVICE).fetchall()) == [
        ("tensor", 0, 0, 30, 30),
        ("tensor", 1, 25, 45, 20),
        ("vector", 0, 50, 60, 10),
    ]


@pytest.mark.parametrize("query", ["summary", "engines", "opcodes"])
def test_rows_derived_at_ingest_change_no_answer(query):
    derived = {}
    for macro, table in ROLLUPS.items():
        rows = records(execute(f"FROM {macro}([1])", DEVICE))
        derived[table] = (" ".join(rows[0]), *(tuple(row.values()) for row in rows))
    for window in ({}, {"start_ts": 27}):
        expected = run(query, DEVICE, **window).fetchall()
        assert run(query, DEVICE | derived, **window).fetchall() == expected
