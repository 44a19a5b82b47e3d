"""Blocks as one HTML page that needs no other file and asks nothing of any host."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files

from explorer_db.common.escape import one_line
from explorer_db.render.blocks import (
    Block,
    Bullets,
    Entry,
    Grid,
    Heading,
    Listing,
    ListingRow,
    Paragraph,
)
from explorer_db.render.charts.style import Spec
from explorer_db.render.html.plotly_script import plotly_script


def page(title: str, blocks: Iterable[Block]) -> str:
    """Return a page of blocks."""
    return document(title, markup(blocks))


def document(title: str, body: str, figures: Sequence[Spec] = ()) -> str:
    """Return a page around finished markup, with the scripts that draw its figures, if any.

    The browser is told to run no others.
    """
    policy = "default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:"
    script = ""
    if figures:
        plotly, packed = plotly_script(figures)
        ours = asset("charts.js")
        policy += f"; script-src 'sha256-{_digest(ours)}' 'sha256-{_digest(plotly)}'"
        script = f'<data id="plotly" value="{packed}"></data>\n<script>{ours}</script>\n'
    lines = [
        "<!DOCTYPE html>",
        '<html lang="en">',
        "<head>",
        '<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{text(title)}</title>",
        '<link rel="icon" href="data:,">',
        f"<style>\n{asset('page.css')}</style>",
        "</head>",
        "<body>",
        f"<main>\n{body}\n</main>",
        f"{script}</body>",
        "</html>",
    ]
    return "\n".join(lines) + "\n"


def markup(blocks: Iterable[Block]) -> str:
    """Return blocks as elements."""
    return "\n".join(map(_element, blocks))


def text(value: str) -> str:
    """Return text that stays text in an element or a quoted attribute."""
    return escape(one_line(value))


def asset(name: str) -> str:
    """Return a style sheet or script that lies beside this module."""
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _digest(script: str) -> str:
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _element(block: Block) -> str:
    match block:
        case Heading(title, level):
            return f"<h{level}>{text(title)}</h{level}>"
        case Paragraph(words, strong):
            return f'<p class="verdict">{text(words)}</p>' if strong else f"<p>{text(words)}</p>"
        case Bullets(items):
            return f"<ul>{''.join(f'<li>{text(item)}</li>' for item in items)}</ul>"
        case Grid(names, rows, numeric):
            body = "\n".join(_row("td", row, numeric) for row in rows)
            table = f"<thead>{_row('th', names, numeric)}</thead>\n<tbody>{body}</tbody>"
            return f'<div class="card grid"><table>{table}</table></div>'
        case Entry(number, title, details):
            terms = "".join(
                f"<dt>{text(name)}</dt><dd>{text(detail)}</dd>" for name, detail in details
            )
            for label, command in block.commands:
                terms += f'<dt>{label}</dt><dd><code class="command">{text(command)}</code></dd>'
            head = f'<h3><span class="rank">{number}</span>{text(title)}</h3>'
            return f'<article class="card entry">{head}<dl>{terms}</dl></article>'
        case Listing(title, note, names, lines):
            body = "\n".join(map(_code, lines))
            table = f"<table>{_row('th', names, [True] * len(names))}\n{body}</table>"
            head = f"<h3>{text(title)}</h3><p>{text(note)}</p>"
            return f'<section class="card listing">{head}<div>{table}</div></section>'


def _code(row: ListingRow) -> str:
    heat = f' style="--heat: {0.05 + 0.45 * row.heat:.0%}"' if row.heat else ""
    cells = "".join(f'<td class="number">{text(cell)}</td>' for cell in row.cells)
    mark = f"<mark>{text(row.mark)}</mark>" if row.mark else ""
    return f"<tr{heat}>{cells}<td><code>{text(row.code)}</code>{mark}</td></tr>"


def _row(tag: str, cells: Sequence[str], numeric: Sequence[bool]) -> str:
    starts = (f'<{tag} class="number">' if right else f"<{tag}>" for right in numeric)
    pairs = zip(starts, cells, strict=True)
    return f"<tr>{''.join(f'{start}{text(cell)}</{tag}>' for start, cell in pairs)}</tr>"
