"""The queries on tensors, transfers, throttling and waits, on traces worked out by hand."""

from tests.queries.database import records, run

TRACE = {
    "Trace": ("trace_id name kind", (1, "a", "device")),
    "ExecutionInfo": (
        "trace_id execution_index execution_start_ts execution_end_ts",
        (1, 0, 0, 100),
        (1, 1, 200, 300),
    ),
}

LOAD, STORE = ("[[INPUT]]", "[SB]"), ("[[SB]]", "[VIRTUAL]")
MOVES = TRACE | {
    "TensorInfo": (
        "trace_id variable_name type shape size",
        (1, "x", "IN", "[8 128]", 1024),
        (1, "unused", "WEIGHT", "[4]", 16),
    ),
    "DmaPacketAggregated": (
        "trace_id id pcore_idx variable source dest start_ts end_ts transfer_bytes"
        " write_num_sbuf_partitions read_num_sbuf_partitions",
        (1, 1, 0, "x", *LOAD, 0, 10, 1024, 8, None),
        (1, 2, 1, "x", *LOAD, 10, 20, 1024, 8, None),
        (1, 3, 0, "x", *LOAD, 200, 210, 1024, 8, None),
        (1, 4, 0, "t_SsaClone1", *STORE, 20, 50, 65536, None, 8),
        (1, 5, 0, "t_SsaClone2", "[[VIRTUAL]]", "[SB]", 50, 90, 65536, 128, None),
    ),
    "DmaPacket": (
        "trace_id start_ts end_ts transfer_bytes",
        (1, 0, 90, 133120),
        (1, 200, 210, 1024),
    ),
    "Instruction": (
        "trace_id id engine opcode start_ts end_ts nki_source_location",
        (1, 7, "Sync", "DMA_DIRECT2D", 19, 20, "k.py:9"),
    ),
    "Flow": (
        "trace_id in_table in_id out_table out_id",
        *[(1, "Instruction", 7, "DmaPacketAggregated", 4)] * 2,
    ),
}


def tensors(tables, **values):
    return [row[1:] for row in run("tensors", tables, **values).fetchall()]


def test_tensors_have_their_loads_spills_and_lines():
    assert tensors(MOVES) == [
        ("t", "SPILL", None, None, 131072, 65536, 65536, 1, 1, None, None, 1, "k.py:9"),
        ("x", "IN", "[8 128]", 1024, 3072, 3072, 0, 3, 0, 1.5, 1024, 2, None),
        ("unused", "WEIGHT", "[4]", 16, 0, 0, 0, 0, 0, 0.0, 0, 0, None),
    ]
    assert tensors(MOVES, execution=1, top=1) == [
        ("x", "IN", "[8 128]", 1024, 1024, 1024, 0, 1, 0, 1.0, 0, 1, None)
    ]


def test_unnamed_traffic_is_a_row_and_makes_an_unseen_tensor_unknown():
    packets = {"DmaPacket": (*MOVES["DmaPacket"], (1, 90, 95, 10_000))}
    moved = {row["tensor"]: row["moved_bytes"] for row in records(run("tensors", MOVES | packets))}
    assert moved == {"t": 131072, None: 10_000, "x": 3072, "unused": None}


def test_transfers_are_classed_by_size():
    # The store has 8,192 bytes a partition, and the load 512.
    assert [row[1:] for row in run("transfer_sizes", MOVES).fetchall()] == [
        (1024, 3, 3072, 3 / 131, 30, 128.0, 1.0, 30, "x"),
        (65536, 2, 131072, 128 / 131, 70, 4352.0, 0.5, 40, "t"),
    ]
    assert run("transfer_sizes", MOVES, start_ts=90, end_ts=200).fetchall() == []


# Core 0 is active in [10, 50) and [210, 220). It is held to 3/4 in [0, 40) and to 1/2 in [30, 60).
THROTTLED = TRACE | {
    "Instruction": (
        "trace_id pcore_idx engine opcode start_ts end_ts",
        (1, 0, "Tensor", "MATMUL", 10, 50),
        (1, 0, "Tensor", "MATMUL", 20, 25),
        (1, 0, "Tensor", "MATMUL", 210, 220),
        (1, 1, "Tensor", "MATMUL", 10, 20),
    ),
    "Throttle": (
        "trace_id pcore_idx timestamp duration k n",
        (1, 0, 0, 40, 6, 8),
        (1, 0, 30, 30, 4, 8),
        (1, 0, 200, 100, 8, 8),
        (1, 1, 0, 100, 9, 8),
    ),
}


def test_throttling_costs_only_while_active_and_the_lowest_cap_holds():
    assert run("throttling", THROTTLED).fetchall() == [
        ("a", 0, 50, 60, 40, 20 // 4 + 20 // 2, 0.5, 0, 0, 15),
        ("a", 1, 10, 0, 0, 0, 1.0, 1, 0, 0),
    ]
    assert run("throttling", THROTTLED, start_ts=44).fetchall() == [
        ("a", 0, 16, 16, 6, 3, 0.5, 0, 0, 3)
    ]


def test_a_summary_does_not_say_what_throttling_cost():
    summary = {"ThrottleSummary": ("trace_id throttle_active_time_ns", (1, 70))}
    assert run("throttling", TRACE | summary).fetchall() == [
        ("a", None, None, 70, None, None, None, None, None, None)
    ]
