"""The tools for the report and the diff."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

from pydantic import Field

import explorer_db
from explorer_db.api.analysis import Change, Finding, worst_first
from explorer_db.api.window import describe_span
from explorer_db.errors import NotFoundError, warn
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.services import BaseServices
from explorer_db.server.common.validation import (
    Params,
    Text,
)
from explorer_db.server.mcp.replies import Reply, first_warnings
from explorer_db.server.mcp.tools.base import (
    Arguments,
    End,
    Execution,
    Kernel,
    ProfileArguments,
    Region,
    Start,
    TagFilter,
    Tool,
    TraceName,
)

_MAX_TRACES = 4
_MAX_TIMINGS = 20
_MAX_CHANGES = 8
_UNRANKED = "totals"
_UNFIRED_FIELDS = ("rule", "status", "trace", "traces", "evidence")


class ReportArguments(ProfileArguments):
    start_ts: Start = None
    end_ts: End = None
    execution: Execution = None
    kernel: Kernel = False
    region: Region = None
    params: Params = Field({}, description='Thresholds, as in {"spills.reload_share": 0.4}.')


class DiffArguments(Arguments):
    before: Text = Field(description="The earlier profile's name.")
    after: Text = Field(description="The later profile's name.")
    trace: TraceName = None
    where: TagFilter = None
    kernel: Kernel = False
    section: Text | None = Field(
        None, description="Give all the changes of this section, and no others."
    )


def _report(services: BaseServices, args: ReportArguments) -> Reply:
    with services.pool.acquire(args.profile, args.trace, args.where) as profile:
        report = profile.report(
            args.params,
            start_ts=args.start_ts,
            end_ts=args.end_ts,
            execution=args.execution,
            kernel=args.kernel,
            region=args.region,
            charts=False,
        )
    reply = Reply(verdict=report.verdict, cautions=first_warnings(report.cautions))
    if any(trace["kind"] == "device" for trace in report.traces):
        reply.fields["span"] = reply.shorten(describe_span(report.window))
    if report.together:
        reply.fields["together"] = reply.shorten(asdict(report.together))
    known = {figure.trace for figure in report.figures}
    names = [t["name"] for t in worst_first(report.traces, report.findings) if t["name"] in known]
    if names[_MAX_TRACES:]:
        reply.cut.append(
            f"`figures` has {_MAX_TRACES} of {len(names):,} traces. For another, give `trace`."
        )
    reply.fields["figures"] = [
        reply.shorten(asdict(figure))
        for figure in report.figures
        if figure.trace in names[:_MAX_TRACES]
    ]
    findings = [reply.shorten(_finding(finding, args)) for finding in report.findings]
    return reply.with_list("findings", findings, args.offset)


def _finding(finding: Finding, args: ReportArguments) -> dict[str, Any]:
    fields = asdict(finding)
    if finding.status != "fired":
        fields = {key: fields[key] for key in _UNFIRED_FIELDS}
    unwanted = {"command", "whatif", "verdict", "traces" if len(finding.traces) < 2 else ""}
    unwanted |= {"span", "query_traces"}
    fields = {key: value for key, value in fields.items() if key not in unwanted and value != ""}
    if finding.whatif and finding.status == "fired":
        same = {"profile", "start_ts", "end_ts", "execution", "params"}
        fields["whatif"] = args.model_dump(include=same, exclude_defaults=True)
        fields["whatif"] |= {"trace": finding.trace, "mend": [finding.rule]}
    return fields


def _diff(services: BaseServices, args: DiffArguments) -> Reply:
    with (
        services.pool.acquire(args.before, args.trace, args.where) as before,
        services.pool.acquire(args.after, args.trace, args.where) as after,
    ):
        diff = explorer_db.diff(before, after, kernel=args.kernel)
    for warning in diff.warnings:
        warn(warning)
    reply = Reply(verdict=diff.verdict)
    reply.fields["pairs"] = reply.shorten(diff.pairs)
    reply.fields["timings"] = [reply.shorten(asdict(each)) for each in diff.timings[:_MAX_TIMINGS]]
    reply.fields["paths"] = [reply.shorten(asdict(each)) for each in diff.paths[:_MAX_TIMINGS]]
    if diff.timings[_MAX_TIMINGS:]:
        reply.cut.append(
            f"`timings` has the {_MAX_TIMINGS} largest changes of {len(diff.timings):,}. "
            "For others, give `trace`."
        )
    sections: dict[str, list[Change]] = defaultdict(list)
    for change in diff.changes:
        sections[change.section].append(change)
    if name := args.section:
        if name not in sections:
            known = ", ".join(sections) or "none"
            raise NotFoundError(f"This diff has no section named {name}. It has: {known}.")
        changes = sections[name]
    else:
        changes = sections.pop(_UNRANKED, [])
        changes += [change for each in sections.values() for change in each[:_MAX_CHANGES]]
        if long := [f"{key} ({len(v):,})" for key, v in sections.items() if v[_MAX_CHANGES:]]:
            reply.cut.append(
                f"These sections show only their {_MAX_CHANGES} largest changes: "
                f"{', '.join(long)}. For all of one, give `section`."
            )
    return reply.with_list(
        "changes", [reply.shorten(asdict(each)) for each in changes], args.offset
    )


TOOLS: tuple[Tool[Any], ...] = (
    Tool(
        name="report",
        description="Say what limits a workload: a verdict, key figures, and each rule's outcome. "
        "Fired findings come first, by `recoverable_ns`, what mending that one alone saves. Its "
        "`basis` is a `replay` of the change, a `bound` (at most that), or an `estimate`. Savings "
        "do not add up; `together` is a replay of the first few at once. `query` names the "
        "saved query with the evidence, and `whatif` has the arguments with which that tool "
        "repeats the replay, for one execution. "
        "A rule that is `unknown` could not be checked, and has not passed.",
        arguments=ReportArguments,
        handler=_report,
        queue=WorkQueue.LONG,
    ),
    Tool(
        name="diff",
        description="Say what changed between two profiles: a verdict, times, and the largest "
        "changes of each section. Use it to confirm a gain that whatif predicted. "
        "In `timings`, `change` is a fraction of the earlier median; in "
        "`changes`, it is in `unit`.",
        arguments=DiffArguments,
        handler=_diff,
        queue=WorkQueue.LONG,
    ),
)
