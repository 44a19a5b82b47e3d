"""Which of the tables that are computed on demand an export needs."""

from explorer_db.common.sql import literal
from explorer_db.definitions.operand_text.accesses import OPERAND_COLUMNS
from explorer_db.definitions.tables import stored_tables
from explorer_db.writers.export.layouts import Layout
from explorer_db.writers.vendor.contents import is_exported


def preparing_sql(layout: Layout) -> str:
    """Return a statement that names the tables that a layout holds, which has them computed."""
    names = [table.name for table in stored_tables() if is_exported(table)]
    names += OPERAND_COLUMNS  # An export's are read from its text once one is named.
    listed = map(literal, ("Event", "Counter") if layout == Layout.PERFETTO else names)
    # Listing the tables makes all their views.
    return f"FROM (SHOW TABLES) WHERE name IN ({', '.join(listed)})"
