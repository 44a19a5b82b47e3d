"""Notices text whose long lines were broken at a console's width."""

import re
from itertools import pairwise

_WIDTHS = range(60, 400)
_OPEN_STRING = re.compile(r'(?:[^"]|"(?:[^"\\]|\\.)*+")*+"')
_MEMBER = re.compile(r'\{\s*"\w+"\s*:')


def wrapped_message(shown: str, width: int) -> str:
    """Say what happened to a file, and how to avoid it."""
    return (
        f"{shown} has its lines wrapped at {width} characters, as a console or PowerShell does. "
        "Save it again without wrapping."
    )


def wrapped_json_width(text: str) -> int | None:
    """Return the width at which JSON was wrapped.

    The sign is two lines in a row of the greatest length, and such a line that ends in a string.
    """
    if "\0" in text or not _MEMBER.search(text):
        return None
    lines = text.splitlines()
    width = max(map(len, lines))
    if width not in _WIDTHS:
        return None
    runs = (line for line, after in pairwise(lines) if len(line) == len(after) == width)
    return width if any(_OPEN_STRING.match(line) and '":' in line for line in runs) else None
