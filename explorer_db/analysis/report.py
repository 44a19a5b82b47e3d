"""A report: data that can write itself in each format."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from explorer_db.analysis.annotating import Excerpt
from explorer_db.analysis.document import Document, Format
from explorer_db.analysis.figures import Figure
from explorer_db.analysis.findings import Finding
from explorer_db.analysis.results import Row, Window


@dataclass(frozen=True, repr=False)
class Report(Document):
    """What limits a workload. `findings` has every rule's outcome: the fired first, by saving.

    `cautions` are the limits of the capture. `tables` holds the rows of the saved queries that it
    shows or draws, by name, and `code` the costly source lines, if a source root was given.
    """

    source: str
    verdict: str
    figures: Sequence[Figure]
    findings: Sequence[Finding]
    cautions: Sequence[str]
    traces: Sequence[Row]
    window: Window
    tables: Mapping[str, Sequence[Row]] = field(default_factory=dict)
    code: Sequence[Excerpt] | None = None

    @property
    def fired(self) -> list[Finding]:
        """The findings of the rules that fired."""
        return [finding for finding in self.findings if finding.status == "fired"]

    def to_dict(self) -> dict[str, Any]:
        """Return what the JSON format holds."""
        return asdict(self)

    def _render(self, format: Format, width: int) -> str:
        if format == Format.HTML:
            from explorer_db.analysis.html.report import report_page

            return report_page(self)
        from explorer_db.analysis.outline import outline
        from explorer_db.analysis.prose import markdown, plain

        return markdown(outline(self)) if format == Format.MARKDOWN else plain(outline(self), width)


def by_stake(traces: Sequence[Row], findings: Sequence[Finding]) -> list[Row]:
    """Order traces by the first fired finding that each is the worst case of."""
    worst = dict.fromkeys(finding.trace for finding in findings if finding.status == "fired")
    places = {name: at for at, name in enumerate(worst)}
    return sorted(traces, key=lambda trace: places.get(trace["name"], len(places)))
