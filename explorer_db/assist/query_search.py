"""Finds the saved queries that are nearest to a question, with no language model."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from explorer_db.assist.intents import can_answer, command_for
from explorer_db.assist.synonyms import ENGINES
from explorer_db.assist.term_index import Index, Rank
from explorer_db.definitions.queryfile import SavedQuery

MAX_NEAREST = 5
VIEWER_SUBJECT = "viewer"
"""The subject of the queries that feed the viewer. One with keywords is offered, but never run."""

_MIN_COVERAGE = 0.6
_MIN_LEAD = 1.25
_MIN_SCORE = 2.5
_MIN_SCORE_IF_COVERED = 1.5  # For a query that accounts for every word.
_SUBJECTS = frozenset(f"HBM SBUF PSUM DMA CPU host {ENGINES}".lower().split())
"""Fragmentation of HBM is not that of SBUF, however rare the word that they share."""
_ENGINE_COLUMNS = ("engine", "busiest_engine", "unit")  # A query with one is about every engine.
_EMPTY_PENALTY = 0.75  # What is left of the score of a query whose tables are empty.


@dataclass(frozen=True)
class Match:
    """`winner` is set if one query stands out. `missed` are the words that it has nothing on.

    `command` is set instead if the question is for one, such as `whatif`.
    """

    nearest: tuple[SavedQuery, ...]
    winner: SavedQuery | None = None
    missed: tuple[str, ...] = ()
    command: str | None = None


def match(
    question: str, queries: Iterable[SavedQuery], filled: Collection[str] | None = None
) -> Match:
    """Rank the queries. `filled` names the tables that have rows, if that is known."""
    named = {q.name: q for q in queries if q.subject != VIEWER_SUBJECT or q.keywords}
    index = _index(tuple(named.values()))
    ranks = [_penalize_empty(filled, rank, named[rank.name]) for rank in index.rank(question)]
    ranks.sort(key=lambda rank: -rank.score)
    nearest = tuple(named[rank.name] for rank in ranks[:MAX_NEAREST])
    if command := command_for(question):
        return Match(nearest, command=command)
    if not _is_clear(ranks) or not _can_answer(nearest[0], question):
        return Match(nearest)
    return Match(nearest, nearest[0], ranks[0].missed)


def has_data(query: SavedQuery, filled: Collection[str]) -> bool:
    """Tell whether any table that the query needs has rows."""
    return not query.needs or any(table in filled for table in query.needs)


@lru_cache(maxsize=2)
def _index(queries: tuple[SavedQuery, ...]) -> Index:
    return Index({query.name: _description(query) for query in queries})


def _description(query: SavedQuery) -> Iterator[tuple[str, float]]:
    yield query.name, 1
    yield query.question, 0.9
    yield from ((keyword, 0.8) for keyword in query.keywords)
    yield from ((column.name, 0.35) for column in query.columns)
    yield from ((column.description, 0.15) for column in query.columns)
    yield query.notes, 0.15
    if any(column.name in _ENGINE_COLUMNS for column in query.columns):
        yield ENGINES, 0.5


def _penalize_empty(filled: Collection[str] | None, rank: Rank, query: SavedQuery) -> Rank:
    if filled is None or has_data(query, filled):
        return rank
    return replace(rank, score=rank.score * _EMPTY_PENALTY)


def _can_answer(query: SavedQuery, question: str) -> bool:
    if query.subject == VIEWER_SUBJECT or any(each.required for each in query.parameters):
        return False
    return can_answer(" ".join((query.question, *query.keywords)), question)


def _is_clear(ranks: list[Rank]) -> bool:
    if not ranks or ranks[0].coverage < _MIN_COVERAGE:
        return False
    missed = ranks[0].missed
    if ranks[0].score < (_MIN_SCORE if missed else _MIN_SCORE_IF_COVERED) or _SUBJECTS & {*missed}:
        return False
    return len(ranks) == 1 or ranks[0].score >= _MIN_LEAD * ranks[1].score
