"""Flags each figure and source line in a model's text that the evidence does not have."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from explorer_db.assist.recommend.quantities import NO_UNIT, Quantity, quantities_in

UNSUPPORTED = "[not in the evidence]"
BORROWED = "[not from this finding]"

_FILE = r"(?<![\w./\\-])[\w./\\-]+\.[a-z]\w*"
_LINES = r"\d{1,9}(?:[-\u2013]\d{1,9})?(?!\.?\d)"
_LOCATION = re.compile(
    rf"(?P<file>{_FILE})(?::|#L|`?,? (?:at |on )?\(?line )(?P<at>{_LINES})"
    rf"|\b(?P<named>line {_LINES}|lines {_LINES}(?:(?:,? and |, | to ){_LINES})*)"
    rf"(?: (?:of|in) `?(?P<within>{_FILE}))?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Facts:
    """The figures that a model was given, and the source lines, each a path and a number."""

    quantities: Sequence[Quantity]
    lines: Collection[tuple[str, int]]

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
    return Facts(
        [*_figures(text), *(replace(each, measure=NO_UNIT, sizes=(1,)) for each in constants)],
        lines | {(_posix_path(path), number) for path, number, _ in code},
    )


def flagged(text: str, facts: Facts, own: Facts | None = None) -> tuple[str, list[str]]:
    """Return the text with a flag after each thing that is not a fact, and those things.

    With `own`, a figure that has a unit must also be among those facts.
    """
    flags = [
        (*match.span(), UNSUPPORTED)
        for match in _LOCATION.finditer(text)
        if not all(facts.has_line(*line) for line in _lines(match))
    ]
    for quantity in _figures(text):
        if not facts.has_quantity(quantity):
            flags.append((quantity.start, quantity.end, UNSUPPORTED))
        elif own and quantity.measure != NO_UNIT and not own.has_quantity(quantity):
            flags.append((quantity.start, quantity.end, BORROWED))
    things = [text[start:end] for start, end, _ in sorted(flags)]
    for _, end, flag in sorted(flags, reverse=True):
        text = f"{text[:end]} {flag}{text[end:]}"
    return text, things


def _figures(text: str) -> list[Quantity]:
    """A line's number is no figure."""
    return quantities_in(_LOCATION.sub(lambda match: "#" * len(match[0]), text))


def _lines(match: re.Match[str]) -> Iterator[tuple[str, int]]:
    file = _posix_path(match["file"] or match["within"] or "")
    return ((file, int(number)) for number in re.findall(r"\d+", match["at"] or match["named"]))


def _posix_path(path: str) -> str:
    return path.replace("\\", "/")
