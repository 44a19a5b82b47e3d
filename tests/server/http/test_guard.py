"""Who may connect. The names here are only headers: nothing leaves this process."""

from types import SimpleNamespace

import pytest

from explorer_db.errors import UsageError
from explorer_db.server.http.server import serving, token_for
from explorer_db.server.http.settings import Settings
from tests.server.http.clients import assert_refused, client_of

TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def client():
    with client_of() as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "127.0.0.1:8080", "Origin": "http://127.0.0.1:8080"}, 200),
        ({"Host": "[::1]:3001"}, 200),
        ({"Host": "LOCALHOST"}, 200),
        ({"Host": "site.invalid:3001"}, 403),
        ({"Host": "127.0.0.1.site.invalid"}, 403),
        ({"Host": "localhost:1@site.invalid"}, 403),
        ({"Origin": "http://site.invalid"}, 403),
        ({"Origin": "http://localhost:8888"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_host_and_origin(client, headers, status):
    assert client.get("/api/session", headers=headers).status_code == status


def test_the_page_can_be_linked_to_and_has_a_policy(client):
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert "<title>explorer-db</title>" in page.text
    assert "script-src 'self';" in page.headers["content-security-policy"]
    script = client.get("/plotly.js")
    assert script.headers["content-type"].startswith("text/javascript")
    again = client.get("/plotly.js", headers={"If-None-Match": script.headers["etag"]})
    assert again.status_code == 304


@pytest.mark.parametrize("path", ["/%2e%2e/app.py", "/lib/..%2f..%2fapp.py", "/api/nothing"])
def test_only_the_pages_files_are_served(client, path):
    assert_refused(client.get(path), 404, "no route")


def test_a_token_is_asked_of_every_request_and_kept_as_a_cookie():
    with client_of(token=TOKEN) as client:
        for path in ("/", "/?token=wrong", "/?token=é", "/api/v1/health", "/app.js"):
            assert_refused(client.get(path), 401, "token")
        bearer = {"Authorization": f"Bearer {TOKEN}", "Host": "trainer.invalid:3001"}
        assert client.get("/api/session", headers=bearer).status_code == 200
        assert TOKEN not in str(client.get(f"/?token={TOKEN}").url)
        assert client.get("/api/session").status_code == 200
        foreign = client.post("/api/uploads", headers={"Origin": "http://localhost:8888"})
        assert_refused(foreign, 403, "another site")


def test_any_address_but_loopback_gets_a_token(monkeypatch):
    assert token_for("127.0.0.1") is token_for("::1") is None
    assert len({token_for(address) for address in ("0.0.0.0", "::", "192.0.2.1")} - {None}) == 3
    unbound = SimpleNamespace(getsockname=lambda: ("0.0.0.0", 3001))
    with pytest.raises(UsageError, match="needs a token"):
        serving(Settings(), [unbound]).__enter__()
    monkeypatch.setenv("EXPLORER_DB_TOKEN", TOKEN)
    assert token_for("127.0.0.1") == TOKEN
    monkeypatch.setenv("EXPLORER_DB_TOKEN", "short")
    with pytest.raises(UsageError, match="16 or more"):
        token_for("127.0.0.1")
