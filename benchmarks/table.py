"""The results, as a Markdown table."""

import os
import platform
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.harness import MB, Measurement

_COLUMNS = "| Case | Input | Contender | Wall s | CPU s | Peak MB | Stored MB |"
_ALIGNMENT = "|---|---|---|--:|--:|--:|--:|"
HEADER = f"{_COLUMNS} Target |\n{_ALIGNMENT}---|"

_PAGE = Path(__file__).resolve().parents[1] / "docs/reference/performance.md"
_MARK = "<!-- `make bench` writes what follows. -->\n"


@dataclass(frozen=True)
class Target:
    """A goal, in words, and whether this run reached it."""

    text: str
    met: bool


@dataclass(frozen=True)
class Row:
    """One contender on one input."""

    input: str
    contender: str
    cost: Measurement
    targets: Sequence[Target] = ()


def time_at_most(limit: float, ours: Measurement, baseline: Measurement) -> Target:
    """Compare wall times."""
    ratio = ours.wall_s / baseline.wall_s
    return Target(f"{ratio:.2f}x the baseline's time, at most {limit:g}x", ratio <= limit)


def times_as_fast(factor: float, ours: Measurement, baseline: Measurement) -> Target:
    """Compare wall times, the other way up."""
    ratio = baseline.wall_s / ours.wall_s
    return Target(f"{ratio:.2f}x as fast, at least {factor:g}x", ratio >= factor)


def memory_under(megabytes: int, ours: Measurement) -> Target:
    """Hold the peak resident memory against a limit."""
    return Target(f"under {megabytes} MB", ours.peak_bytes < megabytes * MB)


def machine() -> str:
    """Say where the figures were measured."""
    return (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} CPUs, "
        f"Python {platform.python_version()}, DuckDB {version('duckdb')}, "
        f"pandas {version('pandas')}"
    )


def line(case: str, row: Row, *, judged: bool) -> str:
    """Return a line of the table."""
    cost = row.cost
    verdicts = {True: "met", False: "**missed**"} if judged else {}
    cells = (
        case,
        row.input,
        row.contender,
        f"{cost.wall_s:.2f}",
        f"{cost.cpu_s:.2f}",
        f"{cost.peak_bytes / MB:.0f}",
        "" if cost.stored_bytes is None else f"{cost.stored_bytes / MB:.1f}",
        "; ".join(f"{goal.text}: {verdicts.get(goal.met, 'not judged')}" for goal in row.targets),
    )
    return f"| {' | '.join(cells)} |"


def publish(case: str, lines: Sequence[str]) -> None:
    """Put a case's lines in the manual, without the column of targets.

    Those of other cases stay, if they are of this machine.
    """
    lines = [each.rsplit("|", 2)[0] + "|" for each in lines]
    prose, _, results = _PAGE.read_text(encoding="utf-8").partition(_MARK)
    head = f"\n{machine()}\n\n{_COLUMNS}\n{_ALIGNMENT}\n"
    earlier = results.removeprefix(head).splitlines() if results.startswith(head) else []
    kept = [each for each in earlier if not each.startswith(f"| {case} |")]
    table = sorted([*kept, *lines], key=lambda each: each.split(" | ")[0])
    _PAGE.write_text(prose + _MARK + head + "\n".join(table) + "\n", encoding="utf-8")
