"""Skips the files that a profiler converted from a recording which has been loaded."""

from explorer_db.common.issues import Issue
from explorer_db.ingestion.plan import Task


class Superseded:
    """Goes by the names that each format's `supersedes` gives, so no rows are compared."""

    def __init__(self) -> None:
        self._originals: dict[tuple[str, str], str] = {}

    def add(self, task: Task) -> None:
        """Note a task that was loaded."""
        first = task.files[0]
        for name in task.format.supersedes(task.files) if task.format.supersedes else ():
            self._originals[first.folder, name] = first.shown

    def issue_for(self, task: Task) -> Issue | None:
        """Return why a task is to be skipped, if it is."""
        first = task.files[0]
        if original := self._originals.get((first.folder, first.name)):
            message = f"It was made from {original}, which was loaded instead."
            return Issue("same_recording", "info", message, path=first.shown)
        return None
