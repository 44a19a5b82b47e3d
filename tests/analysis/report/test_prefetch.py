"""A report's queries run on a second thread while it builds graphs."""

import threading

import pytest

import explorer_db
from explorer_db.analysis.report import diagnoses
from tests.tiny import write_tiny

pytestmark = [
    pytest.mark.usefixtures("without_summary"),
    pytest.mark.filterwarnings("ignore::explorer_db.ExplorerWarning"),
]


def opened(tmp_path, roofline):
    (queries := tmp_path / "queries").mkdir()
    (queries / "roofline.sql").write_text(f"-- What does it give?\n{roofline}")
    return explorer_db.open(write_tiny(tmp_path / "tiny.json"), queries=queries)


def test_an_interrupt_stops_the_query_too(tmp_path, monkeypatch):
    def interrupt(*_):
        assert started.wait(60)
        raise KeyboardInterrupt

    started = threading.Event()
    monkeypatch.setattr(diagnoses, "_diagnose", interrupt)
    with opened(tmp_path, "SELECT sum(hash(range)) FROM range(1_000_000_000_000)") as profile:
        profile._progress = lambda *_: started.set()
        with pytest.raises(KeyboardInterrupt):
            profile.report(charts=False)
        assert profile.page_sql("SELECT count(*) FROM Instruction").rows[0][0] == 3


def test_the_error_of_a_query_is_not_lost(tmp_path):
    with (
        opened(tmp_path, "SELECT error('planted')") as profile,
        pytest.raises(explorer_db.QueryError, match="planted"),
    ):
        profile.report(charts=False)
