"""Instructions assembled by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.readers.neuron.isa import instructions
from explorer_db.readers.neuron.isa.dma import dma_fields, is_direct, side_bytes
from explorer_db.readers.neuron.isa.instructions import describe
from explorer_db.readers.neuron.isa.opcodes import NAMES, opcode_names
from explorer_db.readers.neuron.isa.pseudo import compiler_text
from tests.readers.neuron.isa.assembly import BF16, FP8, FP32, PSUM, instruction, program, tensor

FLAGS = ("flops_unknown", "sram_unknown", "hbm_unknown")


def row_of(raw, arch=2):
    (row,) = describe(program(raw), "Tensor", arch, {5: "Tensor"}).to_pylist()
    return row


def flags_of(row):
    return {flag.removesuffix("_unknown") for flag in FLAGS if row[flag]}


def matmul(dtype, fp32_mode=0, mode=0, repeats=1, source=0x100):
    """A 100 x 64 array, which gives 300 results."""
    return instruction(
        0x02,
        tensor(16, source, 300, repeats, 1),
        (32, "BBxBxxBB", dtype, fp32_mode, mode, 100, 64),
        tensor(48, PSUM, 300, 1, 1),
    )


def transfer(opcode, kind=0, run=512):
    return instruction(
        opcode,
        (13, "3B", 9, 16, kind),
        (16, "Q2i3H", 0x20 << 56 | 3 << 32 | 32, 512, -1, 128, 2, run),
        (40, "Q2i3H2B", 0x10 << 56 | 70000 << 32 | 64, 256, 1, 128, 2, 256, FP32, BF16),
    )


def test_a_matmul_has_its_text_work_and_bytes():
    assert {name: value for name, value in row_of(matmul(BF16)).items() if value} == {
        "engine": "Tensor",
        "timeline_track": "TensorMatrix",
        "opcode": "MATMUL",
        "operands": " acc_flags=0 src=bfloat16@0x100[1,1,1][300,1,1] "
        "dst=0x2000000[1,1,1][300,1,1] 100*64 ",
        "tensor_elements": 100 * 64 * 300,
        "raw_flops": 2 * 100 * 64 * 300,
        "adjusted_flops": 2 * 100 * 64 * 300,
        "sbuf_read_bytes": 600,
        "psum_write_bytes": 600,
    }


@pytest.mark.parametrize(
    ("raw", "factor"),
    [(matmul(FP32, 3), 2), (matmul(FP32, 2), 1), (matmul(FP8), 1), (matmul(FP8, 0, 1, 2), 0.5)],
    ids=["half of fp32", "one fp32 pass", "fp8", "fp8 in double rows"],
)
def test_adjusted_flops_weigh_the_type(raw, factor):
    row = row_of(raw)
    assert row["adjusted_flops"] == row["raw_flops"] * factor


@pytest.mark.parametrize(
    ("raw", "arch", "flags"),
    [
        (matmul(BF16, mode=3), 2, {"flops"}),
        (matmul(99), 2, {"flops", "sram"}),
        (matmul(BF16, source=0x80000001), 2, {"flops", "sram"}),
        (matmul(BF16), 4, {"flops", "sram"}),
        (instruction(0x0A), 3, {"flops", "sram"}),
        (instruction(0x96), 2, {"sram"}),
        (instruction(0xBB), 2, {"sram", "hbm"}),
        (transfer(0xB8), 2, {"sram", "hbm"}),
        (instruction(0x1F), 2, {"flops", "sram", "hbm"}),
        (instruction(0xA8), 2, set()),
    ],
    ids=range(10),
)
def test_what_is_not_decoded_is_flagged_and_null(raw, arch, flags):
    row = row_of(raw, arch)
    assert flags_of(row) == flags
    assert row["raw_flops"] is None
    assert (row["sbuf_read_bytes"] is None) == (flags != {"flops"})


def test_two_sources_are_counted_each_in_its_memory_and_type():
    row = row_of(
        instruction(
            0x41,
            (12, "4B", FP32 << 4 | BF16, BF16, 4, 32),
            tensor(16, 0x40, 10, 3, 1),
            tensor(32, PSUM, 30, 1, 1),
            tensor(48, 0x1000080, 30, 1, 1),
        )
    )
    assert {name: value for name, value in row.items() if name.endswith("bytes")} == {
        "sbuf_read_bytes": 60,
        "psum_read_bytes": 120,
        "sbuf_write_bytes": 60,
        "psum_write_bytes": None,
        "psum_read_sbuf_write_bytes": 60,
    }


@pytest.mark.parametrize(
    ("events", "text"),
    [
        ((5, 5, 0x13, 9, 7), "S[5] (Tensor)>=7 $S[9]++@complete "),
        ((0, 0, 7, 5, 2**32 - 1), "S[5] (Tensor)-=4294967295 "),
        ((0x81, 1, 0, 0, 3), "$S[1]==$R[3] "),
        ((7, 5, 0x11, 1, 0), "$E[5]==1- $E[1]+@complete "),
        ((77, 1, 66, 1, 0), "wait_mode=77 update_mode=66 "),
    ],
)
def test_any_opcode_shows_its_wait_and_update(events, text):
    assert row_of(instruction(0x1F, (4, "4BI", *events), (20, "I", 123)))["operands"] == text


def test_unknown_values_are_shown_as_numbers():
    assert opcode_names(np.array([0x1F, 0xA2], np.uint8)).to_pylist() == ["0x1F", "DRAIN"]
    assert row_of(instruction(0xB1, (12, "B", 9)))["operands"] == " ordering_mode=9 "
    assert row_of(instruction(0x21, (35, "B", 200)))["scalar_activation_fn"] == "200"


def test_a_long_program_keeps_each_instructions_own_values():
    count = 70_000
    code = program(instruction(0xA4, (4, "B", 5)), instruction(0xA5, (12, "B", 4)))
    code = np.tile(code, (count // 2, 1))
    code.view("<u4")[:, [2, 4]] = np.arange(count)[:, None]
    assert describe(code, "Sync", 2, {})["operands"].to_pylist() == [
        f" data=0x0 size=4 dst={pc:#x} " if pc % 2 else f"$S[0]>={pc} cycle=0 "
        for pc in range(count)
    ]


def test_an_empty_program_has_the_same_columns():
    empty, one = program(), program(matmul(BF16))
    assert describe(empty, "Sync", 2, {}).schema == describe(one, "Sync", 2, {}).schema
    assert compiler_text(empty, {}).schema == compiler_text(one, {}).schema


@given(st.lists(st.binary(min_size=63, max_size=63), min_size=1, max_size=3))
def test_sharing_forms_changes_nothing_whatever_the_bytes(tails):
    code = program(*(bytes([opcode]) + tail for opcode in NAMES for tail in tails))
    shared = describe(code, "Vector", 2, {})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(instructions, "_MASKS", np.full((256, 64), 0xFF, np.uint8))
        assert describe(code, "Vector", 2, {}).equals(shared)


def test_the_sides_of_a_transfer():
    code = program(transfer(0xB8), transfer(0xD4, run=0), transfer(0xD4, 1), transfer(0xBB))
    assert is_direct(code).tolist() == [True, True, False, False]
    read, written = side_bytes(code[:2])
    assert (read.tolist(), written.tolist()) == ([256 * 512, 256 * 65536], [256 * 256] * 2)
    fields = dma_fields(code)[0]
    assert (fields["semaphore"], fields["dst_type"]) == (9, BF16)
    assert fields["src_steps"].tolist() == [512, -1]


def test_only_pseudo_instructions_have_compiler_text():
    trigger = instruction(0xC1, (4, "BB", 5, 5), (12, "32s", b"q{0}\xff"), (48, "I", 12))
    code = program(matmul(BF16), trigger, transfer(0xD4), instruction(0xDA, (4, "I", 5)))
    assert compiler_text(code, {5: "a\0b"}).to_pydict() == {
        "compiler_opcode": [None, "PSEUDO_DMA_TRIGGER", "PSEUDO_DMA_DIRECT2D", "PSEUDO_EXTENSION"],
        "compiler_operands": [
            None,
            "S[5] (a\0b)>=0 q{0}\ufffd block_id=12 ",
            " dge_op=DIRECT2D semaphore=9 sem_increment=16  src_elem_size=512 dst_elem_size=256 "
            "src_pattern=[512,-1][128,2] dst_pattern=[256,1][128,2] src_table_offset_imm=32 "
            "src_table_index=3 src_shape_reg=0 dst_var_id=70000 dst_var_offset=64 dst_shape_reg=0 "
            "in_dtype=fp32 out_dtype=bfloat16   ",
            "",
        ],
    }
