"""Measures commands, each in a process of its own.

A child's peak memory starts from its parent's, so this process imports nothing heavy and has its
inputs made by other processes.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

MB = 10**6
PYTHON = sys.executable
EXPLORER_DB = (PYTHON, "-m", "explorer_db")

Command = Sequence[str | Path]

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


@dataclass(frozen=True)
class Version:
    """A version of explorer-db, and the folder from which it is imported."""

    name: str
    root: Path


WORKING_TREE = Version("explorer-db", Path(__file__).resolve().parents[1])


@dataclass(frozen=True)
class Measurement:
    """What one command cost, and what it printed."""

    wall_s: float
    cpu_s: float
    peak_bytes: int
    stdout: str
    stderr: str
    stored_bytes: int | None = None


@dataclass(frozen=True)
class Bench:
    """The work folder, and the factor on the size of inputs."""

    work: Path
    scale: float

    def input(
        self, maker: str, megabytes: float, *arguments: str | Path, suffix: str = ".json"
    ) -> Path:
        """Return a file or folder of about that size, scaled, from `benchmarks.inputs`."""
        size = megabytes * self.scale
        path = self.work / f"{maker}-{size:g}MB{suffix}"
        if not path.exists():
            print(f"Making {path}", file=sys.stderr)
            self.work.mkdir(parents=True, exist_ok=True)
            partial = path.with_name(f"{path.name}.partial")
            measure([PYTHON, "-m", "benchmarks.inputs", maker, partial, f"{size}", *arguments])
            partial.rename(path)
        return path

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        """Return a folder for a contender's output, on the same disk as the inputs."""
        self.work.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(dir=self.work)

    def rounds(self, count: int) -> int:
        """Return how often to repeat a measurement: once, where the inputs are scaled down."""
        return count if self.scale >= 1 else 1

    def uncached(self, command: Command, version: Version = WORKING_TREE) -> Measurement:
        """Measure a command with an empty cache."""
        with self.scratch() as cache:
            return measure(command, version, EXPLORER_DB_CACHE=cache)

    def ingest(self, path: Path, *flags: str, version: Version = WORKING_TREE) -> Measurement:
        """Measure `explorer-db ingest` with its default settings, into an empty workspace."""
        with self.scratch() as workspace:
            command = [*EXPLORER_DB, "ingest", path, *flags, "--workspace", workspace]
            cost = self.uncached(command, version)
            stored = sum(file.stat().st_size for file in Path(workspace).rglob("*.duckdb"))
        return replace(cost, stored_bytes=stored)


def environment(version: Version, **variables: str) -> dict[str, str]:
    """Return the variables with which Python imports that version, if it starts in its root."""
    return {**os.environ, "PYTHONPATH": str(version.root), **variables}


def measure(command: Command, version: Version = WORKING_TREE, **variables: str) -> Measurement:
    """Run a command to its end. If it fails, so does the benchmark."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            cwd=version.root,
            env=environment(version, **variables),
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            words = " ".join(map(str, command))
            raise SystemExit(f"{words}\nended with {process.returncode}:\n{err.read()}")
        cpu_s = usage.ru_utime + usage.ru_stime
        return Measurement(wall_s, cpu_s, usage.ru_maxrss * _RSS_UNIT, out.read(), err.read())


def medians(commands: Sequence[Command], rounds: int) -> list[Measurement]:
    """Return each command's run of median wall time. They take turns, to share any drift."""
    runs = [[measure(command) for command in commands] for _ in range(rounds)]
    return [median(own) for own in zip(*runs, strict=True)]


def median(runs: Sequence[Measurement]) -> Measurement:
    """Return the run of median wall time."""
    middle = statistics.median_low(run.wall_s for run in runs)
    return next(run for run in runs if run.wall_s == middle)
