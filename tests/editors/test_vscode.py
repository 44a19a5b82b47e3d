"""The built extension in code-server, on a real capture. One window serves the tests in turn."""

import html
import json
import re
import sys
from contextlib import contextmanager

import psutil
import pytest

import explorer_db
from explorer_db.analysis.templates import format_value
from tests.captures import CAPTURES, MISSING, ROOT
from tests.editors.code_server import editor_on
from tests.server.mcp.clients import eventually

pytestmark = pytest.mark.real

CAPTURE = CAPTURES / "device/trn2-v6/attention_decode"
# In its author's kernel, this line loads a tile of Wq for each of 8 heads and 16 hidden tiles.
LINE, LOADS = 273, 8 * 16
FINDING = "Small DMA transfers"


def expect(locator):
    from playwright.sync_api import expect

    return expect(locator)


def select_python(folder, path):
    settings = {"python.defaultInterpreterPath": str(path)}
    (folder / ".vscode/settings.json").write_text(json.dumps(settings))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A stand-in for the kernel's source, in another place than the trace records, and older."""
    if not ROOT.is_dir():
        pytest.skip(MISSING)
    folder = tmp_path_factory.mktemp("project")
    (folder / ".vscode").mkdir()
    head = [""] * 44 + ["@nki.jit", "def qwen3_attn_tkg_fused():"]
    lines = head + [f"    step_{number}()" for number in range(47, 620)]
    (folder / "v6_ultimate.py").write_text("\n".join(lines))
    (folder / "notes").mkdir()
    (folder / "notes/todo.txt").write_text("Fuse the loops.")
    (folder / "attention").mkdir()
    for file in CAPTURE.iterdir():
        (folder / "attention" / file.name).write_bytes(file.read_bytes())
    # This Python lacks explorer-db, and leaves a trace if it is run.
    (folder / "python").write_text('#!/bin/sh\ntouch "$0.ran"\nexit 1\n')
    (folder / "python").chmod(0o755)
    select_python(folder, folder / "python")
    return folder


@pytest.fixture(scope="module")
def window(folder, tmp_path_factory):
    with editor_on(folder, tmp_path_factory.mktemp("editor")) as editor:
        yield editor


@pytest.fixture(scope="module")
def opened(window, folder):
    window.trust()
    select_python(folder, sys.executable)
    window.show_side_bar("explorer-db")
    expect(window.page.get_by_text("Right-click a capture's file or folder")).to_be_visible()
    window.show_side_bar("Explorer (")
    window.right_click(window.item("attention"), "Open in explorer-db")
    expect(window.viewer.get_by_role("heading", name=FINDING)).to_be_visible()
    return window


@pytest.fixture
def editor(opened):
    """The cursor is on the finding's line, which a click in the side bar has gone to."""
    opened.item(FINDING).click()
    expect(opened.cursor).to_contain_text(f"Ln {LINE},")
    return opened


@contextmanager
def cursor_elsewhere(editor):
    """The block must bring the cursor back to the finding's line."""
    editor.line(f"step_{LINE + 3}(").click()
    expect(editor.cursor).to_contain_text(f"Ln {LINE + 3},")
    yield
    expect(editor.cursor).to_contain_text(f"Ln {LINE},")


def test_it_runs_nothing_until_trusted_and_then_says_what_to_install(window, folder):
    expect(window.page.locator(".statusbar")).to_contain_text("Restricted Mode")
    window.item("attention").click(button="right")
    expect(window.page.get_by_role("menuitem", name="Copy Path").first).to_be_visible()
    expect(window.page.get_by_role("menuitem", name="Open in explorer-db")).to_have_count(0)
    window.page.keyboard.press("Escape")
    assert not (folder / "python.ran").exists()

    window.trust()
    window.right_click(window.item("attention"), "Open in explorer-db")
    expect(window.page.locator(".notifications-toasts")).to_contain_text(
        f'run "{folder}/python -m pip install ."'
    )
    assert ((folder / "python.ran").exists(), window.servers()) == (True, [])
    window.run("Notifications: Clear All Notifications")


def test_a_finding_leads_to_its_line_and_the_line_to_its_events_and_back(editor, folder):
    with explorer_db.open(folder / "attention") as profile:
        busy = format_value(int(profile.run("source_lines").time_ns[0]), "ns")
        [step] = profile.run("critical_path", {"kernel": True, "top": 1}).itertuples()
    share = format_value(step.share, "fraction")
    on_path = format_value(int(step.time_ns + step.wait_ns), "ns")
    expect(editor.lens(f"Show events ({share} of the path)")).to_be_visible()
    assert (
        editor.figures(f"step_{LINE}(") == f"{share} of the critical path ({on_path}) · {busy} busy"
    )

    editor.lens("Show events").click()
    expect(editor.viewer.locator("[data-matches]")).to_have_text(f"{LOADS} matches")
    with cursor_elsewhere(editor):
        editor.viewer.get_by_role("button", name="Next match").click()
        editor.viewer.get_by_role("link", name=f"v6_ultimate.py:{LINE}").click()

    with cursor_elsewhere(editor):
        editor.viewer.get_by_role("navigation", name="Views").get_by_text("Summary").click()
        finding = editor.viewer.locator(".finding").filter(has_text=FINDING)
        finding.get_by_role("link", name="Source").click()


