"""Recommendations and questions, over HTTP and on the page."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import explorer_db
from explorer_db.server.common import executor
from tests.assist.standins import StandIn
from tests.server.http.browsing import viewer_of
from tests.server.http.clients import assert_refused, client_of
from tests.server.http.test_browser import write_trace

CHANGE = "Call it less often <b>or on less data</b>."
REPLY = {"change": CHANGE}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recommend")
    explorer_db.ingest(write_trace(folder / "trace.json", 900), "job", workspace=folder / "ws")
    return folder / "ws"


def test_a_server_without_a_model_says_so(stored):
    with client_of(workspace=stored) as client:
        assert client.get("/api/session").json()["model"] is None
        asked = client.post("/api/recommend", json={"profile": "job", "use_model": True})
        assert_refused(asked, 400, "has no model")


def test_waiting_for_a_model_holds_up_no_report(stored, monkeypatch):
    monkeypatch.setitem(executor._AT_ONCE, executor.WorkQueue.LONG, 1)
    with ThreadPoolExecutor(1) as pool, StandIn() as server:
        with client_of(workspace=stored, model=server.model("openai")) as client:

            def meanwhile(_request):
                own = pool.submit(client.post, "/api/recommend", json={"profile": "job"})
                assert own.result(25).json()["model"] is None
                return REPLY

            server.script.append(meanwhile)
            made = client.post("/api/recommend", json={"profile": "job", "use_model": True}).json()
        assert (made["source"], made["model"]) == ("job", str(server.model("openai")))


@pytest.fixture(scope="module")
def page_and_model(stored):
    with StandIn() as server, viewer_of(stored, model=server.model("openai")) as viewer:
        yield viewer, server


def test_the_page_sends_nothing_before_the_click(page_and_model):
    viewer, server = page_and_model
    server.script.append(REPLY)
    server.requests.clear()
    viewer.open(view="summary", profile="job")
    section = viewer.page.locator(".recommendations")
    expect(section).to_contain_text(f"Asking sends {server.model('openai')} the findings")
    viewer.button("Show the prompt").click()
    shown = section.locator("pre").text_content()
    assert server.requests == []
    viewer.button("Ask the model").click()
    expect(section.get_by_text("Remedy", exact=True)).to_be_visible()
    expect(section.get_by_text(CHANGE, exact=True)).to_be_visible()
    assert shown.endswith(server.requests[0]["messages"][-1]["content"])
    assert viewer.faults == []


def test_the_page_shows_and_runs_a_models_sql(page_and_model):
    viewer, server = page_and_model
    sql = "SELECT count(*) AS steps FROM saved.steps"
    server.script.append({"sql": sql})
    viewer.open(view="database", profile="job")
    expect(viewer.page.get_by_text(f"Sent to {server.model('openai')}")).to_be_visible()
    viewer.page.get_by_label("Question").fill("How many steps are there?")
    viewer.button("Ask").click()
    expect(viewer.cells(1)).to_have_text(["3"])
    expect(viewer.page.get_by_label("SQL", exact=True)).to_have_text(sql)
    expect(viewer.page.get_by_text("wrote this SQL")).to_be_visible()
    viewer.button("steps").first.click()
    expect(viewer.cells(1)).to_have_count(3)
    expect(viewer.page.get_by_text("wrote this SQL")).to_be_hidden()
    assert viewer.faults == []
