"""Windows of real captures: they add up, pass no peak, and agree between queries and formats."""

import pytest

import explorer_db
from tests.captures import CAPTURES

pytestmark = pytest.mark.real

BASELINE = CAPTURES / "device/trn2-v6/baseline_bf16_s512"
STEP_NS, STEPS = 2000, 24
TABLES = "Trace Instruction DmaPacket DmaPacketAggregated DmaQueuesInfo ExecutionInfo"
AMOUNTS = """hbm_read_bytes hbm_write_bytes sbuf_read_bytes sbuf_write_bytes psum_read_bytes
    hardware_flops adjusted_hardware_flops transpose_flops"""


def steps(source, first_ts):
    """Return the work of adjacent windows in one query, by giving each a copy of the trace."""
    copies = ", ".join(
        f"{table} AS (SELECT * EXCLUDE (i) REPLACE (i AS trace_id)"
        f" FROM main.{table}, range({STEPS}) AS copies(i))"
        for table in TABLES.split()
    )
    sql = f"""WITH {copies}, steps AS (
        SELECT
            i AS trace_id, if(i = 0, NULL, {first_ts} + i * {STEP_NS}) AS window_start,
            if(i = {STEPS - 1}, NULL, {first_ts} + (i + 1) * {STEP_NS}) AS window_end
        FROM range({STEPS}) AS copies(i)
    )
    FROM _work_totals('steps') ORDER BY trace_id"""
    with explorer_db.open(source) as profile:
        [whole] = profile.arrow("FROM Summary").read_all().to_pylist()
        [chip] = profile.arrow("FROM Metadata").read_all().to_pylist()
        return profile.arrow(sql).read_all().to_pylist(), whole, chip


@pytest.mark.parametrize(
    ("name", "first_ts"),
    [
        ("trn2-v6/baseline_fp32_s512", 12_345),
        ("trn2-v6/baseline_fp32_s512/vendor.json", 12_345),
        ("trn2-v5/transpose_1024", 1),
        ("trn1-v4/stream_256k_fd1k", 777),
        ("inf2-v5/128x128x1024/vendor.json", 1_840_001),
    ],
)
def test_windows_add_up_and_none_passes_a_peak(name, first_ts):
    rows, whole, chip = steps(CAPTURES / "device" / name, first_ts)
    for amount in AMOUNTS.split():
        if whole[amount] is not None:
            assert sum(row[amount] for row in rows) == whole[amount], amount
            assert min(row[amount] for row in rows) >= 0
    peak_flops = 2 * 128 * 128 * chip["tensor_engine_clock_freq"] * chip["num_physical_cores"]
    moved = [row["hbm_read_bytes"] + row["hbm_write_bytes"] for row in rows[1:-1]]
    assert 0 < max(moved) <= chip["hbm_ddr_bandwidth"] * STEP_NS / 1e9
    assert max(row["adjusted_hardware_flops"] for row in rows[1:-1]) <= peak_flops * STEP_NS


def packet_bytes(profile, start, end):
    packets = profile.sql(
        "SELECT start_ts, end_ts, transfer_bytes FROM DmaPacket"
        " WHERE queue_type <> 'instruction' AND transfer_bytes > 4"
    )
    inside = packets.end_ts.clip(start, end) - packets.start_ts.clip(start, end)
    return (packets.transfer_bytes * inside / (packets.end_ts - packets.start_ts)).sum()


@pytest.mark.parametrize(("start", "end"), [(22_000, 22_500), (25_000, 27_000), (20_000, 30_000)])
def test_a_window_has_the_bytes_of_its_packets(start, end):
    window = {"start_ts": start, "end_ts": end}
    with explorer_db.open(BASELINE) as raw, explorer_db.open(BASELINE / "vendor.json") as export:
        expected = packet_bytes(export, start, end)
        roofline = raw.run("roofline", window).iloc[0]
        by_tensor = raw.run("tensors", window).moved_bytes.sum()
        summary = export.run("summary", window).iloc[0]
    assert roofline.hbm_bytes == pytest.approx(expected, abs=32)  # A byte for each packet cut.
    assert roofline.hbm_bytes == by_tensor
    assert roofline.hbm_bytes == summary.hbm_read_bytes + summary.hbm_write_bytes
    assert 0 < roofline.mbu < 1


def test_a_window_given_at_ingest_has_the_transfers_triggered_before_it():
    window = {"start_ts": 22_000, "end_ts": 25_000}
    with (
        explorer_db.open(BASELINE) as whole,
        explorer_db.open(BASELINE, filters=explorer_db.Filters(**window)) as cut,
    ):
        expected, found = whole.run("traffic", window), cut.run("traffic")
    names = ["hbm_read_bytes", "hbm_write_bytes", "spill_save_bytes", "spill_reload_bytes"]
    assert found[names].equals(expected[names])
    assert expected[names].values.min() > 0
