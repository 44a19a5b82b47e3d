"""The series of real raw files, against the vendor's and against arithmetic."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

import explorer_db
from explorer_db.computed.live_data import OnChip
from explorer_db.computed.on_chip_usage import usage
from tests.captures import each_capture

pytestmark = pytest.mark.real

WITHOUT_DMA_AND_POINTERS = """
    SELECT * REPLACE (start_address - shift AS start_address, end_address - shift AS end_address)
    FROM (
        SELECT *, has_negative_step::INTEGER * if(dtype LIKE '%32', 4, 2) AS shift
        FROM _on_chip_accesses() WHERE NOT is_dma AND NOT is_pointer
    )"""
MOVED = """
    SELECT sum(total), sum(area), max(last_rate), min(lowest) FROM (
        SELECT
            max(total_transfer_bytes) AS total, sum(current_throughput * ns) / 1e9 AS area,
            arg_max(current_throughput, timestamp) AS last_rate, min(current_throughput) AS lowest
        FROM (
            SELECT *, lead(timestamp) OVER own - timestamp AS ns FROM {}
            WINDOW own AS (PARTITION BY pcore_idx ORDER BY timestamp)
        )
        GROUP BY pcore_idx
    )"""


class Raw:
    """A capture's raw files alone, as a computation sees them."""

    def __init__(self, path):
        self.profile = explorer_db.open(sorted(path.parent.glob("*.n[te]ff")))

    def rows(self, sql):
        return self.profile.arrow(sql).read_all()

    def row(self, sql):
        return tuple(column[0].as_py() for column in self.rows(sql).columns)


@pytest.fixture
def raw(path):
    opened = Raw(path)
    with opened.profile:
        yield opened


class AsTheVendor(OnChip):
    """The vendor also drops the data that its accesses never write."""

    def sbuf(self):
        is_write = np.array(self.accesses["is_write"])
        for memory in super().sbuf():
            for at, live in memory.partitions.items():
                memory.partitions[at] = type(live)(*(each[is_write[live.owner]] for each in live))
            yield memory


def assert_same_series(ours: pa.Table, export, kind, parts):
    """Our ends are a start and a duration, each cut to whole ns, so they can be 1 ns early.

    A level that the vendor holds for no longer than that can be lost.
    """
    samples = [r for r in json.loads(export.read_bytes())["instruction_usage"] if r["type"] == kind]
    their_times = np.array([row["timestamp"] for row in samples])
    theirs = np.array([[r["usage_avg"], *(r[f"{p}_usage"] for p in parts)] for r in samples])
    times = np.array(ours["timestamp"])
    levels = np.column_stack([ours[f"{part}_util_percent"] for part in ("avg", *parts)])
    assert len(samples) > 50
    for time, level in zip(their_times, theirs, strict=True):
        if np.count_nonzero(np.isin(their_times, (time, time + 1))) == 1:
            assert np.allclose(levels[np.searchsorted(times, time, side="right") - 1], level), time
    for at in np.flatnonzero(np.diff(levels, axis=0).any(axis=1)) + 1:
        near = theirs[np.isin(their_times, (times[at], times[at] + 1))]
        assert np.isclose(near, levels[at]).all(axis=1).any(), times[at]


@each_capture("device/trn2-v6/*/vendor.json")
def test_on_chip_memory_is_the_vendors_given_its_omissions(path, raw):
    banks = [f"bank_{at}" for at in range(8)]
    assert_same_series(raw.rows("FROM PsumUsage ORDER BY timestamp"), path, "psum", banks)
    omitted = usage(raw, AsTheVendor(raw, WITHOUT_DMA_AND_POINTERS))["SbufUsage"]
    assert_same_series(omitted, path, "sb", [f"partition_{at}" for at in (0, 32, 64, 96)])


@each_capture("device/trn*/*/*.ntff")
def test_no_byte_is_read_before_it_was_written_and_all_bytes_are_counted(path, raw):
    owners = "SELECT list(DISTINCT op_source_type ORDER BY op_source_type), bool_or(is_incomplete)"
    assert raw.row(f"{owners} FROM SbufAllocation") == (["dma", "instruction"], False)

    for table, expected in (
        ("DmaUsage", "SELECT sum(transfer_bytes) FROM DmaPacket"),
        ("HbmUsage", "SELECT hbm_read_bytes + hbm_write_bytes FROM Summary"),
    ):
        [size] = raw.row(expected)
        assert raw.row(MOVED.format(table)) == (size, pytest.approx(int(size), abs=0.1), 0, 0)
    assert raw.row("SELECT min(value), arg_max(value, timestamp) FROM PendingDma") == (0, 0)


class WithoutInference(OnChip):
    def psum(self):
        accesses = self._separated("end_address")
        never = np.zeros_like(accesses.is_write)
        return self._memories("psum", replace(accesses, may_accumulate=never))


@each_capture("device/trn2-v6/[ab]*/*.ntff")
def test_partial_sums_are_held_as_the_matmuls_flags_say(path, raw):
    """A matmul whose flags do not have it start a sum reads its result."""
    with_reads = r"""
        WITH accesses AS (FROM _on_chip_accesses())
        FROM accesses UNION ALL
        SELECT accesses.* REPLACE ('read' AS direction)
        FROM accesses JOIN Instruction ON id = instruction_id
        WHERE memory = 'psum' AND regexp_matches(operands, 'acc_flags=[02] ')"""
    expected = usage(raw, WithoutInference(raw, with_reads))["PsumUsage"]
    found = raw.rows("FROM PsumUsage ORDER BY timestamp")
    times = np.union1d(expected["timestamp"], found["timestamp"])
    held = [
        np.array(rows["held_util_percent"])[np.searchsorted(rows["timestamp"], times, "right") - 1]
        for rows in (expected, found)
    ]
    assert np.array_equal(*held)


@each_capture("device/inf2-v5/*x280/*.ntff")
def test_static_dma_without_its_neff_is_marked(path, raw):
    [size] = raw.row("SELECT hbm_read_bytes + hbm_write_bytes FROM Summary")
    total = "SELECT max(total_transfer_bytes), bool_and(is_estimate) FROM HbmUsage"
    assert raw.row(total) == (size, True)
    assert raw.row("SELECT bool_and(is_incomplete) FROM SbufUsage") == (True,)
