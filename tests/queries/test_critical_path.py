"""The critical path, on traces worked out by hand."""

from tests.queries.database import records, run
from tests.queries.test_code import TRACES

COLUMNS = "trace_id id pcore_idx engine opcode start_ts end_ts operands nki_source_location"
KERNEL = TRACES | {
    "Instruction": (
        COLUMNS,
        (1, 1, 0, "Sync", "DMA_DIRECT2D", 0, 5, "semaphore=8 sem_increment=16", "k.py:1"),
        (1, 2, 0, "Tensor", "LDWEIGHTS", 1, 3, "", "k.py:2"),
        (1, 3, 0, "Tensor", "EVENT_SEMAPHORE", 3, 33, "S[8] (qSync)>=16", None),
        (1, 4, 0, "Tensor", "MATMUL", 34, 60, "", "k.py:2"),
        (1, 5, 0, "Tensor", "LDWEIGHTS", 36, 40, "", "k.py:2"),
        (1, 6, 0, "Tensor", "MATMUL", 50, 70, "S[5] (Tensor)++@complete", "k.py:2"),
        (1, 7, 1, "Tensor", "MATMUL", 0, 71, "S[5] (Tensor)++@complete", "other core"),
        (1, 8, 0, "Vector", "MEMSET", 0, 50, "", "k.py:3"),
        (1, 9, 0, "Vector", "COPY", 72, 90, "S[5] (Tensor)>=1", "k.py:4"),
        (1, 10, 0, "Sync", "DRAIN", 91, 99, "", None),
        (1, 11, 0, "Vector", "COPY", 210, 220, "", "k.py:4"),
        (2, 1, 0, "Scalar", "ACTIVATE", 0, 10, "", None),
        (2, 2, 0, "Vector", "COPY", 2, 4, "", None),
        (2, 3, 0, "Vector", "CAST", 12, 20, "", None),
    ),
    "DmaPacketAggregated": (
        "trace_id id pcore_idx start_ts end_ts semaphore_id variable",
        (1, 1, 0, 10, 30, "S[8] (qSync)", "x_sg0000"),
    ),
    "SemaphoreUpdate": ("trace_id pcore_idx timestamp id value", (1, 0, 32, "S[8] (qSync)", 16)),
    "Flow": (
        "trace_id in_table in_id out_table out_id",
        (1, "Instruction", 1, "DmaPacketAggregated", 1),
        (2, "Instruction", 1, "Instruction", 3),
        (2, "Instruction", 3, "Instruction", 1),
    ),
}


def steps(tables, **values):
    found = records(run("critical_path", tables, each_step=True, **values))
    return [
        (row["trace"], row["first_ts"], row["time_ns"], row["wait_ns"], row["is_cut"])
        for row in found
    ]


def test_the_path_follows_semaphores_transfers_and_flow():
    assert run("critical_path", KERNEL, execution=0).fetchall() == [
        ("a", "Tensor", "MATMUL", None, "k.py:2", 2, 36, 4, 40 / 90, 34, 90, False),
        ("a", "DMA", None, "x", "k.py:1", 1, 20, 5, 25 / 90, 10, 90, False),
        ("a", "Vector", "COPY", None, "k.py:4", 1, 18, 2, 20 / 90, 72, 90, False),
        ("a", "Sync", "DMA_DIRECT2D", None, "k.py:1", 1, 5, 0, 5 / 90, 0, 90, False),
        ("b", "Scalar", "ACTIVATE", None, None, 1, 10, 0, 0.5, 0, 20, False),
        ("b", "Vector", "CAST", None, None, 1, 8, 2, 0.5, 12, 20, False),
    ]


def test_without_transfers_their_time_is_a_wait_after_the_trigger():
    tables = {name: rows for name, rows in KERNEL.items() if name != "DmaPacketAggregated"}
    assert steps(tables, execution=0)[:2] == [("a", 0, 5, 0, False), ("a", 34, 16, 29, False)]


def test_the_path_is_of_the_last_execution_and_says_when_it_is_cut():
    assert steps(KERNEL, events=1) == [("a", 210, 10, 0, False), ("b", 12, 8, 0, True)]


def test_a_long_chain_is_followed_to_its_start():
    chain = [(1, n, 0, "Vector", "COPY", 2 * n, 2 * n + 1, "", None) for n in range(37)]
    found = run("critical_path", TRACES | {"Instruction": (COLUMNS, *chain)}, end_ts=100)
    assert found.fetchall() == [("a", "Vector", "COPY", None, None, 37, 37, 36, 1, 0, 73, False)]
