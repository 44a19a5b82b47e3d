"""Checks each rule on each trace, then groups and ranks the outcomes."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from explorer_db.analysis.origin import Origin
from explorer_db.analysis.results import Results, Row
from explorer_db.analysis.templates import counted, fields, fill, format_value
from explorer_db.definitions.rules import Rule
from explorer_db.errors import (
    ExplorerError,
    StoppedError,
    StoreError,
    UsageError,
    did_you_mean,
    warn,
)

Status = Literal["fired", "passed", "unknown"]

Basis = Literal["replay", "bound", "estimate"]

MINOR_SHARE = 0.01
"""A finding that can recover less than this share of its trace's time is shown in brief."""

_PLACE_COLUMNS = ("source_line", "tensor", "layer")
_RESERVED_COLUMNS = (
    "trace",
    "fired",
    "recoverable_ns",
    "time_ns",
    "place",
    "reason",
    *_PLACE_COLUMNS,
)
_SAMPLED = "Events are missing from the trace, so its totals and shares would be wrong."
_FILTERED = "Filters left out events, so totals and shares would be wrong. Ingest it whole."
_ORDER = {"fired": 0, "passed": 1, "unknown": 2}


@dataclass(frozen=True)
class Finding:
    """The outcome of a rule on `traces`. The figures are those of `trace`, the worst of them.

    `recoverable_ns` is what fixing it alone can save, and `share` is that over the trace's time.
    Its `basis` is a `replay` of the change, which the command `whatif` repeats, a `bound`, or for
    the host an `estimate`. `evidence` gives the reason if the status is unknown. `place` sums up
    `source_line`, `tensor`, `layer`, `engine` and `opcode`, and `pattern` is the transfers' shape.

    `window` has the parameters for the part of the trace that the figures are of, and for those of
    a critical path `span` has its first and last time. `query` gives them on `query_traces`, or on
    all the traces if there are none.
    """

    rule: str
    title: str
    status: Status
    trace: str | None
    evidence: str
    traces: tuple[str, ...] = ()
    recoverable_ns: int | None = None
    share: float | None = None
    place: str | None = None
    advice: str = ""
    query: str | None = None
    command: str | None = None
    figures: Mapping[str, Any] = field(default_factory=dict)
    verdict: str = ""
    effort: str = ""
    trade_off: str = ""
    source_line: str | None = None
    tensor: str | None = None
    layer: str | None = None
    engine: str | None = None
    opcode: str | None = None
    pattern: str | None = None
    basis: Basis | None = None
    whatif: str | None = None
    window: Mapping[str, int | str] = field(default_factory=dict)
    span: tuple[int, int] | None = None
    query_traces: tuple[str, ...] = ()
    other_lines: tuple[str, ...] = ()

    @property
    def source_lines(self) -> tuple[str, ...]:
        """`source_line`, and the `other_lines` that its place names."""
        return (self.source_line, *self.other_lines) if self.source_line else ()

    @property
    def precision(self) -> str:
        """The words that go before its saving."""
        return "at most" if self.basis == "bound" else "about"

    @property
    def is_minor(self) -> bool:
        """Whether it can recover too little to be worth the work."""
        return self.share is not None and self.share < MINOR_SHARE


