"""Finds the words with which a sentence asks for the opposite of a remedy."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from explorer_db.assist.terms import stem, terms_of

# What follows one of these, to the end of its clause, is what the sentence wants less of.
_AGAINST = re.compile(
    r"\b(?:not|cannot|dont|never|no|nothing|avoid\w*|stop|skip|ignore|instead of|rather than"
    r"|without|prevent\w*|eliminat\w*|remov\w*|drop\w*|disabl\w*|undo|replac\w*|reduc\w*"
    r"|minimi[sz]\w*|from|out of|off)\b|n['\u2019]t\b"
)
_CLAUSE_END = re.compile(
    r"[,;:()]|[.!?](?:\s|$)|\b(?:and|but|by|so|then|which|when|while|into|with)\b"
    r"|(?<!not )(?<!need )\bto\b(?! (?:the|hbm|sbuf)\b)"
)
_FROM_TO = re.compile(r"(\bfrom\b[^,;:]*?)\bto\b")
# A condition or a reason says how things are, and asks for nothing.
_ASIDE = re.compile(r"\b(?:if|because|since|unless)\b.*?(?=[,;:]|[.!?](?:\s|$)|$)")
_CONDITION = re.compile(r"\b(?:if|when|where) ([^,;:.]+)", re.IGNORECASE)
_BRANCH = re.compile(r"\bIf ([^,]+), (.+?)\.(?:\s|$)")
_FLAG = re.compile(r"--\w[\w-]*")
_SCOPE = re.compile(r"\b((?:Outside|Inside|In|On) [^,.]+), ([^.]+)")
_COMPARATIVES = {"later", "earlier", "smaller", "larger", "narrower", "wider"}
_WORD = re.compile(r"[^\W_]+(?:_[^\W_]+)*")
_OPPOSITES = [
    ("sbuf chip", "hbm dram host"),
    ("bf16 fp16 bfloat16 float16 narrower", "fp32 float32 fp64 wider"),
    ("larger bigger longer increase raise several more", "smaller shorter shrink decrease less"),
    ("inside within innermost", "outside outermost"),
    ("later second subsequent", "earlier first"),
    ("before beforehand", "after afterwards"),
    ("both two", "single only"),
    ("fuse merge combine", "split separate separately unfuse"),
    ("contiguous", "strided scattered"),
    ("evenly equal equally", "unevenly unequal unequally"),
]
_SIDES = [(set(one.split()), set(other.split())) for one, other in _OPPOSITES]
_MORE, _FEWER = {"more", "several", "additional", "extra"}, {"fewer", "less", "one", "single"}


@dataclass(frozen=True)
class _Wishes:
    """The words of a text that it asks for, and those that it asks to be rid of."""

    wanted: list[str]
    unwanted: list[str]


def contradictions(text: str, remedy: str, title: str, symptom: str) -> list[str]:
    """Return the words of `text` that go against the remedy for a symptom."""
    said, advised = _wishes(text), _wishes(remedy)
    found = [
        *_negated(said, advised, symptom),
        *_denied_by_remedy(said, advised, symptom),
        *_opposites(said.wanted, advised.wanted),
        *_misplaced_conditions(text, remedy),
        *_miscompared(said.wanted, advised.wanted),
        *_missing_flags(text, remedy),
        *_miscounts(said.wanted, advised.wanted, title),
    ]
    return list(dict.fromkeys(found))


def _wishes(text: str) -> _Wishes:
    wishes = _Wishes([], [])
    for clause in _CLAUSE_END.split(_FROM_TO.sub(r"\1,", _ASIDE.sub("", text.lower()))):
        wanted, *unwanted = _AGAINST.split(clause)
        wishes.wanted.extend(_WORD.findall(wanted))
        wishes.unwanted.extend(_WORD.findall(" ".join(unwanted)))
    return wishes


def _terms(words: list[str]) -> set[str]:
    return set(terms_of(" ".join(words)))


def _negated(said: _Wishes, advised: _Wishes, symptom: str) -> Iterator[str]:
    """Yield what the remedy asks for, and the text is against: "do not fuse the loops"."""
    means = _terms(advised.wanted) - _terms([*advised.unwanted, symptom])
    return (word for word in said.unwanted if _terms([word]) & means)


def _denied_by_remedy(said: _Wishes, advised: _Wishes, symptom: str) -> Iterator[str]:
    """Yield what the remedy is against, and the text asks for: "use gathers"."""
    shunned = _terms(advised.unwanted) - _terms([*advised.wanted, symptom])
    return (word for word in said.wanted if _terms([word]) & shunned)


def _opposites(said: list[str], advised: list[str]) -> Iterator[str]:
    """Of two opposites the last counts, so "cast fp32 to bf16" asks for bf16."""
    for one, other in _SIDES:
        for right, wrong in ((one, other), (other, one)):
            if right.intersection(advised) and not wrong.intersection(advised):
                named = [word for word in said if word in right | wrong]
                yield from wrong.intersection(named[-1:])


def _misplaced_conditions(text: str, remedy: str) -> Iterator[str]:
    """Yield a condition of the remedy that the text has without what follows from it."""
    said = _stems(text)
    for condition, step in _BRANCH.findall(remedy):
        own = _stems(step) - _stems(f"use {remedy.replace(step, '')}")
        for match in _CONDITION.finditer(text):
            if terms_of(match[1]) == terms_of(condition) and own and not own & said:
                yield match[0]


def _stems(text: str) -> set[str]:
    """Unlike in a search, dma_transpose is one word."""
    return {stem(word) for word in _WORD.findall(text.lower()) if terms_of(word)}


def _miscompared(said: list[str], advised: list[str]) -> Iterator[str]:
    """Yield a comparative that the remedy says of something else: "a later kernel"."""
    for word, noun in pairwise(said):
        nouns = {stem(after) for each, after in pairwise(advised) if each == word}
        if word in _COMPARATIVES and nouns and terms_of(noun) and stem(noun) not in nouns:
            yield f"{word} {noun}"


def _missing_flags(text: str, remedy: str) -> Iterator[str]:
    """Yield a flag that is given without the others of its command, or without its scope."""
    given = set(_FLAG.findall(text))
    for clause in _CLAUSE_END.split(remedy):
        if not (flags := set(_FLAG.findall(clause))) <= given:
            yield from sorted(flags & given)
    for scope, step in _SCOPE.findall(remedy):
        if scope.lower() not in text.lower():
            yield from sorted(given.intersection(_FLAG.findall(step)))


def _miscounts(said: list[str], advised: list[str], title: str) -> Iterator[str]:
    """Yield "more" of what the title blames, and "fewer" of what the remedy wants more of."""
    blamed = set(terms_of(title))
    needed = {stem(noun) for count, noun in pairwise(advised) if count in _MORE}
    for count, noun in pairwise(said):
        if stem(noun) in (blamed - needed if count in _MORE else needed if count in _FEWER else ()):
            yield f"{count} {noun}"
