"""The query `turns`, on cases worked out by arithmetic."""

import pytest

from tests.queries.database import run

WORK = [
    (1, "GpSimd", 0, "DMA_DIRECT2D", 0, 8),
    (1, "Tensor", 0, "MATMUL", 10, 40),
    (1, "Vector", 0, "COPY", 20, 30),  # Nested in a matmul.
    (1, "Vector", 0, "COPY", 40, 50),  # It touches one.
    (1, "Scalar", 0, "ACTIVATE", 45, 65),
    (1, "Tensor", 1, "MATMUL", 60, 80),
    (1, "Sync", 0, "DRAIN", 80, 100),
    (2, "Vector", 0, "COPY", 0, 30),
    (2, "Tensor", 0, "MATMUL", 25, 37),
]
TABLES = {
    "Trace": ("trace_id name kind", (1, "a", "device"), (2, "b", "device")),
    "ExecutionInfo": (
        "trace_id execution_index execution_start_ts execution_end_ts",
        (1, 0, 0, 100),
        (2, 0, 0, 50),
    ),
    "Instruction": (
        "trace_id engine pcore_idx opcode start_ts end_ts duration_ns",
        *[(*row, row[-1] - row[-2]) for row in WORK],
    ),
}


@pytest.mark.parametrize(
    ("window", "rows"),
    [
        ({}, [("a", "Tensor", 20, 8), ("b", "Vector", 7, 0)]),
        ({"start_ts": 52}, [("a", "Tensor", 8, 0)]),
        ({"end_ts": 44}, [("a", "Tensor", 4, 8), ("b", "Vector", 7, 0)]),
        ({"start_ts": 90}, []),
    ],
)
def test_turns(window, rows):
    assert run("turns", TABLES, **window).fetchall() == rows
