import pytest

import explorer_db
from explorer_db.store import build
from tests.readers.loaded import ask_afresh
from tests.store.exports import TOTAL, saved

pytestmark = pytest.mark.usefixtures("without_summary")

BY_TRACE = """
    SELECT trace_id, profile, name, sum(duration_ns)::BIGINT
    FROM Instruction JOIN Trace USING (trace_id) GROUP BY ALL ORDER BY 1
"""


@pytest.fixture
def two_profiles(tmp_path):
    saved(tmp_path / "job/rank_0.json", 1)
    saved(tmp_path / "job/rank_1.json", 2)
    explorer_db.ingest(tmp_path / "job", name="before")
    explorer_db.ingest(saved(tmp_path / "ntff.json", 4), name="better")


@pytest.fixture
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("EXPLORER_DB_CACHE", str(folder))
    return folder


@pytest.mark.usefixtures("two_profiles")
def test_several_profiles_are_one_set_of_tables(workspace):
    for source in ("be*", "before, better", ["before", workspace / "better.duckdb", "before"]):
        assert ask_afresh(source, BY_TRACE) == [
            (1, "before", "before/rank_0", 1),
            (2, "before", "before/rank_1", 2),
            (3, "better", "better/ntff", 4),
        ]
    assert ask_afresh("before", "SELECT name, rank FROM Trace") == [("rank_0", 0), ("rank_1", 1)]
    assert ask_afresh("be*", "SELECT count(*) FROM SchemaFields") == ask_afresh(
        "better", "SELECT count(*) FROM SchemaFields"
    )


@pytest.mark.usefixtures("two_profiles")
@pytest.mark.filterwarnings("ignore:This query mixes")
def test_traces_are_chosen_by_name():
    for trace, total in [("rank_1", 2), ("before/*", 3), ("rank_0,ntff", 5), (["better/ntff"], 4)]:
        with explorer_db.open("be*", trace=trace) as profile:
            assert profile.arrow(TOTAL).read_all()[0][0].as_py() == total
    with pytest.raises(explorer_db.NotFoundError, match="Did you mean rank_1"):
        explorer_db.open("before", trace="rank1")
    with pytest.raises(explorer_db.NotFoundError, match="Did you mean before"):
        explorer_db.open("befor")


def test_captures_of_one_name_are_told_apart_by_folder(tmp_path):
    paths = [saved(tmp_path / "a/ntff.json", 1), saved(tmp_path / "b/ntff.json", 2)]
    assert ask_afresh(paths, "SELECT profile FROM Trace") == [("a/ntff",), ("b/ntff",)]


def test_a_path_wins_over_a_name_with_a_notice(tmp_path, monkeypatch):
    explorer_db.ingest(saved(tmp_path / "a.json", 1), name="run")
    saved(tmp_path / "run/b.json", 2)
    monkeypatch.chdir(tmp_path)
    with pytest.warns(explorer_db.ExplorerWarning, match="both a path and a stored profile"):
        explorer_db.open("run").close()
    assert ask_afresh("run", TOTAL) == [(2,)]


def test_a_capture_is_read_once_until_it_changes(tmp_path, cache, workspace, monkeypatch):
    path = saved(tmp_path / "ntff.json", 1)
    assert ask_afresh(path, TOTAL) == [(1,)]
    with monkeypatch.context() as patch:
        patch.delattr(build, "ingest")
        assert ask_afresh(path, TOTAL) == [(1,)]
    assert ask_afresh(saved(path, 2), TOTAL) == [(2,)]
    assert (len(list(cache.glob("*.duckdb"))), list(workspace.iterdir())) == (2, [])


def test_a_damaged_entry_is_made_again(tmp_path, cache):
    path = saved(tmp_path / "ntff.json", 1)
    ask_afresh(path, TOTAL)
    [entry] = cache.glob("*.duckdb")
    entry.chmod(0o644)
    entry.write_bytes(b"rubbish")
    assert ask_afresh(path, TOTAL) == [(1,)]


def test_the_cache_is_bounded_and_spares_what_is_in_use_or_not_its_own(
    tmp_path, cache, monkeypatch
):
    monkeypatch.setenv("EXPLORER_DB_CACHE_SIZE", "1kB")
    (cache / "mine.duckdb").write_text("not an entry")
    paths = [saved(tmp_path / f"{ns}.json", ns) for ns in (1, 2, 4)]
    assert ask_afresh(paths[:2], TOTAL) == [(3,)]
    assert ask_afresh(paths[2], TOTAL) == [(4,)]
    assert len(list(cache.glob("*.duckdb"))) == 2
    assert (cache / "mine.duckdb").exists()
