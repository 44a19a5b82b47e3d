"""An ingest issue: a row of the table IngestIssue."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["info", "warning", "error"]


@dataclass(frozen=True)
class Issue:
    """Something skipped, repaired or doubted. The loader adds up the counts of equal issues.

    `message` is a sentence without the count or the path; `path` is the trace's unless given.
    With `loses_events` the trace's totals are lower bounds, and it is marked `is_sampled`.
    """

    code: str
    severity: Severity
    message: str
    count: int = 1
    location: str | None = None
    path: str | None = None
    loses_events: bool = False

    @property
    def is_loss(self) -> bool:
        """Whether part of the capture is missing because of it."""
        return self.severity == "error" or self.loses_events
