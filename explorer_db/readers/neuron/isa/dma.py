"""Instructions that start a dynamic DMA transfer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from explorer_db.definitions.address_map import CORE_BYTES, ON_CHIP_BIT, PSUM_BASE
from explorer_db.readers.neuron.isa.fields import TYPE_NAMES, Text, named, pattern, unpack
from explorer_db.readers.neuron.isa.templates import Style, address, placeholder
from explorer_db.readers.neuron.programs import Code, Integers

DIRECT = 0xB8
PSEUDO_DIRECT = 0xD4
COMPLETION_BYTES = {DIRECT: (13, 14), 0xBB: (12, 13), 0xBD: (62, None), 0xF1: (12, None)}
"""By opcode: where the semaphore is that the transfer adds to, and the amount, if it is given."""
DMA_OPCODES = tuple(COMPLETION_BYTES)
"""Each starts one dynamic transfer. `dma_fields` fits only the first: see `is_direct`."""

_SIDES = {"src": 16, "dst": 40}
_SIDE = [("address", "<u8"), ("steps", "<i4", 2), ("counts", "<u2", 2), ("run", "<u2")]
_FIELDS = np.dtype(
    [
        ("header", "V13"),
        ("semaphore", "u1"),
        ("increment", "u1"),
        ("operation", "u1"),
        *((f"src_{name}", *layout) for name, *layout in _SIDE),
        ("bounds", "V2"),
        *((f"dst_{name}", *layout) for name, *layout in _SIDE),
        ("src_type", "u1"),
        ("dst_type", "u1"),
    ]
)
# The top byte of an address gives its form.
_PLAIN, _VARIABLE, _TABLE, _TABLE_AND_REGISTER = 0x00, 0x10, 0x20, 0x28
_COMPUTE_OPS = {0: "NONE", 1: "ADD", 2: "MULTIPLY", 3: "MAX", 4: "MIN"}
_KINDS = {0: "DIRECT2D", 1: "INDIRECT1D", 2: "TRANSPOSE", 3: "GATHER_TRANSPOSE"}


def dma_fields(code: Code) -> NDArray[Any]:
    """View DMA_DIRECT2D instructions, as run or as compiled, as records. Steps are in bytes."""
    return np.ascontiguousarray(code).reshape(-1).view(_FIELDS)


def is_direct(code: Code) -> NDArray[np.bool_]:
    """Tell which instructions are plain copies, whose sizes `side_bytes` gives.

    The compiler writes gathers and transposes with the same opcode, and their kind in byte 15.
    """
    direct: NDArray[np.bool_] = code[:, 0] == DIRECT
    direct |= (code[:, 0] == PSEUDO_DIRECT) & (code[:, 15] == 0)
    return direct


def memories(addresses: NDArray[np.uint64]) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Tell which addresses of copies as they ran are in SBUF, and which in HBM. Some are neither.

    The runtime's table of addresses lists only tensors in HBM.
    """
    form, on_chip = addresses >> 56, addresses >> ON_CHIP_BIT & 1 == 1
    in_sbuf = (form == _PLAIN) & on_chip & (addresses % CORE_BYTES < PSUM_BASE)
    return in_sbuf, (form == _PLAIN) & ~on_chip | (form == _TABLE) | (form == _TABLE_AND_REGISTER)


def run_bytes(fields: NDArray[Any], side: str) -> Integers:
    """Return the length of each copy's contiguous runs, on its `src` or `dst` side."""
    run = fields[f"{side}_run"].astype(np.int64)
    return np.where(run == 0, 1 << 16, run)


def side_bytes(code: Code) -> tuple[Integers, Integers]:
    """Return the bytes that each plain copy reads and writes. They differ when it casts."""
    fields = dma_fields(code)

    def size(side: str) -> Integers:
        counts = fields[f"{side}_counts"]
        total: Integers = run_bytes(fields, side) * counts[:, 0] * counts[:, 1]
        return total

    return size("src"), size("dst")


def _place(form: bytes, side: str, table_offset: Style) -> str:
    at = _SIDES[side]
    if form[at + 7] == _PLAIN:
        place = f"{side}_addr_imm={address(at, 8)}"
    elif form[at + 7] == _VARIABLE:
        variable, offset = placeholder(Style.DECIMAL, at + 4, 3), placeholder(Style.DECIMAL, at)
        place = f"{side}_var_id={variable} {side}_var_offset={offset}"
    elif form[at + 7] == _TABLE:
        offset = address(at) if table_offset is Style.HEX else placeholder(table_offset, at)
        index = placeholder(Style.DECIMAL, at + 4, 2)
        place = f"{side}_table_offset_imm={offset} {side}_table_index={index}"
    else:
        return f"{side}_addr_mode={form[at + 7]} "
    return f"{place} {side}_shape_reg=0 "  # None of these three forms takes its shape from one.


def _transfer(form: bytes, table_offset: Style) -> str:
    text = f"semaphore={placeholder(Style.DECIMAL, 13, 1)} sem_increment={form[14]}  "
    for side, at in _SIDES.items():
        text += f"{side}_elem_size={placeholder(Style.DECIMAL, at + 20, 2)} "
    for side, at in _SIDES.items():
        text += (
            f"{side}_pattern={pattern(unpack(form, '2i', at + 8), unpack(form, '2H', at + 16))} "
        )
    text += "".join(_place(form, side, table_offset) for side in _SIDES)
    if form[62] != form[63]:
        text += f"in_dtype={named(TYPE_NAMES, form[62])} out_dtype={named(TYPE_NAMES, form[63])} "
    return text


def _as_run(form: bytes) -> str:
    return f"{_transfer(form, Style.HEX)}compute_op={named(_COMPUTE_OPS, form[15])} "


def _as_compiled(form: bytes) -> str:
    return f"dge_op={named(_KINDS, form[15])} {_transfer(form, Style.DECIMAL)}  "


_FREE = (13, *range(16, 23), *range(36, 47), 60, 61)
TEXT_AS_RUN = Text(_as_run, _FREE)
TEXT_AS_COMPILED = Text(_as_compiled, _FREE)
