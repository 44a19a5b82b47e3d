"""What the definition of a vendor's table says of raw files is true of real ones."""

import shutil

import pytest

from explorer_db.definitions.tables import all_tables
from tests.captures import CAPTURES, vendor_schema
from tests.readers.loaded import ask

pytestmark = pytest.mark.real
TAGGED = {name: table for name, table in all_tables().items() if table.raw_source}


def filled(source):
    probes = (f"SELECT '{name}' WHERE EXISTS (FROM {name})" for name in TAGGED)
    return {name for (name,) in ask(source, " UNION ALL ".join(probes))}


def said_to_come_from(*sources):
    """A table that no real file has rows for says so first."""
    tables = (table for table in TAGGED.values() if not table.raw_check.startswith("No real"))
    return {table.name for table in tables if table.raw_source in (*sources, "any")}


def test_the_vendors_tables_and_no_others_name_their_source():
    assert TAGGED.keys() == vendor_schema().keys()


def test_a_trace_alone(tmp_path):
    trace = CAPTURES / "device/trn2-v6/baseline_bf16_s512/baseline_exec_2.ntff"
    shutil.copy(trace, tmp_path)
    assert filled(tmp_path) == said_to_come_from("NTFF")


def test_a_whole_capture():
    never_throttled = {"Throttle", "ThrottleSummary"}
    expected = said_to_come_from("NTFF", "NEFF", "system") - never_throttled
    assert filled(CAPTURES / "system/trn2-moe") == expected
