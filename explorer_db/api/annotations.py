"""A profile's findings and the cost of its source lines, for an editor to put beside the code."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from explorer_db.analysis.report.data import worst_first
from explorer_db.analysis.report.findings import Finding
from explorer_db.analysis.report.source_files import RECORDED_FUNCTIONS, SourceFile, verify_source
from explorer_db.analysis.report.source_lines import split_location
from explorer_db.analysis.results import Row
from explorer_db.api.prediction import whatif_page
from explorer_db.api.profile import Profile
from explorer_db.api.served_profiles import recording_files
from explorer_db.api.source_code import MAX_LINES, find_in_folders, records
from explorer_db.errors import ExplorerError, UsageError

_COSTS = ("trace", "engine", "time_ns", "share", "instructions", "hbm_bytes")
_FINDING_FIELDS = (
    *("rule", "title", "trace", "place", "source_lines", "evidence", "advice"),
    *("recoverable_ns", "share", "basis", "precision", "is_minor", "whatif", "window"),
)
_SLACK_SECONDS = 2
"""A checkout or a copy writes a capture and its source within about this long, in any order."""


def annotations(
    profile: Profile,
    narrowed: Callable[[str], AbstractContextManager[Profile]],
    folders: Sequence[Path],
    own: Sequence[Path],
    recorded_by: float,
) -> dict[str, Any]:
    """Return the verdict, the findings, and each source file with its lines and its state.

    `narrowed` opens one trace of the profile, `own` are the capture's folders, and `recorded_by` is
    a Unix time at which it existed.
    """
    report = profile.report(charts=False)
    traces = [each["name"] for each in worst_first(report.traces, report.findings)]
    sampled = {each["name"] for each in report.traces if each["is_sampled"]}
    files = _costs(profile, [name for name in traces if name not in sampled])
    for trace in {line["trace"] for lines in files.values() for line in lines.values()}:
        with narrowed(trace) as one:
            _add_critical_path(one, trace, files)
    return {
        "verdict": report.verdict,
        "cautions": list(report.cautions),
        "findings": [_finding(each) for each in report.fired],
        "files": list(_located(profile, files, find_in_folders(files, folders, own), recorded_by)),
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {name: getattr(finding, name) for name in _FINDING_FIELDS}


def _costs(profile: Profile, traces: Sequence[str]) -> dict[str, dict[int, dict[str, Any]]]:
    """A line that several traces ran, as the ranks of a job do, has the cost of the first."""
    by_trace = defaultdict(list)
    for row in _all_rows(profile, "source_lines"):
        by_trace[row["trace"]].append(row)
    files: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    for row in (row for trace in traces for row in by_trace[trace]):
        if (found := split_location(row["source_line"])) and found[1]:
            unknown = {"number": found[1], "path_ns": None, "path_share": None}
            files[found[0]].setdefault(found[1], {name: row[name] for name in _COSTS} | unknown)
    return dict(files)


def _add_critical_path(
    profile: Profile, trace: str, files: dict[str, dict[int, dict[str, Any]]]
) -> None:
    """Shares are of the kernel's part of the path, as in the report.

    They stay unknown in a trace that cannot be replayed, and for the lines of other executions.
    """
    try:
        whatif_page(profile, (), (), (), {}, {}, with_timeline=False)
    except UsageError:
        return
    steps = _all_rows(profile, "critical_path")
    whole = sum(step["time_ns"] + step["wait_ns"] for step in steps if step["unit"] != "runtime")
    if not whole:
        return
    on_path: dict[str, int] = defaultdict(int)
    for step in steps:
        if step["unit"] != "unknown":  # That wait only precedes the line's work.
            on_path[step["source_line"]] += step["time_ns"] + step["wait_ns"]
    for row in _all_rows(profile, "source_lines", execution=steps[0]["execution"]):
        path, number = split_location(row["source_line"]) or ("", 0)
        if (line := files.get(path, {}).get(number)) and line["trace"] == trace:
            path_ns = on_path[row["source_line"]]
            line |= {"path_ns": path_ns, "path_share": path_ns / whole}


def _all_rows(profile: Profile, query: str, **params: object) -> list[Row]:
    return records(profile.page_run(query, {"top": MAX_LINES, **params}, limit=MAX_LINES))


def _located(
    profile: Profile,
    files: dict[str, dict[int, dict[str, Any]]],
    found: Mapping[str, SourceFile],
    recorded_by: float,
) -> Iterator[dict[str, Any]]:
    frames = records(profile.page_sql(RECORDED_FUNCTIONS, limit=MAX_LINES))
    origins = dict(profile.page_sql("SELECT name, path FROM Trace", limit=MAX_LINES).rows)
    for path, file in found.items():
        lines = files[path]
        entry = {"path": path, "lines": [lines[number] for number in sorted(lines)]}
        if file.name is None:
            yield entry | _state("missing", file.problem)
            continue
        local, ran = Path(file.name), {line["trace"] for line in lines.values()}
        own = [row for row in frames if row["file_path"] == path and row["trace"] in ran]
        saved = local.stat().st_mtime - _SLACK_SECONDS
        older = {trace for trace in ran if min(recorded_by, _captured_by(origins[trace])) < saved}
        if problem := verify_source(replace(file, name=local.name), lines, own).problem:
            yield entry | _state("different", problem, local)
        elif older:
            what = "the capture" if saved > recorded_by else f"the trace {min(older)}"
            yield entry | _state("newer", f"it was saved after {what}", local, file.lines)
        else:
            yield entry | _state("unchanged", None, local, file.lines)


def _state(
    state: str, reason: str | None, local: Path | None = None, text: Sequence[str] | None = None
) -> dict[str, Any]:
    return {"state": state, "reason": reason, "local_path": local and str(local), "text": text}


def _captured_by(origin: str | None) -> float:
    """A trace holds no date, so take that of its files, if they are still where they were read.

    The program was compiled before it ran, and is one of the companions.
    """
    path = Path(origin or "")
    with suppress(ExplorerError, OSError):
        if not path.is_absolute():
            return float("inf")
        if archive := next(filter(Path.is_file, path.parents), None):
            return archive.stat().st_mtime
        latest: dict[bool, float] = {}
        for file in recording_files([path]):
            modified = Path(str(file.path)).stat().st_mtime
            latest[file.is_companion] = max(modified, latest.get(file.is_companion, modified))
        return min(latest.values(), default=float("inf"))
    return float("inf")
