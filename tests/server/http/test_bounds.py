"""What the server holds, counts and gives away."""

import threading
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

import explorer_db
from explorer_db.api import pool, worker
from explorer_db.api.served_profiles import Registry
from explorer_db.cli.commands.view import serve
from explorer_db.server.http.server import listen
from explorer_db.server.http.settings import Settings
from explorer_db.server.http.uploads import Upload


@pytest.fixture
def settings(workspace):
    return Settings(workspace=workspace, max_upload_bytes=100)


def test_a_file_that_is_cut_off_gives_its_bytes_back(settings, workspace):
    upload = Upload(settings, Registry(workspace), threading.Lock())

    def send(*, is_cut):
        with upload.open_file("capture", "a.json") as file:
            upload.count_bytes(80)
            file.write(bytes(80))
            if is_cut:
                raise ConnectionResetError

    with pytest.raises(ConnectionResetError):
        send(is_cut=True)
    send(is_cut=False)
    assert [path.stat().st_size for path in workspace.rglob("a.json")] == [80]
    upload.cancel()
    upload.thread.join()


@pytest.mark.parametrize(("token", "opened"), [("", 1), ("a" * 16, 0)])
def test_a_token_is_never_given_to_a_browser_command(settings, monkeypatch, token, opened):
    threads = Mock()
    monkeypatch.setenv("EXPLORER_DB_TOKEN", token)
    monkeypatch.setattr(serve, "is_desktop", lambda: True)
    monkeypatch.setattr(serve, "threading", threads)
    monkeypatch.setattr(serve, "serving", lambda *_: closing(Mock(is_alive=lambda: False)))
    with listen("127.0.0.1", 0) as socket, pytest.raises(explorer_db.ExplorerError):
        serve.serve(Mock(), settings, [socket], opens_browser=True)
    assert threads.Thread.call_count == opened


@pytest.mark.parametrize(("resident", "closed"), [(0, 0), (10**15, 3)])
def test_idle_profiles_are_closed_when_memory_is_short(monkeypatch, resident, closed):
    profile = Mock()
    monkeypatch.setattr(pool, "_resident_bytes", lambda: resident)
    monkeypatch.setattr(pool.Pool, "_open", lambda *_: profile)
    registry = SimpleNamespace(find=lambda name: (name, 0))
    profiles = pool.Pool(registry, workspace=None, queries=(), memory_limit=None, time_limit=1)
    for name in "abcde":
        with profiles.acquire(name):
            pass
    assert profile.close.call_count == closed


def test_the_sql_process_may_grow_by_its_share_from_its_own_peak(monkeypatch):
    status = Mock(side_effect=[f"VmHWM:\t{peak} kB\n" for peak in (100, 150, 200, 201)])
    system = Mock()
    monkeypatch.setattr(worker, "Path", lambda _: Mock(read_text=status))
    monkeypatch.setattr(worker, "os", system)
    worker._watch_memory(100 * 1024, Mock())
    assert (status.call_count, system._exit.call_count) == (4, 1)
