"""What a diff holds, and its gate. `render.diff` writes it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from explorer_db.analysis.diff.changes import Change
from explorer_db.analysis.diff.paths import PathComparison
from explorer_db.analysis.diff.timings import Timing
from explorer_db.analysis.diff.verdict import NO_TIMES
from explorer_db.errors import InputError, UsageError


@dataclass(frozen=True, repr=False)
class DiffData:
    """What changed between two runs. `pairs` names the traces that were compared.

    `timings` come largest change first, and so do the `changes` of each section. `losses` says
    what is missing from either run. With `kernel`, device traces are compared without the runtime.
    `paths` says which executions the section `critical_path` compares, or why it has none.
    """

    before: str
    after: str
    verdict: str
    warnings: Sequence[str]
    pairs: Sequence[tuple[str, str]]
    timings: Sequence[Timing]
    changes: Sequence[Change]
    losses: Sequence[str] = ()
    kernel: bool = False
    paths: Sequence[PathComparison] = ()

    def regressions(self, over: float) -> list[Timing]:
        """Return the times whose median grew by more than a fraction, such as 0.05, worst first.

        An empty list vouches for every time: if a run is incomplete or a time cannot be compared,
        this raises `InputError`.
        """
        if not 0 <= over < math.inf:
            raise UsageError(f"The limit must be a fraction of 0 or more, not {over}.")
        head = f"The times of {self.before} and {self.after} cannot be compared"
        if self.losses:
            raise InputError(f"{head}. {' '.join(self.losses[:2])}")
        worse = [each for each in self.timings if each.change is not None and each.change > over]
        if worse:
            return sorted(worse, key=lambda each: -(each.change or 0))
        if not self.timings:
            raise InputError(f"{head}: {NO_TIMES}.")
        if unknown := next((each for each in self.timings if each.problem), None):
            rest = any(each.change is not None for each in self.timings)
            remedy = " No other time is over the limit; --trace narrows the runs." if rest else ""
            raise InputError(f"{head}. For {unknown.label}, {unknown.problem}.{remedy}")
        return []
