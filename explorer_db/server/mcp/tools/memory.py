"""The tool for memory: on the chip, in HBM, on the host and in PyTorch's allocator."""

from dataclasses import dataclass
from typing import Any

from pydantic import Field

from explorer_db.api.served_queries import warn_of_doubts
from explorer_db.errors import NotFoundError, UsageError, did_you_mean
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.services import BaseServices
from explorer_db.server.common.validation import Text
from explorer_db.server.mcp.replies import Reply, units_of
from explorer_db.server.mcp.tools.base import Execution, Kernel, ProfileArguments, Region, Tool, Top
from explorer_db.server.mcp.tools.groups import Result, grouped, read_all

_ROWS = 5
_MAX_GROUPS = 4
_PLACE = ("trace", "memory", "location")
_ROOM = ("used_bytes", "free_bytes", "largest_free_bytes", "is_incomplete", "peak_ts", "partition")
_SPILLS = ("hbm_read_bytes", "hbm_write_bytes", "spill_save_bytes", "spill_reload_bytes")


@dataclass(frozen=True)
class _Section:
    """`shared` are the columns of a group. Its rows have the others, or `only` these."""

    note: str
    shared: tuple[str, ...]
    only: tuple[str, ...] = ()


_SECTIONS = {
    "on_chip_memory": _Section(
        "How full SBUF and PSUM are. With `is_incomplete`, the figures may be too low. If it is "
        "null, they are the vendor's samples, which leave dynamic DMA out of SBUF.",
        ("trace", "pcore_idx"),
    ),
    "sbuf_peak": _Section(
        "What fills SBUF at its peak. Bytes are of one partition, of 128. The room is an upper "
        "bound, as the compiler keeps some.",
        ("trace", "pcore_idx", *_ROOM),
    ),
    "traffic": _Section(
        "HBM traffic. A spill is data evicted from SBUF to scratch space in HBM, and reloaded.",
        ("trace",),
        (*_SPILLS, "necessary_bytes", "coverage"),
    ),
    "tensors": _Section(
        "The tensors that move most. Type SPILL is scratch space, and a `reload_factor` over 1 "
        "is an input that was loaded again. A row without a tensor is traffic that has no name.",
        ("trace",),
    ),
    "memory": _Section(
        "Host and HBM memory at the peak, and what a device trace lists for each core. A `total` "
        "already holds its categories.",
        (*_PLACE, "peak_ts"),
    ),
    "memory_holders": _Section(
        "What holds HBM, and PyTorch's `allocator`, at the peak. The second lies within the "
        "first, so do not add them.",
        (*_PLACE, "peak_bytes", "peak_ts"),
    ),
    "memory_unfreed": _Section(
        "What is never freed. Weights, loaded models and caches are meant to stay.", _PLACE
    ),
    "memory_growth": _Section(
        "Whether the least memory in use rises as the job runs. A leak has `is_steady`.", _PLACE
    ),
}
"""By the name of the saved query."""


class MemoryArguments(ProfileArguments):
    section: Text | None = Field(
        None,
        description=f"Give only this one, for every core and location: {', '.join(_SECTIONS)}.",
    )
    top: Top = Field(
        _ROWS,
        description=f"Rows for each core or location: {_ROWS} by default, more with `section`.",
    )
    execution: Execution = None
    kernel: Kernel = False
    region: Region = None


def _memory(services: BaseServices, args: MemoryArguments) -> Reply:
    if args.section and args.section not in _SECTIONS:
        advice = did_you_mean(args.section[:100], _SECTIONS) or f" It has {', '.join(_SECTIONS)}."
        raise NotFoundError(f"memory has no section named {args.section}.{advice}")
    if (args.offset or args.top > _ROWS) and not args.section:
        raise UsageError(f"`offset`, and a `top` over {_ROWS}, need a `section`.")
    window = args.model_dump(include={"execution", "kernel", "region"}, exclude_defaults=True)
    names = [args.section] if args.section else _SECTIONS
    with services.pool.acquire(args.profile, args.trace, args.where) as profile:
        results = {name: read_all(services, profile, name, window) for name in names}
        warn_of_doubts(profile)
    reply = Reply()
    sections = {name: _section(reply, name, each, args.top) for name, each in results.items()}
    if args.section:
        reply.fields = sections[args.section]
        groups = reply.fields.pop("groups", None)
        return reply.with_list("groups", groups, args.offset) if isinstance(groups, list) else reply
    for name, section in sections.items():
        if len(groups := section.get("groups", [])) > _MAX_GROUPS:
            section["groups"] = groups[:_MAX_GROUPS]
            reply.cut.append(
                f"{name} shows the first {_MAX_GROUPS} of {len(groups):,} groups, which need not "
                "be the largest. For the others, give `section`."
            )
    reply.fields.update(sections)
    return reply


def _section(reply: Reply, name: str, result: Result, top: int) -> dict[str, Any]:
    if not result.page.rows and result.why_empty:
        return {"unknown": result.why_empty}
    result.warn()
    section, records = _SECTIONS[name], reply.records(result.page)
    if section.only:
        records = [{key: each[key] for key in section.shared + section.only} for each in records]
    groups = grouped(records, section.shared, top)
    if any("more_rows" in group for group in groups):
        reply.cut.append(
            f"A group with `more_rows` shows its {top} largest. For more, give `section` and `top`."
        )
    units = {
        key: unit for key, unit in units_of(result.page).items() if records and key in records[0]
    }
    span = result.span or "the whole trace"
    return {"note": section.note, "span": span, "units": units, "groups": groups}


TOOLS: tuple[Tool[Any], ...] = (
    Tool(
        name="memory",
        description="Say how memory is used: how full SBUF and PSUM get, what fills SBUF, which "
        "tensors are spilled (evicted) or reloaded, and what holds, or never frees, HBM, host and "
        "PyTorch memory. Each section is named for its saved query, whose columns "
        "describe_queries explains. A section that the capture lacks the data for has only "
        "`unknown`, with the reason. For what a spill or reload costs, ask whatif to remove the "
        "tensor. On a very large capture, on_chip_memory and sbuf_peak can take a minute the "
        "first time. The other sections are quick.",
        arguments=MemoryArguments,
        handler=_memory,
        queue=WorkQueue.LONG,
    ),
)
