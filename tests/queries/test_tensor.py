"""The queries on tiles, transposes and NKI coverage, on traces worked out by hand."""

from tests.queries.database import run
from tests.queries.test_code import TRACES


def operands(dtype, sizes, stationary):
    moving = f"src={dtype}@0x100[1,224,0][{sizes}] dst=0x2000000[1,0,0][7,1,1]"
    return f"S[4] (Scalar)>=2 S[5] (Tensor)++@complete {moving} {stationary}"


MATMULS = TRACES | {
    "Instruction": (
        "trace_id opcode start_ts operands tensor_instruction_type raw_flops nki_source_location",
        (1, "MATMUL", 0, operands("fp16", "222,2,1", "128*64 "), "REGULAR", 30, "k.py:1"),
        (1, "MATMUL", 200, operands("fp16", "444,1,1", "128*64"), "REGULAR", 30, "k.py:1"),
        (1, "MATMUL", 10, operands("fp32", "128,1,1", "32*2 "), "TRANSPOSE", 25, "k.py:1"),
        (1, "MATMUL", 20, "other text", "TRANSPOSE", 15, None),
        (1, "LDWEIGHTS", 9, operands("fp32", "128,1,1", "32*2 "), "TRANSPOSE", None, "k.py:1"),
        (2, "MATMUL", 0, "perf_opt=X " + operands("fp8", "2,8,1", "256*128"), None, None, None),
    )
}


def test_tiles_are_read_from_the_operands():
    assert run("tiles", MATMULS).fetchall() == [
        ("a", 128, 64, 444, "fp16", False, 0.5, 2, 60, 0.6, "k.py:1"),
        ("a", 32, 2, 128, "fp32", True, 1 / 256, 1, 25, 0.25, "k.py:1"),
        ("a", None, None, None, None, True, None, 1, 15, 0.15, None),
        ("b", 256, 128, None, "fp8", None, 1, 1, None, None, None),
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
