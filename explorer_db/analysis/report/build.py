"""Makes a report from the results of saved queries."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from explorer_db.analysis.origin import Origin
from explorer_db.analysis.report.bounds import bound_findings, traffic_bounds
from explorer_db.analysis.report.data import ReportData, Together, worst_first
from explorer_db.analysis.report.diagnoses import Diagnoses, causal_thresholds, diagnose_traces
from explorer_db.analysis.report.figures import key_figures
from explorer_db.analysis.report.findings import Finding, by_rule, check, ranked
from explorer_db.analysis.report.limitations import cautions
from explorer_db.analysis.report.path_findings import path_findings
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
    outcomes, diagnoses = check_rules(rules, params, results, origin, ("roofline", "cores"))
    findings = ranked(outcomes)
    # A trace that has a critical path is summed up by that, in the verdict.
    has_budget = results.has("device") and not diagnoses.made
    tables = {"time_budget": results.rows("time_budget")} if has_budget else {}
    traces = worst_first(results.traces, findings)
    late = {str(f.trace) for f in outcomes if (f.rule, f.status) == ("startup", "fired")}
    together = _together(outcomes, diagnoses)
    return ReportData(
        source=origin.source,
        verdict=_verdict(outcomes, rules, results.traces, together),
        together=together,
        figures=list(key_figures(results, diagnoses.made, late)),
        findings=findings,
        cautions=results.window_notices() + diagnoses.cautions() + cautions(results),
        traces=results.traces,
        window=results.window,
        tables=tables,
        code=None if root is None else annotate(results, root, traces, findings),
    )


def check_rules(
    rules: Mapping[str, Rule],
    params: Mapping[str, object],
    results: Results,
    origin: Origin,
    needed_later: Sequence[str] = (),
) -> tuple[list[Finding], Diagnoses]:
    """Return each rule's outcome on each trace. The queries `needed_later` run meanwhile."""
    thresholds = by_rule(params, rules)
    by_sql = [rule for rule in rules.values() if not rule.on_path]
    meanwhile = results.prefetch((*needed_later, "checks"), by_sql)
    diagnoses = diagnose_traces(results, causal_thresholds(rules, thresholds), meanwhile)
    diagnosed = path_findings(diagnoses, rules, params, results, origin)
    diagnosed |= traffic_bounds(rules, thresholds, results, origin, diagnoses)
    settled = {*diagnoses.made, *diagnoses.outside}
    diagnosed |= bound_findings(rules, thresholds, results, origin, settled)
    return check(rules, thresholds, results, origin, diagnosed), diagnoses


def _together(findings: Sequence[Finding], diagnoses: Diagnoses) -> Together | None:
    """Give the joint saving in the trace of the first replayed finding, scaled as that is."""
    first = next((each for each in findings if each.whatif and each.recoverable_ns), None)
    if first is None or first.trace is None or first.recoverable_ns is None:
        return None
    diagnosis = diagnoses.made[first.trace]
    if not diagnosis.together_ns or not (own_ns := diagnosis.outcomes[first.rule].saving_ns):
        return None
    saving = diagnosis.together_ns * first.recoverable_ns // own_ns
    return Together(
        first.trace, tuple(diagnosis.first), saving, diagnosis.together_ns / diagnosis.time_ns
    )


def _verdict(
    findings: Sequence[Finding],
    rules: Mapping[str, Rule],
    traces: Sequence[Row],
    together: Together | None,
) -> str:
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
        last = f"Most at stake{whose}: {best.title}, {best.precision} {saving}{share}."
        if together and together.trace == best.trace:
            count = ("two", "three")[len(together.rules) > 2]
            first = [each.rule for each in fired if each.trace == best.trace]
            which = f"The first {count} findings replayed together"
            if set(first[: len(together.rules)]) != set(together.rules):
                which = f"Of the findings that can be replayed, the first {count} together"
            last += (
                f" {which} gain "
                f"{format_value(together.recoverable_ns, 'ns')} "
                f"({format_value(together.share, 'fraction')})."
            )
    elif any("Nothing to mend" in verdict for verdict in verdicts):
        last = ""
    elif any(each.status != "unknown" and each.rule != "capture" for each in findings):
        last = "No rule finds a saving of 1% or more."
    else:
        last = f"The profile has nothing {'more ' * bool(verdicts)}that shows where time went."
    return " ".join([*losses, *verdicts, last]).rstrip()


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
