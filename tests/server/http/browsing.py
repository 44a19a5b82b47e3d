"""One server and one browser, and what the tests of the page do with them."""

import shutil
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from explorer_db.server.http.server import listen, serving, url_of
from explorer_db.server.http.settings import Settings

TIMEOUT_MS = 60_000
REMOTE_HOST = "viewer.test"
"""A name for loopback that the browser takes for another machine's."""
_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {REMOTE_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Viewer:
    """A page that notes its errors, its dialogs and its requests to anywhere but the server."""

    def __init__(self, page, address, workspace):
        self.page, self.address, self.workspace = page, address, workspace
        self.faults = []
        self._cancels = 0
        page.set_default_timeout(TIMEOUT_MS)
        page.on("console", self._note_console)
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", self._note_dialog)
        page.context.on("request", self._note_request)

    def _note_console(self, said):
        """The 409 for a request that the page cancelled can overtake the abort of its fetch."""
        url = said.location["url"]
        if "status of 409" in said.text and self._cancels and "/api/upload" not in url:
            self._cancels -= 1
        elif said.type == "error":
            self.faults.append(f"{said.text} {url}")

    def _note_dialog(self, dialog):
        self.faults.append(f"Dialog: {dialog.message}")
        dialog.accept()

    def _note_request(self, request):
        self._cancels += request.url.endswith("/api/cancel")
        if not request.url.removeprefix("blob:").startswith(self.address):
            self.faults.append(f"Request to {request.url}")

    @property
    def state(self):
        """The fragment as lib/state.js gives it, without the profiles' versions."""
        pairs = parse_qsl(urlsplit(self.page.evaluate("location.href")).fragment)
        return {key: value for key, value in pairs if not key.endswith("version")}

    def open(self, **state):
        self.page.goto(f"{self.address}#{urlencode(state)}")

    @contextmanager
    def for_one_test(self):
        """Start from a page without a profile, and fail if the test causes any fault."""
        from playwright.sync_api import expect

        self.open(view="summary")
        expect(self.page.get_by_text("No profile is open")).to_be_visible()
        self.faults.clear()
        yield self
        assert self.faults == []

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def visit(self, view):
        self.page.get_by_role("navigation", name="Views").get_by_text(view).click()

    def run_sql(self, text):
        editor = self.page.get_by_label("SQL", exact=True)
        editor.press("Control+a")
        self.page.keyboard.insert_text(text)
        editor.press("Control+Enter")

    def cells(self, column):
        return self.page.locator(f"table[aria-label=Result] td:nth-child({column})")

    def download_csv(self):
        with self.page.expect_download() as download:
            self.button("Download CSV").click()
        return download.value.path().read_text().splitlines()

    def allow_4xx(self):
        """The browser logs each reply of status 4xx, so a test of bad input has that one error."""
        assert [fault for fault in self.faults if "status of 4" not in fault] == []
        self.faults.clear()


@contextmanager
def chromium():
    program = shutil.which("chromium") or pytest.skip(
        "needs a browser: there is no `chromium` on PATH (apt-get install chromium)"
    )
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=_FLAGS) as browser,
    ):
        yield browser


@contextmanager
def viewer_of(workspace, **settings):
    with (
        chromium() as browser,
        listen("127.0.0.1", 0) as listening,
        serving(Settings(workspace=workspace, **settings), [listening]),
    ):
        size = {"width": 1100, "height": 640}
        page = browser.new_page(viewport=size, color_scheme="light", reduced_motion="reduce")
        yield Viewer(page, url_of(listening), workspace)
