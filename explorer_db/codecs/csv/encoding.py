"""Converts a CSV file that a spreadsheet saved to UTF-8."""

import io
import re
import shutil
from pathlib import Path

from explorer_db.common.issues import Issue
from explorer_db.io.files import InputFile

# Single-byte encodings cannot be told apart by a few words: with Windows-1251 among these, `café`
# is taken for Cyrillic.
_SPREADSHEET_ENCODINGS = ("utf-8", "cp1252", "cp932", "gb18030", "cp949", "big5")
_NON_ASCII_WORD = re.compile(rb'[A-Za-z]{0,12}+[\x80-\xff][^\x00-\x20,;"]*+')
_MAX_WORDS = 10_000


def write_utf8(file: InputFile, path: Path, skip_lines: int) -> list[Issue]:
    """Copy a file as UTF-8 with one kind of line end. Report an encoding that is a guess."""
    encoding, errors, issues = file.encoding, "strict", []
    if encoding == "utf-8" and (words := _non_ascii_words(file)):
        import chardet  # Slow to import, and most files are ASCII.

        sample = b"\n".join([*words, b""])
        encoding = str(chardet.detect(sample, include_encodings=_SPREADSHEET_ENCODINGS)["encoding"])
        if encoding != "utf-8":
            errors = "replace"
            message = (
                f"The file is not UTF-8 and does not name its encoding, so it is read as "
                f"{encoding}, as in {words[0][:40].decode(encoding, errors)!r}. If that is "
                "garbled, save the file as CSV UTF-8."
            )
            issues.append(Issue("guessed_encoding", "warning", message, path=file.shown))
    with file.open() as stream, path.open("w", encoding="utf-8", newline="\n") as copy:
        text = io.TextIOWrapper(stream, encoding, errors, newline=None)
        for _ in range(skip_lines):
            text.readline()
        shutil.copyfileobj(text, copy, 1 << 20)
    return issues


def _non_ascii_words(file: InputFile) -> list[bytes]:
    """Return a sample for chardet without the numbers, which would outweigh the few words."""
    words: dict[bytes, None] = {}
    with file.open(counted=False) as stream:
        while len(words) < _MAX_WORDS and (block := stream.read(1 << 20) + stream.readline()):
            if not block.isascii():
                words |= dict.fromkeys(_NON_ASCII_WORD.findall(block))
    return list(words)
