"""Recommendations: data that can write itself in each format."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from html import escape
from typing import Any

from explorer_db.assist.recommend.evidence import Evidence
from explorer_db.render.blocks import Block, Bullets, Entry, Heading, Paragraph, markdown, plain
from explorer_db.render.document import Document, DocumentFormat
from explorer_db.render.html.page import document, page
from explorer_db.render.report import Report
from explorer_db.render.report_blocks import opening
from explorer_db.render.source_blocks import listings


@dataclass(frozen=True, kw_only=True)
class Recommendation:
    """An optimisation. A model writes only `change`, and then `remedy` has the report's words.

    The rest is from the finding of `rule`, which `finding` words, `command` shows the rows
    of, and `whatif` replays. `unsupported` lists the figures, names and words for which a
    model's wording was refused.
    """

    title: str
    place: str | None
    symptom: str
    change: str
    effort: str
    trade_off: str
    gain: str
    unsupported: Sequence[str] = ()
    rule: str
    trace: str | None
    finding: str
    recoverable_ns: int | None
    command: str | None
    whatif: str | None = None
    remedy: str | None = None


@dataclass(frozen=True, repr=False)
class Recommendations(Document):
    """Up to three `items`, the best first, that rest on a `report`. `notice` says who wrote them.

    `left_out` says what did not fit in the prompt, and what of the reply could not be used.
    """

    report: Report
    notice: str
    cautions: Sequence[str]
    items: Sequence[Recommendation] = ()
    model: str | None = None
    left_out: Sequence[str] = ()
    evidence: Evidence | None = None

    @property
    def prompt(self) -> str | None:
        """All that the model was sent or, in a dry run, would be."""
        return None if self.evidence is None else str(self.evidence)

    def to_dict(self) -> dict[str, Any]:
        """Return what the JSON format holds."""
        return {
            "source": self.report.source,
            "verdict": self.report.verdict,
            "model": self.model,
            "notice": self.notice,
            "items": [asdict(item) for item in self.items],
            "left_out": list(self.left_out),
            "cautions": list(self.cautions),
            "prompt": self.prompt,
        }

    def _render(self, format: DocumentFormat, width: int) -> str:
        title = f"{self.report.source}: explorer-db recommendations"
        if self.prompt is not None and self.model is None:
            return _verbatim(self.prompt, format, title)
        if format == DocumentFormat.HTML:
            return page(title, self._outline())
        blocks = self._outline()
        return markdown(blocks) if format == DocumentFormat.MARKDOWN else plain(blocks, width)

    def _outline(self) -> Iterator[Block]:
        yield next(opening(self.report))
        yield Paragraph(self.report.verdict, strong=True)
        yield Paragraph(self.notice)
        if self.items:
            yield Heading("Recommendations" if self.items[1:] else "Recommendation")
        for number, item in enumerate(self.items, start=1):
            details = [
                ("Where", item.place or ""),
                ("Symptom", item.symptom),
                ("Change", item.change),
                ("Remedy", item.remedy or ""),
                ("Effort", item.effort),
                ("Trade-off", item.trade_off),
                ("Gain", item.gain),
            ]
            title = f"{item.title} [{item.rule}]"
            details = [each for each in details if each[1]]
            yield Entry(number, title, details, item.command, item.whatif)
        yield from listings(self.report.code if self.items else None)
        lists = {"Left out": self.left_out, "Limits of this capture": self.cautions}
        for heading, lines in lists.items():
            yield from (Heading(heading), Bullets(lines)) if lines else ()


def _verbatim(prompt: str, format: DocumentFormat, title: str) -> str:
    """No line of a prompt begins with data, so none can close a fence."""
    if format == DocumentFormat.HTML:
        return document(title, f'<pre style="white-space: pre-wrap">{escape(prompt)}</pre>')
    return f"```text\n{prompt}\n```\n" if format == DocumentFormat.MARKDOWN else f"{prompt}\n"
