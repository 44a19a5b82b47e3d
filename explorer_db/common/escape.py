"""Escapes control characters in text from a profile, for terminals and shells."""

import re
import shlex
from collections.abc import Iterable

# C0 without tab and line feed, DEL, C1, the marks that reorder text, the Unicode line breaks, and
# the surrogates that stand for a file name's bytes when those are not UTF-8.
_CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """Write each control character as its JSON escape, which leaves JSON's values as they were."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def one_line(text: str) -> str:
    """Do the same, and spell out tabs and line feeds too."""
    return printable(text).replace("\t", "\\t").replace("\n", "\\n")


def shell_command(words: Iterable[str]) -> str:
    """Join words into one printable line, from which a shell gets the same words back."""
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    """Only `$'...'`, of bash, zsh and POSIX 2024, can spell out a control character."""
    if one_line(word) == word:
        return shlex.quote(word)
    spelled = (
        chr(byte) if 32 <= byte < 127 and byte not in b"'\\!" else f"\\{byte:03o}"
        for byte in word.encode(errors="surrogateescape")
    )
    return f"$'{''.join(spelled)}'"
