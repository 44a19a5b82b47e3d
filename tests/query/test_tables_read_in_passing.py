"""Reports and timelines read computed tables without waiting for those of large traces."""

import pytest

import explorer_db
from explorer_db.computed.base import Computation
from explorer_db.computed.registry import COMPUTED
from explorer_db.query import computed_tables
from tests.tiny import INSTRUCTIONS, write_tiny

pytestmark = pytest.mark.usefixtures("without_summary")
SAMPLES = "SELECT value FROM Counter WHERE source = 'sbuf' ORDER BY value"


def test_only_small_or_cached_traces_are_computed_in_passing(monkeypatch, tmp_path):
    made = []

    class Counting(Computation):
        def run(self, trace):
            made.append(self.source)
            return {"SbufUsage": "SELECT count(*) AS avg_util_percent FROM Instruction"}

    usage = Counting("usage", ("SbufUsage", "PsumUsage"))
    for each in (usage, Counting("warnings", ("Warning",))):
        for name in each.tables:
            monkeypatch.setitem(COMPUTED, name, each)
    monkeypatch.setattr(computed_tables, "_MAX_DRAWN_INSTRUCTIONS", 2)
    write_tiny(tmp_path / "large.json")
    write_tiny(tmp_path / "small.json", [("Scalar", "ACTIVATE", 7, 11)])

    with explorer_db.open(tmp_path) as profile:
        for query in ("checks", "memory_timeline", "timeline_tracks", "timeline_counters"):
            profile.run(query)
        assert (made, profile.sql(SAMPLES).value.tolist()) == (["usage"], [1])
        assert len(profile.sql("SELECT trace_id FROM SbufUsage")) == 2
    with explorer_db.open(tmp_path) as profile:
        assert profile.sql(SAMPLES).value.tolist() == [1, len(INSTRUCTIONS)]
    assert made == ["usage"] * 2
