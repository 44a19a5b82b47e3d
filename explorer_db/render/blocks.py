"""The blocks of a page, and their forms as plain text and as Markdown."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from explorer_db.common.escape import one_line
from explorer_db.writers.table import lay_out
from explorer_db.writers.text import markdown_text


@dataclass(frozen=True)
class Heading:
    """The title of the page (level 1) or of a section."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    """Running text. A `strong` one is what the reader must not miss."""

    text: str
    strong: bool = False


@dataclass(frozen=True)
class Bullets:
    """A list."""

    items: Sequence[str]


@dataclass(frozen=True)
class Grid:
    """A table of finished text. `numeric` tells, for each column, whether it lines up right."""

    names: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: Sequence[bool]


@dataclass(frozen=True)
class Entry:
    """A numbered item, with labelled details, and commands that show its rows and replay it."""

    number: int
    title: str
    details: Sequence[tuple[str, str]]
    command: str | None = None
    whatif: str | None = None

    @property
    def commands(self) -> list[tuple[str, str]]:
        """Those that it has, with their labels."""
        labelled = (("Check", self.whatif), ("See", self.command))
        return [(label, command) for label, command in labelled if command]


@dataclass(frozen=True)
class ListingRow:
    """A line of `code` after its figures. `heat` runs from 0 to 1, and `mark` is a remark on it."""

    cells: Sequence[str]
    code: str = ""
    heat: float | None = None
    mark: str = ""


@dataclass(frozen=True)
class Listing:
    """Source code, with a figure for each of `names` before every line."""

    title: str
    note: str
    names: Sequence[str]
    rows: Sequence[ListingRow]


Block = Heading | Paragraph | Bullets | Grid | Entry | Listing

_LABEL_WIDTH = 7


def plain(blocks: Iterable[Block], width: int) -> str:
    """Return text for a terminal. Commands are never wrapped, so that they can be pasted."""
    pieces = (
        "\n".join(_plain(block, max(width, 40))) + ("\n" if isinstance(block, Heading) else "\n\n")
        for block in blocks
    )
    return "".join(pieces).rstrip() + "\n"


def markdown(blocks: Iterable[Block]) -> str:
    """Return GitHub's Markdown."""
    return "\n\n".join("\n".join(_markdown(block)) for block in blocks) + "\n"


def _plain(block: Block, width: int) -> Iterator[str]:
    def wrapped(text: str, first: str = "") -> list[str]:
        return textwrap.wrap(
            one_line(text),
            width,
            initial_indent=first,
            subsequent_indent=" " * len(first),
            break_long_words=False,
            break_on_hyphens=False,
        )

    match block:
        case Heading(text, level):
            yield one_line(text)
            yield ("=" if level == 1 else "-") * min(len(one_line(text)), width)
        case Paragraph(text, _):
            yield from wrapped(text)
        case Bullets(items):
            yield from (line for item in items for line in wrapped(item, "- "))
        case Grid(names, rows, numeric):
            cells = [[one_line(cell) for cell in row] for row in rows]
            yield from lay_out([one_line(name) for name in names], cells, list(numeric), width)
        case Entry(number, title, details):
            yield from wrapped(title, f"{number}. ")
            label_width = max([_LABEL_WIDTH, *(len(label) + 2 for label, _ in details)])
            for label, text in details:
                yield from wrapped(text, f"   {label + ':':<{label_width}}")
            for label, command in block.commands:
                yield f"   {label + ':':<{label_width}}{one_line(command)}"
        case Listing(title, note, _, _):
            yield from (one_line(title), *wrapped(note), *_listing_lines(block))


def _markdown(block: Block) -> Iterator[str]:
    match block:
        case Heading(text, level):
            yield f"{'#' * level} {markdown_text(text)}"
        case Paragraph(text, strong):
            yield f"**{markdown_text(text)}**" if strong else _escape_block_start(text)
        case Bullets(items):
            yield from (f"- {_escape_block_start(item)}" for item in items)
        case Grid(names, rows, numeric):
            head, *body = (f"| {' | '.join(map(markdown_text, row))} |" for row in (names, *rows))
            rule = " | ".join("---:" if right else "---" for right in numeric)
            yield from (head, f"| {rule} |", *body)
        case Entry(number, title, details):
            yield from (f"### {number}. {markdown_text(title)}", "")
            yield from (f"- **{label}:** {markdown_text(text)}" for label, text in details)
            if commands := [one_line(command) for _, command in block.commands]:
                yield from ("", *_fenced(commands, "sh"))
        case Listing(title, note, _, _):
            yield from (f"### {markdown_text(title)}", "", _escape_block_start(note), "")
            yield from _fenced(list(_listing_lines(block)), "text")


def _escape_block_start(text: str) -> str:
    """Escape text that begins a block, where it could also start a heading or a list."""
    return re.sub(r"^(\d+(?=[.)] )|(?=[-+#]))", r"\1\\", markdown_text(text).lstrip())


def _fenced(lines: Sequence[str], language: str) -> list[str]:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", " ".join(lines))))
    return [fence + language, *lines, fence]


def _listing_lines(listing: Listing) -> Iterator[str]:
    """Code is never wrapped, so that its indentation keeps its meaning."""
    rows = [ListingRow(listing.names), *listing.rows]
    cells = [[one_line(cell) for cell in row.cells] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row, texts in zip(rows, cells, strict=True):
        figures = "  ".join(map(str.rjust, texts, widths))
        code = f" | {row.code}" if row.code else ""
        yield (figures + one_line(code + (f"  <- {row.mark}" if row.mark else ""))).rstrip()
