"""Rewrites damaged JSON as valid JSON, token by token. Only what fast parsers refuse comes here."""

import json
import re
from collections import Counter
from dataclasses import dataclass

from explorer_db.codecs.json.buffer import MAX_DEPTH, Buffer, DamageError, TruncatedError

Text = bytes | bytearray

REPAIRS = {
    "control_character": "Raw control characters in text were kept as they are.",
    "invalid_utf8": "Bytes or escapes that are not Unicode text were replaced.",
    "lone_backslash": "Backslashes that were not escaped were kept as they are.",
    "unescaped_quote": "Quotes that were not escaped were kept as part of the text.",
    "not_a_number": "Values such as nan and inf, which JSON lacks, were stored as null.",
    "stray_comma": "Trailing, doubled or missing commas were corrected.",
    "bad_argument": "Arguments that are not JSON were kept as text, or as null if empty.",
}
"""The message for the issue code of each repair."""

_GAP = re.compile(rb"[\s,]*+")
KEY = re.compile(rb'"((?:[^"\\]++|\\.)*+)"\s*+:\s*+', re.DOTALL)

_STRING = re.compile(rb'"((?:[^"\\]++|\\.)*+)"', re.DOTALL)
_LITERAL = re.compile(
    rb"(?:-?(?:0|[1-9]\d*+)(?:\.\d++)?(?:[eE][-+]?\d++)?|true|false|null)(?![\w.])"
)
_NOT_A_NUMBER = re.compile(rb"[-+]?(?:nan(?:\(\w*\))?|inf(?:inity)?)\b", re.IGNORECASE)
_TRUNCATED = re.compile(rb'(?:[-+.\w]*+|"[^"]*+"?\s*+)\Z')
# What follows the quote that ends a string, by the bracket that will close its container.
_AFTER_STRING = {
    b"}": re.compile(rb'\s*+(?:,[\s,]*+"(?:[^"\\]|\\.)*+"\s*:|[\s,]*+(?:\}\s*+(?:[,\]{}]|\Z)|\Z))'),
    b"]": re.compile(rb'\s*+(?:,[\s,]*+["\d\[{tfn-]|[\s,]*+(?:\]\s*+(?:[,\]}]|\Z)|\Z))'),
}
_ESCAPE = re.compile(r'\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})')
_ESCAPE_OR_QUOTE = re.compile(rf'({_ESCAPE.pattern})|"')
_CONTROL = re.compile(r"[\x00-\x1f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_QUOTES = 1000
_LOOKAHEAD = 1 << 13  # How far past a value its repair may look.
_MEMBER_END = re.compile(rb'\s*+(?:[,}"]|\Z)')


class Landmarks:
    """What a format's records look like. Without this, only repairs that take no guess are made.

    `marker` is a key that each record has once, and `fields` are the usual keys. A record is beyond
    repair if the value of a `required` key is.
    """

    def __init__(
        self, record_start: bytes, marker: bytes, fields: list[bytes], required: list[bytes]
    ) -> None:
        self.record_start = re.compile(record_start)
        self.required = [b'"%b":' % key for key in required]
        self.quote_or_field = re.compile(rb'"((?:%b)"\s*:)?' % b"|".join(fields))
        # The sign of another record, where a damaged member may end, and the braces within it.
        self.boundary = re.compile(
            rb'(?P<record>"%b"\s*:)|(?P<member>,\s*+"[^"]*+"\s*:)|[{}]' % marker
        )


@dataclass(frozen=True)
class Repaired:
    """A value as valid JSON, where it ended in the original, and the codes of its repairs."""

    text: bytes
    end: int
    repairs: set[str]


def repair(text: Text, start: int, landmarks: Landmarks | None) -> Repaired:
    """Read the value at `start`, or raise `DamageError`."""
    repairer = _Repairer(text, start, landmarks)
    return Repaired(repairer.value(b"}", 0), repairer.at, repairer.repairs)


def repair_next(buffer: Buffer, landmarks: Landmarks | None) -> Repaired | None:
    """Read a buffer's next value without taking it. Return None if it is beyond repair."""
    window = first_window = 2 * _LOOKAHEAD
    while True:
        is_all = not buffer.has_more(window)
        try:
            repaired = repair(buffer.data, 0, landmarks)
            if is_all or repaired.end + _LOOKAHEAD <= len(buffer.data):
                return repaired
        except TruncatedError:
            if is_all:
                return None
        except DamageError:
            if is_all or window > first_window:  # Else it may only have seen too little.
                return None
        window = buffer.widen(window)


def repair_records(text: bytes, landmarks: Landmarks, counts: Counter[str]) -> list[bytes]:
    """Repair what was taken for one record. Between two stray quotes there may be many."""
    records, at = [], 0
    while at < len(text):
        try:
            repaired = repair(text, at, landmarks)
        except DamageError:
            repaired = None
        if repaired and repaired.text.startswith(b"{"):
            records.append(repaired.text)
            counts.update(repaired.repairs)
            at = skip_commas(text, repaired.end)
        else:
            counts["bad_record"] += 1
            following = landmarks.record_start.search(text, at + 1)
            at = following.start() if following else len(text)
    return records


def skip_commas(text: Text, start: int) -> int:
    """Return the first position that holds neither white space nor a comma."""
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


class _Repairer:
    def __init__(self, text: Text, start: int, landmarks: Landmarks | None) -> None:
        self._text = text
        self._landmarks = landmarks
        self.at = start
        self.repairs: set[str] = set()

    def value(self, closer: bytes, depth: int) -> bytes:
        first = self._text[self.at : self.at + 1]
        if first in (b"{", b"["):
            return self._container(bytes(first), depth + 1)
        if first == b'"':
            return self._string(_AFTER_STRING[closer])
        if self._match(_NOT_A_NUMBER):
            self.repairs.add("not_a_number")
            return b"null"
        if found := self._match(_LITERAL):
            return bytes(found[0])
        raise self._error()

    def _container(self, opener: bytes, depth: int) -> bytes:
        if depth > MAX_DEPTH:
            raise DamageError
        closer = b"}" if opener == b"{" else b"]"
        members: list[bytes] = []
        self.at += 1
        while True:
            start, self.at = self.at, skip_commas(self._text, self.at)
            commas = self._text.count(b",", start, self.at)
            is_closed = self._text.startswith(closer, self.at)
            if commas > (bool(members) and not is_closed):
                self.repairs.add("stray_comma")
            if is_closed:
                self.at += 1
                return opener + b",".join(members) + closer
            if closer == b"]":
                if members and not commas:
                    raise self._error()
                members.append(self.value(closer, depth))
            elif key := self._match(KEY):
                if members and not commas:
                    if not self._landmarks:  # A stray bracket looks the same.
                        raise DamageError
                    self.repairs.add("stray_comma")
                members.append(self._member(self._escaped(key[1]) + b":", depth))
            elif self._landmarks and depth > 1 and not _TRUNCATED.match(self._text, self.at):
                self._skip_damage(self._landmarks)
            else:
                raise self._error()

    def _member(self, key: bytes, depth: int) -> bytes:
        """Read a key's value. One that is not JSON is kept as text, to save its record."""
        start, repairs = self.at, set(self.repairs)
        try:
            value = self.value(b"}", depth)
            if not _MEMBER_END.match(self._text, self.at):
                raise self._error()
        except TruncatedError:
            raise
        except DamageError:
            if not self._landmarks or (depth == 1 and key in self._landmarks.required):
                raise
            self.at, self.repairs = start, repairs
            text = self._skip_damage(self._landmarks).decode(errors="replace")
            value = json.dumps(text or None, ensure_ascii=False).encode()
        return key + value

    def _skip_damage(self, landmarks: Landmarks) -> Text:
        """Take the text up to the next member or the end of the object, within this record."""
        braces = 0
        for found in landmarks.boundary.finditer(self._text, self.at):
            if found["record"] or landmarks.record_start.match(self._text, found.start()):
                raise DamageError
            if not braces and found[0] != b"{":
                start, self.at = self.at, found.start()
                self.repairs.add("bad_argument")
                return self._text[start : self.at].strip()
            braces += (found[0] == b"{") - (found[0] == b"}")
        raise TruncatedError

    def _string(self, after: re.Pattern[bytes]) -> bytes:
        """A string ends at a quote after which the JSON goes on."""
        start = self.at + 1
        strict = _STRING.match(self._text, self.at)
        if strict and (not self._landmarks or after.match(self._text, strict.end())):
            end = strict.end() - 1
        elif self._landmarks:
            end = self._guess_end(start, after, self._landmarks)
        else:
            raise TruncatedError
        self.at = end + 1
        return self._escaped(self._text[start:end])

    def _guess_end(self, start: int, after: re.Pattern[bytes], landmarks: Landmarks) -> int:
        """Look up to the record's next field, for an end that leaves no brace in the text open."""
        ends = []
        for count, quote in enumerate(landmarks.quote_or_field.finditer(self._text, start)):
            if quote[1] or count > _MAX_QUOTES:
                break
            if after.match(self._text, quote.end()):
                ends.append(quote.start())
                if _is_balanced(self._text[start : quote.start()]):
                    return quote.start()
        else:
            if not ends:
                raise TruncatedError
        if not ends:
            raise DamageError
        return ends[0]

    def _escaped(self, raw: Text) -> bytes:
        text = raw.decode(errors="replace")
        if text.encode() != raw:
            self.repairs.add("invalid_utf8")
        if _CONTROL.search(text):
            self.repairs.add("control_character")
        bare = _ESCAPE.sub("", text)
        if '"' in bare:
            self.repairs.add("unescaped_quote")
        if "\\" in bare:  # Its writer escaped nothing, so the \n of C:\new\work is no newline.
            self.repairs.add("lone_backslash")
        elif "\\" in text:
            quoted = _ESCAPE_OR_QUOTE.sub(lambda found: found[1] or '\\"', text)
            text, halves = _SURROGATE.subn("\ufffd", json.loads(f'"{quoted}"', strict=False))
            if halves:
                self.repairs.add("invalid_utf8")
        return json.dumps(text, ensure_ascii=False).encode()

    def _match(self, pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
        found = pattern.match(self._text, self.at)
        if found:
            self.at = found.end()
        return found

    def _error(self) -> DamageError:
        return TruncatedError() if _TRUNCATED.match(self._text, self.at) else DamageError()


def _is_balanced(text: Text) -> bool:
    return text.count(b"{") == text.count(b"}")
