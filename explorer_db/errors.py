"""The errors and warnings that explorer-db raises."""

import difflib
import warnings
from collections.abc import Iterable
from types import FrameType


class ExplorerError(Exception):
    """The base of every error. Its message names the cause and, where there is one, the remedy."""


class UsageError(ExplorerError):
    """An argument or setting has a value that cannot be used."""


class NotFoundError(ExplorerError):
    """No profile, file, trace, table or saved query has that name."""


class InputError(ExplorerError):
    """A capture cannot be read."""


class StoreError(ExplorerError):
    """A profile cannot be written, opened or removed."""


class QueryError(ExplorerError):
    """A statement or a saved query failed."""


class ClusterError(ExplorerError):
    """A scheduler cannot be reached, or its workers cannot do the work."""


class ExplorerWarning(UserWarning):
    """A loss in a capture, or a hint that a result may not mean what it seems to."""


def warn(message: str) -> None:
    """Issue an `ExplorerWarning` that points at the caller's code, outside this package."""
    import inspect

    frame: FrameType | None = inspect.currentframe()
    level = 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "explorer_db":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ExplorerWarning, stacklevel=level)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence, with a space before it, that offers the closest names; or nothing."""
    spelled = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), spelled, n=3, cutoff=0.6)
    return f" Did you mean {' or '.join(spelled[name] for name in close)}?" if close else ""
