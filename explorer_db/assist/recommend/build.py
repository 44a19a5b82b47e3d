"""Makes recommendations from a report, in its own words or in a model's."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from explorer_db.analysis.origin import Origin
from explorer_db.analysis.report.data import worst_first
from explorer_db.analysis.report.findings import Finding
from explorer_db.analysis.report.source_files import SourceFile, SourceRoot
from explorer_db.analysis.report.source_lines import annotate
from explorer_db.analysis.results import Results
from explorer_db.analysis.templates import counted
from explorer_db.assist.model import Model
from explorer_db.assist.providers.request import reply
from explorer_db.assist.recommend import MAX_RECOMMENDATIONS
from explorer_db.assist.recommend.evidence import gain, gather
from explorer_db.assist.recommend.recommendations import Recommendation, Recommendations
from explorer_db.assist.recommend.wording import objection
from explorer_db.render.report import Report, make_report
from explorer_db.render.report_blocks import headline, where

_CAPTURE_RULE = "capture"
_UNKNOWN = "unknown"
_OVERLAP = " Savings overlap, so do not add them."


def prepare(
    results: Results, origin: Origin, roots: Sequence[Path], budget: int | None
) -> Recommendations:
    """Return the report's own advice or, given a `budget`, the prompt for a model. Send nothing."""
    finder = _Roots(roots)
    report = make_report(results, {}, origin, None, charts=False)
    findings, cautions = _worth_acting_on(report), _cautions(report)
    if not findings:
        return Recommendations(report, _why_none(report, is_for_model=budget is not None), cautions)
    findings, lesser = findings[:MAX_RECOMMENDATIONS], findings[MAX_RECOMMENDATIONS:]
    if roots:
        traces = worst_first(report.traces, findings)
        report = replace(report, code=annotate(results, finder, traces, findings))
    rest = ", ".join(finding.rule for finding in lesser)
    left_out = [f"Lesser findings, which the report has: {rest}."] if rest else []
    if budget is None:
        items = [_own(finding, report) for finding in findings]
        notice = "No model was used: this is the report's own advice." + _OVERLAP * (len(items) > 1)
        return Recommendations(report, notice, cautions, items, left_out=left_out)
    evidence = gather(report, findings, budget)
    notice = f"Nothing was sent. The prompt has {len(str(evidence)):,} characters."
    left_out += evidence.left_out
    return Recommendations(report, notice, cautions, left_out=left_out, evidence=evidence)


def ask_model(prepared: Recommendations, model: Model) -> Recommendations:
    """Have a model word each finding that is to be sent, and use what passes the checks."""
    if (evidence := prepared.evidence) is None:
        return prepared
    written = {rule: reply(model, prompt)["change"] for rule, prompt in evidence.prompts.items()}
    items, left_out = [], list(prepared.left_out)
    for finding in _worth_acting_on(prepared.report)[:MAX_RECOMMENDATIONS]:
        item, text = _own(finding, prepared.report), written.get(finding.rule)
        if text is None:
            items.append(item)
        elif refused := objection(text, evidence.findings[item.rule]):
            items.append(replace(item, unsupported=list(refused.things)))
            left_out.append(f"The model's wording of {item.rule}, as it {refused.reason}.")
        else:
            items.append(replace(item, change=" ".join(text.split()), remedy=item.change))
    notice = _authorship(items, model)
    return replace(prepared, notice=notice, items=items, model=str(model), left_out=left_out)


def _authorship(items: Sequence[Recommendation], model: Model) -> str:
    worded = [item.rule for item in items if item.remedy is not None]
    notice = (
        f"{model} worded the change for {', '.join(worded)}; the report's remedy stands under it."
        if worded
        else f"Nothing that {model} wrote passed the checks."
    )
    return f"{notice} All else is the report's, every gain included.{_OVERLAP * (len(items) > 1)}"


def _worth_acting_on(report: Report) -> list[Finding]:
    """Take each rule's worst finding, since its advice is the same for the others."""
    worst: dict[str, Finding] = {}
    for finding in report.fired:
        if not finding.is_minor and finding.rule != _CAPTURE_RULE:
            worst.setdefault(finding.rule, finding)
    return list(worst.values())


def _cautions(report: Report) -> list[str]:
    losses = (f"{f.evidence} {f.advice}" for f in report.fired if f.rule == _CAPTURE_RULE)
    return [*dict.fromkeys(losses), *report.cautions]


def _why_none(report: Report, *, is_for_model: bool) -> str:
    notice = "There is nothing to recommend: no rule finds anything worth the work."
    decided = {finding.rule for finding in report.findings if finding.status != "unknown"}
    if undecided := {each.rule for each in report.findings if each.trace is not None} - decided:
        notice += f" {counted(len(undecided), 'rule')} could not tell; the report says why."
    return f"{notice} {'Nothing is sent to a model.' if is_for_model else 'No model was used.'}"


def _own(finding: Finding, report: Report) -> Recommendation:
    return Recommendation(
        title=finding.title,
        place=where(finding, report) or None,
        symptom=finding.evidence or _UNKNOWN,
        change=finding.advice or _UNKNOWN,
        effort=finding.effort or _UNKNOWN,
        trade_off=finding.trade_off or _UNKNOWN,
        gain=gain(finding),
        rule=finding.rule,
        trace=finding.trace,
        finding=headline(finding),
        recoverable_ns=finding.recoverable_ns,
        command=finding.command,
        whatif=finding.whatif,
    )


class _Roots:
    """Any number of source roots. The first that has a file gives it."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._roots = [SourceRoot(path) for path in paths]

    def find(self, paths: Collection[str]) -> dict[str, SourceFile]:
        found = [root.find(paths) for root in self._roots]
        lacking = SourceFile(problem="no source root was given")
        return {
            path: min((each[path] for each in found), key=lambda f: f.name is None, default=lacking)
            for path in paths
        }
