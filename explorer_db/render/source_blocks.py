"""Annotated source lines as blocks."""

from collections.abc import Iterator, Sequence

from explorer_db.analysis.report.source_lines import Excerpt, SourceLine
from explorer_db.analysis.templates import format_value
from explorer_db.render.blocks import Block, Heading, Listing, ListingRow, Paragraph

_NAMES = ("time", "share", "engine", "HBM", "line")
_ABOUT = (
    "Engine time by line, from the query source_lines. It is summed over engines and cores. "
    "A line that starts a DMA has the transfer's bytes, but only the time of starting it."
)
_NO_SOURCE_LINES = (
    "There are none to show. They need a whole device trace with its NEFF, compiled with "
    "XLA_IR_DEBUG=1 XLA_HLO_DEBUG=1 NKI_DEBUG_INFO=True."
)


def listings(excerpts: Sequence[Excerpt] | None) -> Iterator[Block]:
    """Yield the section on source lines, if a source root was given."""
    if excerpts is None:
        return
    yield Heading("Costly source lines")
    yield Paragraph(_ABOUT if excerpts else _NO_SOURCE_LINES)
    for excerpt in excerpts:
        notes = [f"Trace {excerpt.trace}."]
        if excerpt.problem:
            notes.append(f"No text is shown: {excerpt.problem}.")
        elif excerpt.file != excerpt.path:
            notes.append(f"Recorded as {excerpt.path}.")
        rows = list(_rows(excerpt))
        yield Listing(excerpt.file or excerpt.path, " ".join(notes), _NAMES, rows)


def _rows(excerpt: Excerpt) -> Iterator[ListingRow]:
    texts = [line.text for line in excerpt.lines if line.text]
    indent = min((len(text) - len(text.lstrip(" ")) for text in texts), default=0)
    for at, line in enumerate(excerpt.lines):
        if at and excerpt.file and line.number > excerpt.lines[at - 1].number + 1:
            yield ListingRow(("", "", "", "", "..."))
        code = (line.text or "")[indent:]
        yield ListingRow((*_costs(line), str(line.number)), code, line.share, ", ".join(line.rules))


def _costs(line: SourceLine) -> tuple[str, str, str, str]:
    if line.time_ns is None:
        return "", "", "", ""
    moved = "" if line.hbm_bytes == 0 else format_value(line.hbm_bytes, "bytes")
    return (
        format_value(line.time_ns, "ns"),
        format_value(line.share, "fraction"),
        line.engine or "",
        moved,
    )
