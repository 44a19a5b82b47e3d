"""Traces that are still being written or copied."""

import pytest

import explorer_db
from explorer_db.readers.neuron.ntff import container
from tests.readers.loaded import ask, losses
from tests.readers.neuron.ntff import built as b

ONE = [b.model(1, {b.TENSOR: [b.MATMUL]}, b.queue("qSPDynamicHW", 1))]
STREAMS = {
    b.INSTRUCTIONS: b.ran(b.TENSOR, 0, 10, 20) + b.ran(b.TENSOR, 0, 30, 40),
    b.DMA: b.packet(0, 1, 70, 80, 200) + b.packet(0, 1, 90, 95, 200),
    b.SEMAPHORES: b.record(1 << 8, 1, 50) + b.record(1 << 8, 2, 60),
    b.THROTTLING: b.record(8 << 16, 4, 10) + b.record(8 << 16, 8, 500),
}


def test_zeros_in_place_of_records_are_counted_and_leave_the_totals_unknown(tmp_path):
    halves = {k: data[: len(data) // 2].ljust(len(data), b"\0") for k, data in STREAMS.items()}
    path = tmp_path / "profile.ntff"
    path.write_bytes(b.ntff(ONE, halves))
    assert losses(path) == [("blank_records", "error", count) for count in (1, 1, 2, 3)]
    tables = ("Instruction", "DmaPacket", "SemaphoreUpdate", "ThrottleSummary")
    counts = ", ".join(f"(SELECT count(*) FROM {table})" for table in tables)
    assert ask(path, f"SELECT {counts}, is_sampled FROM Trace") == [(1, 1, 1, 0, True)]
    figures = "hardware_flops, dma_active_time, event_count"
    assert ask(path, f"SELECT {figures} FROM Summary") == [(None, None, None)]


def test_zeros_in_place_of_an_instruction_give_no_row(tmp_path):
    nodes = [b.model(1, {b.TENSOR: [b.MATMUL, bytes(64)]})]
    records = b.ran(b.TENSOR, 0, 10, 20) + b.ran(b.TENSOR, 1, 30, 40)
    path = tmp_path / "profile.ntff"
    path.write_bytes(b.ntff(nodes, {b.INSTRUCTIONS: records}))
    assert losses(path) == [("unknown_instruction", "error", 1)]
    assert ask(path, "SELECT opcode FROM Instruction") == [("MATMUL",)]


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (lambda data: data + bytes(16), "changed while it was read"),
        (lambda data: data[:-16], "changed while it was being read"),
    ],
    ids=["grows", "shrinks"],
)
def test_a_file_that_changes_during_the_read_is_noticed(tmp_path, monkeypatch, change, told):
    path, data = tmp_path / "profile.ntff", b.ntff(ONE, STREAMS)
    path.write_bytes(data)
    slices = container.Container.slices

    def meanwhile(*args, **kwargs):
        path.write_bytes(change(data))
        return slices(*args, **kwargs)

    monkeypatch.setattr(container.Container, "slices", meanwhile)
    with pytest.raises(explorer_db.InputError, match=told):
        explorer_db.ingest(path, strict=True)
