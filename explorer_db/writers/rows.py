"""Writes rows to a stream or a file, in any format."""

import os
import sys
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TextIO

from explorer_db.errors import UsageError, warn
from explorer_db.query.rows import Rows, portable
from explorer_db.writers import text
from explorer_db.writers.formats import Format, Output
from explorer_db.writers.table import table


def write_rows(rows: Rows, output: Output, format: Format, max_rows: int) -> None:
    """Write all the rows. A file appears whole or not at all."""
    if not isinstance(output, str | os.PathLike):
        _write_text(rows, output, format, max_rows)
        return
    with _replacing(Path(output).expanduser()) as path:
        if format == Format.PARQUET:
            rows.converted(portable).write_parquet(
                str(path), compression="zstd", use_tmp_file=False
            )
        else:
            with path.open("w", encoding="utf-8", newline="") as stream:
                _write_text(rows, stream, format, max_rows)


def _write_text(rows: Rows, stream: TextIO, format: Format, max_rows: int) -> None:
    if format == Format.TABLE:
        if max_rows < 0:
            raise UsageError("The row limit cannot be negative. 0 shows every row.")
        shown, cut = table(rows, max_rows or sys.maxsize, _width(stream))
        stream.write(shown)
        if cut:
            stream.flush()
            warn(cut)
        return
    with closing(_pieces(rows, format)) as pieces:
        for piece in pieces:
            stream.write(piece)


def _pieces(rows: Rows, format: Format) -> Generator[str]:
    writers = {
        Format.CSV: text.csv,
        Format.TSV: text.tsv,
        Format.JSON: text.json,
        Format.JSONL: text.jsonl,
        Format.MARKDOWN: text.markdown,
    }
    return writers[format](rows)


def _width(stream: TextIO) -> int | None:
    return (os.get_terminal_size(stream.fileno()).columns or None) if stream.isatty() else None


@contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write, which takes the place of `path` if the block succeeds."""
    try:
        if path.is_char_device() or path.is_fifo():  # Such as /dev/null: not ours to replace.
            yield path
            return
        target = path.resolve()
        if target.is_dir() or target.suffix == ".duckdb":
            raise UsageError(f"Cannot write rows over {path}. Name another file.")
        partial = target.with_name(f".explorer-db-{os.urandom(6).hex()}.partial")
        try:
            partial.touch(mode=target.stat().st_mode if target.exists() else 0o666)
            yield partial
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror or error}.") from None
