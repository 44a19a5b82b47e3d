"""What is live in SBUF and PSUM, for small programs worked out by hand."""

import pytest

from tests.computed.given import computed

SIZE = 229_376
RUN = "id static_id pcore_idx opcode start_ts end_ts"
ACCESS = "static_id direction memory start_address end_address partition_start partition_end"
RANGE = "partition start_address end_address start_ts end_ts op_source_type"
PROGRAM = (
    ACCESS,
    (1, "write", "sbuf", 0, 99, 0, 0),
    (2, "read", "sbuf", 0, 99, 0, 0),
    (3, "write", "sbuf", 0, 999, 32, 95),
    (4, "read", "hbm", None, None, None, None),
    (4, "write", "sbuf", 0, 99, 0, 0),
    (5, "write", "psum", 2048, 2051, 64, 64),
    (6, "read", "psum", 2048, 2051, 64, 64),
    (7, "write", "sbuf", None, None, None, None),
)
WRITE, READ = (1, 1, 0, "MEMSET", 10, 20), (2, 2, 0, "COPY", 50, 60)


def ran(*runs, **others):
    return {"Instruction": (RUN, *runs), "InstructionAccess": PROGRAM, **others}


def test_partitions_and_cores_fill_apart():
    tables = ran(WRITE, READ, (3, 3, 0, "MEMSET", 15, 30), (4, 1, 1, "MEMSET", 40, 45))
    parts = " ".join(f"partition_{at}_util_percent" for at in (0, 32, 64, 96))
    rows = computed("SbufUsage", tables, f"pcore_idx timestamp avg_util_percent {parts}")
    assert [(core, ts, *(round(share * SIZE) for share in rest)) for core, ts, *rest in rows] == [
        *((0, 10, 25, 100, 0, 0, 0), (0, 15, 525, 100, 1000, 1000, 0)),
        *((0, 30, 25, 100, 0, 0, 0), (0, 60, 0, 0, 0, 0, 0)),
        *((1, 10, 0, 0, 0, 0, 0), (1, 40, 25, 100, 0, 0, 0), (1, 45, 0, 0, 0, 0, 0)),
    ]


def test_each_turn_of_a_loop_owns_its_data_and_no_execution_reads_anothers():
    again = (3, 1, 0, "MEMSET", 70, 75), (4, 2, 0, "COPY", 80, 90), (5, 2, 0, "COPY", 210, 220)
    tables = ran(WRITE, READ, *again, ExecutionInfo=("execution_start_ts", (0,), (200,)))
    assert computed("SbufAllocation", tables, f"{RANGE} instruction_id opcode") == [
        (0, 0, 99, 10, 60, "instruction", 1, "MEMSET"),
        (0, 0, 99, 70, 90, "instruction", 3, "MEMSET"),
        (0, 0, 99, 210, 220, "unknown", None, None),
    ]


def test_a_dynamic_load_is_live_from_its_first_packet():
    transfer = "id trigger start_ts end_ts variable queue_name", (9, 0, 30, 40, "x", "q")
    tables = ran((1, 4, 0, "DMA_DIRECT2D", 0, 5), READ, DmaPacketAggregated=transfer)
    columns = f"{RANGE} tensor_name queue_name opcode instruction_id transfer_id is_incomplete"
    assert computed("SbufAllocation", tables, columns) == [
        (0, 0, 99, 30, 60, "dma", "x", "q", None, 1, 9, False)
    ]


def test_static_transfers_are_placed_by_their_descriptors():
    header = "id start_ts end_ts source dest read_offset read_shape read_steps"
    header += " write_offset write_shape write_steps"
    in_hbm = "[[0x0] [0x40]]", "[[64], [64]]", "[[1], [1]]"
    load = "[0x100 0x1800200]", "[[16, 2, 33], [8, 1]]", "[[1, 32, 262144], [1, 1]]"
    store = "[[0x800100]]", "[[48, 1]]", "[[1, 262144]]"
    transfers = (
        (8, 0, 9, "[[INPUT]]", "[SB]", *in_hbm, *load),
        (9, 20, 30, "[[SB]]", "[OUTPUT]", *store, "[0x0]", "[[48]]", "[1]"),
    )
    assert computed("SbufAllocation", {"DmaPacketAggregated": (header, *transfers)}, RANGE) == [
        (0, 256, 303, 0, 9, "dma"),
        (32, 256, 303, 0, 30, "dma"),
        (96, 512, 519, 0, 9, "dma"),
    ]


def test_a_partial_sum_holds_its_bank_though_the_vendors_rule_frees_it():
    tables = ran((1, 5, 0, "MATMUL", 0, 10), (2, 5, 0, "MATMUL", 30, 40), (3, 6, 0, "COPY", 50, 60))
    columns = "timestamp bank_1_util_percent avg_util_percent held_util_percent"
    assert computed("PsumUsage", tables, columns) == [
        *((0, 1, 1 / 8, 1 / 8), (10, 0, 0, 1 / 8), (30, 1, 1 / 8, 1 / 8), (60, 0, 0, 0))
    ]


def test_a_fill_that_a_matmul_replaces_holds_no_bank():
    tables = ran((1, 5, 0, "MEMSET", 0, 10), (2, 5, 0, "MATMUL", 30, 40))
    held = computed("PsumUsage", tables, "timestamp held_util_percent")
    assert held == [(0, 1 / 8), (10, 0), (30, 1 / 8), (40, 0)]


@pytest.mark.parametrize(
    ("run", "incomplete", "warning"),
    [
        ((3, 8, 0, "NOP", 0, 1), (False, False), None),
        ((3, 8, 0, "GATHER", 0, 1), (True, True), "1 of the instructions that ran (GATHER)"),
        ((3, 7, 0, "COPY", 0, 1), (True, False), "1 of the instructions that ran (COPY)"),
        ((3, 4, 0, "DMA_DIRECT2D", 0, 1), (True, False), "1 of the DMA instructions"),
    ],
)
def test_what_is_not_decoded_marks_its_memory_and_is_told(run, incomplete, warning):
    tables = ran(WRITE, READ, run)
    marks = [set(computed(name, tables, "is_incomplete")) for name in ("SbufUsage", "PsumUsage")]
    assert marks == [{(mark,)} for mark in incomplete]
    told = [warning in message for [message] in computed("Warning", tables, "message")]
    assert told == [True] * bool(warning)


def test_a_chip_of_unknown_size_has_ranges_but_no_shares():
    tables = ran(WRITE, READ, Metadata=("instance_type", ("trn9.xlarge",)))
    assert computed("SbufUsage", tables, "timestamp") == []
    assert computed("SbufAllocation", tables, RANGE) == [(0, 0, 99, 10, 60, "instruction")]
