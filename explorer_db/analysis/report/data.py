"""What a report holds. `render.report` writes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from explorer_db.analysis.report.figures import KeyFigure
from explorer_db.analysis.report.findings import Finding
from explorer_db.analysis.report.source_lines import Excerpt
from explorer_db.analysis.results import Row, Window


@dataclass(frozen=True)
class Together:
    """What the first findings of a trace gain when their changes are replayed at once."""

    trace: str
    rules: tuple[str, ...]
    recoverable_ns: int
    share: float


@dataclass(frozen=True, repr=False)
class ReportData:
    """What limits a workload. `findings` has every rule's outcome: the fired first, by saving.

    `cautions` are the limits of the capture. `tables` holds the rows of the saved queries that it
    shows or draws, by name, and `code` the costly source lines, if a source root was given.
    """

    source: str
    verdict: str
    figures: Sequence[KeyFigure]
    findings: Sequence[Finding]
    cautions: Sequence[str]
    traces: Sequence[Row]
    window: Window
    tables: Mapping[str, Sequence[Row]] = field(default_factory=dict)
    code: Sequence[Excerpt] | None = None
    together: Together | None = None

    @property
    def fired(self) -> list[Finding]:
        """The findings of the rules that fired."""
        return [finding for finding in self.findings if finding.status == "fired"]


def worst_first(traces: Sequence[Row], findings: Sequence[Finding]) -> list[Row]:
    """Order traces by the first fired finding that each is the worst case of."""
    worst = dict.fromkeys(finding.trace for finding in findings if finding.status == "fired")
    places = {name: at for at, name in enumerate(worst)}
    return sorted(traces, key=lambda trace: places.get(trace["name"], len(places)))
