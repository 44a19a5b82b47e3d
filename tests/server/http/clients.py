"""A client that calls the application in this process."""

from contextlib import closing, contextmanager
from pathlib import Path

from starlette.testclient import TestClient

from explorer_db.server.http.app import create_app
from explorer_db.server.http.services import Services
from explorer_db.server.http.settings import Settings

QUERIES = Path(__file__).with_name("queries")
ENDLESS = "SELECT sum(hash(range)) FROM range(1_000_000_000_000_000)"
TOTAL = "SELECT sum(duration_ns) FROM Instruction"


@contextmanager
def client_of(**settings):
    with (
        closing(Services(Settings(**settings | {"queries": [QUERIES]}))) as services,
        TestClient(create_app(services), base_url="http://localhost:3001") as client,
    ):
        yield client


def ask(client, sql, profile="tiny", **fields):
    return client.post("/api/sql", json={"profile": profile, "sql": sql, **fields})


def total(client, profile="tiny"):
    """Ask by a saved query, which needs no process of its own."""
    [[value]] = client.post("/api/run", json={"profile": profile, "query": "total"}).json()["rows"]
    return value


def assert_refused(reply, status, words):
    assert reply.status_code == status, reply.text
    assert words in reply.json()["error"]
