"""Annotates source lines with their cost."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from explorer_db.analysis.report.findings import Finding
from explorer_db.analysis.report.source_files import RECORDED_FUNCTIONS, SourceFile, verify_source
from explorer_db.analysis.results import Results, Row

_LOCATION = re.compile(r"(.+):(\d{1,9})")
_COSTS = ("engine", "time_ns", "share", "flops", "hbm_bytes")
_MAX_TRACES = 3
_ALL_LINES = 2**62
_MAX_COSTLY = 10
_MIN_SHARE = 0.01
_CONTEXT = 1
_MAX_CHARACTERS = 200


@dataclass(frozen=True)
class SourceLine:
    """A line, its cost by the query `source_lines` if it has any, and the `rules` that name it."""

    number: int
    text: str | None
    rules: Sequence[str] = ()
    engine: str | None = None
    time_ns: int | None = None
    share: float | None = None
    flops: int | None = None
    hbm_bytes: int | None = None


@dataclass(frozen=True)
class Excerpt:
    """Lines of the `path` in a trace: with text from `file`, or without because of a `problem`."""

    trace: str
    path: str
    file: str | None
    problem: str | None
    lines: Sequence[SourceLine]


class Finder(Protocol):
    """A source root, or several."""

    def find(self, paths: Collection[str]) -> dict[str, SourceFile]:
        """Return the file for each path of a trace."""


def split_location(source_line: str | None) -> tuple[str, int] | None:
    """Return the file and the number of `file:line`."""
    found = _LOCATION.fullmatch(source_line or "")
    return (found[1], int(found[2])) if found else None


def annotate(
    results: Results, root: Finder, traces: Sequence[Row], findings: Sequence[Finding]
) -> list[Excerpt]:
    """Return the costly lines, and those that findings name, for the first few distinct traces."""
    costs: dict[str, dict[tuple[str, int], Row]] = defaultdict(dict)
    if results.has("device"):
        for row in results.select(results.query("source_lines"), {"top": _ALL_LINES}):
            if found := split_location(row["source_line"]):
                costs[row["trace"]].setdefault(found, row)
    # The ranks of a job run the same lines, and one of them represents all.
    distinct: dict[frozenset[tuple[str, int]], str] = {}
    for trace in traces:
        if trace["name"] in costs and not trace["is_sampled"]:
            distinct.setdefault(frozenset(costs[trace["name"]]), trace["name"])
    names = list(distinct.values())[:_MAX_TRACES]
    files = root.find({path for name in names for path, _ in costs[name]}) if names else {}
    frames = results.fetch(RECORDED_FUNCTIONS) if names else []
    return [
        excerpt
        for name in names
        for excerpt in _excerpts(name, costs[name], files, frames, findings)
    ]


def _excerpts(
    trace: str,
    costs: Mapping[tuple[str, int], Row],
    files: Mapping[str, SourceFile],
    frames: Sequence[Row],
    findings: Sequence[Finding],
) -> Iterator[Excerpt]:
    major = [each for each in findings if trace in each.traces and not each.is_minor]
    known: dict[str, dict[int, Row]] = defaultdict(dict)
    chosen: dict[str, list[int]] = defaultdict(list)
    for rank, ((path, number), row) in enumerate(costs.items()):
        # A user's rule may give its line only in the text of its place.
        line = row["source_line"]
        rules = {
            f.rule: None for f in major if line in f.source_lines or f" {line} " in f" {f.place} "
        }
        known[path][number] = {name: row[name] for name in _COSTS} | {"rules": tuple(rules)}
        is_costly = rank < _MAX_COSTLY and (row["share"] or 0) >= _MIN_SHARE
        if rules or is_costly or not rank:
            chosen[path].append(number)
    for path, numbers in chosen.items():
        ran = [row for row in frames if (row["trace"], row["file_path"]) == (trace, path)]
        yield _excerpt(
            trace, path, verify_source(files[path], known[path], ran), numbers, known[path]
        )


def _excerpt(
    trace: str, path: str, file: SourceFile, numbers: Sequence[int], known: Mapping[int, Row]
) -> Excerpt:
    if file.problem is not None:
        bare = [SourceLine(number, None, **known[number]) for number in sorted(numbers)]
        return Excerpt(trace, path, None, file.problem, bare)
    around = range(-_CONTEXT, _CONTEXT + 1)
    near = {n + step for n in numbers for step in around if 0 < n + step <= len(file.lines)}
    # A mark for one line left out would take as much room as the line.
    near |= {number + 1 for number in near if number + 2 in near}
    lines = [
        SourceLine(
            number, _truncate(file.lines[number - 1]) if number else None, **known.get(number, {})
        )
        for number in sorted({*near, *numbers})
    ]
    return Excerpt(trace, path, file.name, None, lines)


def _truncate(line: str) -> str:
    line = line[: _MAX_CHARACTERS + 1].expandtabs(4).rstrip()
    return f"{line[:_MAX_CHARACTERS]}..." if line[_MAX_CHARACTERS:] else line
