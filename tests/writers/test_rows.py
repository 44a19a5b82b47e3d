import csv
import io
import json
import re
import tempfile
import unicodedata

import duckdb
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db import ExplorerWarning, UsageError
from explorer_db.common.units import quantity
from explorer_db.query.rows import Rows
from explorer_db.writers.formats import RowFormat, choose_format
from explorer_db.writers.rows import write_rows
from explorer_db.writers.table import table
from tests.tiny import HOSTILE

TEXT_FORMATS = [format for format in RowFormat if format != RowFormat.PARQUET]
CONNECTION = duckdb.connect()


def rows(sql, *params):
    return Rows(CONNECTION, CONNECTION.sql(sql, params=params))


def written(format, sql, *params, max_rows=100):
    stream = io.StringIO()
    write_rows(rows(sql, *params), stream, RowFormat(format), max_rows)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("csv", 'a,b,c,d\n,"",-5,"x,\ny"\n'),
        ("tsv", 'a\tb\tc\td\n\t""\t-5\tx,\\ny\n'),
        ("json", '[\n{"a":null,"b":"","c":-5,"d":"x,\\ny"}\n]\n'),
        ("jsonl", '{"a":null,"b":"","c":-5,"d":"x,\\ny"}\n'),
        (
            "markdown",
            "| a | b | c | d |\n| --- | --- | ---: | --- |\n| *NULL* |  | -5 | x,\\ny |\n",
        ),
        ("table", "a     b   c  d\n----  -  --  -----\nNULL     -5  x,\\ny\n"),
    ],
)
def test_each_format_tells_null_from_empty_text(format, expected):
    assert written(format, "SELECT NULL::TEXT AS a, '' AS b, -5 AS c, ? AS d", "x,\ny") == expected


@given(st.lists(st.none() | st.text()), st.integers(-(2**127) + 1, 2**127 - 1))
def test_json_returns_what_was_put_in(texts, number):
    sql = "SELECT t, [t] AS l, ?::HUGEINT AS n FROM unnest(?::VARCHAR[]) u(t)"
    expected = [{"t": text, "l": [text], "n": number} for text in texts]
    assert json.loads(written("json", sql, str(number), texts)) == expected


def test_json_has_null_for_what_is_not_a_number():
    sql = "SELECT 'nan'::DOUBLE AS a, ['-inf'::DOUBLE, 1] AS b, {'NaN': 'a \"NaN\"'} AS c"
    assert json.loads(written("json", sql)) == [
        {"a": None, "b": [None, 1], "c": {"NaN": 'a "NaN"'}}
    ]


def test_many_blocks_make_one_document_in_order():
    records = json.loads(written("json", "SELECT range AS n FROM range(300_000)"))
    assert [record["n"] for record in records] == list(range(300_000))


@pytest.mark.parametrize("format", TEXT_FORMATS)
def test_no_control_character_gets_through(format):
    text = written(format, f'SELECT $1 AS "{HOSTILE}", [$1] AS l', HOSTILE + "\r\x07")
    assert {c for c in text if unicodedata.category(c) in ("Cc", "Cf")} <= {"\n", "\t"}


