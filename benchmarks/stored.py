"""Stored profiles, for the cases that measure questions, and a way to time a question."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmarks.harness import EXPLORER_DB, PYTHON, Bench, Measurement, measure
from tests.captures import CAPTURES

# The records of this kernel's 442 instructions, with their packets and semaphores, fill 51 kB.
_REAL = CAPTURES / "device/trn2-v6/fused_fp32_s512"
_MEGABYTES = 2300


@dataclass(frozen=True)
class Stored:
    """The profile's file, what to call it, and the cost of one running-maximum pass over it."""

    path: Path
    label: str
    one_pass: Measurement


def ask(way: str, *arguments: str | Path, rounds: int = 1) -> tuple[Measurement, Any]:
    """Run a function of `benchmarks.asking`. Return its median cost, less start-up, and answer."""
    runs = []
    for _ in range(rounds):
        process = measure([PYTHON, "-m", "benchmarks.asking", way, *arguments])
        told = json.loads(process.stdout)
        runs.append((replace(process, wall_s=told["wall_s"], cpu_s=told["cpu_s"]), told["answer"]))
    return sorted(runs, key=lambda run: run[0].wall_s)[rounds // 2]


def profile_path(bench: Bench, name: str) -> Path:
    """Return where the profile of that name is kept."""
    return bench.work / "stored" / f"{name}.duckdb"


def stored_path(bench: Bench) -> Path:
    """Ingest a real kernel's trace, repeated, unless an earlier run did."""
    if not _REAL.exists():
        raise SystemExit("This case needs the real captures: set REFERENCE_DATA.")
    path = profile_path(bench, f"instructions-{bench.scale:g}")
    if not path.exists():
        folder = bench.input("real-ntff", _MEGABYTES, _REAL.resolve(), suffix=".fused")
        measure([*EXPLORER_DB, "ingest", folder, "--name", path.stem, "--workspace", path.parent])
    return path


def stored(bench: Bench) -> Stored:
    """Return that profile, and time the pass over it."""
    path = stored_path(bench)
    one_pass, instructions = ask("one_pass", path, rounds=3)
    return Stored(path, f"real, repeated, {instructions / 1e6:.1f}M instructions", one_pass)
