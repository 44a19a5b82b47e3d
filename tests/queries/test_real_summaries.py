"""A figure of a real capture is the same in the table Summary, in each query and in a diff."""

import shutil

import pytest

import explorer_db
from tests.captures import CAPTURES

pytestmark = pytest.mark.real

DEVICE = CAPTURES / "device"
FUSED = DEVICE / "trn2-v6/fused_fp32_s512"


def rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


@pytest.mark.parametrize("pattern", ["*.n?ff", "*.ntff"], ids=["with NEFF", "without"])
def test_the_table_and_the_query_agree_on_every_raw_trace(pattern, tmp_path):
    folders = {path.parent for path in DEVICE.glob(f"*/*/{pattern.replace('?', 'e')}")}
    for folder in folders:
        copy = tmp_path / folder.relative_to(DEVICE)
        copy.mkdir(parents=True)
        for path in folder.glob(pattern):
            shutil.copy(path, copy)
    with explorer_db.open(tmp_path) as profile:
        stored = profile.sql(
            """SELECT name, Summary.*, row_count FROM Summary JOIN Trace USING (trace_id) JOIN (
                SELECT trace_id, count(*) AS row_count
                FROM (SELECT trace_id FROM Instruction UNION ALL SELECT trace_id FROM DmaPacket)
                GROUP BY ALL
            ) USING (trace_id) ORDER BY name"""
        )
        computed = profile.run("summary")
    assert len(computed) == len(folders)
    for table, query in zip(rows(stored), rows(computed), strict=True):
        shared = table.keys() & query.keys()
        assert len(shared) > 85
        # The table is added up in picoseconds, and each row is cut to whole nanoseconds.
        seconds = table["row_count"] * 1e-9
        allowed = {"_time": seconds, "_time_percent": seconds / table["total_time"]}
        allowed["_active_cycles"] = seconds * 1.4e9
        for name in shared:
            slack = next((value for end, value in allowed.items() if name.endswith(end)), 0)
            expected = table[name] and pytest.approx(table[name], rel=1e-12, abs=slack)
            assert query[name] == expected, (table["name"], name)


def test_fp32_is_weighed_and_dynamic_transfers_are_counted():
    with explorer_db.open(FUSED) as raw, explorer_db.open(FUSED / "vendor.json") as export:
        [ours], [theirs] = (rows(profile.sql("FROM Summary")) for profile in (raw, export))
        [recomputed] = rows(export.run("summary"))
        [(triggers,)] = export.sql(
            "SELECT count(*) FROM Instruction WHERE opcode = 'DMA_DIRECT2D'"
        ).values
    # Every matmul is one of the two passes of FP32, and takes twice as long as in BF16.
    weighed = pytest.approx(2 * theirs["hfu_estimated_percent"], rel=1e-6)
    assert ours["hfu_estimated_percent"] == weighed
    assert recomputed["hfu_estimated_percent"] == weighed
    assert ours["dma_transfer_count"] == triggers


def test_each_dma_time_has_one_value_and_a_name_of_its_own():
    before, after = DEVICE / "trn2-v6/baseline_bf16_s512", DEVICE / "trn2-v6/fused_bf16_s512"
    totals = {
        c.key: c.after for c in explorer_db.diff(before, after).changes if c.section == "totals"
    }
    with explorer_db.open(after) as profile:
        [bounds], [overlap] = (rows(profile.run(query)) for query in ("bounds", "overlap"))
    assert totals["DMA moving data"] == bounds["data_dma_ns"] == overlap["dma_ns"]
    assert totals["DMA active, with code fetches"] == bounds["memory_ns"] > overlap["dma_ns"]
    assert (bounds["bottleneck"], bounds["pipeline_ns"]) == (
        overlap["busiest"],
        overlap["busiest_ns"],
    )


def test_trn1_is_judged_against_one_dma_rate():
    with explorer_db.open(DEVICE / "trn1-v4/stream_256k_fd1k") as profile:
        [bounds], [traffic] = (rows(profile.run(query)) for query in ("bounds", "traffic"))
        [finding] = [f for f in profile.report(charts=False).findings if f.rule == "dma_efficiency"]
    assert traffic["peak_bandwidth"] == traffic["sustained_bandwidth"] == 272e9
    assert bounds["memory_ideal_ns"] == round(traffic["payload_bytes"] / 272)
    assert "272 GB/s" in finding.evidence
