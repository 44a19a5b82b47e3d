"""Real captures. Other people recorded them, so they are kept outside the repository."""

import csv
import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("REFERENCE_DATA", Path(__file__).resolve().parents[2] / "shared"))
CAPTURES = ROOT / "captures"
MISSING = "needs the real captures, which are not in the repository (set REFERENCE_DATA)"


def each_capture(pattern, name="path"):
    """Run a test on every real file that matches; without any, skip it and say why."""
    found = [
        pytest.param(path, id=str(path.relative_to(CAPTURES)))
        for path in sorted(CAPTURES.glob(pattern))
    ]
    missing = pytest.param(None, id="missing", marks=pytest.mark.skip(reason=MISSING))
    return pytest.mark.parametrize(name, found or [missing])


VENDOR_TYPES = {
    "integer (int32)": "INTEGER",
    "integer (int64)": "BIGINT",
    "number (float)": "DOUBLE",
    "number (double)": "DOUBLE",
    "boolean": "BOOLEAN",
    "string": "VARCHAR",
    "array of integer (int64)": "BIGINT[]",
    "array of string": "VARCHAR[]",
}


def vendor_schema(name="vendor-schema-12.tsv"):
    """Return the vendor's columns by table, each with the DuckDB type that it calls for."""
    tables = {}
    with (ROOT / "formats" / name).open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            kind = "string" if row["type"].startswith("string") else row["type"]
            tables.setdefault(row["table"], []).append(row | {"type": VENDOR_TYPES[kind]})
    return tables
