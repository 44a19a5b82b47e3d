"""How a CSV file was saved: its header, delimiter and encoding."""

import csv
import io
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from explorer_db.codecs.csv.encoding import guess_encoding
from explorer_db.common.issues import Issue
from explorer_db.io.files import InputFile

_DELIMITERS = ",;\t|"
_JSON = re.compile(r'\s*(\{|\[\s*(["\[{]|$))')
_LINES_ABOVE_HEADER = 30
_NON_ASCII_WORD = re.compile(rb'[A-Za-z]{0,12}+[\x80-\xff][^\x00-\x20,;"]*+')
_MAX_WORDS = 10_000


@dataclass(frozen=True)
class Header:
    """A header row. `names` are in lower case, and may repeat; `line` counts from 1."""

    table: str
    names: list[str]
    delimiter: str
    line: int


def find_header(file: InputFile, table_of: Callable[[list[str]], str | None]) -> Header | None:
    """Return the first row that names a table's columns, passing over titles and blank rows."""
    lines = io.StringIO(file.text_head, newline=None)
    for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER + 1), start=1):
        if "\0" in line or _JSON.match(line):
            return None
        delimiter = max(_DELIMITERS, key=line.count)
        if delimiter not in line:
            continue
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        names = [re.sub(r"[\s-]+", "_", cell.strip("\ufeff# \t\xa0").lower()) for cell in cells]
        if table := table_of([name for name in names if name]):
            return Header(table, names, delimiter, number)
    return None


def write_body(file: InputFile, header: Header, path: Path) -> list[Issue]:
    """Write the rows below the header as UTF-8 with one kind of line end, for DuckDB to parse.

    Return an issue if the encoding is a guess.
    """
    encoding, errors, issues = file.encoding, "strict", []
    if encoding == "utf-8" and (words := _non_ascii_words(file)):
        encoding = guess_encoding(b"\n".join(words))
        if encoding != "utf-8":
            errors = "replace"
            message = (
                f"The file is not UTF-8 and does not name its encoding, so it is read as "
                f"{encoding}, as in {words[0][:40].decode(encoding, errors)!r}. If that is "
                "garbled, save the file as CSV UTF-8."
            )
            issues.append(Issue("guessed_encoding", "warning", message, path=file.shown))
    with file.open() as stream, path.open("w", encoding="utf-8", newline="\n") as body:
        text = io.TextIOWrapper(stream, encoding, errors, newline=None)
        for _ in range(header.line):
            text.readline()
        shutil.copyfileobj(text, body, 1 << 20)
    return issues


def _non_ascii_words(file: InputFile) -> list[bytes]:
    """Return the distinct words that tell the encoding, which a file's numbers would drown."""
    words: dict[bytes, None] = {}
    with file.open(counted=False) as stream:
        while len(words) < _MAX_WORDS and (block := stream.read(1 << 20) + stream.readline()):
            if not block.isascii():
                words |= dict.fromkeys(_NON_ASCII_WORD.findall(block))
    return list(words)
