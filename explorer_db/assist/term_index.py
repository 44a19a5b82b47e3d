"""Ranks documents against a question by the words they share; rare words count most."""

import difflib
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from explorer_db.assist.synonyms import ENGINES
from explorer_db.assist.terms import stem, terms_of, words_of

Description = Iterable[tuple[str, float]]
"""The texts of one document, each with a weight from 0 to 1."""

_HYPHENATED = re.compile(r"(\w+)-(\w+)")
_PAIR_WEIGHT = 0.5
_EXACT_FACTOR = 1.5  # For a question that has just the terms of one weighty text.
_MIN_EXACT_WEIGHT = 0.75
_MIN_TYPO_LETTERS = 5
# What any question about a profile may say, whichever query answers it.
_GENERAL = frozenset(terms_of("capture expensive cost kernel model profile run spend spent trace"))
_ENGINES = frozenset(terms_of(ENGINES))
# However rare it is, "big" says less of the query that is wanted than the noun that it goes with.
_SIZES = terms_of("big large largest small slow long high fast")
_MAX_IDF = dict.fromkeys(_GENERAL | _ENGINES, 0.7) | dict.fromkeys(_SIZES, 1.5)


@dataclass(frozen=True)
class Rank:
    """`coverage` is the share of the question that it accounts for, and `missed` the rest."""

    name: str
    score: float
    coverage: float
    missed: tuple[str, ...]


class Index:
    """The terms of some documents, and pairs of neighbouring terms."""

    def __init__(self, documents: Mapping[str, Description]) -> None:
        described = {name: list(texts) for name, texts in documents.items()}
        self._weights = {name: _weights(texts) for name, texts in described.items()}
        self._phrases = {
            name: {_gist(terms_of(t)) for t, w in texts if w >= _MIN_EXACT_WEIGHT}
            for name, texts in described.items()
        }
        self._document_frequency = Counter(
            term for weights in self._weights.values() for term in weights
        )
        texts = (text for texts in described.values() for text, _ in texts)
        self._words = sorted({word for text in texts for word in words_of(text)})

    def rank(self, question: str) -> list[Rank]:
        """Return those that share a term with the question, the best first."""
        terms = {
            word: self._term(word) for word in _joined(words_of(question), self._document_frequency)
        }
        idf = {term: self._idf(term) for term in terms.values()}
        pairs = {pair: self._idf(pair) for pair in map(" ".join, pairwise(terms.values()))}
        gist, ranks = _gist(idf), []
        for name, weights in self._weights.items():
            score = sum(weights.get(term, 0) * value for term, value in idf.items())
            if not score:
                continue
            score += _PAIR_WEIGHT * sum(weights.get(p, 0) * value for p, value in pairs.items())
            covered = sum(value for term, value in idf.items() if term in weights)
            missed = [word for word, term in terms.items() if term not in weights]
            missed = [word for word in missed if terms[word] not in _GENERAL]
            if not missed and gist and gist in self._phrases[name]:
                score *= _EXACT_FACTOR
            ranks.append(Rank(name, score, covered / sum(idf.values()), tuple(missed)))
        return sorted(ranks, key=lambda rank: (-rank.score, rank.name))

    def _idf(self, term: str) -> float:
        idf = math.log(1 + len(self._weights) / max(self._document_frequency[term], 1))
        return min(idf, _MAX_IDF.get(term, idf))

    def _term(self, word: str) -> str:
        """Return a word's term, or that of the known word that it is a typo of."""
        if stem(word) in self._document_frequency or len(word) < _MIN_TYPO_LETTERS:
            return stem(word)
        alike = [known for known in self._words if known[0] == word[0]]
        return stem(next(iter(difflib.get_close_matches(word, alike, n=1, cutoff=0.86)), word))


def _gist(terms: Iterable[str]) -> frozenset[str]:
    """Return the terms that say what is asked, whichever engine it is asked of."""
    return frozenset(terms) - _GENERAL - _ENGINES


def _joined(words: list[str], known: Mapping[str, float]) -> list[str]:
    """Make one word of two that are known as one, such as `hot spot`."""
    joined: list[str] = []
    for word in words:
        if joined and stem(joined[-1] + word) in known:
            joined[-1] += word
        else:
            joined.append(word)
    return joined


def _weights(texts: Description) -> dict[str, float]:
    weights: dict[str, float] = {}
    for text, weight in texts:
        terms = terms_of(text)
        compounds = (stem("".join(parts)) for parts in _HYPHENATED.findall(text.lower()))
        for term in (*terms, *compounds, *map(" ".join, pairwise(terms))):
            weights[term] = max(weights.get(term, 0), weight)
    return weights
