"""Rows reach a client whole: every row once, and every value as it is."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import explorer_db
from tests.server.http.clients import ask, client_of
from tests.tiny import write_tiny


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paging")
    explorer_db.ingest(write_tiny(folder / "tiny.json"), workspace=folder)
    with client_of(workspace=folder) as client:
        yield client


def test_pages_are_of_one_result_whichever_process_is_asked(client):
    sql = "SELECT range FROM range(2259) ORDER BY hash(range + (random() * 1e9)::INT) % 3"

    def rows(offset):
        return ask(client, sql, offset=offset, limit=200).json()["rows"]

    with ThreadPoolExecutor(2) as pool:
        pages = [rows(0), *pool.map(rows, range(200, 2259, 200))]
    assert sorted(n for page in pages for [n] in page) == list(range(2259))


def test_nan_and_infinity_are_told_from_null(client):
    table = ask(client, "SELECT NULL::DOUBLE, 'nan'::DOUBLE, ['-inf'::DOUBLE, 1], 'NaN'").json()
    assert table["rows"] == [[None, None, [None, 1], "NaN"]]
    assert table["non_finite"] == [
        {"row": 0, "column": 1, "value": "NaN"},
        {"row": 0, "column": 2, "value": ["-Infinity", 1]},
    ]
