"""The keys under which JSON holds the tables for which the vendor documents none."""

import re

NEWER_TABLES = (
    *("CompilerEnvVars", "CompilerFlags", "DgePhaseGroup", "DtypeSummary", "HbmAllocation"),
    *("HostDeviceDmaUsage", "NkiKernelCallSites", "SnapshotAllocation", "SnapshotSegment"),
    "TimelineAnnotation",
)
"""The tables that the vendor's schema 12 has, and its schema 7 lacks."""


def keys_of(table: str) -> tuple[str, ...]:
    """Our exports use the table's name. The vendor's keys are like `opcode_summary`."""
    snake_case = re.sub(r"(?<=.)(?=[A-Z])", "_", table).lower()
    return (table, snake_case) if table in NEWER_TABLES else (table,)
