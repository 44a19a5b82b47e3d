"""Codes of a raw trace that the vendor's schema has names for."""

import pytest

from tests.captures import CAPTURES, each_capture
from tests.readers.loaded import ask

pytestmark = pytest.mark.real


@each_capture("device/trn*/stream_*/*.ntff")
def test_a_semaphore_moves_as_its_operation_says(path):
    """The hardware drops a few records, so the usual step is what counts."""
    steps = """SELECT update_operation_type AS kind, update_trigger_timing AS timing, value,
        value - lag(value) OVER (PARTITION BY pcore_idx, id ORDER BY timestamp, value) AS step
        FROM SemaphoreUpdate"""
    sql = f"SELECT kind, timing, mode(if(kind = 'sem_wr_imm', value, step)) FROM ({steps})"
    found = set(ask(path, f"{sql} GROUP BY ALL")) - {("sem_dec", "complete", -1)}
    assert found == {("sem_inc", "complete", 1), ("sem_wr_imm", "complete", 0)}


@each_capture("device/*/[1s]*[7_]*[6k]/*.ntff")
def test_the_generation_of_the_core(path):
    [(instance, version)] = ask(path, "SELECT instance_type, neuroncore_version FROM Metadata")
    assert version == {"inf2": "v2", "trn1": "v2", "trn2": "v3"}[path.parts[-3][:4]], instance


def test_spills_are_the_score_matrix_going_out_and_coming_back():
    path = CAPTURES / "device/trn2-v6/baseline_bf16_s512/baseline_exec_2.ntff"
    for table in ("DmaPacketAggregated", "DmaPacket"):
        sql = f"""SELECT spill_type, sum(transfer_bytes) FROM {table}
            WHERE spill_type IS NOT NULL AND transfer_bytes > 4 GROUP BY ALL ORDER BY ALL"""
        two_matrices = 2 * 512 * 512 * 4
        assert ask(path, sql) == [("reload", two_matrices), ("save", two_matrices)]


@each_capture("device/trn2-v[56]/[as]*/*.ntff")
def test_an_edge_to_a_transfer_says_how_it_was_triggered(path):
    sql = """SELECT DISTINCT dependency_type, opcode LIKE 'DMA_%'
        FROM Flow JOIN Instruction ON id = in_id WHERE out_table = 'DmaPacketAggregated'"""
    found = set(ask(path, sql))
    assert found
    assert found <= {("DGE_TRIGGER", True), ("trigger", False)}


def test_the_version_of_nki():
    [(version,)] = ask(CAPTURES / "models/trn3.neff", "SELECT nki_version FROM Metadata")
    assert version.startswith("0.6.0+")


def test_the_instance_type_of_a_system_trace():
    sql = "SELECT instance_type FROM SystemProfileMetadata"
    assert ask(CAPTURES / "system/trn2-moe", sql) == [("trn2.3xlarge",)]
