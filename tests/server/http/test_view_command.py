"""The view command, and the habits of the vendor's."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import duckdb
import httpx2
import pytest

import explorer_db
from explorer_db.cli.commands.view import serve
from explorer_db.server.http.server import listen
from explorer_db.synth.faults import Tuned
from explorer_db.synth.raw.capture import write_raw
from tests.captures import CAPTURES
from tests.cli.conftest import cli, export  # noqa: F401 (fixtures)
from tests.server.http.clients import ENDLESS, TOTAL, ask, client_of, total

pytestmark = pytest.mark.usefixtures("without_series")

ANY_PORTS = ("--port", "0", "--api-server-port", "0")


@pytest.fixture
def view(cli, tmp_path, monkeypatch):  # noqa: F811
    """Run it in an empty folder, noting what it would have served."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        served = []
        monkeypatch.setattr(serve, "serve", lambda _, settings, *__, **___: served.append(settings))
        result = cli("view", *ANY_PORTS, *arguments)
        result.settings = served[0] if served else None
        return result

    return run


@pytest.fixture
def tiny(export):  # noqa: F811
    return export


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    return write_raw([Tuned(executions=1, tiles=2)], tmp_path_factory.mktemp("capture"))


def test_it_serves_on_both_ports_until_ctrl_c(tiny, workspace):
    command = [sys.executable, "-m", "explorer_db", "view", tiny, "--display-name", "tiny"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *ANY_PORTS], **pipes) as process, ThreadPoolExecutor() as pool:
        try:
            page = process.stdout.readline().strip()
            api = next(line for line in process.stderr if "API" in line).split()[-1]
            assert page.startswith("http://127.0.0.1:")
            with httpx2.Client(base_url=page, trust_env=False, timeout=60) as client:
                assert "healthy" in client.get(f"{api}api/v1/health").text
                client.post("/api/uploads").raise_for_status()
                endless = pool.submit(ask, client, ENDLESS)
                assert client.get("/api/profiles/tiny/traces").json()["rows"][0][3] == "device"
                process.send_signal(signal.SIGINT)
                assert endless.result().status_code == 409
            assert process.wait(timeout=30) == 0
            assert process.stderr.read().splitlines() == ["Press Ctrl-C to stop.", "Stopped."]
        finally:
            process.kill()
    assert list(workspace.iterdir()) == []


