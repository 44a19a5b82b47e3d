"""Words the outcomes of the causal graph as findings."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from explorer_db.analysis.origin import Origin
from explorer_db.analysis.report.diagnoses import Diagnoses
from explorer_db.analysis.report.findings import Finding
from explorer_db.analysis.results import Results
from explorer_db.analysis.templates import counted, fill, format_value
from explorer_db.definitions.rules import Rule
from explorer_db.definitions.window import given

if TYPE_CHECKING:
    from explorer_db.analysis.causal.summary import Diagnosis

_PLACE = ("place", "source_line", "other_lines", "tensor", "layer", "engine", "opcode", "pattern")
_OUTSIDE = "The kernel does not run in that window."
_PATH_QUERY = "critical_path"
_OWN_QUERIES = {"tensors", "tiles", "throttling", "transposes", "overheads"}
"""These show more of a finding than its steps on the path do."""
_WINDOW_OPTIONS = {"start_ts": "--start", "end_ts": "--end", "execution": "--execution"}
_WITH_SEVERAL_EXECUTIONS = """
    SELECT name FROM ExecutionInfo JOIN Trace USING (trace_id)
    WHERE execution_end_ts > execution_start_ts GROUP BY name HAVING count(*) > 1"""


def path_findings(
    diagnoses: Diagnoses,
    rules: Mapping[str, Rule],
    params: Mapping[str, object],
    results: Results,
    origin: Origin,
) -> dict[tuple[str, str], Finding]:
    """Return the finding of each rule and trace that was diagnosed."""
    is_alone = sum(trace["kind"] == "device" for trace in results.traces) == 1
    window, found = given(results.window), {}
    flags = [
        w for k, flag in _WINDOW_OPTIONS.items() if k in window for w in (flag, str(window[k]))
    ]
    tuned = [word for key, value in params.items() for word in ("-p", f"{key}={value}")]
    several = {r["name"] for r in results.fetch(_WITH_SEVERAL_EXECUTIONS)} if diagnoses.made else ()
    for trace, diagnosis in diagnoses.made.items():
        names = () if is_alone and not origin.is_narrowed else (trace,)
        run, chosen = diagnosis.execution, dict(window)
        if trace in several and run.index is not None:
            chosen["execution"] = run.index
        kernel = {"kernel": True} if run.kernel_start is not None and "region" not in window else {}
        scope: dict[str, Any] = {
            "window": chosen | kernel,
            "span": _span(diagnosis, window),
            "query_traces": names,
        }
        for name, outcome in diagnosis.outcomes.items():
            finding = _finding(rules[name], trace, diagnosis)
            query = finding.query or _PATH_QUERY
            # The others show only the kernel's own work in any case.
            alone = {"kernel": "true"} if kernel and query == _PATH_QUERY else {}
            command = origin.command(query, names, results.query(query).window_in(chosen) | alone)
            whatif = None
            if outcome.saving_ns and name in diagnosis.replayed and "region" not in window:
                options = outcome.cause.options or ("--mend", name, *tuned)
                whatif = origin.whatif([*options, *flags], names)
            if finding.status != "unknown":
                finding = replace(finding, query=query, command=command, whatif=whatif, **scope)
            found[name, trace] = finding
    for trace in diagnoses.outside:
        for rule in filter(lambda rule: rule.on_path, rules.values()):
            found[rule.name, trace] = Finding(rule.name, rule.title, "unknown", trace, _OUTSIDE)
    return found


def _span(diagnosis: "Diagnosis", window: Mapping[str, int | str]) -> tuple[int, int]:
    """Return the bounds of the kernel that was diagnosed, within the window's times."""
    run = diagnosis.execution
    start = run.start if run.kernel_start is None else run.kernel_start
    end = run.end if run.kernel_end is None else run.kernel_end
    return max(start, int(window.get("start_ts", start))), min(end, int(window.get("end_ts", end)))


def _finding(rule: Rule, trace: str, diagnosis: "Diagnosis") -> Finding:
    outcome = diagnosis.outcomes[rule.name]
    cause, runs = outcome.cause, diagnosis.execution.runs
    finding = Finding(
        rule.name,
        rule.title,
        "unknown" if cause.is_unknown else "passed",
        trace,
        cause.evidence,
        query=rule.query if rule.query in _OWN_QUERIES else None,
        figures={name: value for name, value in cause.row.items() if name not in _PLACE},
        verdict=diagnosis.verdict,
    )
    if outcome.saving_ns is None:
        return finding
    row: dict[str, Any] = defaultdict(lambda: None, {"other_lines": (), **cause.row})
    each = format_value(outcome.saving_ns, "ns")
    return replace(
        finding,
        status="fired",
        evidence=cause.evidence
        + f" That gains {each} in each of {counted(runs, 'execution')}." * (runs > 1),
        recoverable_ns=outcome.saving_ns * runs,
        share=outcome.saving_ns / diagnosis.time_ns,
        basis="replay" if rule.name in diagnosis.replayed and not cause.is_bound else "bound",
        advice=fill(rule.advice, row, {}),
        effort=fill(rule.effort, row, {}),
        trade_off=fill(rule.trade_off, row, {}),
        **{name: row[name] for name in _PLACE},
    )
