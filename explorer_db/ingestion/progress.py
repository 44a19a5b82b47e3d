"""Turns the bytes that readers take, on any thread, into a fraction of the whole plan."""

import threading
from collections.abc import Sequence
from functools import partial

from explorer_db.common.progress import Progress
from explorer_db.ingestion.plan import Task


class ProgressMeter:
    """Counts the reads of the tasks' files. A file that is read twice counts once."""

    def __init__(self, tasks: Sequence[Task], progress: Progress) -> None:
        self._left = {task.files[0]: task.size for task in tasks}
        self._total = sum(self._left.values())
        self._progress = progress
        self._done = 0
        self._lock = threading.Lock()
        for task in tasks:
            for file in task.files:
                file.on_read = partial(self._advance, task)
        self._advance(tasks[0], 0)

    def finish(self, task: Task) -> None:
        """Count the rest of a task's bytes."""
        self._advance(task, self._total)

    def _advance(self, task: Task, count: int) -> None:
        first = task.files[0]
        activity = f"Reading {first.folder if task.files[1:] else first.relative.name}"
        with self._lock:
            count = min(count, self._left[first])
            self._left[first] -= count
            self._done += count
            self._progress(activity, self._done / max(self._total, 1))
