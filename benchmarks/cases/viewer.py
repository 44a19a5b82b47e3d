"""The timeline on 20 million instructions, and twenty clients at once, through the real server."""

import json
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

import psutil

from benchmarks.harness import EXPLORER_DB, MB, Bench, Measurement, median
from benchmarks.stored import ask, stored_path
from benchmarks.table import Row, Target, time_at_most

_GROUP_BYS = 3
_ZOOMS = (1, 10, 100, 1_000, 10_000, 100_000, 1_000_000)
_PIXELS = 1200
_CLIENTS = 20
_TIME_LIMIT_S = 10
_ENDLESS = "SELECT count(*) FROM Instruction a, Instruction b WHERE hash(a.id, b.id) = 0"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass(frozen=True)
class _Server:
    address: str
    profile: str
    process: psutil.Process

    def post(self, route: str, **body: object) -> tuple[int, bytes]:
        content = json.dumps({"profile": self.profile, **body}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.address}/api/{route}", content, headers)
        try:
            with _DIRECT.open(request, timeout=_TIME_LIMIT_S * 6) as reply:
                return reply.status, reply.read()
        except urllib.error.HTTPError as error:
            return error.code, error.read()

    def draw(self, window: dict[str, int]) -> list[tuple[int, bytes]]:
        """Ask for all that the page does for one picture, at once as it does."""
        widths = {"busy": _PIXELS, "spans": _PIXELS, "counters": _PIXELS // 2}

        def layer(name: str) -> tuple[int, bytes]:
            params = window | {"pixels": widths[name]}
            return self.post("run", query=f"timeline_{name}", params=params)

        with ThreadPoolExecutor(len(widths)) as pool:
            return list(pool.map(layer, widths))

    @contextmanager
    def timed(self, costs: list[Measurement]) -> Iterator[None]:
        """Add the block's wall time, with the server's CPU time and its memory at the end."""
        wall, cpu = time.perf_counter(), sum(self.process.cpu_times()[:2])
        yield
        wall, cpu = time.perf_counter() - wall, sum(self.process.cpu_times()[:2]) - cpu
        costs.append(Measurement(wall, cpu, self.process.memory_info().rss, "", ""))


def run(bench: Bench) -> Iterator[Row]:
    """Both the server and the baseline have the profile open, and have read it once."""
    path = stored_path(bench)
    process, (instructions, wall_s, cpu_s) = ask("group_by", path)
    baseline = Measurement(wall_s, cpu_s, process.peak_bytes, "", "")
    label = f"real, repeated, {instructions / 1e6:.1f}M instructions"
    yield Row(label, "one plain group-by", baseline)
    with _serving(path) as server:
        costs: list[Measurement] = []
        with server.timed(costs):
            lanes = _records(*server.post("run", query="timeline_tracks"))
        yield Row(label, f"opening the profile and listing {len(lanes)} lanes", costs[0])
        first = min(int(lane["start_ts"]) for lane in lanes)
        length = max(int(lane["end_ts"]) for lane in lanes) - first
        windows = [
            {"start_ts": first + (length - span) // 2, "end_ts": first + (length + span) // 2}
            for span in (max(length // zoom, 10) for zoom in _ZOOMS)
        ]
        for zoom, window in zip(_ZOOMS, windows, strict=True):
            cost, size = _picture(server, window)
            small = Target(f"{size / 1000:.0f} kB, under 1 MB", size < MB)
            targets = [time_at_most(_GROUP_BYS, cost, baseline), small]
            yield Row(label, f"the timeline, zoomed {zoom:,}x", cost, targets)
        yield Row(label, f"{_CLIENTS} clients, one endless query", *_crowd(server, windows))


def _picture(server: _Server, window: dict[str, int]) -> tuple[Measurement, int]:
    costs: list[Measurement] = []
    for _ in range(3):
        with server.timed(costs):
            replies = server.draw(window)
    for reply in replies:
        _records(*reply)
    return median(costs), sum(len(body) for _, body in replies)


def _crowd(server: _Server, windows: list[dict[str, int]]) -> tuple[Measurement, list[Target]]:
    costs: list[Measurement] = []
    with server.timed(costs), ThreadPoolExecutor(_CLIENTS) as pool:
        endless = pool.submit(server.post, "sql", sql=_ENDLESS)
        own = [windows[client % len(windows)] for client in range(_CLIENTS - 1)]
        clients = [*pool.map(server.draw, own), [endless.result()]]
    answered = sum(all(status == HTTPStatus.OK for status, _ in each) for each in clients)
    errors = {
        json.loads(body)["error"]
        for each in clients
        for status, body in each
        if status != HTTPStatus.OK
    }
    if unclean := sorted(error for error in errors if "time limit" not in error):
        return costs[0], [Target(f"{answered} answered; another got: {unclean[0]}", met=False)]
    if endless.result()[0] == HTTPStatus.OK:
        raise SystemExit("The endless query ended.")
    text = f"{answered} answered and {_CLIENTS - answered} stopped cleanly at {_TIME_LIMIT_S} s"
    return costs[0], [Target(text, met=True)]


def _records(status: int, body: bytes) -> list[dict[str, Any]]:
    table = json.loads(body)
    if status != HTTPStatus.OK:
        raise SystemExit(f"The server answered {status}: {table['error']}")
    names = [column["name"] for column in table["columns"]]
    return [dict(zip(names, row, strict=True)) for row in table["rows"]]


@contextmanager
def _serving(path: Path) -> Iterator[_Server]:
    flags = f"--no-browser --port 0 --api-server-port 0 --time-limit {_TIME_LIMIT_S}".split()
    command = [*EXPLORER_DB, "view", *flags, "--workspace", str(path.parent)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip() if process.stdout else ""
            if not address:
                raise SystemExit("The server did not start.")
            yield _Server(address.rstrip("/"), path.stem, psutil.Process(process.pid))
        finally:
            process.terminate()
