"""Reads the manual: its code blocks, commands, links and anchors."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*/*.md"))]


class Block(NamedTuple):
    line: int
    language: str
    text: str
    marks: dict[str, str]


def name(page):
    """Such as `guide/tutorial`."""
    return page.relative_to(ROOT).with_suffix("").as_posix().removeprefix("docs/")


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    """Each fenced block, with the mark of a comment just above it."""
    found, above = [], ""
    for token in _tokens(page):
        if token.type == "fence":
            marks = dict(re.findall(r"<!-- (not run|file): (.+) -->", above))
            found.append(Block(token.map[0] + 1, token.info, token.content, marks))
        above = token.content if token.type == "html_block" else ""
    return found


def commands(block):
    """The words of each command of a shell block, and the exit code that it promises."""
    for line in block.text.replace("\\\n", " ").splitlines():
        if words := shlex.split(line, comments=True):
            promise = re.search(r"# exits with (\d+)", line)
            yield words, int(promise[1]) if promise else 0


def links(page):
    """The targets of the links and pictures that stay in the repository."""
    inline = (child for token in _tokens(page) for child in token.children or ())
    targets = (child.attrs.get("href") or child.attrs.get("src") for child in inline)
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    """The headings, as GitHub spells them in an address."""
    tokens = _tokens(page)
    titles = (tokens[at + 1].content for at, t in enumerate(tokens) if t.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}
