"""How each table spells the engines. The vendor's tables differ, and ours keep their spelling."""

from fnmatch import fnmatchcase

_TITLE = ("Tensor", "Vector", "Scalar", "GpSimd", "Sync")
_LOWER = tuple(name.lower() for name in _TITLE)

ENGINE_NAMES = {"instruction": _TITLE, "activetime": _LOWER}
"""By the table's name in lower case."""


def corrected_case(value: str, table: str) -> str | None:
    """Return the engine that a value or LIKE pattern would match but for its case, if any."""
    pattern = value.replace("%", "*").replace("_", "?")
    names = ENGINE_NAMES[table]
    if any(fnmatchcase(name, pattern) for name in names):
        return None
    return next((name for name in names if fnmatchcase(name.lower(), pattern.lower())), None)
