"""The tool for `compare`."""

from typing import Any

from pydantic import Field

import explorer_db
from explorer_db.api.compare import comparison_note, served_sources, varied_tags
from explorer_db.api.served_profiles import Registry
from explorer_db.errors import warn
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.services import BaseServices
from explorer_db.server.common.validation import Text, Texts
from explorer_db.server.mcp.replies import Reply
from explorer_db.server.mcp.tools.base import Arguments, Kernel, TagFilter, Tool, TraceName

_UNITS = dict.fromkeys(("spread", "change", "mfu", "mbu"), "fraction") | {"ratio": "ratio"}


class CompareArguments(Arguments):
    profiles: Text = Field(description="Names or globs from list_profiles, separated by commas.")
    by: Texts = Field(
        [],
        description='A row for each value of these tags, or of "trace". By default, each profile.',
    )
    baseline: Text | None = Field(
        None, description="Take ratios against the rows with this [KEY=]VALUE, not the fastest."
    )
    history: bool = Field(False, description="Order the first key in time, as commits are.")
    findings: bool = Field(True, description="false skips each row's limit and finding: quicker.")
    kernel: Kernel = False
    trace: TraceName = None
    where: TagFilter = None

    def to_load(self, registry: Registry) -> list[str]:
        names = (source.name for source in served_sources(registry, self.profiles))
        return [name for name in names if not registry.is_stored(name)]


def _compare(services: BaseServices, args: CompareArguments) -> Reply:
    sources = served_sources(services.registry, args.profiles)
    options = args.model_dump(include={"baseline", "history", "kernel", "findings"})
    with services.open_together(sources, args.where, args.trace) as profile:
        comparison = explorer_db.compare(profile, args.by or None, **options)
        tags = varied_tags(profile)
    for warning in comparison.warnings:
        warn(warning)
    reply = Reply(units={name: unit for name, unit in _UNITS.items() if name in comparison.columns})
    fields = {"verdict": comparison.verdict, "note": comparison_note(comparison)}
    reply.fields = (
        reply.shorten(fields | {"by": list(comparison.by), "varied_tags": tags}) | reply.fields
    )
    return reply.with_list(
        "rows", [reply.shorten(dict(row)) for row in comparison.rows], args.offset
    )


TOOLS: tuple[Tool[Any], ...] = (
    Tool(
        name="compare",
        description="Tabulate any number of runs, such as a sweep or a history of commits: a "
        "verdict, and for each row its median time, `ratio` to the fastest or to `baseline`, MFU, "
        "MBU, limit and first finding. `varied_tags` are the keys that `by` can take. For why two "
        "runs differ, use diff.",
        arguments=CompareArguments,
        handler=_compare,
        queue=WorkQueue.LONG,
    ),
)
