"""What any server is told when it starts."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Hosting:
    """`data_path` is a folder of the vendor's, and `seconds` the time limit of a query."""

    workspace: Path | None = None
    data_path: Path | None = None
    memory_limit: str | int | None = None
    queries: Sequence[Path] = ()
    source_roots: Sequence[Path] = ()
    seconds: float = 30

    @property
    def long_seconds(self) -> float:
        """The time limit of a report, a diff or a download."""
        return 10 * self.seconds
