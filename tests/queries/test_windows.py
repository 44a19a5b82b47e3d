"""Bytes and FLOPs belong to the window in which they happen."""

import random
from itertools import pairwise

import pytest

from tests.queries.database import figures, records, run

# A load of 1,000 bytes is triggered at 0, and moves 600 of them in [20, 30) and 400 in [60, 80).
# Another engine triggers a store of 300 at 5, which moves in [40, 50). A matmul takes [10, 70).
LINKED = {
    "Trace": ("trace_id name kind", (1, "a", "device")),
    "ExecutionInfo": (
        "trace_id execution_index execution_start_ts execution_end_ts",
        (1, 0, 0, 100),
    ),
    "Instruction": (
        "trace_id engine opcode start_ts end_ts hbm_read_bytes hbm_write_bytes sbuf_read_bytes"
        " sbuf_write_bytes raw_flops adjusted_flops tensor_instruction_type nki_source_location",
        (1, "Sync", "DMA_DIRECT2D", 0, 2, 1000, None, None, 1000, None, None, None, "k.py:1"),
        (1, "GpSimd", "DMA_DIRECT2D", 5, 6, None, 300, 300, None, None, None, None, "k.py:2"),
        (1, "Tensor", "MATMUL", 10, 70, None, None, 60, None, 600, 1200, "TRANSPOSE", "k.py:3"),
    ),
    "DmaPacket": (
        "trace_id packet_aggregation_id queue_idx start_ts end_ts transfer_bytes",
        (1, 1, 2, 20, 30, 600),
        (1, 1, 2, 60, 80, 400),
        (1, 1, 2, 80, 81, 4),
        (1, 2, 1, 40, 50, 300),
    ),
    "DmaPacketAggregated": (
        "trace_id id queue_idx trigger start_ts end_ts transfer_bytes variable source dest",
        (1, 1, 2, 0, 20, 81, 1000, "x", "[[INPUT]]", "[SB]"),
        (1, 2, 1, 5, 40, 50, 300, "y", "[[SB]]", "[OUTPUT]"),
    ),
    "DmaQueuesInfo": ("trace_id idx name", (1, 2, "qSyncDynamicHW"), (1, 1, "qPoolDynamic")),
}
PACKETS_ONLY = LINKED | {"DmaPacketAggregated": ("trace_id",)}
WINDOW = {"start_ts": 25, "end_ts": 45}


@pytest.mark.parametrize("tables", [LINKED, PACKETS_ONLY], ids=["transfers", "packets only"])
def test_a_triggers_bytes_follow_its_packets(tables):
    expected = {"hbm_read_bytes": 300, "hbm_write_bytes": 150, "sbuf_read_bytes": 150 + 20}
    assert figures("traffic", tables, "a", expected, **WINDOW) == expected
    rows = records(run("source_lines", tables, **WINDOW))
    assert {row["source_line"]: (row["hbm_bytes"], row["flops"]) for row in rows} == {
        "k.py:1": (300, 0),
        "k.py:2": (150, 0),
        "k.py:3": (0, 200),
    }


@pytest.mark.parametrize(
    ("query", "column", "total"),
    [
        ("tensors", "moved_bytes", 450),
        ("transfer_sizes", "total_bytes", 450),
        ("dma", "total_bytes", 450),
        ("layers", "hbm_bytes", 450),
        ("hlo_ops", "flops", 200),
        ("tiles", "flops", 200),
        ("transposes", "transpose_flops", 200),
    ],
)
def test_each_query_has_the_same_part(query, column, total):
    assert sum(row[column] for row in records(run(query, LINKED, **WINDOW))) == total


def test_without_dma_rows_the_bytes_of_part_of_an_execution_are_unknown():
    tables = PACKETS_ONLY | {"DmaPacket": ("trace_id",)}
    expected = {"hbm_bytes": None, "raw_flops": 200}
    assert figures("roofline", tables, "a", expected, **WINDOW) == expected
    assert figures("roofline", tables, "a", ["hbm_bytes"], execution=0) == {"hbm_bytes": 1300}


def test_bytes_whose_packets_were_lost_have_no_known_time():
    tables = PACKETS_ONLY | {
        "Trace": ("trace_id name kind is_sampled", (1, "a", "device", True)),
        "DmaPacket": LINKED["DmaPacket"][:2],
    }
    assert figures("roofline", tables, "a", ["mbu"], **WINDOW) == {"mbu": None}


def test_adjacent_windows_add_up_exactly_whatever_the_rounding():
    rng = random.Random(5)
    traces = range(1, 31)
    instructions, packets, transfers = [], [], []
    for trace in traces:
        for number, at in enumerate(rng.sample(range(60), 5)):
            size, start = rng.randrange(50, 999), at + rng.randrange(1, 20)
            read = rng.choice((size, size // 2))  # A cast reads less than it writes.
            instructions.append((trace, "Sync", "DMA_DIRECT2D", at, at + 1, read, size, None))
            instructions.append((trace, "Tensor", "MATMUL", at, start, None, 7, size))
            first = rng.randrange(5, size - 5)
            packets.append((trace, number, start, start + rng.randrange(9), first))
            packets.append((trace, number, start + 3, start + 17, size - first))
            if rng.random() < 0.5:
                transfers.append((trace, number, at, start, start + 17, size))
    tables = {
        "Trace": ("trace_id name kind", *((t, str(t), "device") for t in traces)),
        "Instruction": (
            "trace_id engine opcode start_ts end_ts hbm_read_bytes sbuf_write_bytes raw_flops",
            *instructions,
        ),
        "DmaPacket": ("trace_id packet_aggregation_id start_ts end_ts transfer_bytes", *packets),
        "DmaPacketAggregated": ("trace_id id trigger start_ts end_ts transfer_bytes", *transfers),
    }
    parts = [
        records(run("summary", tables, start_ts=start, end_ts=end))
        for start, end in pairwise((None, 31, 47, None))
    ]
    for rows in zip(*parts, strict=True):
        trace = int(rows[0]["trace"])
        for name, given, at in (
            ("hbm_read_bytes", instructions, 5),
            ("sbuf_write_bytes", instructions, 6),
            ("hardware_flops", instructions, 7),
            ("dma_transfer_total_bytes", transfers, 5),
        ):
            amounts = [row[name] or 0 for row in rows]
            assert min(amounts) >= 0
            assert sum(amounts) == sum(row[at] or 0 for row in given if row[0] == trace), name
