"""Many clients, and queries that never end."""

import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

import explorer_db
from explorer_db.server.common import executor
from explorer_db.server.http.server import listen, serving, url_of
from explorer_db.server.http.settings import Settings
from tests.server.http.clients import ENDLESS, TOTAL, ask, assert_refused, client_of, total
from tests.tiny import write_tiny

ASLEEP = "SELECT count(sleep_ms(10)) FROM range(1_000_000_000)"  # Endless, and costs no CPU.


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("load")
    explorer_db.ingest(write_tiny(folder / "a.json"), "tiny", workspace=folder)
    return folder


def cancel(client, id):
    while not client.post("/api/cancel", json={"id": id}).json()["cancelled"]:
        time.sleep(0.02)


def test_twenty_clients_get_answers_beside_an_endless_query_and_a_huge_one(folder):
    huge = "SELECT len(range(300_000_000 + range)) FROM range(1)"  # DuckDB does not count it.
    with (
        client_of(workspace=folder, memory_limit="256MB") as client,
        ThreadPoolExecutor(20) as pool,
    ):
        endless = pool.submit(ask, client, ASLEEP, id="endless")
        greedy = pool.submit(ask, client, huge)
        totals = [pool.submit(ask, client, TOTAL) for _ in range(14)]
        saved = [pool.submit(total, client) for _ in range(4)]
        assert [each.result().json()["rows"] for each in totals] == [[[350]]] * 14
        assert [each.result() for each in saved] == [350] * 4
        assert_refused(greedy.result(), 400, "out of memory")
        cancel(client, "endless")
        assert_refused(endless.result(), 409, "cancelled")


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/api/sql", {"profile": "tiny", "sql": ENDLESS}),
        ("/api/sql", {"profile": "tiny", "sql": ENDLESS, "format": "csv"}),
        ("/api/report", {"profile": "tiny"}),
        ("/api/diff", {"before": "tiny", "after": "tiny"}),
    ],
)
def test_everything_times_out_cleanly(folder, path, body):
    with client_of(workspace=folder, time_limit=0.005) as client:
        assert_refused(client.post(path, json=body), 504, "time limit")


def test_clients_that_go_away_give_up_their_turns(folder, monkeypatch):
    monkeypatch.setitem(executor._AT_ONCE, executor.WorkQueue.SQL, 1)
    with (
        listen("127.0.0.1", 0) as socket,
        serving(Settings(workspace=folder, time_limit=600), [socket]),
        httpx2.Client(base_url=url_of(socket), trust_env=False, timeout=60) as client,
    ):
        with pytest.raises(httpx2.ReadTimeout):
            client.post("/api/sql", json={"profile": "tiny", "sql": ASLEEP}, timeout=0.2)
        assert ask(client, TOTAL).json()["rows"] == [[350]]
