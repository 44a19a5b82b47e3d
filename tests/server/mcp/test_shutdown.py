"""How the server, and the processes that run its SQL, start and end."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psutil
import pytest

import explorer_db
from explorer_db.api.worker import WorkerProcess
from explorer_db.cli import main
from tests.server.mcp.clients import COMMAND, ENDLESS, TIMEOUT_SECONDS, eventually
from tests.tiny import write_tiny

SLEEPING = "SELECT sleep_ms(10_000_000)"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ending")
    return explorer_db.ingest(write_tiny(folder / "tiny.json"), workspace=folder).path


def send(server, method, id=None, **params):
    message = {"jsonrpc": "2.0", "method": method, "params": params} | ({"id": id} if id else {})
    print(json.dumps(message), file=server.stdin, flush=True)


def receive(server):
    return json.loads(server.stdout.readline())["result"]


def begin_sql(server, id, sql):
    send(server, "tools/call", id, name="run_sql", arguments={"profile": "tiny", "sql": sql})


@contextmanager
def started(*arguments):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **pipes) as server:
        try:
            about = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
            send(server, "initialize", 1, protocolVersion="2025-06-18", **about)
            assert receive(server)["serverInfo"]["name"] == "explorer-db"
            send(server, "notifications/initialized")
            yield server
        finally:
            server.kill()


def assert_ends_cleanly(server, child):
    assert server.wait(TIMEOUT_SECONDS) == 0
    assert not child.is_running()
    assert all(json.loads(line)["jsonrpc"] == "2.0" for line in server.stdout)
    assert server.stderr.read() == ""


def test_the_time_limit_stops_a_query_and_the_end_of_input_the_server(tiny):
    with started(tiny, "--time-limit", 3) as server:
        begin_sql(server, 2, SLEEPING)
        reply = receive(server)
        assert reply["isError"]
        assert "time limit of 3 s" in reply["content"][0]["text"]
        eventually(lambda: not psutil.Process(server.pid).children())
        send(server, "tools/call", 3, name="list_profiles")
        assert '"tiny"' in receive(server)["content"][0]["text"]
        begin_sql(server, 4, ENDLESS)
        [child] = eventually(psutil.Process(server.pid).children)
        server.stdin.close()
        assert_ends_cleanly(server, child)


def test_a_signal_ends_the_server_while_its_input_is_open(tiny):
    with started(tiny) as server:
        begin_sql(server, 2, ENDLESS)
        [child] = eventually(psutil.Process(server.pid).children)
        server.send_signal(signal.SIGTERM)
        assert_ends_cleanly(server, child)


def test_a_killed_sql_process_leaves_no_spill(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_DB_CACHE", str(tmp_path))
    apart = WorkerProcess(
        source=tiny, memory_limit=64_000_000, confined=explorer_db.Limits(time_limit=600)
    )
    sql = "SELECT max(a) FROM (SELECT lag(range) OVER (ORDER BY -range) a FROM range(1e9::BIGINT))"
    with ThreadPoolExecutor() as threads, closing(apart):
        sorting = threads.submit(apart.page_sql, sql, {})
        [spilled, *_] = eventually(lambda: list(tmp_path.glob(".*/work/spill-*/*")))
        apart._process.kill()
        assert isinstance(sorting.exception(), explorer_db.QueryError)
        assert not spilled.parent.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "no profile, file or folder named absent"),
        (["--time-limit", "0"], "--time-limit must be"),
        ([], "pip install '.[assist]'"),
    ],
)
def test_what_it_cannot_start_with_is_told_in_a_line(arguments, message, monkeypatch, capsys):
    monkeypatch.delitem(sys.modules, "explorer_db.server.mcp.server", raising=False)
    monkeypatch.setitem(sys.modules, "mcp_types", None)
    assert main(["mcp", *arguments]) == 2
    out, err = capsys.readouterr()
    [line] = err.splitlines()
    assert message in line
    assert out == ""
