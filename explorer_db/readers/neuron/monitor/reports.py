"""Picks the reports out of a log, and counts those that are lost."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from explorer_db.codecs.json.log import LogReader, ParseError
from explorer_db.codecs.json.repair import REPAIRS
from explorer_db.common.issues import Issue
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile

MAX_BROKEN_OBJECTS = 5000

Report = dict[str, Any]

_KEYS = ("neuron_runtime_data", "system_data", "instance_info", "neuron_hardware_info")
# A crash may leave zeros for the last block.
_TRUNCATED_END = re.compile(rb'(\{\s*("\w*)?|\0)\s*\Z')
_TRUNCATED_KEY = re.compile(rb'\{\s*"neuron_\w*+(?!")')


class Reports:
    """The reports of one log. `issues` and `first_error` are complete once it has been iterated."""

    def __init__(self, file: InputFile) -> None:
        self.first_error: ParseError | None = None
        self._file = file
        self._repairs: Counter[str] = Counter()
        self._lost = 0
        self._skipped_keys: Counter[str] = Counter()  # In the text since the last report.

    def __iter__(self) -> Iterator[Report]:
        shown, broken, tail = self._file.shown, 0, b""
        with self._file.open_utf8() as stream:
            for entry in LogReader(stream, shown, repair=True):
                if entry.value and not entry.value.keys().isdisjoint(_KEYS):
                    self._lost += self._skipped_reports()
                    self._skipped_keys.clear()
                    self._repairs.update(entry.repairs)
                    yield entry.value
                elif entry.error:
                    self.first_error = self.first_error or entry.error
                    is_nested = tail.rstrip().endswith((b"[", b":"))
                    if not is_nested and _TRUNCATED_KEY.match(entry.error.before):
                        self._skipped_keys[_KEYS[0]] += 1
                    broken += 1
                    if broken > MAX_BROKEN_OBJECTS:
                        raise InputError(
                            f"{shown} has over {MAX_BROKEN_OBJECTS:,} broken JSON objects."
                        )
                else:
                    for key in _KEYS:
                        self._skipped_keys[key] += entry.text.count(f'"{key}"'.encode())
                tail = (tail + entry.text[-100:])[-100:]
        if not self._skipped_reports() and _TRUNCATED_END.search(tail):
            self._skipped_keys[_KEYS[0]] = 1

    def issues(self) -> Iterator[Issue]:
        """Report what was repaired or lost."""
        for code, count in sorted(self._repairs.items()):
            yield Issue(code, "warning", REPAIRS[code], count)
        message = "Damaged reports were skipped. The times after each are early by its period."
        yield Issue("bad_record", "error", message, self._lost, loses_events=True)
        message = "The log ends in a report that is cut off or damaged, which was skipped."
        yield Issue("cut_off", "warning", message, self._skipped_reports())

    def _skipped_reports(self) -> int:
        return max(self._skipped_keys.values(), default=0)
