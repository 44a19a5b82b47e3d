"""Finds the reports in a log, whatever lies between them."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from explorer_db.common.issues import Issue
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile

MAX_REPORT_CHARACTERS = 4 << 20
MAX_BROKEN_OBJECTS = 5000

Report = dict[str, Any]

_KEYS = ("neuron_runtime_data", "system_data", "instance_info", "neuron_hardware_info")
_OBJECT = re.compile(r'\{\s*"')
_CUT_END = re.compile(r'(\{\s*("\w*)?|\0)\s*\Z')  # A crash may leave zeros for the last block.
_CUT_KEY = re.compile(r'\{\s*"neuron_\w*+(?!")')
# Strings are matched only to be passed over.
_STRING_OR_COMMA = re.compile(r'("(?:[^"\\\n]++|\\.)*+"?)|,(?=\s*+[}\]])')
_TRAILING_COMMA = re.compile(r",\s*+[}\]]")
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)


class Reports:
    """The reports of one log. `issues` is complete once it has been iterated.

    `fault` says why the first object that is not JSON is not.
    """

    def __init__(self, file: InputFile) -> None:
        self.fault: str | None = None
        self._lines = 0  # Before the text in hand.
        self._with_commas = 0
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
                self._lines += text.count("\n", 0, at)
                text, at, ended = text[at:] + more, 0, not more
                mended = _without_trailing_commas(text)
                # Whatever starts before this ends within the text, or is over the limit.
                last = len(text) if ended else len(text) - MAX_REPORT_CHARACTERS
                while at < last:
                    report, at = self._next(text, mended, at, last)
                    if report is not None:
                        yield report
        if not self._passed.total() and _CUT_END.search(text[-100:]):
            self._passed[_KEYS[0]] = 1

    def issues(self) -> Iterator[Issue]:
        """Say what was mended or lost."""
        message = "Reports have a comma before a closing bracket, and were read without it."
        yield Issue("stray_comma", "warning", message, self._with_commas)
        message = "Damaged reports were skipped. The times after each are early by its period."
        yield Issue("bad_record", "error", message, self._lost, loses_events=True)
        message = "The log ends in a report that is cut off or damaged, which was skipped."
        yield Issue("cut_off", "warning", message, max(self._passed.values(), default=0))

    def _next(self, text: str, mended: str, at: int, last: int) -> tuple[Report | None, int]:
        """Try the next object. Return it if it is a report, and where to go on."""
        found = _OBJECT.search(text, at)
        if not found or found.start() >= last:
            return None, self._pass(text, at, last)
        start = self._pass(text, at, found.start())
        try:
            value, end = _DECODER.raw_decode(mended, start)
        except RecursionError:
            raise InputError(f"{self._file.shown} holds JSON that nests too deeply.") from None
        except ValueError as error:
            self.fault = self.fault or self._worded(error)
            self._broken += 1
            self._passed[_KEYS[0]] += bool(_CUT_KEY.match(text, start))
            if self._broken > MAX_BROKEN_OBJECTS:
                raise InputError(
                    f"{self._file.shown} has over {MAX_BROKEN_OBJECTS:,} broken JSON objects."
                ) from None
            return None, start + 1
        if value.keys().isdisjoint(_KEYS):
            return None, self._pass(text, start, end)
        self._lost += max(self._passed.values(), default=0)
        self._passed.clear()
        self._with_commas += mended is not text and mended[start:end] != text[start:end]
        return value, end

    def _worded(self, error: ValueError) -> str:
        if not isinstance(error, json.JSONDecodeError):
            return "a number is too long"
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        place = f"line {self._lines + error.lineno:,}, column {error.colno:,}"
        return f"{cause[0].lower()}{cause[1:]} at {place}"

    def _pass(self, text: str, start: int, end: int) -> int:
        for key in _KEYS:
            self._passed[key] += text.count(f'"{key}"', start, end + len(key) + 1)
        return end


def _without_trailing_commas(text: str) -> str:
    """Put a space for each comma before a closing bracket, so that positions stay the same."""
    if not _TRAILING_COMMA.search(text):
        return text
    return _STRING_OR_COMMA.sub(lambda found: found[1] or " ", text)
