"""What a cause's function returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from explorer_db.analysis.causal.kernel import Kernel
from explorer_db.analysis.templates import format_value
from explorer_db.computed.causal.replay import Change
from explorer_db.computed.causal.steps import Flags

Thresholds = Mapping[str, Any]


@dataclass(frozen=True)
class Cause:
    """What was found. Without a `change` or a `bound_ns` the rule passes, unless it `is_unknown`.

    `row` has its place and figures, and the flags that choose the rule's advice. `options` are
    those of `whatif` that make the same change, if there are such. A change `is_bound` if it
    assumes more than a rewrite is likely to reach.
    """

    evidence: str
    change: Change | None = None
    row: Mapping[str, Any] = field(default_factory=dict)
    options: tuple[str, ...] = ()
    bound_ns: int | None = None
    is_bound: bool = False
    is_unknown: bool = False


Finder = Callable[[Kernel, Thresholds, Flags], Cause]


def percent(share: float) -> str:
    """Write a fraction."""
    return format_value(share, "fraction")


def duration(ns: float) -> str:
    """Write a time."""
    return format_value(round(ns), "ns")


def size(count: float) -> str:
    """Write a number of bytes."""
    return format_value(round(count), "bytes")


def on_path(kernel: Kernel, chosen: Flags) -> str:
    """Say how much of the critical path some steps are."""
    return f"{percent(kernel.share(chosen))} of the critical path"


def others(names: list[str], noun: str) -> str:
    """Mention the names after the first."""
    if len(names) < 2:
        return ""
    more = f" and {len(names) - 4:,} more" if names[4:] else ""
    return f" The same holds for the {noun}{'s' * (len(names) > 2)} {', '.join(names[1:4])}{more}."
