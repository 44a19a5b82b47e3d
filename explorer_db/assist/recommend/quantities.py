"""Reads the figures in a sentence, each with its unit, and tells whether two are the same."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

NO_UNIT, TIME, SHARE, RATIO = "", "time", "share", "ratio"

_TIMES = {
    "ns nsec nanosecond": 1,
    "us \u00b5s \u03bcs usec microsecond": 10**3,
    "ms msec millisecond": 10**6,
    "s sec second": 10**9,
    "min minute": 60 * 10**9,
    "hr hrs hour": 3600 * 10**9,
    "day": 86400 * 10**9,
}
_PREFIXES = ("", "k kilo", "m mega", "g giga", "t tera", "p peta")
_ONES = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: at for at, word in enumerate(_ONES.split(), start=1)}
_WORDS |= {word: 10 * at for at, word in enumerate(_TENS.split(), start=2)}
_FACTORS = {"twice": 2, "doubles": 2, "triples": 3, "quadruples": 4}
_MAX_ROUNDING = Decimal("0.1")
_MAX_TRUNCATION = Decimal("0.01")


def _units() -> Iterator[tuple[str, tuple[str, tuple[int, ...]]]]:
    """Yield each spelling, what it measures, and its sizes: people write KB for KiB too."""
    for names, size in _TIMES.items():
        for name in names.split():
            yield from ((name + s, (TIME, (size,))) for s in ("", "s" * (len(name) > 2)))
    for power, prefixes in enumerate(_PREFIXES):
        short, long = prefixes.split() or ("", "")
        decimal, binary = 1000**power, 1024**power
        sizes = dict.fromkeys((f"{short}b", f"{long}byte", f"{long}bytes"), (decimal, binary))
        for name, each in (sizes | {f"{short}ib": (binary, binary)}).items():
            yield name, ("bytes", each)
            yield from ((name + per, ("bytes/s", each)) for per in ("/s", "/sec", " per second"))
        for name in (f"{short}flop", f"{short}flops"):
            yield from ((name, ("flops", (decimal,))), (f"{name}/s", ("flops/s", (decimal,))))
        yield f"{short}hz", ("frequency", (decimal,))
    yield from ((name, (SHARE, (1,))) for name in ("%", "percent", "per cent", "pct"))
    yield from ((f"percentage point{s}", (SHARE, (1,))) for s in ("", "s"))
    yield from ((f"order{s} of magnitude", ("magnitude", (1,))) for s in ("", "s"))
    yield from ((name, (RATIO, (1,))) for name in ("x", "\u00d7", "times", "fold"))
    yield from ((name, ("cycles", (1,))) for name in ("cycle", "cycles"))
    yield from (("thousand", (NO_UNIT, (10**3,))), ("million", (NO_UNIT, (10**6,))))
    yield "billion", (NO_UNIT, (10**9,))


_UNITS = dict(_units())
_NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[+-]?\d\d?(?!\d))?|(?<![\w.])\.\d+"
_UNIT = "|".join(map(re.escape, sorted(_UNITS, key=len, reverse=True)))
_WORD = "|".join((*_WORDS, "hundred"))
# Markdown may come between a number and its unit. The x of 128x512 is no unit.
_SUFFIX = rf"[*_`]{{0,3}}[ -]?[*_`]{{0,3}}(?![x\u00d7] ?\d)(?P<unit>{_UNIT})(?:(?<=%)|(?![a-z_]))"
_FIGURE = re.compile(
    r"(?P<factor>factor of |\bx(?=[\d.]+ (?:faster|speed)))?"
    r"(?:(?<![a-z\d])(?<![a-z\d]_)|(?<=\dx)|(?(factor)|(?!)))"
    rf"(?:(?P<number>{_NUMBER})|(?P<word>(?:{_WORD})(?:[ -](?:{_WORD})){{0,3}})(?!s\b))"
    rf"(?:{_SUFFIX}|(?(word)(?!)|(?P<other>(?!x\d)[a-z]+)?))"
    r"|\b(?P<multiple>twice(?= as\b)|doubles|triples|quadruples)\b",
    re.IGNORECASE,
)
_PLURAL = re.compile(r" ([a-z]{3,}s)\b")
_RANGE = re.compile(r" ?(?:[-\u2013\u2014]|to) ?")


@dataclass(frozen=True)
class Quantity:
    """A figure that stands from `start` to `end` of a text. `sizes` are what its unit may mean.

    `noun` is the plural that follows a bare number, as in 64 transfers.
    """

    number: Decimal
    measure: str
    sizes: tuple[int, ...]
    start: int
    end: int
    noun: str = ""

    def restates(self, fact: "Quantity") -> bool:
        """Tell whether this is the fact, perhaps rounded or in another unit of the same measure."""
        value = fact.number * fact.sizes[0]
        if self.noun and fact.noun and self.noun != fact.noun:
            return False
        return self.measure == fact.measure and any(self._rounds(value / n) for n in self.sizes)

    def _rounds(self, value: Decimal) -> bool:
        """Zeros at the end may be rounding, but only after two digits: 110 for 112.6, not 100."""
        _, digits, exponent = self.number.as_tuple()
        zeros = len(digits) - max(len("".join(map(str, digits)).rstrip("0")), 2)
        step = Decimal(10) ** (int(exponent) + (max(zeros, 0) if exponent == 0 else 0))
        is_rounded = abs(value - self.number) <= min(step / 2, value * _MAX_ROUNDING)
        return is_rounded or 0 <= value - self.number < min(step, value * _MAX_TRUNCATION)


def quantities_in(text: str) -> list[Quantity]:
    """Return the figures of a text. Digits inside a name, as in bf16, are not one."""
    found: list[Quantity] = []
    for match in reversed(list(_FIGURE.finditer(text))):
        unit = (match["unit"] or match["other"] or NO_UNIT).lower()
        measure, sizes = _UNITS.get(unit, (unit, (1,)))
        if match["multiple"] or (match["factor"] and not unit):
            measure = RATIO
        elif not unit and found and _RANGE.fullmatch(text, match.end(), found[-1].start):
            measure, sizes = found[-1].measure, found[-1].sizes  # As in 20-30%.
        written = (match["number"] or "").replace(",", "")
        number = Decimal(written or _spelled(match["word"] or match["multiple"]))
        noun = _PLURAL.match(text, match.end()) if measure == NO_UNIT else None
        found.append(Quantity(number, measure, sizes, *match.span(), noun[1] if noun else ""))
    return found[::-1]


def _spelled(words: str) -> int:
    number = 0
    for word in re.split("[ -]", words.casefold()):
        if word == "hundred":
            number = max(number, 1) * 100
        else:
            number += _WORDS.get(word) or _FACTORS.get(word, 0)
    return number
