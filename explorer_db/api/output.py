"""Output formats, and writing that never overwrites an input. It is light, for `--help`."""

from collections.abc import Mapping, Sequence

from explorer_db.api.locations import Location
from explorer_db.common.escape import one_line, printable, shell_command
from explorer_db.writers.export.layouts import Layout
from explorer_db.writers.formats import MAX_ROWS, Output, RowFormat, choose_format

__all__ = [
    "MAX_ROWS",
    "Layout",
    "Output",
    "RowFormat",
    "check_export_path",
    "check_output_path",
    "choose_document_format",
    "choose_format",
    "one_line",
    "printable",
    "shell_command",
    "write_records",
    "write_text",
]


def choose_document_format(output: Output, format: str | None) -> str:
    """Return the format of a report or a diff: the one given, else the one of the file's suffix."""
    from explorer_db.render import document

    return document.choose_format(output, format)


def check_output_path(path: Location, *inputs: Location | None) -> None:
    """Refuse a path for rows or text if it is an input, a capture, a profile or a folder."""
    from explorer_db.store.output_guard import Inputs
    from explorer_db.writers.rows import check_writable

    check_writable(path, Inputs().plus(*inputs))


def check_export_path(path: Location, *inputs: Location | None) -> None:
    """Refuse a path for an export if it is an input, a capture or a profile."""
    from explorer_db.store.output_guard import Inputs, check_output

    check_output(path, Inputs().plus(*inputs), is_export=True)


def write_text(text: str, output: Output) -> None:
    """Write text to a stream, or atomically to a file."""
    from explorer_db.writers import rows

    rows.write_text([text], output)


def write_records(
    types: Mapping[str, str],
    records: Sequence[Sequence[object]],
    output: Output,
    format: str | None,
    units: Mapping[str, str] | None = None,
) -> None:
    """Write Python records as a query's rows are. `types` has each column's DuckDB type."""
    from explorer_db.query.errors import query_errors
    from explorer_db.query.listings import listing
    from explorer_db.writers.rows import write_rows

    with query_errors(""), listing(types, records, units) as rows:
        write_rows(rows, output, choose_format(output, format), max_rows=0)
