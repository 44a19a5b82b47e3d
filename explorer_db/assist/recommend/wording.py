"""Decides whether a model's sentence may stand for the remedy of one finding.

The checks are lexical and lean towards refusing, since that costs only the model's wording.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from explorer_db.assist.recommend.contradiction import contradictions
from explorer_db.assist.recommend.fact_check import facts_in, gains_in, unsupported_in
from explorer_db.assist.terms import terms_of

MAX_LENGTH = 400
"""A sentence must be shorter: one of this length was cut off by the server."""

_MIN_REMEDY_TERMS = 2
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+")


@dataclass(frozen=True)
class Basis:
    """What a sentence may draw on. `code` has a file, a number and a text for a line."""

    title: str
    place: str
    measured: str
    remedy: str
    tensor: str | None = None
    code: Sequence[tuple[str, int, str]] = ()

    @property
    def symptom(self) -> str:
        """What is wrong, and where."""
        return f"{self.title}. {self.place}. {self.measured}"

    @property
    def terms(self) -> set[str]:
        """The terms of all its texts."""
        return set(terms_of(" ".join([self.symptom, self.remedy, *(c[-1] for c in self.code)])))


@dataclass(frozen=True)
class Objection:
    """Why a sentence is not shown, and the `things` in it that the finding does not support."""

    reason: str
    things: Sequence[str] = ()


def objection(text: str, basis: Basis) -> Objection | None:
    """Return what is wrong with a sentence, if anything."""
    if len(text) >= MAX_LENGTH:
        return Objection("is too long, or was cut off")
    facts = facts_in([basis.symptom, basis.remedy], basis.code)
    if gains := gains_in(text):
        return Objection("states a time or a gain, which only the report may", gains)
    if unknown := unsupported_in(text, facts):
        return Objection("has a figure, name or line that is not in the finding", unknown)
    if not _is_about_remedy(text, basis):
        return Objection("is not about the finding's remedy")
    if opposed := contradictions(text, basis.remedy, basis.title, basis.symptom):
        return Objection("may contradict the finding's remedy", opposed)
    return None


def _is_about_remedy(text: str, basis: Basis) -> bool:
    """It must say more than the symptom, and half of each sentence must be the finding's terms."""
    remedy, symptom = set(terms_of(basis.remedy)), set(terms_of(basis.symptom))
    sentences = [set(terms_of(sentence)) for sentence in _SENTENCE_END.split(text)]
    shared = (remedy - symptom).intersection(terms_of(text))
    return len(shared) >= _MIN_REMEDY_TERMS and all(
        2 * len(terms & basis.terms) >= len(terms) for terms in sentences
    )
