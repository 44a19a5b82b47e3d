"""SQL text: decoding and splitting a user's, and the statements that describe a profile."""

from explorer_db.common.sql import identifier
from explorer_db.definitions.tables import find_table
from explorer_db.errors import UsageError
from explorer_db.io.encoding import encoding_of
from explorer_db.query.listings import row_counts_sql
from explorer_db.query.pages import Page
from explorer_db.query.statements import is_blank, is_complete, split

__all__ = [
    "MAX_SQL_BYTES",
    "Page",
    "decode_sql",
    "is_blank",
    "is_complete",
    "row_counts_sql",
    "split",
    "table_sql",
]

MAX_SQL_BYTES = 16 << 20


def decode_sql(data: bytes, origin: str) -> str:
    """Decode SQL in any Unicode encoding. `origin` names the input in an error."""
    if len(data) > MAX_SQL_BYTES:
        raise UsageError(f"{origin} is over {MAX_SQL_BYTES >> 20} MiB, too long to be SQL.")
    try:
        return data.decode(encoding_of(data))
    except UnicodeDecodeError:
        raise UsageError(f"{origin} is not SQL in UTF-8.") from None


def table_sql(name: str) -> str:
    """Return the query for all the rows of a table."""
    return f"FROM {identifier(find_table(name).name)}"
