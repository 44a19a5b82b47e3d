"""Fitting a source's columns to a table."""

import json

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.readers.common.conform import conform

DB = duckdb.connect()


def fit(table, select, **options):
    """Return the one row as stored, its extras, and the columns that did not fit."""
    source = {row[0]: row[1] for row in DB.execute(f"DESCRIBE SELECT {select}").fetchall()}
    result = conform(table, source, **options)
    row = DB.sql(f"SELECT {result.columns} FROM (SELECT {select})").to_arrow_table().to_pylist()[0]
    misfits = [
        name
        for name, condition in result.misfits.items()
        if DB.execute(f"SELECT {condition} FROM (SELECT {select})").fetchone()[0]
    ]
    extras = json.loads(row.pop("extra_attributes_json", None) or "{}", parse_constant=pytest.fail)
    return row, extras, misfits


@pytest.mark.parametrize(
    ("value", "stored"),
    [
        ("'1766072156592459482'", 1766072156592459482),
        ("'1766072156592459482.0'", 1766072156592459482),
        ("' 12 '", 12),
        ("'1e3'", 1000),
        ("12.0::DOUBLE", 12),
        ("12.00::DECIMAL(9, 2)", 12),
        ("12::UBIGINT", 12),
        ("'\"1766072156592459482\"'::JSON", 1766072156592459482),
        ("'1766072156592459482'::JSON", 1766072156592459482),
        ("'1970-01-01 00:00:01.000000007'::TIMESTAMP_NS", 1_000_000_007),
        ("''", None),
        ("'NaN'", None),
        ("'nan'::DOUBLE", None),
        ("'null'::JSON", None),
    ],
)
def test_an_integer_in_another_type_is_exact(value, stored):
    assert fit("Instruction", f"{value} AS id") == ({"id": stored}, {}, [])


@pytest.mark.parametrize(
    ("value", "kept"),
    [
        ("'1.5'", "1.5"),
        ("1.5::DOUBLE", 1.5),
        ("'1.76E+18'", "1.76E+18"),
        ("9007199254740993::DOUBLE", 2.0**53),
        ("16777217::FLOAT", 2.0**24),
        ("'inf'::DOUBLE", "inf"),
        ("'0x10'", "0x10"),
        ("14382885777943380728::UBIGINT", 14382885777943380728),
        ("[1, 2]", [1, 2]),
    ],
)
def test_a_value_that_does_not_fit_is_null_and_kept(value, kept):
    assert fit("Instruction", f"{value} AS id") == ({"id": None}, {"id": kept}, ["id"])


@given(st.integers(-(2**65), 2**65))
def test_an_integer_as_text_is_exact_or_kept(number):
    row, extras, _ = fit("Instruction", f"'{number}' AS id")
    if -(2**63) <= number < 2**63:
        assert (row["id"], extras) == (number, {})
    else:
        assert (row["id"], extras) == (None, {"id": str(number)})


def test_types_that_always_fit_need_no_look_at_the_rows():
    source = {"id": "UINTEGER", "packet_idx": "SMALLINT", "throughput": "FLOAT", "op": "BIGINT"}
    assert conform("DmaPacket", source).misfits == {}


def test_text_stored_as_bytes_is_decoded():
    assert fit("Instruction", "encode('größe') AS layer")[0] == {"layer": "größe"}


def test_unknown_columns_become_valid_json():
    select = """1 AS "it's ""x"" ", NULL::INT AS absent, 'nan'::DOUBLE AS odd, 7 AS trace_id"""
    assert fit("Warning", select)[1] == {'it\'s "x" ': 1, "odd": "nan", "trace_id": 7}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('{"model_id": 14382885777943380728}', {"model_id": 14382885777943380728}),
        ("", {}),
        ("[1]", {"extra_attributes_json": "[1]"}),
        ("{cut", {"extra_attributes_json": "{cut"}),
    ],
)
def test_extras_are_added_to_those_already_there(before, after):
    _, extras, _ = fit("SystemProfileEvents", f"'{before}' AS extra_attributes_json, 1 AS new")
    assert extras == {**after, "new": 1}


def test_the_tables_own_name_wins_over_an_older_one():
    found = fit("CpuUsage", "1 AS util, 2 AS util_percent", renamed={"util": "util_percent"})
    assert found == ({"util_percent": 2}, {"util": 1}, [])


def test_computed_columns_use_up_their_sources():
    found = fit(
        "Instruction", "4 AS half", computed={"raw_flops": "2 * half"}, consumed=frozenset({"half"})
    )
    assert found == ({"raw_flops": 8}, {}, [])


@pytest.mark.parametrize("other", ["15 AS end_ts", "5 AS duration_ns"])
def test_a_span_is_completed(other):
    row, _, _ = fit("Instruction", f"10 AS start_ts, {other}")
    assert row == {"start_ts": 10, "end_ts": 15, "duration_ns": 5}


@pytest.mark.parametrize(
    ("table", "written", "stored"),
    [
        ("Instruction", "POOL", "GpSimd"),
        ("Instruction", "tensor", "Tensor"),
        ("Instruction", "Novel", "Novel"),
        ("ActiveTime", "DVE", "vector"),
    ],
)
def test_engines_have_one_spelling(table, written, stored):
    assert fit(table, f"'{written}' AS engine")[0] == {"engine": stored}
