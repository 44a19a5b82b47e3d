"""Makes names short and distinct."""

import os
from collections.abc import Sequence


def short_names(names: Sequence[str]) -> list[str]:
    """Leave out the folders that all the names of traces start with."""
    paths = [name.split("/") for name in names]
    shared = len(os.path.commonprefix([path[:-1] for path in paths]))  # noqa: RUF071 (lists)
    return numbered(["/".join(path[shared:]) for path in paths])


def numbered(names: Sequence[str]) -> list[str]:
    """Add a number to each name that came before."""
    taken: dict[str, None] = {}
    for name in names:
        candidate, number = name, 1
        while candidate in taken:
            number += 1
            candidate = f"{name}~{number}"
        taken[candidate] = None
    return list(taken)
