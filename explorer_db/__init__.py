"""An embedded analytics database for AWS Trainium and Inferentia profiles.

with explorer_db.open("profile_output/") as profile:
    profile.sql("SELECT engine, count(*) FROM Instruction GROUP BY ALL")
"""

from typing import TYPE_CHECKING

from explorer_db.errors import (
    ClusterError,
    ExplorerError,
    ExplorerWarning,
    InputError,
    NotFoundError,
    QueryError,
    StoreError,
    UsageError,
)
from explorer_db.version import __version__

__all__ = [
    "ClusterError",
    "ExplorerError",
    "ExplorerWarning",
    "Filters",
    "InputError",
    "NotFoundError",
    "Profile",
    "ProfileInfo",
    "QueryError",
    "StoreError",
    "UsageError",
    "__version__",
    "diff",
    "ingest",
    "open",
    "profiles",
    "queries",
    "remove",
    "rules",
    "schema",
]

if TYPE_CHECKING:
    from explorer_db.api import (
        Filters,
        Profile,
        ProfileInfo,
        diff,
        ingest,
        open,
        profiles,
        queries,
        remove,
        rules,
        schema,
    )
else:

    def __getattr__(name: str) -> object:
        """Load the API, and DuckDB with it, on first use, so that `--help` does without."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from explorer_db import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