def check(
    rules: Mapping[str, Rule],
    thresholds: Mapping[str, Mapping[str, object]],
    results: Results,
    origin: Origin,
    diagnosed: Mapping[tuple[str, str], Finding],
) -> list[Finding]:
    """Return a finding for each rule and trace. The fired come first, by recoverable time.

    `diagnosed` has those that are known already, by rule and trace. SQL gives the others.
    """
    findings = [
        finding
        for rule in rules.values()
        for finding in _check(rule, thresholds.get(rule.name, {}), results, origin, diagnosed)
    ]
    if results.has("device") and results.has("system") and not results.has_window:
        repeats = {row["trace"]: row for row in results.rows("repeats") if row["is_typical"]}
        findings = [_scaled_to_run(finding, repeats.get(finding.trace)) for finding in findings]
    return sorted(findings, key=_sort_key)


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Group those that differ only in their trace. The fired come first, by recoverable time."""
    groups: dict[tuple[str | None, ...], list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=_sort_key):
        detail = {"fired": finding.place, "passed": None, "unknown": finding.evidence}
        groups[finding.rule, finding.status, detail[finding.status]].append(finding)
    return [
        replace(group[0], traces=tuple(each.trace for each in group if each.trace is not None))
        for group in groups.values()
    ]


def _sort_key(finding: Finding) -> tuple[int, int, bool, str]:
    saving = -1 if finding.recoverable_ns is None else finding.recoverable_ns
    return _ORDER[finding.status], -saving, finding.place is None, finding.rule


def by_rule(
    params: Mapping[str, object], rules: Mapping[str, Rule]
) -> dict[str, dict[str, object]]:
    """Check thresholds that are given as `RULE.NAME`, and group them."""
    thresholds: dict[str, dict[str, object]] = defaultdict(dict)
    known = [f"{rule.name}.{each.name}" for rule in rules.values() for each in rule.parameters]
    for key, value in params.items():
        if key not in known:
            advice = did_you_mean(key, known) or " `explorer-db rules` lists them."
            raise UsageError(f"There is no threshold {key}. Write RULE.NAME.{advice}")
        rule, _, name = key.rpartition(".")
        thresholds[rule][name] = value
    for rule, values in thresholds.items():
        rules[rule].definition.bind(values)
    return thresholds


def _check(
    rule: Rule,
    thresholds: Mapping[str, object],
    results: Results,
    origin: Origin,
    diagnosed: Mapping[tuple[str, str], Finding],
) -> Iterator[Finding]:
    traces = [trace for trace in results.traces if trace["kind"] in rule.kinds]
    if not traces:
        yield _unknown(rule, None, f"There is no {' or '.join(rule.kinds)} trace.")
        return
    yield from filter(None, (diagnosed.get((rule.name, trace["name"])) for trace in traces))
    if rest := [trace for trace in traces if (rule.name, trace["name"]) not in diagnosed]:
        yield from check_sql(rule, thresholds, results, origin, rest)


def check_sql(
    rule: Rule,
    thresholds: Mapping[str, object],
    results: Results,
    origin: Origin,
    chosen: Sequence[Row],
) -> Iterator[Finding]:
    """Yield what a rule's SQL says of some traces."""
    traces = [trace for trace in results.traces if trace["kind"] in rule.kinds]
    missing = rule.definition.if_empty or "The rule has no row for this trace."
    if results.has_window:
        missing = f"The window may hold nothing of this trace. {missing}"
    rows: dict[str, list[Row]] = defaultdict(list)
    try:
        for row in _rows(rule, thresholds, results):
            rows[row["trace"]].append(row)
    except (StoppedError, StoreError):
        raise
    except ExplorerError as error:
        warn(f"The rule {rule.name} failed. {error}")
        missing = f"The rule failed. {error}"
    for trace in chosen:
        if trace["is_filtered"]:
            yield _unknown(rule, trace["name"], _FILTERED)
        elif trace["is_sampled"] and rule.kinds == ("device",):
            yield _unknown(rule, trace["name"], _SAMPLED)
        elif trace["name"] not in rows:
            yield _unknown(rule, trace["name"], missing)
        else:
            scope = _scope(rule, trace, traces, results, origin)
            yield from (_finding(rule, row, missing, scope) for row in rows[trace["name"]])


