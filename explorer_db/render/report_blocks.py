"""What a report says, in order, whatever the format."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from explorer_db.analysis.report.data import ReportData
from explorer_db.analysis.report.figures import KeyFigure
from explorer_db.analysis.report.findings import Finding
from explorer_db.analysis.templates import counted, format_value
from explorer_db.definitions.window import describe_span, given
from explorer_db.render.blocks import Block, Bullets, Entry, Grid, Heading, Paragraph
from explorer_db.render.source_blocks import listings

_MAX_TRACES = 8
_MAX_SAVINGS, _MAX_OTHERS = 5, 3
_MAX_BRIEF = 10
_ACTIVITIES = {"tensor": "Tensor", "other_compute": "other engines", "dma": "DMA alone"}


def outline(report: ReportData) -> Iterator[Block]:
    """Yield the blocks of a whole report."""
    yield from opening(report)
    yield from findings(report)
    yield from listings(report.code)
    yield from closing(report)


def opening(report: ReportData) -> Iterator[Block]:
    """Yield the title, the verdict and the key figures."""
    kinds = Counter(trace["kind"] for trace in report.traces)
    facts = [counted(count, f"{kind} trace") for kind, count in kinds.items()]
    facts += [
        "kernel alone" if name == "kernel" else f"{name} {value}"
        for name, value in given(report.window).items()
    ]
    if any(trace["is_synthetic"] for trace in report.traces):
        facts.append("synthetic")
    yield Heading(f"{report.source} ({', '.join(facts)})", 1)
    yield Paragraph(report.verdict, strong=True)
    for kind in kinds:
        names = {trace["name"] for trace in report.traces if trace["kind"] == kind}
        yield from _figures([each for each in report.figures if each.trace in names], report)
    if "device" in kinds:
        by_core = any(each.column == "mfu" for each in report.figures)
        note = " MFU is of the kernel alone, on each core in use." * by_core
        yield Paragraph(f"Device figures cover {describe_span(report.window)}.{note}")
    budget = report.tables.get("time_budget", ())
    # The budget counts set-up as work, which misleads beside the kernel's own time or no matmuls.
    misleads = any(
        each.column == "kernel_ns" or (each.column == "hfu_adjusted" and not each.value)
        for each in report.figures
    )
    if len({row["trace"] for row in budget}) == 1 and not misleads:
        parts = (
            f"{_ACTIVITIES.get(row['activity'], row['activity'])} "
            f"{format_value(row['share'], 'fraction')}"
            for row in budget
            if row["time_ns"]
        )
        yield Paragraph(f"Time budget: {', '.join(parts)}.")


def findings(report: ReportData) -> Iterator[Block]:
    """Yield the findings that matter in full, and the others in brief."""
    major = [finding for finding in report.fired if not finding.is_minor]
    savings = [finding for finding in major if finding.recoverable_ns is not None]
    whole = savings[:_MAX_SAVINGS] + major[len(savings) :][:_MAX_OTHERS]
    if major:
        note = " (savings overlap, so do not add them)" if savings[1:] else ""
        yield Heading(f"Findings{note}" if major[1:] else "Finding")
    for number, finding in enumerate(whole, start=1):
        details = [
            ("Where", where(finding, report)),
            ("Why", finding.evidence),
            ("Try", finding.advice),
        ]
        details = [each for each in details if each[1]]
        yield Entry(number, headline(finding), details, finding.command, finding.whatif)
    # A small gain that was replayed has a known cause, and may grow once others are mended.
    lesser = [each for each in report.fired if not each.is_minor or each.whatif]
    if rest := [finding for finding in lesser if finding not in whole]:
        yield Heading("Lesser findings (in full with --format json)")
        items = [
            ". ".join(filter(None, [headline(each), where(each, report)]))
            + f". {each.evidence}" * bool(each.whatif)
            + f" [{each.rule}]"
            for each in rest[:_MAX_BRIEF]
        ]
        more = [f"And {len(rest) - _MAX_BRIEF:,} more."] if rest[_MAX_BRIEF:] else []
        yield Bullets(items + more)


def closing(report: ReportData) -> Iterator[Block]:
    """Yield the limits of the capture, and the rules that found nothing or could not tell."""
    if report.cautions:
        yield Heading("Limits of this capture")
        yield Bullets(report.cautions)
    reasons: dict[str, list[str]] = defaultdict(list)
    decided = {finding.rule for finding in report.findings if finding.status != "unknown"}
    for finding in report.findings:
        if finding.rule not in decided and finding.trace is not None:
            reasons[finding.evidence].append(finding.rule)
    major = {finding.rule for finding in report.fired if not finding.is_minor or finding.whatif}
    minor = {finding.rule for finding in report.fired} - major
    items = [f"Worth under 1%: {', '.join(sorted(minor))}."] if minor else []
    if passed := decided - major - minor:
        items.append(f"Passed: {counted(len(passed), 'rule')}.")
    # A reason that holds for several rules is worth acting on.
    shared = {why: rules for why, rules in reasons.items() if rules[1:] or len(reasons) == 1}
    items += [f"Unknown: {', '.join(rules)}. {why}" for why, rules in shared.items()]
    if rest := [rules[0] for why, rules in reasons.items() if why not in shared]:
        items.append(f"Unknown: {', '.join(rest)}. --format json gives the reasons.")
    if items:
        yield Heading("Other rules")
        yield Bullets(items)


def _figures(figures: Sequence[KeyFigure], report: ReportData) -> Iterator[Block]:
    by_trace: dict[str, dict[str, str]] = defaultdict(dict)
    for figure in figures:
        by_trace[figure.trace][figure.label] = format_value(figure.value, figure.unit)
    if not by_trace:
        return
    columns = {figure.label: not isinstance(figure.value, str) for figure in figures}
    # The traces with the most at stake come first, as a job has too many to show.
    worst = [finding.trace for finding in report.fired if finding.trace in by_trace]
    names = list(dict.fromkeys([*(worst if len(by_trace) > _MAX_TRACES else ()), *by_trace]))
    rows = [
        [name, *(by_trace[name].get(label, "unknown") for label in columns)]
        for name in names[:_MAX_TRACES]
    ]
    queries = ", ".join(dict.fromkeys(figure.query for figure in figures))
    kinds = {trace["name"]: trace["kind"] for trace in report.traces}
    # There is room for the traces' names or for the queries', but not for both.
    if list(kinds.values()).count(kinds[names[0]]) == 1:
        yield Grid([*columns, "from"], [[*rows[0][1:], queries]], [*columns.values(), False])
        return
    yield Grid(["trace", *columns], rows, [False, *columns.values()])
    more = len(names) - _MAX_TRACES
    yield Paragraph(f"From {queries}." + f" And {counted(more, 'more trace')}." * (more > 0))


def headline(finding: Finding) -> str:
    """Return a finding's title, with its saving if it claims one."""
    if finding.recoverable_ns is None:
        return finding.title
    share = "" if finding.share is None else f" ({format_value(finding.share, 'fraction')})"
    return (
        f"{finding.title}: {finding.precision} {format_value(finding.recoverable_ns, 'ns')}{share}"
    )


def where(finding: Finding, report: ReportData) -> str:
    """Return a finding's place, and its trace if there are others like it."""
    kinds = {trace["name"]: trace["kind"] for trace in report.traces}
    place = finding.place or ""
    parts = [place] if place else []
    if finding.opcode and finding.opcode not in place and finding.engine != "DMA":
        parts.append(" ".join(filter(None, [finding.engine, finding.opcode])))
    named = {"tensor": finding.tensor, "layer": finding.layer}
    parts += [f"{kind} {name}" for kind, name in named.items() if name and name not in place]
    parts += [finding.pattern] if finding.pattern else []
    if finding.traces[1:]:
        role = "one" if finding.recoverable_ns is None else "the worst"
        parts.append(f"{len(finding.traces):,} traces, of which {finding.trace} is {role}")
    elif list(kinds.values()).count(kinds[finding.trace]) > 1:
        parts.append(f"trace {finding.trace}")
    return "; ".join(parts)
