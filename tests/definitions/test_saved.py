import os

import pytest

from explorer_db.definitions.saved import find_query, load_queries
from explorer_db.errors import ExplorerWarning, NotFoundError, QueryError, UsageError

TEXT = """\
-- Which ran
-- longest, in µs?
--
-- A note.
--
-- @param top BIGINT = 10: [count] How many
--     to show.
-- @param like VARCHAR = 'it''s: %': A pattern.
-- @param floor DOUBLE = NULL: The least.
-- @param waits BOOLEAN: Whether waits count.
-- @column duration_ns: [ns] How long.
-- @needs instruction, DmaPacket
-- @if_empty Capture more.
SELECT $top, $like, $floor, $waits
"""


@pytest.fixture
def query(tmp_path):
    (tmp_path / "top.sql").write_bytes(TEXT.encode())
    return find_query("top", [tmp_path])


def test_the_header_is_parsed(query):
    assert (query.subject, query.question) == ("user", "Which ran longest, in µs?")
    assert (query.notes, query.if_empty) == ("A note.", "Capture more.")
    assert query.needs == ("Instruction", "DmaPacket")
    assert [(c.name, c.unit, c.description) for c in query.columns] == [
        ("duration_ns", "ns", "How long.")
    ]
    assert query.parameters[0].description == "How many to show."
    assert query.bind({"waits": "no"}) == {
        "top": 10,
        "like": "it's: %",
        "floor": None,
        "waits": False,
    }


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_means_the_same_however_it_was_saved(query, encoding, newline):
    query.path.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert find_query("top", [query.path.parent]) == query


@pytest.mark.parametrize(
    ("given", "bound"),
    [("1800000000000000001", 1800000000000000001), ("2e6", 2_000_000), (3.0, 3), ("null", None)],
)
def test_integers_are_exact(query, given, bound):
    assert query.bind({"waits": True, "top": given})["top"] == bound


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({}, "needs a value for waits"),
        ({"wait": 1}, "Did you mean waits"),
        ({"waits": "maybe"}, "true or false"),
        ({"floor": "nan"}, "must be a number"),
        *(({"top": bad}, "whole number") for bad in ["1.5", "x", "nan", "1e999999", 2**63, True]),
    ],
)
def test_bad_values_are_refused(query, values, message):
    with pytest.raises(UsageError, match=message):
        query.bind(values)


def test_a_reversed_window_is_refused():
    with pytest.raises(UsageError, match="window is empty"):
        find_query("engines").bind({"start_ts": "5", "end_ts": "2"})


def test_plain_sql_is_a_query(tmp_path):
    (tmp_path / "plain.sql").write_text("SELECT $n, '$.a $b', $$ $c $$ /* $d */ -- $e")
    query = find_query("plain", [tmp_path])
    assert (query.question, query.columns) == ("", ())
    assert query.bind({"n": 4}) == {"n": 4}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1: The file holds no SQL"),
        (b"-- Why?\n-- @parm n BIGINT\nSELECT $n", "line 2: .*Did you mean @param"),
        (b"-- @param n\nSELECT $n", "line 1: Expected"),
        (b"-- @param n BLOB\nSELECT $n", "line 1: The type of n"),
        (b"-- @param n BIGINT = x\nSELECT $n", "line 1: The default of n"),
        (b"-- @param n BIGINT\nSELECT 1", "line 1: The SQL does not use"),
        (b"-- @param n BIGINT\n-- @param n DOUBLE\nSELECT $n", "line 2: .*twice"),
        (b"-- @needs Instructions\nSELECT 1", "line 1: .*Did you mean Instruction"),
        (b"SELECT\n'\xff'", "line 2: This is not UTF-8"),
        pytest.param(b" " * 2**21, "at most 1 MiB", id="large"),
    ],
)
def test_a_broken_file_is_named_and_spares_the_others(query, tmp_path, content, message):
    (tmp_path / "broken.sql").write_bytes(content)
    with pytest.warns(ExplorerWarning, match=f"broken.sql.*{message}"):
        queries = load_queries([tmp_path])
    assert queries["top"] == query
    assert "broken" not in queries
    with pytest.raises(QueryError, match=message):
        find_query("broken", [tmp_path])


def test_later_folders_win_with_a_notice(tmp_path, monkeypatch):
    for folder in ("variable", "argument"):
        (tmp_path / folder / "team").mkdir(parents=True)
        (tmp_path / folder / "team" / "cpu.sql").write_text(f"SELECT '{folder}'")
    monkeypatch.setenv("EXPLORER_DB_QUERIES", f"{tmp_path / 'variable'}{os.pathsep}")
    with pytest.warns(ExplorerWarning, match="in place of the built-in query cpu"):
        assert find_query("cpu").sql == "SELECT 'variable'"
    with pytest.warns(ExplorerWarning, match="argument.* in place of .*variable"):
        query = find_query("cpu", [tmp_path / "argument"])
    assert (query.subject, query.sql) == ("team", "SELECT 'argument'")


def test_hidden_files_and_macros_are_not_queries(tmp_path):
    (tmp_path / "._top.sql").write_bytes(b"\0\5\26\7")
    assert not {"._top", "intervals"} & load_queries([tmp_path]).keys()


def test_missing_things_are_explained(tmp_path):
    with pytest.raises(NotFoundError, match="Did you mean engines"):
        find_query("engine")
    with pytest.raises(UsageError, match="nowhere is not a folder"):
        load_queries([tmp_path / "nowhere"])
