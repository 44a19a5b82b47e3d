"""The formats that rows can be written in. It imports little, as `--help` needs it."""

import os
from enum import StrEnum
from pathlib import Path
from typing import TextIO

from explorer_db.errors import UsageError

Output = str | os.PathLike[str] | TextIO

MAX_ROWS = 100
"""How many rows `table` shows unless it is told otherwise."""


class RowFormat(StrEnum):
    """A format of rows."""

    TABLE = "table"
    CSV = "csv"
    TSV = "tsv"
    JSON = "json"
    JSONL = "jsonl"
    MARKDOWN = "markdown"
    PARQUET = "parquet"


_BY_SUFFIX = {f".{format}": format for format in RowFormat} | {
    ".md": RowFormat.MARKDOWN,
    ".ndjson": RowFormat.JSONL,
    ".txt": RowFormat.TABLE,
}


def choose_format(output: Output, format: str | None) -> RowFormat:
    """Return the format asked for; failing that, the one that the output's suffix implies."""
    choices = ", ".join(RowFormat)
    if format is not None and format not in list(RowFormat):
        raise UsageError(f"There is no format named {format}. Choose from {choices}.")
    if not isinstance(output, str | os.PathLike):
        if format == RowFormat.PARQUET:
            raise UsageError("Parquet is not text. Name a file for it with --output.")
        return RowFormat(format or RowFormat.TABLE)
    chosen = format or _BY_SUFFIX.get(Path(output).suffix.lower())
    if chosen is None:
        raise UsageError(f"The name {output} implies no format. Add --format: {choices}.")
    return RowFormat(chosen)
