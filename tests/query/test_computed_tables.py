"""Tables that are computed when first named, tried with a computation that counts its calls."""

import json
from pathlib import Path

import pytest

import explorer_db
from explorer_db.computed.base import Computation
from explorer_db.computed.registry import COMPUTED
from explorer_db.errors import QueryError
from tests.tiny import write_tiny

pytestmark = pytest.mark.usefixtures("without_summary")
OTHER = ("Scalar", "ACTIVATE", 7, 11)
QUERY = "SELECT name, message FROM Warning JOIN Trace USING (trace_id) ORDER BY trace_id"


@pytest.fixture
def calls(monkeypatch, tmp_path):
    made = []

    class Counting(Computation):
        def run(self, trace):
            made.append(trace)
            return {"Warning": trace.rows("SELECT count(*) AS message FROM Event")}

    monkeypatch.setitem(COMPUTED, "Warning", Counting("counting", ("Warning",)))
    monkeypatch.setenv("EXPLORER_DB_CACHE", str(tmp_path / "cache"))
    write_tiny(tmp_path / "run" / "a.json")
    write_tiny(tmp_path / "run" / "b.json", [OTHER, ("Vector", "COPY", 90, 5)])
    explorer_db.ingest(tmp_path / "run", name="run")
    return made


def messages(**options):
    with explorer_db.open("run", **options) as profile:
        return profile.sql(QUERY)["message"].tolist()


def test_each_trace_is_computed_once_and_only_when_named(calls):
    with explorer_db.open("run") as profile:
        profile.sql("SELECT count(*) FROM Instruction -- Warning")
        profile.sql("SHOW TABLES")
        assert not calls
        with pytest.raises(QueryError, match="Write out its name"):
            profile.sql("FROM query_table('War' || 'ning')")
    assert messages(trace="b*") == ["2"]
    assert len(calls) == 1
    assert messages() == messages() == ["3", "2"]
    assert len(calls) == 2


def test_a_replaced_profile_and_a_damaged_entry_are_computed_again(calls, tmp_path):
    assert messages() == ["3", "2"]
    for entry in Path(tmp_path / "cache").glob("*.arrow"):
        entry.write_bytes(entry.read_bytes()[:50])
    assert messages() == ["3", "2"]
    write_tiny(tmp_path / "run" / "b.json", [OTHER])
    explorer_db.ingest(tmp_path / "run", name="run", replace=True)
    assert messages() == ["3", "1"]


def test_stored_rows_are_kept(calls, tmp_path):
    export = tmp_path / "run" / "a.json"
    warned = json.loads(export.read_text()) | {"warnings": [{"message": "given"}]}
    export.write_text(json.dumps(warned))
    explorer_db.ingest(tmp_path / "run", name="run", replace=True)
    assert messages() == ["given", "2"]
