"""Finds the header row of a CSV file, and has DuckDB detect its delimiter."""

import io
import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

import duckdb

from explorer_db.common.sql import file_literal
from explorer_db.io.files import InputFile

_MAX_TITLE_LINES = 30
_NOT_CSV = re.compile(r'\s*(\{|\[\s*(["\[{]|$))|.*\0')
_OPTIONS = """quote = '"', escape = '"', comment = '', header = false, all_varchar = true,
    hive_partitioning = false"""


@dataclass(frozen=True)
class Header:
    """A header row. `names` are in lower case, and may repeat; `line` counts from 1."""

    names: list[str]
    delimiter: str
    line: int


def header_candidates(file: InputFile, column: re.Pattern[str]) -> Iterator[Header]:
    """Yield the rows near the top that name a column which the format always has.

    The sniffer sees that row alone. Given the whole file, it takes a padded title for the header,
    decimal commas for delimiters, and all rows above a ragged one for rows to skip.
    """
    lines = io.StringIO(file.text_head, newline=None)
    for number, line in enumerate(islice(lines, _MAX_TITLE_LINES + 1), start=1):
        if _NOT_CSV.match(line):
            return
        if column.search(line) and (sniffed := _sniff(line)):
            delimiter, cells = sniffed
            names = [re.sub(r"[\s-]+", "_", cell.strip("\ufeff# \t\xa0").lower()) for cell in cells]
            yield Header(names, delimiter, number)


@lru_cache(maxsize=64)
def _sniff(line: str) -> tuple[str, list[str]] | None:
    """Return the delimiter and cells of a line, if it is CSV."""
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config={"threads": 1}) as cursor:
        path = Path(folder, "header.csv")
        path.write_text(line, encoding="utf-8")
        source = f"{file_literal(path)}, {_OPTIONS}"
        try:
            [(delimiter, *cells)] = cursor.execute(
                f"SELECT dialect.Delimiter, cells.* "
                f"FROM sniff_csv({source}) dialect, read_csv({source}) cells"
            ).fetchall()
        except duckdb.InvalidInputException:
            return None
    return (delimiter, [cell or "" for cell in cells]) if len(cells) > 1 else None
