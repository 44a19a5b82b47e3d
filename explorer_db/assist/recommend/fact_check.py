"""Finds the gains in a model's text, and each figure, name and line that a finding lacks."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from explorer_db.assist.recommend.quantities import (
    NO_UNIT,
    RATIO,
    SHARE,
    TIME,
    Quantity,
    quantities_in,
)

_FILE = r"(?<![\w./\\-])[\w./\\-]+\.[a-z]\w*"
_LINES = r"\d{1,9}(?:[-\u2013]\d{1,9})?(?!\.?\d)"
_LOCATION = re.compile(
    rf"(?P<file>{_FILE})(?::|#L|`?,? (?:at |on )?\(?line )(?P<at>{_LINES})"
    rf"|\b(?P<named>line {_LINES}|lines {_LINES}(?:(?:,? and |, | to ){_LINES})*)"
    rf"(?: (?:of|in) `?(?P<within>{_FILE}))?",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"--\w[\w-]*|\w+(?:\.[^\W\d]\w*)*")
# A flag, an identifier, an acronym, an engine, a call, or whatever stands in backticks.
_NAME = re.compile(r"--|[^\W\d].*[\d_.A-Z]|_|(?:Tensor|Vector|Scalar|Sync)$")
_MARKED_NAME = re.compile(
    r"\b(?:tensor|vector|scalar|sync|gpsimd)(?= engine)|(?<=`)\w+(?=`)|\w+(?=\(\))", re.IGNORECASE
)
_COMMON_NAMES = {"nki", "dma", "e.g", "i.e"}
_VAGUE_GAIN = re.compile(
    r"\b(?:halv(?:e|es|ing)|(?:by|in|about|nearly|over|saves?) (?:half|a third|a quarter)"
    r"|half (?:of )?(?:the|its) (?:time|run\w*|latency)"
    r"|(?:doubl|tripl)(?:e|ing) (?:the|its) (?:speed|throughput|performance))\b",
    re.IGNORECASE,
)
_OF_SIZE = re.compile(r" (?:fewer|larger|as many|as large)\b")


@dataclass(frozen=True)
class Facts:
    """The figures that a model was given, and the source lines, each a path and a number.

    `words` are all the words and names, in lower case.
    """

    quantities: Sequence[Quantity]
    lines: Collection[tuple[str, int]]
    words: Collection[str]

    def has_quantity(self, quantity: Quantity) -> bool:
        """Tell whether a figure restates one of them."""
        return any(map(quantity.restates, self.quantities))

    def has_line(self, file: str, number: int) -> bool:
        """Tell whether there is that line in a path that ends in `file`, or in any if it is ''."""
        end = f"/{file.removeprefix('./').lstrip('/')}" if file else ""
        return any(at == number and f"/{path}".endswith(end) for path, at in self.lines)


def facts_in(sentences: Iterable[str], code: Sequence[tuple[str, int, str]] = ()) -> Facts:
    """`code` has a path, a number and a text for each line.

    A number in code may be a tile's size, but is no measurement, whatever unit a comment gives it.
    """
    text = "\n".join(sentences)
    lines = {line for match in _LOCATION.finditer(text) for line in _lines(match)}
    constants = [each for *_, line in code for each in quantities_in(line)]
    whole = " ".join([text, *(f"{path} {line}" for path, _, line in code)]).lower()
    tokens = _TOKEN.findall(whole)
    return Facts(
        [*_figures(text), *(replace(each, measure=NO_UNIT, sizes=(1,)) for each in constants)],
        lines | {(_posix_path(path), number) for path, number, _ in code},
        {*tokens, *(part for token in tokens for part in token.split(".")), *_COMMON_NAMES},
    )


def gains_in(text: str) -> list[str]:
    """Return each time, share and factor: a remedy needs none but a factor of size or number."""
    figures = [
        text[each.start : each.end]
        for each in _figures(text)
        if each.measure in (TIME, SHARE, RATIO) and not _OF_SIZE.match(text, each.end)
    ]
    return [*figures, *_VAGUE_GAIN.findall(text)]


def unsupported_in(text: str, facts: Facts) -> list[str]:
    """Return the lines, figures and names that are not facts."""
    lines = [
        match[0]
        for match in _LOCATION.finditer(text)
        if not all(facts.has_line(*line) for line in _lines(match))
    ]
    figures = [each for each in _figures(text) if not facts.has_quantity(each)]
    rest = _without_locations(text)
    for each in _figures(text):  # A unit is no name.
        rest = f"{rest[: each.start]}{'#' * (each.end - each.start)}{rest[each.end :]}"
    named = [token for token in _TOKEN.findall(rest) if _NAME.match(token)]
    unknown = [
        name
        for name in (*named, *_MARKED_NAME.findall(rest))
        if not any(form in facts.words for form in (name.lower(), name.lower().removesuffix("s")))
    ]
    return list(dict.fromkeys([*lines, *(text[q.start : q.end] for q in figures), *unknown]))


def _figures(text: str) -> list[Quantity]:
    """A line's number is no figure."""
    return quantities_in(_without_locations(text))


def _without_locations(text: str) -> str:
    return _LOCATION.sub(lambda match: "#" * len(match[0]), text)


def _lines(match: re.Match[str]) -> Iterator[tuple[str, int]]:
    file = _posix_path(match["file"] or match["within"] or "")
    return ((file, int(number)) for number in re.findall(r"\d+", match["at"] or match["named"]))


def _posix_path(path: str) -> str:
    return path.replace("\\", "/")
