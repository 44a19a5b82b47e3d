"""Ctrl-C in the long statements of an ingest."""

import os
import signal
import threading

import pytest

import explorer_db
from explorer_db.store import build
from tests.store.exports import saved

ENDLESS = "SELECT range AS start_ts FROM range(1_000_000_000_000) WHERE hash(range) = 1"


def test_ctrl_c_stops_the_derive_step_and_leaves_nothing(tmp_path, workspace, monkeypatch):
    def derive(connection, *_):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        connection.execute(f"INSERT INTO _new.ActiveTime BY NAME {ENDLESS}")

    monkeypatch.setattr(build, "derive", derive)
    with pytest.raises(KeyboardInterrupt):
        explorer_db.ingest(saved(tmp_path / "run.json", 3))
    assert list(workspace.iterdir()) == []


def test_ctrl_c_that_duckdb_notices_is_still_a_keyboard_interrupt(tmp_path, workspace, monkeypatch):
    def losses(_):
        raise RuntimeError("Query interrupted")

    monkeypatch.setattr(build, "losses", losses)
    with pytest.raises(KeyboardInterrupt):
        explorer_db.ingest(saved(tmp_path / "run.json", 3))
    assert list(workspace.iterdir()) == []
