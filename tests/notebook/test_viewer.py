"""The life of the viewer's servers, with a stand-in for the command that test_lab.py runs."""

import re
import subprocess
import sys

import pytest

import explorer_db
from explorer_db.notebook import viewer_process
from tests.tiny import write_tiny

STAND_IN = """
import os, sys
port = int(sys.argv[1].removeprefix("--port=")) or os.getpid() % 60000 + 2000
if port == 1:
    sys.exit("Port 1 is in use.")
print(f"http://127.0.0.1:{port}/embed/key/", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def started(monkeypatch):
    """The arguments and the process of each server."""
    made, popen = [], subprocess.Popen

    def start(command, **options):
        arguments = command[command.index("--embed") + 1 :]
        made.append((arguments, popen([sys.executable, "-Sc", STAND_IN, *arguments], **options)))
        return made[-1][1]

    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(viewer_process, "_servers", {})
    yield made
    for server in viewer_process._servers.values():
        server.stop()


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    return write_tiny(tmp_path_factory.mktemp("viewer") / "a.json")


@pytest.fixture(scope="module")
def profile(export):
    with explorer_db.open(export) as opened:
        yield opened


def running(started):
    return [process.poll() is None for _, process in started]


def test_the_server_gets_what_open_got(started, export, tmp_path):
    with explorer_db.open(export, trace="a", workspace=tmp_path, memory_limit=2**30) as profile:
        shown = profile.view("source", source_root=tmp_path)._repr_html_()
    options = [f"--workspace={tmp_path}", f"--memory-limit={2**30}", f"--source-root={tmp_path}"]
    assert started[0][0] == ["--port=0", *options, "--", str(export)]
    assert "view=source&amp;trace=a" in shown


def test_a_server_is_shared_until_it_is_closed(started, profile):
    profile.view()
    profile.view("timeline").close()
    profile.view()
    assert running(started) == [False, True]


def test_a_server_gives_way_to_one_on_its_port_and_to_the_fifth(started, profile):
    for root in "ab":
        profile.view(port=4000, source_root=root)
    assert running(started) == [False, True]
    for root in "cdecf":
        profile.view(source_root=root)
    assert running(started) == [False, False, True, True, True, True]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"port": 1}, "did not start. Port 1 is in use."),
        ({"page": "time"}, "no page time. Choose from summary"),
        ({"height": "50%"}, "number of pixels"),
    ],
)
def test_what_cannot_be_shown_is_explained(started, profile, options, expected):
    with pytest.raises(explorer_db.ExplorerError, match=re.escape(expected)):
        profile.view(**options)
    assert not any(running(started))
