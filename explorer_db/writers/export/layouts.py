"""The layouts that can be exported. This module is light, as the command line lists them."""

from enum import StrEnum

from explorer_db.errors import UsageError, did_you_mean


class Layout(StrEnum):
    """What `export --to` takes."""

    PARQUET = "parquet"
    JSON = "json"


def choose_layout(name: str) -> Layout:
    """Return the layout of that name."""
    try:
        return Layout(name)
    except ValueError:
        advice = did_you_mean(str(name), Layout) or f" Choose from {', '.join(Layout)}."
        raise UsageError(f"Cannot export to {name}.{advice}") from None
