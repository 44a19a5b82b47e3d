"""The progress callback."""

from collections.abc import Callable

Progress = Callable[[str, float | None], None]
"""Called, from any thread, with what is being done and the fraction finished, if known."""


def silent(activity: str, fraction: float | None) -> None:
    """Report nothing."""
