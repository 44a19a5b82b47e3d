"""A real editor with the built extension, and what the tests do in its window."""

import json
import os
import re
import shutil
import subprocess
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.server.http.browsing import TIMEOUT_MS, chromium

ROOT = Path(__file__).parents[2]
_ATTEMPT_MS = 5000
_SETTINGS = {
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "files.autoSave": "off",
    "editor.stickyScroll.enabled": False,
    "git.enabled": False,
    "remote.autoForwardPorts": False,
    "security.workspace.trust.startupPrompt": "never",
    "workbench.reduceMotion": "on",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
}
# The part of the Python extension's API that says which environment is selected.
_PYTHON_EXTENSION = """
const vscode = require("vscode");
const path = () => vscode.workspace.getConfiguration("python").get("defaultInterpreterPath");
const changed = new vscode.EventEmitter();
vscode.workspace.onDidChangeConfiguration(() => changed.fire());
exports.activate = () => ({ environments: {
  getActiveEnvironmentPath: () => ({ id: path(), path: path() }),
  resolveEnvironment: async ({ path }) => ({ executable: { uri: vscode.Uri.file(path) } }),
  onDidChangeActiveEnvironmentPath: changed.event,
} });
"""


class Editor:
    def __init__(self, page, process):
        self.page, self._process = page, process
        self._is_trusted = False
        page.set_default_timeout(TIMEOUT_MS)
        webview = page.frame_locator("iframe.webview").frame_locator("#active-frame")
        self.frame = webview.locator("iframe")
        self.viewer = self.frame.content_frame

    def run(self, command):
        def attempt():
            self.page.evaluate("document.activeElement.blur(); focus()")  # A frame keeps its keys.
            self.page.keyboard.press("F1")
            self.page.locator(".quick-input-box input").fill(f">{command}")
            self.page.locator(".quick-input-list").get_by_text(command).first.click()

        self._in_pop_up(attempt)

    def right_click(self, target, entry):
        def attempt():
            target.click(button="right")
            chosen = self.page.get_by_role("menuitem", name=entry)
            chosen.hover()  # The menu ignores a click that comes as it opens.
            chosen.press("Enter")

        self._in_pop_up(attempt)

    def _in_pop_up(self, attempt):
        """A pop-up closes when anything that is still loading takes the focus."""
        from playwright.sync_api import TimeoutError

        self.page.set_default_timeout(_ATTEMPT_MS)
        try:
            for _ in range(TIMEOUT_MS // _ATTEMPT_MS):
                with suppress(TimeoutError):
                    return attempt()
                self.page.keyboard.press("Escape")
            return attempt()
        finally:
            self.page.set_default_timeout(TIMEOUT_MS)

    def trust(self):
        if self._is_trusted:
            return
        self._is_trusted = True
        self.page.locator(".statusbar").get_by_text("Restricted Mode").click()
        self.page.get_by_role("button", name="Trust", exact=True).click()
        self.page.locator(".activitybar").get_by_role("tab", name="explorer-db").wait_for()
        self.run("View: Close All Editors")

    def show_side_bar(self, name):
        self.page.locator(".activitybar").get_by_role("tab", name=name).click()

    def item(self, name):
        return self.page.locator(".sidebar").get_by_role("treeitem").filter(has_text=name).first

    def line(self, text):
        return self.page.locator(".view-line").filter(has_text=text)

    def lens(self, text):
        return self.page.locator(".codelens-decoration").get_by_text(text).filter(visible=True)

    def figures(self, line):
        """The text that is drawn after a line, which is not part of the page's own."""
        after = "spans => spans.map((span) => getComputedStyle(span, '::after').content)"
        texts = self.line(line).locator("span span").evaluate_all(after)
        return "".join(json.loads(text) for text in texts if text.startswith('"'))

    @property
    def errors(self):
        toasts = self.page.locator(".notification-toast:has(.codicon-error)")
        return toasts.locator(".notification-list-item-message")

    @property
    def cursor(self):
        return self.page.locator("[id='status.editor.selection']")

    def servers(self):
        found = []
        for child in psutil.Process(self._process.pid).children(recursive=True):
            with suppress(psutil.Error):
                found += [child] * ("--embed" in child.cmdline())
        return found


def _python_extension(path):
    manifest = {"name": "python", "publisher": "ms-python", "version": "1.0.0", "main": "main.js"}
    manifest |= {"engines": {"vscode": "^1.90.0"}, "activationEvents": []}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("extension/package.json", json.dumps(manifest))
        archive.writestr("extension/main.js", _PYTHON_EXTENSION)
    return path


@contextmanager
def editor_on(folder, home, size=(1400, 800)):
    """Open a folder, which is not trusted yet. `explorer-db` is not on the editor's PATH."""
    program = shutil.which("code-server") or pytest.skip(
        "needs an editor: there is no `code-server` on PATH (conda-forge has it)"
    )
    if not shutil.which("npm"):
        pytest.skip("needs Node to build the extension: there is no `npm` on PATH")
    subprocess.run(["make", "--silent", "vsix"], cwd=ROOT, check=True, stdout=subprocess.DEVNULL)
    (home / "User").mkdir(parents=True)
    (home / "User/settings.json").write_text(json.dumps(_SETTINGS))
    path = [each for each in os.get_exec_path() if not shutil.which("explorer-db", path=each)]
    path.insert(0, str(Path(program).parent))  # It needs the Node that came with it.
    env = os.environ | {"EXTENSIONS_GALLERY": "{}", "PATH": os.pathsep.join(path), "HOME": home}
    command = [program, "--config", home / "config.yaml", "--user-data-dir", home]
    extensions = [ROOT / "dist/explorer-db.vsix", _python_extension(home / "python.vsix")]
    install = [word for each in extensions for word in ("--install-extension", each)]
    subprocess.run([*command, *install], env=env, check=True, stdout=subprocess.DEVNULL)
    command += ["--bind-addr=127.0.0.1:0", "--auth=none"]
    command += ["--disable-telemetry", "--disable-update-check"]
    with (home / "log").open("w") as log, chromium() as browser:
        process = subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=log, text=True)
        try:
            address = next(m[0] for line in process.stdout if (m := re.search(r"http://\S+", line)))
            viewport = dict(zip(("width", "height"), size, strict=True))
            page = browser.new_page(viewport=viewport, color_scheme="null")
            page.goto(f"{address}?folder={folder}")
            yield Editor(page, process)
        finally:
            for each in [*psutil.Process(process.pid).children(recursive=True), process]:
                with suppress(psutil.Error):
                    each.kill()
            process.communicate()
