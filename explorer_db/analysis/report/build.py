"""Makes a report from the results of saved queries."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from explorer_db.analysis.origin import Origin
from explorer_db.analysis.report.data import ReportData, worst_first
from explorer_db.analysis.report.figures import key_figures
from explorer_db.analysis.report.findings import Finding, check, ranked
from explorer_db.analysis.report.limitations import cautions
from explorer_db.analysis.report.source_files import SourceRoot
from explorer_db.analysis.report.source_lines import annotate
from explorer_db.analysis.results import Results, Row
from explorer_db.analysis.templates import format_value
from explorer_db.definitions.rules import Rule, load_rules


def build_report(
    results: Results,
    params: Mapping[str, object],
    origin: Origin,
    source_root: Path | None,
) -> ReportData:
    """Check the rules, and gather all that the formats show."""
    root = None if source_root is None else SourceRoot(source_root)
    rules = load_rules(results.folders)
    if origin.is_narrowed:
        results.include_peers()
    outcomes = check(rules, params, results, origin)
    findings = ranked(outcomes)
    tables = {"time_budget": results.rows("time_budget")} if results.has("device") else {}
    traces = worst_first(results.traces, findings)
    return ReportData(
        source=origin.source,
        verdict=_verdict(outcomes, rules, results.traces),
        figures=list(key_figures(results)),
        findings=findings,
        cautions=results.window_notices() + cautions(results),
        traces=results.traces,
        window=results.window,
        tables=tables,
        code=None if root is None else annotate(results, root, traces, findings),
    )


def _verdict(findings: Sequence[Finding], rules: Mapping[str, Rule], traces: Sequence[Row]) -> str:
    """Give a verdict on the capture, the device and the job, then name the best saving.

    `findings` are ranked and not grouped. Each verdict is of the trace with the most at stake, and
    is named unless it is the only one of its kind.
    """
    kinds = {trace["name"]: trace["kind"] for trace in traces}
    counts = Counter(kinds.values())
    fired = [each for each in findings if each.status == "fired"]
    best = next((each for each in fired if each.recoverable_ns and not each.is_minor), None)
    losses = [each.verdict for each in fired if each.rule == "capture"][:1]
    verdicts, subject = [], None
    for each in _with_verdicts(findings, rules, best):
        # A straggler's verdict names its rank itself.
        is_named = each.trace != subject and counts[kinds[each.trace]] > 1
        verdicts.append(
            f"In {each.trace}: " * (is_named and each.rule != "straggler") + each.verdict
        )
        subject = each.trace
    if best is not None:
        share = "" if best.share is None else f" ({format_value(best.share, 'fraction')})"
        kind = kinds[best.trace]
        name = best.trace if counts[kind] > 1 else f"the {kind} trace"
        is_unclear = counts[kind] > 1 or counts[kinds.get(subject)] > 1
        whose = f" in {name}" if best.trace != subject and is_unclear else ""
        saving = format_value(best.recoverable_ns, "ns")
        last = f"Most at stake{whose}: {best.title}, about {saving}{share}."
    elif any(each.status != "unknown" and each.rule != "capture" for each in findings):
        last = "No rule finds a saving of 1% or more."
    else:
        last = f"The profile has nothing {'more ' * bool(verdicts)}that shows where time went."
    return " ".join([*losses, *verdicts, last])


def _with_verdicts(
    findings: Sequence[Finding], rules: Mapping[str, Rule], best: Finding | None
) -> list[Finding]:
    """Choose a finding on the device and one on the job, of the worst trace where it can."""
    groups: dict[bool, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.rule != "capture" and finding.trace is not None:
            groups[rules[finding.rule].kinds == ("device",)].append(finding)
    chosen = []
    for group in groups.values():
        worst = best.trace if best and best in group else group[0].trace
        worded = [each for each in group if each.verdict]
        chosen += ([each for each in worded if each.trace == worst] or worded)[:1]
    return sorted(chosen, key=findings.index)