def _rows(rule: Rule, thresholds: Mapping[str, object], results: Results) -> list[Row]:
    if rule.query:
        results.query(rule.query)
    rows = results.select(rule.definition, thresholds)
    templates = rule.evidence + rule.advice + rule.effort + rule.trade_off + rule.verdict
    needed = {"trace", "fired"} | fields(templates)
    if rows and (lacking := needed - rows[0].keys()):
        raise UsageError(f"{rule.definition.path} gives no column {', '.join(sorted(lacking))}.")
    times = (row.get(name) for row in rows for name in ("recoverable_ns", "time_ns"))
    if not all(isinstance(time, int | float | None) for time in times):
        raise UsageError(f"{rule.definition.path}: recoverable_ns and time_ns must be numbers.")
    return [{name: _finite_or_none(value) for name, value in row.items()} for row in rows]


def _finite_or_none(value: object) -> object:
    """DuckDB divides by zero without an error."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _scope(
    rule: Rule, trace: Row, traces: Sequence[Row], results: Results, origin: Origin
) -> dict[str, Any]:
    """Return the fields of a finding that say how to see its figures again.

    Device traces stand alone, but what is said of a rank or process may rest on the others.
    """
    if rule.query is None:
        return {"window": results.window_of(rule.definition)}
    is_narrowed = origin.is_narrowed and not results.reads_peers(rule.query)
    names = [each["name"] for each in results.traces] if is_narrowed else []
    if rule.kinds == ("device",) and (origin.is_narrowed or len(traces) > 1):
        names = [trace["name"]]
    window = results.window_of(results.query(rule.query))
    command = origin.command(rule.query, names, window)
    return {"command": command, "window": window, "query_traces": tuple(names)}


def _finding(rule: Rule, row: Row, missing: str, scope: Mapping[str, Any]) -> Finding:
    units = {column.name: column.unit for column in rule.definition.columns}
    units |= {"recoverable_ns": "ns", "time_ns": "ns"}
    verdict = fill(rule.verdict, row, units)
    if row["fired"] is None:
        return replace(_unknown(rule, row["trace"], row.get("reason") or missing), verdict=verdict)
    saving = row.get("recoverable_ns") if row["fired"] else None
    saving = None if saving is None else max(round(saving), 0)
    is_bound = bool(rule.on_path)
    if saving is not None and is_bound and row.get("time_ns"):
        saving = min(saving, round(row["time_ns"]))
    names = (*_PLACE_COLUMNS, "engine", "opcode")
    parts: Row = {name: str(row[name]) for name in names if row["fired"] and row.get(name)}
    return Finding(
        rule.name,
        rule.title,
        "fired" if row["fired"] else "passed",
        row["trace"],
        evidence=fill(rule.evidence, row, units),
        recoverable_ns=saving,
        share=saving / row["time_ns"] if saving is not None and row.get("time_ns") else None,
        place=str(row["place"]) if row["fired"] and row.get("place") else None,
        advice=fill(rule.advice, row, units) if row["fired"] else "",
        query=rule.query,
        figures={name: value for name, value in row.items() if name not in _RESERVED_COLUMNS},
        verdict=verdict,
        basis=None if saving is None else "bound" if is_bound else "estimate",
        effort=fill(rule.effort, row, units) if row["fired"] else "",
        trade_off=fill(rule.trade_off, row, units) if row["fired"] else "",
        **parts,
        **scope,
    )


def _unknown(rule: Rule, trace: str | None, reason: str) -> Finding:
    return Finding(rule.name, rule.title, "unknown", trace, reason, query=rule.query)


def _scaled_to_run(finding: Finding, repeats: Row | None) -> Finding:
    """Count a saving for each execution of the run, so that it ranks fairly with the host's."""
    if repeats is None or not finding.recoverable_ns or repeats["executions"] <= repeats["traced"]:
        return finding
    note = (
        f"That gains {format_value(finding.recoverable_ns, 'ns')} in the "
        f"{counted(repeats['traced'], 'execution')} traced; the saving counts all "
        f"{repeats['executions']:,} of the run."
    )
    return replace(
        finding,
        recoverable_ns=finding.recoverable_ns * repeats["executions"] // repeats["traced"],
        evidence=f"{finding.evidence} {note}",
    )
