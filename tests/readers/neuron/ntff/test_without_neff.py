"""What a real trace gives alone, against what it gives with its NEFF."""

import shutil

import pytest

import explorer_db
from tests.captures import each_capture

pytestmark = pytest.mark.real

TRANSFERS = """SELECT start_ts, queue_name, trigger,
    if(block_id IS NULL, (
        read_bytes, contains(source, 'SB'), contains(dest, 'SB'), split_part(semaphore_id, ' ', 1),
        read_sbuf_partitions, write_sbuf_partitions
    ), NULL) AS dynamic
    FROM DmaPacketAggregated ORDER BY ALL"""
MARKS = """SELECT pcore_idx, engine, pc, is_runtime, flops_transpose
    FROM Instruction ORDER BY ALL"""


def rows(profile, sql):
    return profile.arrow(sql).read_all().to_pylist()


@each_capture("**/trn2*/**/*.ntff")
def test_a_trace_alone_gives_what_it_gives_with_its_neff(path, tmp_path):
    with explorer_db.open(shutil.copy(path, tmp_path)) as alone, explorer_db.open(path) as paired:
        assert not rows(alone, "FROM NeffHeader")
        assert not rows(paired, "FROM Instruction WHERE is_runtime <> (compiler_pc IS NULL)")
        for sql in (TRANSFERS, MARKS):
            assert alone.arrow(sql).read_all().equals(paired.arrow(sql).read_all()), sql
        [exact], [stored] = (rows(each, "FROM Summary") for each in (paired, alone))
        [shown] = alone.run("summary").to_dict("records")
        static = rows(
            alone, "SELECT transfer_bytes FROM DmaPacketAggregated WHERE block_id IS NOT NULL"
        )

    for figures in (stored, shown):
        for name in ("mfu_estimated_percent", "mbu_estimated_percent", "hbm_read_bytes"):
            assert figures[name] == pytest.approx(exact[name], rel=0.02)
        assert figures["transpose_flops"] == exact["transpose_flops"]
    assert exact["estimated_hbm_bytes"] == 0
    assert stored["estimated_hbm_bytes"] == sum(row["transfer_bytes"] for row in static)
    assert ("estimates" in shown["basis"]) == bool(static)
    assert (stored["spill_save_bytes"], shown["spill_save_bytes"]) == (None, None)


@each_capture("device/inf2-v5/*x280/profile.ntff")
def test_transposes_stay_unknown_before_trn2(path):
    with explorer_db.open(path) as alone, explorer_db.open(path.with_name("vendor.json")) as export:
        [ours], [theirs] = (rows(each, "FROM Summary") for each in (alone, export))
    assert theirs["transpose_flops"] > 0
    assert (ours["transpose_flops"], ours["mfu_estimated_percent"]) == (None, None)
    assert ours["hbm_write_bytes"] == theirs["hbm_write_bytes"]
