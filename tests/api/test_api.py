import pytest

import explorer_db
from tests.tiny import write_tiny


def test_a_profile_from_ingest_to_removal(tmp_path):
    made = explorer_db.ingest(write_tiny(tmp_path / "ntff.json"), name="baseline")
    assert (made.name, made.traces) == ("baseline", 1)
    assert [found.name for found in explorer_db.profiles()] == ["baseline"]
    with explorer_db.open("baseline") as profile:
        assert "baseline" in repr(profile)
        counts = profile.tables().set_index("name")["rows"]
        assert (counts["Instruction"], counts["DmaPacket"]) == (3, 0)
        active = profile.run("engines", {"end_ts": 250}).set_index("engine").active_ns
        assert active["Tensor"] == 150
    with pytest.raises(explorer_db.UsageError, match="closed"):
        profile.sql("SELECT 1")
    explorer_db.remove("baseline")
    assert explorer_db.profiles() == []


def test_saved_queries_from_a_folder(tmp_path):
    (tmp_path / "longest.sql").write_text("-- Longest?\nSELECT max(duration_ns) FROM Instruction")
    assert explorer_db.queries("longest", queries=tmp_path)[0].question == "Longest?"
    with explorer_db.open(write_tiny(tmp_path / "ntff.json"), queries=tmp_path) as profile:
        assert profile.run("longest").iloc[0, 0] == 200
        with pytest.raises(explorer_db.NotFoundError, match="Did you mean longest"):
            profile.run("longst")


def test_every_public_name_loads_and_every_error_has_one_base():
    public = {name: getattr(explorer_db, name) for name in dir(explorer_db)}
    errors = [value for name, value in public.items() if name.endswith("Error")]
    assert errors
    assert all(issubclass(error, explorer_db.ExplorerError) for error in errors)
    assert not hasattr(explorer_db, "nothing")
