"""Stored profiles, for the cases that measure questions, and a way to time a question."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.harness import (
    EXPLORER_DB,
    PYTHON,
    WORKING_TREE,
    Bench,
    Measurement,
    Version,
    measure,
)
from benchmarks.repeated_trace import real_capture

# The records of this kernel's 442 instructions, with their packets and semaphores, fill 51 kB.
_REAL = "device/trn2-v6/fused_fp32_s512"
_MEGABYTES = 2300
_ASKING = (PYTHON, "-P", Path(__file__).with_name("asking.py"))


def ask(
    bench: Bench, way: str, *arguments: str | Path, rounds: int = 1, version: Version = WORKING_TREE
) -> tuple[Measurement, Any]:
    """Run a function of `benchmarks.asking`. Return its median cost, less start-up, and answer."""
    runs = []
    for _ in range(bench.rounds(rounds)):
        process = bench.uncached([*_ASKING, way, *arguments], version)
        told = json.loads(process.stdout)
        runs.append((replace(process, wall_s=told["wall_s"], cpu_s=told["cpu_s"]), told["answer"]))
    return sorted(runs, key=lambda run: run[0].wall_s)[len(runs) // 2]


def profile_path(bench: Bench, name: str, version: Version = WORKING_TREE) -> Path:
    """Return where a version's profile of that name is kept."""
    return bench.work / "stored" / version.name / f"{name}.duckdb"


def stored_path(bench: Bench, version: Version = WORKING_TREE) -> Path:
    """Ingest a real kernel's trace, repeated, unless an earlier run did."""
    path = profile_path(bench, f"instructions-{bench.scale:g}", version)
    if not path.exists():
        folder = bench.input("real-ntff", _MEGABYTES, real_capture(_REAL), suffix=".fused")
        place = ("--name", path.stem, "--workspace", path.parent)
        measure([*EXPLORER_DB, "ingest", folder, *place], version)
    return path


@cache
def stored_label(bench: Bench) -> str:
    """Describe that profile."""
    _, instructions = ask(bench, "instructions", stored_path(bench))
    return f"real, repeated, {instructions / 1e6:.1f}M instructions"
