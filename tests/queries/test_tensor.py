"""The queries on tiles, transposes and NKI coverage, on traces worked out by hand."""

from tests.queries.database import run
from tests.queries.test_code import TRACES


def tile(trace, static_id, dtype, k, m, read, written):
    yield trace, static_id, "src", dtype, 0, k - 1, read
    yield trace, static_id, "dst", "fp32", 32, 32 + m - 1, written


MATMULS = TRACES | {
    "Instruction": (
        "trace_id opcode start_ts static_id operands tensor_instruction_type raw_flops "
        "nki_source_location",
        (1, "MATMUL", 0, 1, "a", "REGULAR", 30, "k.py:1"),
        (1, "MATMUL", 200, 2, "b", "REGULAR", 30, "k.py:1"),
        (1, "MATMUL", 10, 3, "c", "TRANSPOSE", 25, "k.py:1"),
        (1, "MATMUL", 20, 4, "d", "TRANSPOSE", 15, None),
        (1, "LDWEIGHTS", 9, 5, "c", "TRANSPOSE", None, "k.py:1"),
        (2, "MATMUL", 0, 1, "a", None, None, None),
    ),
    "InstructionAccess": (
        "trace_id static_id operand dtype partition_start partition_end elements",
        *tile(1, 1, "fp16", 128, 64, 444, 444),
        *tile(1, 2, "fp16", 128, 64, 444, 444),
        *tile(1, 3, "fp32", 32, 2, 128, 128),
        *tile(2, 1, "fp8e4", 128, 32, 16, 8),
    ),
}


def test_tiles_have_the_shapes_of_their_operands():
    assert run("tiles", MATMULS).fetchall() == [
        ("a", 128, 64, 444, "fp16", False, 0.5, 2, 60, 0.6, "k.py:1"),
        ("a", 32, 2, 128, "fp32", True, 1 / 256, 1, 25, 0.25, "k.py:1"),
        ("a", None, None, None, None, True, None, 1, 15, 0.15, None),
        ("b", 128, 32, None, "fp8e4", None, 0.25, 1, None, None, None),
    ]


def test_tiles_are_counted_in_the_window_of_their_start():
    assert run("tiles", MATMULS, start_ts=10, end_ts=200, top=1).fetchall() == [
        ("a", 32, 2, 128, "fp32", True, 1 / 256, 1, 25, 25 / 40, "k.py:1")
    ]


def test_transposes_count_matmuls_and_not_their_loads():
    assert run("transposes", MATMULS).fetchall() == [
        ("a", "k.py:1", None, 25, 0.25, 1, 85),
        ("a", None, None, 15, 0.15, 1, 15),
    ]
    assert run("transposes", MATMULS, execution=1).fetchall() == []


def test_nki_coverage_tells_the_compiler_from_the_unknown():
    kernel, after = "%custom-call.1 = custom-call(%p0)", "%add.2 = add(%custom-call.1, %p1)"
    tables = TRACES | {
        "Instruction": (
            "trace_id pcore_idx engine opcode start_ts end_ts nki_source_location hlo_name",
            (1, 0, "Vector", "COPY", 0, 10, "k.py:1", kernel),
            (1, 1, "Vector", "COPY", 5, 20, None, after),
            (1, 0, "Vector", "COPY", 20, 30, "", after),
            (1, 0, "Vector", "COPY", 30, 40, None, kernel),
            (1, 0, "Vector", "DRAIN", 40, 50, None, None),
            (1, 0, "Vector", "EVENT_SEMAPHORE", 50, 60, "k.py:1", kernel),
            (1, 0, "Sync", "DMA_DIRECT2D", 0, 10, "k.py:1", kernel),
            (2, 0, "Tensor", "MATMUL", 0, 10, None, None),
        )
    }
    assert run("nki_coverage", tables).fetchall() == [
        ("a", "Vector", 50 / 200, 4, 1, 1, 0.25),
        ("b", "Tensor", 10 / 50, 1, None, 1, None),
    ]
