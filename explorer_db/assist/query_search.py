"""Finds the saved queries that are nearest to a question, with no language model."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from explorer_db.assist.term_index import Index, Rank
from explorer_db.definitions.queryfile import SavedQuery

MAX_NEAREST = 5
VIEWER_SUBJECT = "viewer"
"""The subject of the queries that feed the timeline, and answer no question."""

_MIN_COVERAGE = 0.6
_MIN_LEAD = 1.25
_MIN_SCORE = 2.5
_EMPTY_PENALTY = 0.75  # What is left of the score of a query whose tables are empty.
_NEGATION = re.compile(
    r"\b(?:(?<!or )not|no|non|none|nothing|never|neither|cannot|without|except|excluding|outside"
    r"|off(?![- ]chip)|other than|apart from|\w+n['\u2019]t|(?:is|are|was|were|do|does|did)nt)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Match:
    """`winner` is set if one query stands out. `missed` are the words that it has nothing on."""

    nearest: tuple[SavedQuery, ...]
    winner: SavedQuery | None = None
    missed: tuple[str, ...] = ()


def match(
    question: str, queries: Iterable[SavedQuery], filled: Collection[str] | None = None
) -> Match:
    """Rank the queries. `filled` names the tables that have rows, if that is known."""
    named = {query.name: query for query in queries if query.subject != VIEWER_SUBJECT}
    index = Index({name: _description(query) for name, query in named.items()})
    ranks = [_penalize_empty(filled, rank, named[rank.name]) for rank in index.rank(question)]
    ranks.sort(key=lambda rank: -rank.score)
    nearest = tuple(named[rank.name] for rank in ranks[:MAX_NEAREST])
    if not _is_clear(ranks) or not _can_answer(nearest[0], question):
        return Match(nearest)
    return Match(nearest, nearest[0], ranks[0].missed)


def has_data(query: SavedQuery, filled: Collection[str]) -> bool:
    """Tell whether any table that the query needs has rows."""
    return not query.needs or any(table in filled for table in query.needs)


def _description(query: SavedQuery) -> Iterator[tuple[str, float]]:
    yield query.name, 1
    yield query.question, 0.9
    yield from ((keyword, 0.8) for keyword in query.keywords)
    yield from ((column.name, 0.35) for column in query.columns)
    yield from ((column.description, 0.15) for column in query.columns)
    yield query.notes, 0.15


def _penalize_empty(filled: Collection[str] | None, rank: Rank, query: SavedQuery) -> Rank:
    if filled is None or has_data(query, filled):
        return rank
    return replace(rank, score=rank.score * _EMPTY_PENALTY)


def _can_answer(query: SavedQuery, question: str) -> bool:
    """The ranking is blind to "not", so it would choose the opposite of what was asked."""
    own = " ".join((query.question, *query.keywords))
    if _NEGATION.search(question) and not _NEGATION.search(own):
        return False
    return not any(parameter.required for parameter in query.parameters)


def _is_clear(ranks: list[Rank]) -> bool:
    if not ranks or ranks[0].coverage < _MIN_COVERAGE or ranks[0].score < _MIN_SCORE:
        return False
    return len(ranks) == 1 or ranks[0].score >= _MIN_LEAD * ranks[1].score
