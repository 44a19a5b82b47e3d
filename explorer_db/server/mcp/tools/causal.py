"""The tools that read the causal graph: the critical path, and a replay with a change."""

from typing import Any

from pydantic import Field

from explorer_db.api.prediction import whatif_page
from explorer_db.api.profile import Profile
from explorer_db.api.served_queries import warn_of_doubts
from explorer_db.errors import UsageError, collected_warnings, warn
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.services import BaseServices
from explorer_db.server.common.validation import Params, Texts
from explorer_db.server.mcp.replies import Reply, units_of
from explorer_db.server.mcp.tools.base import (
    End,
    Execution,
    Kernel,
    ProfileArguments,
    Region,
    Start,
    Tool,
    Top,
)
from explorer_db.server.mcp.tools.groups import grouped, read_all

_PATH_ROWS = 15
_OF_PATH = ("trace", "execution", "path_ns", "is_cut")
_TIMES = {"start_ts", "end_ts", "execution"}


class WhatifArguments(ProfileArguments):
    remove: Texts = Field(
        [],
        description='Work that takes no time, as in ["tensor=scores", "line=kernel.py:20"]. The '
        "kinds are engine (DMA is one), opcode, tensor, line, layer and region.",
    )
    speed_up: Texts = Field([], description='Work and a factor, as in ["engine=DMA:2"].')
    mend: Texts = Field([], description="Rules of the report, whose findings' changes are made.")
    params: Params = Field({}, description="The thresholds that the report was given.")
    start_ts: Start = None
    end_ts: End = None
    execution: Execution = None


class PathArguments(ProfileArguments):
    start_ts: Start = None
    end_ts: End = None
    execution: Execution = None
    kernel: Kernel = False
    region: Region = None
    top: Top = Field(_PATH_ROWS, description=f"Rows for each trace: {_PATH_ROWS} by default.")


def _whatif(services: BaseServices, args: WhatifArguments) -> Reply:
    window = args.model_dump(include=_TIMES)
    changes = args.remove, args.speed_up, args.mend
    with services.pool.acquire(args.profile, args.trace, args.where) as profile:
        page, _ = whatif_page(profile, *changes, args.params, window, with_timeline=False)
        warn_of_doubts(profile)
    reply = Reply(units=units_of(page))
    return reply.with_list("predictions", reply.records(page), args.offset)


def _critical_path(services: BaseServices, args: PathArguments) -> Reply:
    window = args.model_dump(include=_TIMES | {"kernel", "region"}, exclude_defaults=True)
    with services.pool.acquire(args.profile, args.trace, args.where) as profile:
        result = read_all(services, profile, "critical_path", window)
        warn_of_doubts(profile)
        if not result.page.rows:
            return Reply(unknown=result.why_empty or "No instruction runs in that window.")
        result.warn()
        for doubt in _doubts(profile, args):
            warn(f"The path may be wrong: {doubt}")
    reply = Reply(span=result.span, units=units_of(result.page))
    paths = grouped(reply.records(result.page), _OF_PATH, args.top)
    for path in paths:
        del path["is_cut"]  # It is of the parameter `events`, which is not given.
    if any("more_rows" in path for path in paths):
        reply.cut.append(f"A path shows its {args.top} largest rows. For more, raise `top`.")
    return reply.with_list("paths", paths, args.offset)


def _doubts(profile: Profile, args: PathArguments) -> list[str]:
    """A trace that lacks too much for a replay still has a path, of what it does record."""
    with collected_warnings() as doubts:
        try:
            whatif_page(
                profile, (), (), (), {}, args.model_dump(include=_TIMES), with_timeline=False
            )
        except UsageError as error:
            return [str(error)]
    return doubts


TOOLS: tuple[Tool[Any], ...] = (
    Tool(
        name="whatif",
        description="Predict the time of one execution of each device trace after a change, by "
        "replaying the trace. All the changes of a call are made together. Names of work come "
        "from report and critical_path. `saving_ns` is `replayed_ns` less `predicted_ns`, and "
        "`limited_by` is the largest part of the critical path afterwards. Waits of unknown cause "
        "(`unknown_share`) stay, and can hide a gain. The runtime's time, which is `measured_ns` "
        "less `kernel_ns`, never shrinks. Confirm a prediction with a new capture and diff.",
        arguments=WhatifArguments,
        handler=_whatif,
        queue=WorkQueue.LONG,
    ),
    Tool(
        name="critical_path",
        description="Give the chain of work that decides the time of one typical execution of "
        "each device trace, summed by engine, opcode, tensor and source line, the largest first. "
        "Shortening anything else gains nothing. A row's `time_ns` (work) and `wait_ns` (latency) "
        "make its `share` of `path_ns`. That is not what removing it saves, as another chain "
        "takes over: ask whatif. With `kernel`, shares are of the same path as the report's. For "
        "the steps in order, run_query has `critical_path` with `each_step`.",
        arguments=PathArguments,
        handler=_critical_path,
        queue=WorkQueue.LONG,
    ),
)
