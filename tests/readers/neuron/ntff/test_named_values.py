"""Codes of a raw trace that the vendor's schema has names for."""

import pytest

from tests.captures import each_capture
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
