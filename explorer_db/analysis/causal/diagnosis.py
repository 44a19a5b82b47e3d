"""Tries each cause on a kernel, replays what would mend it, and keeps one finding for each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import and_

from explorer_db.analysis.causal.causes import buffers, helpers, idle, matmuls, traffic, transfers
from explorer_db.analysis.causal.causes.base import Cause, Finder, Thresholds, duration
from explorer_db.analysis.causal.kernel import Kernel
from explorer_db.computed.causal.replay import Change

MIN_SHARE = 0.005
"""A change that gains less of the kernel's time than this is no finding."""
NOTABLE_SHARE = 0.05
"""A kernel with no gain this large has nothing to mend."""
_TOGETHER = 3

# A step belongs to the first cause that changes it. A rule's second is tried if its first passes.
_SPECIFIC: tuple[tuple[str, Finder], ...] = (
    ("startup", idle.startup),
    ("spills", traffic.spills),
    ("round_trips", traffic.round_trips),
    ("reloads", traffic.reloads),
    ("excess_reads", traffic.excess_reads),
    ("gpsimd_overhead", transfers.addresses),
    ("thin_strips", transfers.thin_strips),
    ("small_dma", transfers.small_dma),
    ("gpsimd_overhead", transfers.descriptors),
    ("dma_efficiency", transfers.dma_efficiency),
    ("fp32_matmuls", matmuls.fp32_matmuls),
    ("transposes", matmuls.transposes),
    ("tensor_efficiency", matmuls.tensor_efficiency),
    ("activation_tables", helpers.activation_tables),
    ("tiny_operations", helpers.tiny_operations),
)
# These can be symptoms of the above, and count only if they still gain once those are mended.
_GENERAL: tuple[tuple[str, Finder], ...] = (
    ("stalls", idle.stalls),
    ("sbuf_full", buffers.sbuf_full),
    ("dma_overlap", buffers.dma_overlap),
    ("saturation", buffers.saturation),
    ("hot_spot", helpers.hot_spot),
    ("throttling", matmuls.throttling),
)
RULES = frozenset(dict((*_SPECIFIC, *_GENERAL))) | {"core_balance"}


@dataclass(frozen=True)
class Outcome:
    """A rule's cause, which has fired if it has a saving."""

    cause: Cause
    saving_ns: int | None = None


def diagnose(kernel: Kernel, thresholds: Mapping[str, Thresholds]) -> dict[str, Outcome]:
    """Return the outcome of each rule that has thresholds."""
    outcomes: dict[str, Outcome] = {}
    free, mended, mended_ns = kernel.focus, Change.none(kernel.graph), None
    for rule, find in (*_SPECIFIC, *_GENERAL):
        if rule not in thresholds or (rule in outcomes and outcomes[rule].saving_ns):
            continue
        cause = find(kernel, thresholds[rule], free)
        outcomes[rule] = outcome = _replayed(kernel, cause)
        if cause.change is None or outcome.saving_ns is None:
            continue
        if (rule, find) in _GENERAL and any(each.saving_ns for each in _others(outcomes, rule)):
            mended_ns = kernel.saving_ns(mended) if mended_ns is None else mended_ns
            both_ns = kernel.saving_ns(mended & cause.change)
            if (both_ns - mended_ns) * 2 < outcome.saving_ns:
                outcomes[rule] = _passed(cause, "Mending the other findings would end most of it.")
                continue
        free = free & (cause.change.scale == 1)
        mended, mended_ns = mended & cause.change, None
    if "core_balance" in thresholds:
        best = max((each.saving_ns or 0 for each in outcomes.values()), default=0)
        is_tuned = best < NOTABLE_SHARE * kernel.length_ns
        cause = idle.core_balance(kernel, thresholds["core_balance"], is_tuned=is_tuned)
        outcomes["core_balance"] = _replayed(kernel, cause)
    return outcomes


def first_together(kernel: Kernel, outcomes: Mapping[str, Outcome]) -> tuple[list[str], int | None]:
    """Return the rules with the largest savings that can be replayed, and their saving together."""
    changes = {r: o.cause.change for r, o in outcomes.items() if o.saving_ns and o.cause.change}
    rules = sorted(changes, key=lambda rule: (-(outcomes[rule].saving_ns or 0), rule))[:_TOGETHER]
    together = reduce(and_, (changes[rule] for rule in rules), Change.none(kernel.graph))
    return rules, kernel.saving_ns(together) if rules[1:] else None


def _others(outcomes: Mapping[str, Outcome], rule: str) -> list[Outcome]:
    return [each for name, each in outcomes.items() if name != rule]


def _replayed(kernel: Kernel, cause: Cause) -> Outcome:
    saving = cause.bound_ns if cause.change is None else kernel.saving_ns(cause.change)
    if saving is None:
        return Outcome(cause)
    if saving < MIN_SHARE * kernel.length_ns or saving <= 0:
        return _passed(cause, f"Mending it would gain {duration(saving) if saving else 'nothing'}.")
    return Outcome(cause, min(saving, kernel.length_ns))


def _passed(cause: Cause, why: str) -> Outcome:
    return Outcome(replace(cause, evidence=f"{cause.evidence} {why}", change=None, bound_ns=None))
