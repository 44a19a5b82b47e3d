"""Tells whether two machines run the same code."""

import hashlib
from functools import cache
from pathlib import Path

from explorer_db.definitions.folders import QUERIES, SCHEMAS
from explorer_db.version import __version__


@cache
def release() -> str:
    """Return the version, and a digest of the files: installs from git can share a version."""
    package = Path(__file__).resolve().parents[1]
    digest = hashlib.sha256()
    for root, pattern in ((package, "**/*.py"), (SCHEMAS, "**/*.sql"), (QUERIES, "macros/*.sql")):
        for name in sorted(path.relative_to(root).as_posix() for path in root.glob(pattern)):
            digest.update(name.encode() + (root / name).read_bytes())
    return f"{__version__} ({digest.hexdigest()[:12]})"
