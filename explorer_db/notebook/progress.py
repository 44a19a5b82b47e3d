"""A progress bar under a notebook's cell, which goes when the cell ends."""

import sys
import threading
import time
from contextvars import Context, copy_context
from functools import cache
from html import escape
from typing import Any

from explorer_db.common.escape import one_line
from explorer_db.common.progress import Progress, silent

_DELAY_SECONDS = 2.0
_INTERVAL_SECONDS = 0.5


def or_in_cell(progress: Progress) -> Progress:
    """Return the caller's own callback or, in a Jupyter kernel, one that shows a bar."""
    if progress is not silent or "ipykernel" not in sys.modules:
        return progress
    from IPython import get_ipython

    shell = get_ipython()
    return _bar_of(shell) if hasattr(shell, "kernel") else progress


class _Bar:
    """Shows work that is reported once a cell has run for a while."""

    def __init__(self, shell: Any) -> None:
        self._lock = threading.Lock()
        self._shown: Any = None
        self._cell: Context | None = None
        self._due = 0.0
        self._begin()
        shell.events.register("pre_run_cell", self._begin)
        shell.events.register("post_run_cell", self._end)

    def __call__(self, activity: str, fraction: float | None) -> None:
        with self._lock:
            if self._cell is None or time.monotonic() < self._due:
                return
            self._due = time.monotonic() + _INTERVAL_SECONDS
            value = "" if fraction is None else f' value="{fraction:.3f}"'
            bar = f"<progress{value}></progress> {escape(one_line(activity))}"
            # The kernel knows the cell by context variables, which a reporting thread lacks.
            self._cell.run(self._show, {"text/html": bar, "text/plain": one_line(activity)})

    def _begin(self, _: object = None) -> None:
        with self._lock:
            self._cell, self._due = copy_context(), time.monotonic() + _DELAY_SECONDS

    def _end(self, _: object) -> None:
        with self._lock:
            if self._shown:
                self._show({"text/plain": ""})
            self._cell = self._shown = None

    def _show(self, forms: dict[str, str]) -> None:
        from IPython.display import display

        if self._shown:
            self._shown.update(forms, raw=True)
        else:
            self._shown = display(forms, raw=True, display_id=True)


_bar_of = cache(_Bar)
