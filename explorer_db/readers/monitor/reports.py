"""Finds the reports in a log, whatever lies between them."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from explorer_db.errors import InputError
from explorer_db.readers.base import Issue
from explorer_db.readers.files import InputFile

MAX_REPORT_CHARACTERS = 4 << 20
MAX_BROKEN_OBJECTS = 5000

Report = dict[str, Any]

_KEYS = ("neuron_runtime_data", "system_data", "instance_info", "neuron_hardware_info")
_OBJECT = re.compile(r'\{\s*"')
_BEGUN = re.compile(r'\{\s*("\w*)?\s*\Z')
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)


class Reports:
    """The reports of one log. `issues` is complete once it has been iterated."""

    def __init__(self, file: InputFile) -> None:
        self._file = file
        self._broken = 0
        self._lost = 0
        self._passed: Counter[str] = Counter()  # Reports' keys in the text since the last report.

    def __iter__(self) -> Iterator[Report]:
        with self._file.open_utf8() as raw:
            stream = io.TextIOWrapper(raw, "utf-8", errors="replace", newline="")
            text, at, ended = "", 0, False
            while not ended:
                more = stream.read(MAX_REPORT_CHARACTERS)
                text, at, ended = text[at:] + more, 0, not more
                # Whatever starts before this ends within the text, or is over the limit.
                last = len(text) if ended else len(text) - MAX_REPORT_CHARACTERS
                while at < last:
                    report, at = self._next(text, at, last)
                    if report is not None:
                        yield report
        if not self._passed.total() and _BEGUN.search(text[-100:]):
            self._passed[_KEYS[0]] = 1

    def issues(self) -> Iterator[Issue]:
        """Say what was lost."""
        message = "Damaged reports were skipped. The times after each are early by its period."
        yield Issue("bad_record", "error", message, self._lost, loses_events=True)
        message = "The log ends in a report that is cut off or damaged, which was skipped."
        yield Issue("cut_off", "warning", message, max(self._passed.values(), default=0))

    def _next(self, text: str, at: int, last: int) -> tuple[Report | None, int]:
        """Try the next object. Return it if it is a report, and where to go on."""
        found = _OBJECT.search(text, at)
        if not found or found.start() >= last:
            return None, self._pass(text, at, last)
        start = self._pass(text, at, found.start())
        try:
            value, end = _DECODER.raw_decode(text, start)
        except RecursionError:
            raise InputError(f"{self._file.shown} holds JSON that nests too deeply.") from None
        except ValueError:
            self._broken += 1
            if self._broken > MAX_BROKEN_OBJECTS:
                raise InputError(
                    f"{self._file.shown} has over {MAX_BROKEN_OBJECTS:,} broken JSON objects."
                ) from None
            return None, start + 1
        if value.keys().isdisjoint(_KEYS):
            return None, self._pass(text, start, end)
        self._lost += max(self._passed.values(), default=0)
        self._passed.clear()
        return value, end

    def _pass(self, text: str, start: int, end: int) -> int:
        for key in _KEYS:
            self._passed[key] += text.count(f'"{key}"', start, end + len(key) + 1)
        return end
