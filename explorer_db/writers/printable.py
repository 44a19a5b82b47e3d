"""Keeps text from a profile from acting on the terminal that shows it."""

import re

# C0 without tab and line feed, DEL, C1, the marks that reorder text, and the Unicode line breaks.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Write each control character as its JSON escape, which leaves JSON's values as they were."""
    return _CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def one_line(text: str) -> str:
    """Do the same, and spell out tabs and line feeds too."""
    return printable(text).replace("\t", "\\t").replace("\n", "\\n")