def test_a_finding_is_a_diagnostic_with_its_advice_and_the_gain_of_its_replay(editor, folder):
    with explorer_db.open(folder / "attention") as profile:
        gain = format_value(int(profile.whatif(mend="small_dma").saving_ns[0]), "ns")
    editor.line(f"step_{LINE}(").get_by_text(f"step_{LINE}").hover()
    hover = editor.page.locator(".monaco-hover").filter(has_text="explorer-db")
    expect(hover).to_contain_text(f"{FINDING}: about {gain}")
    expect(hover).to_contain_text("Try: Move more with each nisa.dma_copy")
    editor.page.keyboard.press("Escape")

    editor.lens(f"Predicted gain: about {gain}").click()
    expect(editor.viewer.locator(".timeline-panes")).to_contain_text(gain)


def test_figures_follow_their_lines_through_edits_and_a_crash(editor):
    before, keyboard = editor.figures(f"step_{LINE}("), editor.page.keyboard
    keyboard.press("Control+Shift+Enter")  # A new line above.
    keyboard.insert_text("added()")
    keyboard.press("Control+s")
    expect(editor.lens("before edits")).to_be_visible()

    [server] = editor.servers()
    server.kill()
    expect(editor.errors).to_have_text(["The server ended with SIGKILL."])
    editor.run("Notifications: Clear All Notifications")
    editor.lens("before edits").click()
    expect(editor.viewer.locator("[data-matches]")).to_have_text(f"{LOADS} matches")
    editor.item(FINDING).click()
    expect(editor.cursor).to_contain_text(f"Ln {LINE + 1},")
    expect(editor.lens("before edits")).to_be_visible()
    assert editor.figures("added(") == ""
    assert editor.figures(f"step_{LINE}(") == f"before edits: {before}"

    keyboard.insert_text("edited_")
    expect(editor.lens("before edits")).to_have_count(0)
    assert editor.figures(f"step_{LINE}(") == ""
    for _ in range(10):
        keyboard.press("Control+z")
    keyboard.press("Control+s")
    expect(editor.lens(re.compile(r"Show events \(\d"))).to_be_visible()
    assert editor.figures(f"step_{LINE}(") == before


def test_a_folder_that_is_no_capture_is_refused_and_changes_nothing(editor):
    editor.show_side_bar("Explorer (")
    editor.right_click(editor.item("notes"), "Open in explorer-db")
    expect(editor.errors).to_contain_text(["todo.txt is in none of the formats"])
    editor.run("Notifications: Clear All Notifications")
    editor.show_side_bar("explorer-db")
    expect(editor.item("attention")).to_be_visible()
    expect(editor.item("notes")).to_have_count(0)
    expect(editor.item(FINDING)).to_be_visible()


def test_no_other_page_may_frame_the_viewer_even_with_its_address(editor):
    editor.run("explorer-db: Show the Viewer")
    expect(editor.viewer.get_by_role("heading", name=FINDING)).to_be_visible()
    address = editor.frame.get_attribute("src")
    with editor.page.context.browser.new_page() as other:
        # The same server under another name, and so another origin that can reach it.
        other.goto(editor.page.url.replace("127.0.0.1", "viewer.test").split("?")[0] + "healthz")
        with other.expect_console_message(lambda said: "frame-ancestors" in said.text):
            other.set_content(f'<iframe src="{html.escape(address)}"></iframe>')


def test_the_server_is_on_loopback_and_ends_with_a_restart_or_the_extension_host(opened):
    opened.run("explorer-db: Hide the Figures")
    expect(opened.lens("Show events")).to_have_count(0)
    [old] = opened.servers()
    opened.run("explorer-db: Restart the Server")
    assert not psutil.wait_procs([old], timeout=60)[1]

    def listeners():
        pairs = ((server, each) for server in opened.servers() for each in server.net_connections())
        return [pair for pair in pairs if pair[1].status == psutil.CONN_LISTEN]

    [(server, socket)] = eventually(listeners)  # The side bar's list starts another.
    assert socket.laddr.ip == "127.0.0.1"
    server.parent().kill()
    psutil.wait_procs([server], timeout=60)
    assert not server.is_running() or server.status() == psutil.STATUS_ZOMBIE
