"""Semaphores and operands of assembled instructions, from their bytes and from their text."""

import duckdb
import pyarrow as pa
import pytest

from explorer_db.definitions.operand_text.accesses import ACCESS_ROWS, operand_columns
from explorer_db.definitions.operand_text.semaphores import SEMAPHORE_ROWS
from explorer_db.readers.neuron.isa import operand_columns as from_bytes
from explorer_db.readers.neuron.isa.accesses import accesses
from explorer_db.readers.neuron.isa.instructions import describe
from explorer_db.readers.neuron.isa.semaphore_rows import semaphore_rows
from tests.readers.neuron.isa.assembly import BF16, FP8, FP32, PSUM, instruction, program, tensor

SBUF, ROW = 0x802000000000, 0x40000
CODE = program(
    instruction(0x01, (16, "I3h3H", 0x107, -1, 0, 0, 8, 1, 1), (32, "B", FP8), (38, "2B", 64, 8)),
    instruction(
        0x02,
        tensor(16, 0x200, 10, 1, 1),
        tensor(48, PSUM + 32 * 0x8000 + 2048, 10, 1, 1),
        (32, "B", BF16),
        (38, "2B", 64, 8),
        (4, "4BI", 5, 9, 0x13, 5, 48),
    ),
    instruction(
        0x43,
        tensor(16, PSUM + 2048, 1024, 1, 1),
        tensor(48, 96 * ROW + 16, 1024, 1, 1),
        (32, "4B", FP32, BF16, 32, 1),
        (40, "I", 0x40),
    ),
    instruction(
        0x46, tensor(12, 1 << 31, 4, 1, 1, 1), tensor(44, 0, 4, 1, 1, 1), (32, "3B", 7, 7, 1)
    ),
    instruction(
        0xB8,
        (13, "2B", 24, 16),
        (16, "Q2i3H", 0x1000, 512, 1, 4, 1, 256),
        (40, "Q2i3H", SBUF + 3 * ROW + 64, 256, ROW, 2, 2, 256),
    ),
    instruction(0xA0, (4, "2B", 7, 4), (32, "4B2I", 0x85, 2, 7, 3, 1, 6)),
    instruction(0xB0, (12, "3B", 1, 20, 21)),
)


def from_text(sql, opcodes=None, operands=None):
    described = describe(CODE, "Tensor", 2, {5: "Tensor"})
    given = {
        "opcode": opcodes or described["opcode"],
        "operands": operands or described["operands"],
    }
    rows = pa.table(given | {"pc": range(len(given["opcode"]))})
    with duckdb.connect() as connection:
        connection.register("given", rows)
        connection.execute(
            "CREATE TABLE Instruction AS SELECT *, pc AS static_id, pc AS start_ts, 1 AS trace_id, "
            "0 AS pcore_idx, 0 AS engine_instance_idx FROM given"
        )
        return connection.sql(sql).to_arrow_table()


def values(table):
    return {tuple(row.values()) for row in table.to_pylist()}


def test_semaphores():
    expected = {
        (1, "wait", 9, False, ">=", 48, None),
        (1, "update", 5, False, "+=", 1, "complete"),
        (4, "update", 24, False, "+=", 16, "transfer"),
        (5, "wait", 4, True, "==", 1, None),
        (5, "update", 4, True, "=", 0, "read"),
        (5, "wait", 2, False, ">=", None, None),
        (5, "update", 3, False, "-=", 6, "read"),
        (6, "update", 20, False, "=", 0, "complete"),
        (6, "update", 21, False, "=", 0, "complete"),
    }
    assert values(semaphore_rows(CODE)) == expected
    assert values(from_text(SEMAPHORE_ROWS)) == expected


@pytest.mark.parametrize(
    ("opcode", "field", "amount"),
    [(0xBB, (12, "2B", 7, 16), 16), (0xBD, (62, "B", 7), None), (0xF1, (12, "B", 7), None)],
)
def test_indirect_and_transposing_dma_have_their_semaphore(opcode, field, amount):
    rows = semaphore_rows(program(instruction(opcode, field)))
    assert values(rows) == {(0, "update", 7, False, "+=", amount, "transfer")}


def test_accesses():
    expected = {
        (0, "read", "src", False, "sbuf", 0x100, 0x107, 0, 63, "fp8e4", True, 8),
        (1, "read", "src", False, "sbuf", 0x200, 0x213, 0, 63, "bf16", False, 10),
        (1, "write", "dst", False, "psum", 2048, 2087, 32, 39, "fp32", False, 10),
        (2, "read", "src", False, "psum", 2048, 6143, 0, 31, "fp32", False, 1024),
        (2, "write", "dst", False, "sbuf", 16, 2063, 96, 127, "bf16", False, 1024),
        (2, "read", "imm0", True, "sbuf", 0x40, 0x43, 0, 31, "fp32", False, 1),
        (3, "read", "src", False, None, None, None, None, None, "fp16", False, None),
        (3, "write", "dst", False, "sbuf", 0, 7, 0, 0, "fp16", False, 4),
        (4, "read", "src", False, "hbm", 0x1000, 0x16FF, None, None, None, False, None),
        (4, "write", "dst", False, "sbuf", 64, 575, 3, 4, None, False, None),
    }
    assert values(accesses(CODE, 2).rows()) == expected
    assert values(from_text(ACCESS_ROWS)) == expected


def test_columns():
    decoded = pa.table(from_bytes.operand_columns(CODE, accesses(CODE, 2)))
    read = from_text(f"{operand_columns('Instruction')} ORDER BY static_id")
    assert read.select(decoded.column_names).to_pylist() == decoded.to_pylist()
    names = "src1_dtype src2_dtype dst_dtype partition_dimension free_dimension psum_read_banks"
    assert values(decoded.select(["psum_write_partition_start"])) == {(None,), (32,)}
    assert [list(row.values()) for row in decoded.select(names.split()).to_pylist()[:3]] == [
        ["fp8e4", None, None, 64, 8, []],
        ["fp8e4", "bf16", "fp32", 64, 10, []],
        ["fp32", None, "bf16", 32, 1024, [1, 2]],
    ]


def test_text_that_cannot_be_true_gives_no_place_and_no_error():
    huge = "[9999999999,9999999999,1][99999,99999,99999]"
    texts = [
        None,
        f"src=fp32@0xffffffffffffffffff[1][1] dst=x@0x10{huge} channels=999",
        f"S[99999999999999999999]>=1 src_elem_size=1 src_pattern={huge} src_addr_imm=0x2000000000",
        "mode=SEMAPHORE_ZERO first=0 last=99999999999",
    ]
    opcodes = [None, "COPY", "DMA_DIRECT2D", "EVENT_SEMAPHORE_RANGE_CLEAR"]
    assert len(from_text(SEMAPHORE_ROWS, opcodes, texts)) == 0
    assert from_text(ACCESS_ROWS, opcodes, texts)["start_address"].to_pylist() == [None, None]
