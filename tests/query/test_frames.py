import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st


@given(st.lists(st.none() | st.integers(-(2**63), 2**63 - 1), min_size=1))
def test_integers_and_their_sum_are_exact(profile, values):
    frame = profile.sql("SELECT v, sum(v) OVER () AS s FROM unnest(?::BIGINT[]) t(v)", [values])
    assert [None if pd.isna(value) else value for value in frame.v.tolist()] == values
    known = [value for value in values if value is not None]
    assert frame.s.tolist()[0] == sum(known) if known else frame.s.isna().all()


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("HUGEINT", 2**127 - 1),
        ("UHUGEINT", 2**128 - 1),
        ("BIGNUM", 10**50 + 1),
        ("UBIGINT", 2**64 - 1),
        ("DECIMAL(38, 0)", 2**53 + 1),
    ],
)
def test_the_widest_integers_are_exact_beside_a_null(profile, kind, value):
    column = profile.sql(f"SELECT unnest(['{value}', NULL])::{kind} AS v").v
    assert int(column[0]) == value
    assert pd.isna(column[1])


def test_types(profile):
    frame = profile.sql(
        "SELECT sum(1) AS a, 1::TINYINT AS b, NULL::INT AS c, 1.5 AS d, NULL::BOOL AS e"
    )
    assert list(map(str, frame.dtypes)) == ["int64", "int64", "Int64", "float64", "boolean"]


def test_nested_integers_are_exact(profile):
    frame = profile.sql("SELECT [9007199254740993, NULL] AS l, {'s': sum(9007199254740993)} AS s")
    assert frame.l[0] == [2**53 + 1, None]
    assert frame.s[0] == {"s": 2**53 + 1}


def test_repeated_names_keep_their_columns(profile):
    frame = profile.sql("SELECT 1 AS a, 2 AS a, 3 AS A")
    assert frame.to_dict("records") == [{"a": 1, "a_1": 2, "A_2": 3}]


def test_no_rows_keeps_the_columns(profile):
    frame = profile.sql("SELECT engine, sum(id) AS n FROM Instruction WHERE false GROUP BY ALL")
    assert (list(frame), len(frame)) == (["engine", "n"], 0)
