"""Rewrites damaged JSON as valid JSON, token by token. Only what fast parsers refuse comes here."""

import json
import re
from dataclasses import dataclass

from explorer_db.codecs.json.stream import MAX_DEPTH
from explorer_db.readers.framework.chrome.issues import Tally

Text = bytes | bytearray

EVENT_START = re.compile(rb'\{\s*+(?="args"\s*:|(?:"[^{}]{0,4096}?)??"ph"\s*:)')
_GAP = re.compile(rb"[\s,]*+")
KEY = re.compile(rb'"((?:[^"\\]++|\\.)*+)"\s*+:\s*+', re.DOTALL)

_STRING = re.compile(rb'"((?:[^"\\]++|\\.)*+)"', re.DOTALL)
_LITERAL = re.compile(
    rb"(?:-?(?:0|[1-9]\d*+)(?:\.\d++)?(?:[eE][-+]?\d++)?|true|false|null)(?![\w.])"
)
_NOT_A_NUMBER = re.compile(rb"[-+]?(?:nan(?:\(\w*\))?|inf(?:inity)?)\b", re.IGNORECASE)
_UNFINISHED = re.compile(rb'(?:[-+.\w]*+|"[^"]*+"?\s*+)\Z')
# What follows the quote that ends a string, by the bracket that will close its container.
_AFTER_STRING = {
    b"}": re.compile(rb'\s*+(?:,[\s,]*+"(?:[^"\\]|\\.)*+"\s*:|[\s,]*+(?:\}\s*+(?:[,\]{}]|\Z)|\Z))'),
    b"]": re.compile(rb'\s*+(?:,[\s,]*+["\d\[{tfn-]|[\s,]*+(?:\]\s*+(?:[,\]}]|\Z)|\Z))'),
}
_QUOTE_OR_FIELD = re.compile(rb'"((?:ph|pid|tid|ts|dur|cat|name|args)"\s*:)?')
_ESCAPE = re.compile(r'\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})')
_ESCAPE_OR_QUOTE = re.compile(rf'({_ESCAPE.pattern})|"')
_CONTROL = re.compile(r"[\x00-\x1f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_QUOTES = 1000
# An event with one of these unreadable has no place, and is no more than damage.
_ESSENTIAL = (b'"ph":', b'"ts":', b'"pid":', b'"tid":')
# Where a damaged member may end, the braces within it, and the sign that another event has begun.
_BOUNDARY = re.compile(rb'(?P<event>"ph"\s*:)|(?P<member>,\s*+"[^"]*+"\s*:)|[{}]')
_MEMBER_END = re.compile(rb'\s*+(?:[,}"]|\Z)')


class DamageError(Exception):
    """There is no one way to read the text."""


class UnfinishedError(DamageError):
    """The text ends within the value."""


@dataclass(frozen=True)
class Mended:
    """A value as valid JSON, where it ended in the original, and the kinds of repair."""

    text: bytes
    end: int
    repairs: set[str]


def mend(text: Text, start: int = 0) -> Mended:
    """Read the value at `start`."""
    mender = _Mender(text, start)
    return Mended(mender.value(b"}", 0), mender.at, mender.repairs)


def mend_records(text: bytes, tally: Tally) -> list[bytes]:
    """Mend what was taken for one record. Between two stray quotes there may be many."""
    records, at = [], 0
    while at < len(text):
        try:
            mended = mend(text, at)
        except DamageError:
            mended = None
        if mended and mended.text.startswith(b"{"):
            records.append(mended.text)
            tally.update(mended.repairs)
            at = gap_end(text, mended.end)
        else:
            tally["bad_record"] += 1
            following = EVENT_START.search(text, at + 1)
            at = following.start() if following else len(text)
    return records


def gap_end(text: Text, start: int) -> int:
    """Return the first position that holds neither white space nor a comma."""
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


class _Mender:
    def __init__(self, text: Text, start: int) -> None:
        self._text = text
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
        raise self._failure()

    def _container(self, opener: bytes, depth: int) -> bytes:
        if depth > MAX_DEPTH:
            raise DamageError
        closer = b"}" if opener == b"{" else b"]"
        members: list[bytes] = []
        self.at += 1
        while True:
            start, self.at = self.at, gap_end(self._text, self.at)
            commas = self._text.count(b",", start, self.at)
            is_closed = self._text.startswith(closer, self.at)
            if commas > (bool(members) and not is_closed):
                self.repairs.add("stray_comma")
            if is_closed:
                self.at += 1
                return opener + b",".join(members) + closer
            if closer == b"]":
                if members and not commas:
                    raise self._failure()
                members.append(self.value(closer, depth))
            elif key := self._match(KEY):
                if members and not commas:
                    self.repairs.add("stray_comma")
                members.append(self._member(self._escaped(key[1]) + b":", depth))
            elif depth > 1 and not _UNFINISHED.match(self._text, self.at):
                self._damaged_text()
            else:
                raise self._failure()

    def _member(self, key: bytes, depth: int) -> bytes:
        """Read a key's value. One that is not JSON is kept as text, so that its event is kept."""
        start, repairs = self.at, set(self.repairs)
        try:
            value = self.value(b"}", depth)
            if not _MEMBER_END.match(self._text, self.at):
                raise self._failure()
        except UnfinishedError:
            raise
        except DamageError:
            if depth == 1 and key in _ESSENTIAL:
                raise
            self.at, self.repairs = start, repairs
            text = self._damaged_text().decode(errors="replace")
            value = json.dumps(text or None, ensure_ascii=False).encode()
        return key + value

    def _damaged_text(self) -> Text:
        """Pass over text up to the next member or the end of the object, within this event."""
        braces = 0
        for found in _BOUNDARY.finditer(self._text, self.at):
            if found["event"] or EVENT_START.match(self._text, found.start()):
                raise DamageError
            if not braces and found[0] != b"{":
                start, self.at = self.at, found.start()
                self.repairs.add("bad_argument")
                return self._text[start : self.at].strip()
            braces += (found[0] == b"{") - (found[0] == b"}")
        raise UnfinishedError

    def _string(self, after: re.Pattern[bytes]) -> bytes:
        """A string ends at a quote after which the JSON goes on."""
        start = self.at + 1
        strict = _STRING.match(self._text, self.at)
        if strict and after.match(self._text, strict.end()):
            end = strict.end() - 1
        else:
            end = self._likeliest_end(start, after)
        self.at = end + 1
        return self._escaped(self._text[start:end])

    def _likeliest_end(self, start: int, after: re.Pattern[bytes]) -> int:
        """Look up to the event's next field, for an end that leaves no brace in the text open."""
        ends = []
        for count, quote in enumerate(_QUOTE_OR_FIELD.finditer(self._text, start)):
            if quote[1] or count > _MAX_QUOTES:
                break
            if after.match(self._text, quote.end()):
                ends.append(quote.start())
                if _is_balanced(self._text[start : quote.start()]):
                    return quote.start()
        else:
            if not ends:
                raise UnfinishedError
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

    def _failure(self) -> DamageError:
        return UnfinishedError() if _UNFINISHED.match(self._text, self.at) else DamageError()


def _is_balanced(text: Text) -> bool:
    return text.count(b"{") == text.count(b"}")
