"""Long loads. The server is in this process, so that a test can hold an ingest in mid-read."""

import json
import threading
from contextlib import closing
from types import SimpleNamespace

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client

from explorer_db.api.sources import name_sources
from explorer_db.errors import StoppedError
from explorer_db.ingestion.progress import ProgressMeter
from explorer_db.server.common.settings import BaseSettings
from explorer_db.server.mcp import loads, progress
from explorer_db.server.mcp.dispatch import Dispatcher
from explorer_db.server.mcp.server import make_server
from tests.server.mcp.clients import TIMEOUT_SECONDS, Agent, eventually
from tests.tiny import write_tiny

ENGINES = {"profile": "tiny", "query": "engines"}


@pytest.fixture
def ingest(monkeypatch):
    """Each ingest goes on reporting its progress until `may_end`, or until that stops it."""
    state = SimpleNamespace(may_end=threading.Event(), begun=0, stopped=0)
    finish = ProgressMeter.finish

    def held(meter, task):
        state.begun += 1
        try:
            finish(meter, task)
            while not state.may_end.wait(0.01):
                finish(meter, task)
        except StoppedError:
            state.stopped += 1
            raise

    monkeypatch.setattr(ProgressMeter, "finish", held)
    yield state
    state.may_end.set()


@pytest.fixture
def agent(ingest, tmp_path, monkeypatch):
    monkeypatch.setenv("EXPLORER_DB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(progress, "INTERVAL_SECONDS", 0.02)
    monkeypatch.setattr(loads, "MAX_WAIT_SECONDS", 600)
    write_tiny(tmp_path / "tiny.json")
    given = name_sources([str(tmp_path / "tiny.json")], tmp_path)
    with (
        closing(Dispatcher(BaseSettings(workspace=tmp_path, time_limit=600), given)) as dispatcher,
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(make_server(dispatcher))) as client,
    ):
        yield Agent(portal, client, None)


def await_reading(notes):
    eventually(lambda: [n for n in notes if n[2] == "Loading tiny: Reading tiny.json, 100%"][1:])


def test_start_up_loads_nothing_even_for_a_glob(ingest, tmp_path):
    write_tiny(tmp_path / "tiny.json")
    ingest.may_end.set()
    assert len(name_sources([str(tmp_path / "*.json")], tmp_path)) == 1
    assert ingest.begun == 0


def test_calls_share_a_load_whose_progress_rises_and_ends_with_the_reply(agent, ingest):
    calls = {"list_profiles": {}, "compare": {"profiles": "t*"}, "run_query": ENGINES}
    notes = {tool: [] for tool in calls}
    *others, last = [agent.begin(tool, notes[tool], **calls[tool]) for tool in calls]
    for each in notes.values():
        await_reading(each)
    for call in others:
        call.cancel()
    own = notes["run_query"]
    seen = len(own)
    eventually(lambda: own[seen + 5 :])
    ingest.may_end.set()
    assert json.loads(last.result(TIMEOUT_SECONDS).content[0].text)["rows"]
    assert (ingest.begun, ingest.stopped) == (1, 0)
    sent = len(own)
    agent.call("describe_queries")
    assert [note[0] for note in own] == list(range(1, sent + 1))


def test_cancelling_stops_the_load_and_caches_nothing(agent, ingest):
    call = agent.begin("run_query", notes := [], **ENGINES)
    await_reading(notes)
    call.cancel()
    eventually(lambda: ingest.stopped)
    ingest.may_end.set()
    assert agent.call("run_query", **ENGINES)["rows"]
    assert ingest.begun == 2


def test_a_load_outlasts_the_call_that_gave_up_waiting(agent, ingest, monkeypatch):
    monkeypatch.setattr(loads, "MAX_WAIT_SECONDS", 0)
    assert "call again" in agent.refusal("run_query", **ENGINES)
    assert "Loading tiny" in agent.call("list_profiles")["profiles"][0]["problem"]
    monkeypatch.setattr(loads, "MAX_WAIT_SECONDS", 600)
    ingest.may_end.set()
    assert agent.call("run_query", **ENGINES)["rows"]
    assert (ingest.begun, ingest.stopped) == (1, 0)
