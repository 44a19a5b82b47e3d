"""Notices a capture that is still being written."""

from collections.abc import Iterable

from explorer_db.common.issues import Issue
from explorer_db.io.files import InputFile


class Watch:
    """Notes how files stand before they are read. A cut between two records shows no other way."""

    def __init__(self, files: Iterable[InputFile]) -> None:
        self._states = {file: _state(file) for file in files}

    def issues(self) -> list[Issue]:
        """Return an error for each file that has changed since."""
        message = (
            "The file changed while it was read, so its totals may be too low. "
            "Read it again once it is complete."
        )
        changed = [file for file, state in self._states.items() if _state(file) != state]
        return [Issue("still_written", "error", message, path=file.shown) for file in changed]


def _state(file: InputFile) -> tuple[int, int] | None:
    try:
        status = file.path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
