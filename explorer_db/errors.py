"""The errors and warnings that explorer-db raises."""

import difflib
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import takewhile
from types import FrameType


class ExplorerError(Exception):
    """The base of every error. Its message names the cause and, where there is one, the remedy."""

    def _render_traceback_(self) -> list[str]:
        """Have IPython show the message and the caller's own lines, and none of this package's."""
        import traceback

        calls = takewhile(
            lambda call: _package(call[0]) != __package__, traceback.walk_tb(self.__traceback__)
        )
        own = traceback.StackSummary.extract(c for c in calls if _package(c[0]) != "IPython")
        lines = [f"  in line {call.lineno}: {call.line}" for call in own]
        return [f"{type(self).__name__}: {self}", *lines]


class UsageError(ExplorerError):
    """An argument or setting has a value that cannot be used."""


class NotFoundError(ExplorerError):
    """No profile, file, trace, table or saved query has that name."""


class InputError(ExplorerError):
    """A capture cannot be read."""


class StoreError(ExplorerError):
    """A profile cannot be written, opened or removed."""


class S3Error(ExplorerError):
    """S3 cannot be reached or refuses a request, or an object changed while it was in use."""


class QueryError(ExplorerError):
    """A statement or a saved query failed."""


class StoppedError(QueryError):
    """Work on a confined profile was cancelled or, if `timed_out`, ran past its time limit."""

    def __init__(self, message: str, timed_out: bool = False) -> None:
        super().__init__(message)
        self.timed_out = timed_out


class ClusterError(ExplorerError):
    """A scheduler cannot be reached, or its workers cannot do the work."""


class ModelError(ExplorerError):
    """A language model cannot be reached, or its reply cannot be used."""


class ExplorerWarning(UserWarning):
    """A loss in a capture, or a hint that a result may not mean what it seems to."""


_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Gather this thread's warnings in a list. `warnings.catch_warnings` takes every thread's."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def warn(message: str) -> None:
    """Issue an `ExplorerWarning` that points at the caller's code, outside this package."""
    if (messages := _collected.get()) is not None:
        messages.append(message)
        return
    import inspect

    frame: FrameType | None = inspect.currentframe()
    level = 1
    while frame and _package(frame) == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ExplorerWarning, stacklevel=level)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return a sentence, with a space before it, that offers the closest names; or nothing."""
    spelled = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), spelled, n=3, cutoff=0.6)
    return f" Did you mean {' or '.join(spelled[name] for name in close)}?" if close else ""


def some(names: Sequence[str]) -> str:
    """Return the first few names, and count the rest."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if names[3:] else "")
