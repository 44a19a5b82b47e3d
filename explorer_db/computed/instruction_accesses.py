"""InstructionAccess, for a trace whose instructions are only text."""

from explorer_db.computed.base import TraceTables
from explorer_db.definitions.operand_text.accesses import ACCESS_ROWS


def compute(_trace: TraceTables) -> dict[str, str]:
    """Return the query for the rows."""
    return {"InstructionAccess": ACCESS_ROWS}