def test_an_embedded_server_ends_with_its_standard_input(view):
    command = [sys.executable, "-m", "explorer_db", "view", "--embed"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            page = process.stdout.readline().decode().strip()
            assert page.startswith("http://127.0.0.1:")
            assert httpx2.get(f"{page}api/profiles", trust_env=False).json() == []
            assert httpx2.get(page.partition("embed")[0], trust_env=False).status_code == 401
            process.stdin.close()
            assert process.wait(timeout=30) == 0
        finally:
            process.kill()
    assert "one port of loopback" in view("--embed").err


def test_a_port_in_use(view, monkeypatch):
    with listen("127.0.0.1", 0) as taken, ExitStack() as stack:
        port = taken.getsockname()[1]
        for flag in ("--port", "--api-server-port"):
            result = view(flag, port)
            assert result.code == 2
            assert f"Port {port} is in use" in result.err
            assert f"with {flag}." in result.err
        monkeypatch.setattr(serve, "API_PORT", port)
        said = []
        assert (
            len(serve.listening(stack, SimpleNamespace(log=said.append), "127.0.0.1", 0, None)) == 1
        )
        assert "page's port only" in said[0]


def test_a_browser_opens_only_on_a_desktop_terminal(monkeypatch):
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    assert not serve.is_desktop()
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert serve.is_desktop()
    monkeypatch.setenv("SSH_CONNECTION", "yes")
    assert not serve.is_desktop()


def test_storing_under_a_display_name(view, tiny):
    flags = ("-s", tiny, "--display-name", "base", "--processing-status-file", "status")
    assert view(*flags, "--ingest-only").settings is None
    assert json.loads(Path("status").read_text())["profiles"][0]["status"] == "success"
    assert "--force" in view(*flags).err
    assert json.loads(Path("status").read_text())["status_code"] == 1
    assert view(*flags, "-f", "--ignore-instruction-trace").settings.given.name == "base"
    with explorer_db.open("base") as profile:
        assert profile.page_sql(TOTAL).rows == [[None]]
    assert view("base").settings.given.locations == []


def test_a_data_path_gets_the_vendors_folders_and_is_served(view, capture):
    assert view("-d", capture, "--data-path", "d", "--display-name", "n", "--ingest-only").code == 0
    system, device = sorted(Path("d/profiles/global").iterdir())
    assert system.name == "n@latest"
    assert (system / "SystemProfileEvents.parquet").is_file()
    expected = duckdb.sql(
        TOTAL.replace("Instruction", f"'{device}/Instruction.parquet'")
    ).fetchall()[0]
    settings = view("--data-path", "d", "--disable-ui").settings
    with client_of(**vars(settings)) as client:
        name = device.name.removesuffix("@latest")
        assert (total(client, name),) == expected
        assert client.get("/").status_code == 404


def test_outputs_have_the_vendors_names(view, tiny, capture):
    assert view("-s", tiny, "--output-format", "json").settings is None
    assert len(json.loads(Path("ntff.json").read_text())["instruction"]) == 3
    assert (
        "--force"
        in view("-s", tiny, "--output-format", "summary-text", "--output-file", "ntff.json").err
    )
    view("-s", tiny, "--output-format", "perfetto")
    assert view("-s", tiny, "--output-file", "tables").settings
    view("-d", capture, "--output-format", "json")
    written = {path.name for path in Path().iterdir()}
    [device] = written - {"ntff.json", "ntff.pftrace", "tables", "system_profile.json"}
    assert (len(written), device[-20:]) == (5, "_nc_0_session_0.json")


def test_both_summaries_say_the_same(view, capture):
    records = json.loads(view("-d", capture, "--output-format", "summary-json").out)
    assert [key[:2] for key in records] == ["n_", "s_"]
    device, system = records.values()
    assert sum(system["event_type_count"].values()) > 0
    text = view("-d", capture, "--output-format", "summary-text").out
    assert ["total_time", str(device["total_time"])] in map(str.split, text.splitlines())


@pytest.mark.real
def test_a_summary_of_a_pair_agrees_with_the_vendors(view):
    folder = CAPTURES / "device/trn2-v5/stream_256k_fd1k"
    pair = ("-n", *folder.glob("*.neff"), "-s", *folder.glob("*.ntff"))
    [ours] = json.loads(view(*pair, "--output-format", "summary-json").out).values()
    lines = map(str.split, (folder / "vendor-summary.txt").read_text().splitlines())
    theirs = dict(line for line in lines if len(line) == 2)
    for name in ("total_time", "hbm_read_bytes", "hbm_write_bytes"):
        assert ours[name] == pytest.approx(float(theirs[name]))


def test_flags_that_cannot_be_honoured_get_a_notice(view):
    result = view("--db-org", "AWS", "--cc-only", "--pprof-sample-rate=1")
    assert (result.code, result.err.count("has no effect")) == (0, 3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nothing"], "no profile, file or folder"),
        (["-d", "*"], "does not exist"),
        (["a", "-d", "b"], "not both"),
        (["--ingest-only"], "Name what to read"),
        (["--source-root", "nothing"], "does not exist"),
        (["--time-limit", "0"], "above 0"),
        (["--max-upload", "much"], "must be a size"),
        (["--memory-limit", "1MB"], "too small"),
        (["--system-trace-filter-neuron-core", "one"], "takes numbers"),
    ],
)
def test_bad_usage(view, arguments, words):
    result = view(*arguments)
    assert (result.code, result.settings) == (2, None)
    assert words in result.err
