"""Who may connect. The names here are only headers: nothing leaves this process."""

from types import SimpleNamespace

import pytest

from explorer_db.errors import UsageError
from explorer_db.server.http.embedding import Embedding
from explorer_db.server.http.server import checked_base_path, serving, token_for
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


def test_a_proxy_may_rewrite_the_host(client):
    headers = {"Origin": "https://tunnel.invalid", "Sec-Fetch-Site": "same-origin"}
    assert client.get("/api/session", headers=headers).status_code == 200


def test_a_base_path_may_be_left_on_or_stripped():
    with client_of(token=TOKEN, base_path=checked_base_path("user/viewer/")) as client:
        page = client.get(f"/user/viewer?token={TOKEN}")
        assert (page.status_code, page.url.raw_path) == (200, b"/user/viewer/")
        for path in ("/user/viewer/api/session", "/user/viewer/lib/api.js"):
            assert client.get(path).status_code == 200
        assert "cookie" not in client.get("/user/another/").request.headers
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        assert client.get("/api/session").status_code == 200
        assert client.get("/user/viewer/profile/a").url.path == "/user/viewer/"
        assert_refused(client.get("/user/viewers/api/session"), 404, "no route")


@pytest.mark.parametrize("path", ["http://host/viewer", "/a/../b", "/a b", "/a?b"])
def test_a_base_path_is_only_a_path(path):
    with pytest.raises(UsageError, match="--base-path"):
        checked_base_path(path)


def ancestors_of(reply):
    return reply.headers["content-security-policy"].partition("frame-ancestors ")[2]


def test_nothing_may_frame_an_ordinary_viewer(client):
    assert ancestors_of(client.get("/?ancestors=http://localhost:8888")) == "'none'"


def test_an_embedded_viewer_answers_only_at_its_secret_path():
    embedding = Embedding()
    with client_of(embedding=embedding) as client:
        for path in ("/", "/api/session", "/app.js", f"/{Embedding().path}", "/embed/é/"):
            assert_refused(client.get(path), 401, "an editor or a notebook")
        for prefix in ("/", "/proxy/absolute/41234/", "/user/embed/proxy/41234/"):
            reply = client.get(f"{prefix}{embedding.path}api/session", headers={"Host": "hub.test"})
            assert reply.status_code == 200
        for headers in ({"Origin": "http://localhost:8888"}, {"Sec-Fetch-Site": "same-site"}):
            reply = client.get(f"/{embedding.path}api/session", headers=headers)
            assert_refused(reply, 403, "another site")
        assert not client.cookies


def test_only_the_first_page_to_frame_it_ever_may():
    embedding = Embedding()
    editor = "vscode-webview://1a2b vscode-file://vscode-app"
    with client_of(embedding=embedding) as client:

        def frame(ancestors, path=embedding.path):
            headers = {"Sec-Fetch-Site": "cross-site"}
            return client.get(f"/{path}", params={"ancestors": ancestors}, headers=headers)

        assert_refused(frame("http://site.invalid", path=""), 401, "an editor")
        for wider in ("*", "https:", "http://*.invalid", "null", "", "http://a; script-src *"):
            assert_refused(frame(wider), 400, "must be origins")
        assert ancestors_of(frame(editor)) == ancestors_of(frame(editor)) == editor
        other = frame(f"{editor} http://site.invalid")
        assert_refused(other, 403, "another page")
        assert ancestors_of(other) == ancestors_of(client.get(f"/{embedding.path}")) == "'none'"
