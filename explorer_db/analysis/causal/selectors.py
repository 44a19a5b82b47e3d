"""The work that a user names, as in `tensor=score_hbm`."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

import numpy as np

from explorer_db.analysis.causal.kernel import Kernel
from explorer_db.common.arrays import to_numpy
from explorer_db.computed.causal.steps import NONE, Flags, Labels
from explorer_db.errors import UsageError, did_you_mean

KINDS = ("engine", "opcode", "tensor", "line", "layer", "region")
MIN_FACTOR = 0.001
_REGIONS = """
SELECT id, name FROM (
    SELECT id, unnest(list_concat(
        regions, [kernel_name, split_part(kernel_name, '.', -1), call_site]
    )) AS name
    FROM _instruction_regions() WHERE start_ts BETWEEN {0} AND {1}
) WHERE name IS NOT NULL AND id IS NOT NULL
"""


@dataclass(frozen=True)
class Selector:
    """Work of a `kind` and `name`, which is to run `factor` times as fast. Infinity removes it."""

    kind: str
    name: str
    factor: float

    def __str__(self) -> str:
        return f"{self.kind}={self.name}"

    def steps(self, kernel: Kernel) -> tuple[Flags, set[str]]:
        """Return the steps that it names, and all the names of its kind that the kernel has."""
        steps = kernel.steps
        if self.kind == "region":
            ids, column = kernel.trace.rows(_REGIONS.format(*steps.window)).columns
            regions = Labels.of(column)
            chosen = np.isin(steps.id, to_numpy(ids)[regions.among([self.name])])
            chosen = np.where(
                steps.is_transfer, chosen[steps.trigger] & (steps.trigger != NONE), chosen
            )
            return chosen & kernel.focus, set(filter(None, regions.names))
        labels = {"engine": steps.unit, "line": steps.source_line}.get(self.kind)
        labels = labels or getattr(steps, self.kind)
        present = np.unique(labels.codes[kernel.focus]).tolist()
        names = {name for code in present if (name := labels.names[code]) is not None}
        shown = {PurePosixPath(name).name for name in names} if self.kind == "line" else names
        return labels.where(self._matches) & kernel.focus, shown

    def _matches(self, name: str) -> bool:
        match self.kind:
            case "engine" | "opcode":
                return name.lower() == self.name.lower()
            case "line":
                return name == self.name or name.endswith((f":{self.name}", f"/{self.name}"))
            case "layer":
                # As the query `layers` writes them, with `*` for an index.
                pattern = self.name.replace("[", "[[]")
                return any(fnmatchcase(name, pattern + rest) for rest in ("", "/*"))
        return name == self.name


def parse_selectors(
    remove: str | Iterable[str], speed_up: str | Iterable[str] | Mapping[str, float]
) -> list[Selector]:
    """Parse `KIND=NAME`, and `KIND=NAME:FACTOR`."""
    selectors = [_selector(text, math.inf) for text in listed(remove)]
    if isinstance(speed_up, Mapping):
        speed_up = [f"{work}:{factor}" for work, factor in speed_up.items()]
    for text in listed(speed_up):
        work, _, number = text.rpartition(":")
        try:
            factor = float(number.removesuffix("x"))
        except ValueError:
            factor = math.nan
        if not work or not MIN_FACTOR <= factor < math.inf:
            raise UsageError(
                f"Cannot speed up {text}. Write KIND=NAME:FACTOR, as in engine=DMA:2, "
                f"with a factor of at least {MIN_FACTOR}."
            )
        selectors.append(_selector(work, factor))
    return selectors


def listed(given: str | Iterable[str]) -> list[str]:
    """Take one text as a list of one."""
    return [given] if isinstance(given, str) else list(given)


def _selector(text: str, factor: float) -> Selector:
    kind, _, name = text.partition("=")
    if not name:
        raise UsageError(f"{text} names no work. Write KIND=NAME, as in tensor=scores.")
    if kind.lower() not in KINDS:
        advice = did_you_mean(kind, KINDS) or f" The kinds are {', '.join(KINDS)}."
        raise UsageError(f"There is no kind of work {kind}.{advice}")
    return Selector(kind.lower(), name, factor)
