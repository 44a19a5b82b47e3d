"""Reduces English, and the names of columns and tables, to terms that can be compared."""

import re
from functools import lru_cache

import snowballstemmer

from explorer_db.assist.synonyms import ENGINES, with_usual_names

_STOP_WORDS_TEXT = """
    a about across actually all also am an and any anything are as at be been being both but by can
    compare could did do does doing done during each else ever every far find for from get gets
    getting give goes got had has have having help here how i if in instead into is it its just kind
    know let like list look looks lot lots many me more most much my need no not of off on one ones
    or our out per please quick really s see should show so some something such t tell than that the
    their them then there these they thing things this those through to too up us versus very vs
    want was way we were what whats where whether which while who why will with would you your
"""
_STOP_WORDS = frozenset(_STOP_WORDS_TEXT.split())
_COMPARATIVE = re.compile(r"^(slow|long|short|small|high|low)(?:er|est)$")
_BRITISH = re.compile(r"(?<=\w{3})is(e|ed|es|ing|ation|ations)$")


def words_of(text: str) -> list[str]:
    """Return the words that carry meaning, in lower case and with synonyms replaced."""
    return [word for word in with_usual_names(text).split() if word not in _STOP_WORDS]


@lru_cache(maxsize=1 << 14)
def stem(word: str) -> str:
    """Return what a word has in common with its other forms and its American spelling."""
    if word in ENGINES.lower().split():  # The stemmer would make "tensor" of TensorE.
        return word
    plain = _BRITISH.sub(r"iz\1", _COMPARATIVE.sub(r"\1", word))
    stemmed: str = snowballstemmer.stemmer("english").stemWord(plain)
    return stemmed


def terms_of(text: str) -> list[str]:
    """Return the stems of the words that carry meaning."""
    return [stem(word) for word in words_of(text)]
