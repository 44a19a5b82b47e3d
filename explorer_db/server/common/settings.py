"""The settings of both servers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class BaseSettings:
    """`data_path` is a folder of the vendor's, and `time_limit` a query's, in seconds."""

    workspace: Path | None = None
    data_path: Path | None = None
    memory_limit: str | int | None = None
    queries: Sequence[Path] = ()
    source_roots: Sequence[Path] = ()
    time_limit: float = 30

    @property
    def long_time_limit(self) -> float:
        """The time limit of a report, a diff or a download."""
        return 10 * self.time_limit
