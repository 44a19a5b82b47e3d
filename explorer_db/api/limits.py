"""Cancellation, and limits on memory and size."""

from explorer_db.common.memory import budget_for, parse_size, query_limit
from explorer_db.query.limits import POLL_SECONDS, Cancellation, Deadline

__all__ = ["POLL_SECONDS", "Cancellation", "Deadline", "check_memory_limit", "parse_size"]


def check_memory_limit(limit: str | int | None) -> None:
    """Refuse a limit, or EXPLORER_DB_MEMORY_LIMIT, that is malformed or too small for queries."""
    budget_for(limit, query_limit())