@pytest.mark.parametrize(("format", "separator"), [("csv", ","), ("tsv", "\t")])
def test_text_cannot_start_a_formula(format, separator):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "-1.5e3", "a=b"]
    text = written(format, 'SELECT unnest(?) AS "=h", -1.5 AS n', texts)
    cells = list(csv.reader(io.StringIO(text), delimiter=separator))
    expected = ["'=h", "'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "' =1", "-1.5e3", "a=b"]
    assert [row[0] for row in cells] == expected
    assert cells[1][1] == "-1.5"


def test_csv_starts_no_formula_when_it_is_split_on_semicolons():
    texts = ["a;=1", 'a;"@b', "a\n+b", "a; -b;=c", "a;b=-1"]
    text = written("csv", 'SELECT 1 AS n, unnest(?) AS "h;=1"', texts)
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=";") for cell in row]
    assert not [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@"))]
    expected = ["h;'=1", "a;'=1", "a;'\"@b", "a\n'+b", "a;' -b;'=c", "a;b=-1"]
    assert [row[1] for row in csv.reader(io.StringIO(text))] == expected


def test_markdown_is_escaped():
    text = written("markdown", "SELECT ? AS a_b", "<b>|[x](y) *z* _i_ a_b")
    assert text.splitlines()[::2] == ["| a_b |", r"| \<b\>\|\[x\](y) \*z\* \_i\_ a_b |"]


def test_parquet_keeps_sums_exact(tmp_path):
    sql = "SELECT sum(9007199254740993) AS s, [s] AS l, '=a' AS t"
    write_rows(rows(sql), tmp_path / "out", RowFormat.PARQUET, 0)
    expected = [{"s": 2**53 + 1, "l": [2**53 + 1], "t": "=a"}]
    assert pq.read_table(tmp_path / "out").to_pylist() == expected


@pytest.mark.parametrize("format", RowFormat)
def test_a_failure_leaves_the_old_file(tmp_path, format):
    (path := tmp_path / "out").write_text("old")
    failing = rows("SELECT if(range > 300_000, error('planted'), 1) FROM range(400_000)")
    with pytest.raises(duckdb.Error, match="planted"):
        write_rows(failing, path, format, 0)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_rows_never_replace_a_profile(tmp_path):
    with pytest.raises(UsageError, match="Name another"):
        write_rows(rows("SELECT 1"), tmp_path / "run.duckdb", RowFormat.CSV, 0)


def test_the_suffix_decides_unless_a_format_is_given():
    assert choose_format("a.MD", None) == "markdown"
    assert choose_format("a.csv", "json") == "json"
    with pytest.raises(UsageError, match="--format"):
        choose_format("a.xlsx", None)


def test_only_a_table_that_is_cut_says_so(recwarn):
    assert len(written("table", "FROM range(3)", max_rows=3).splitlines()) == 5
    assert not recwarn
    with pytest.warns(ExplorerWarning, match="first 3 rows"):
        assert len(written("table", "FROM range(1_000_000_000_000)", max_rows=3).splitlines()) == 5


def test_one_wide_row_goes_down_the_page():
    text = written("table", "SELECT " + ", ".join(f"{n} AS column_{n}" for n in range(30)))
    assert [line.split() for line in text.splitlines()] == [
        [f"column_{n}", str(n)] for n in range(30)
    ]


def test_long_text_wraps_to_the_screen_and_loses_nothing():
    text, _ = table(rows("SELECT range, repeat('word ', 40) AS t FROM range(2)"), 9, 60)
    assert max(map(len, text.splitlines())) <= 60
    assert len(re.findall("word", text)) == 80


@pytest.mark.parametrize(
    ("value", "name", "unit", "expected"),
    [
        (54_280, "active_ns", "ns", "54.28 us"),
        (0.0015, "total_time", "s", "1.5 ms"),
        (4 * 2**20, "read", "bytes", "4 MiB"),
        (0.125, "share", "fraction", "12.5 %"),
        (2_500_000_000, "work", "FLOPs", "2.5 GFLOP"),
        (1_700_000_000_000_000_001, "start_ts", "ns", "1700000000000000001"),
        (54_280, "duration_ns", None, "54280"),
        (1 / 3, "mean", None, "0.333333"),
        (123_456_789.25, "mean", None, "123456789"),
    ],
)
def test_quantities(value, name, unit, expected):
    assert quantity(value, name, unit) == expected


@pytest.fixture
def without_dev_fd(tmp_path, monkeypatch):
    """Hide /dev/fd, which Windows lacks, and return the folder for temporary files."""
    monkeypatch.setattr("explorer_db.writers.line_stream._DESCRIPTORS", tmp_path / "absent")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("count", [0, 300_000])
def test_rows_are_written_without_dev_fd(without_dev_fd, count):
    sql = f"SELECT range AS n FROM range({count})"
    assert written("csv", sql).split("\n") == ["n", *map(str, range(count)), ""]
    assert json.loads(written("json", sql)) == [{"n": n} for n in range(count)]
    assert list(without_dev_fd.iterdir()) == []


def test_a_failure_without_dev_fd_leaves_no_file(without_dev_fd):
    with pytest.raises(duckdb.Error, match="planted"):
        written("csv", "SELECT if(range > 300_000, error('planted'), 1) FROM range(400_000)")
    assert list(without_dev_fd.iterdir()) == []
