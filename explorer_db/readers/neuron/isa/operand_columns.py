"""The columns of Instruction that sum up a compute instruction's tensors."""

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import texts, to_arrow
from explorer_db.definitions.address_map import PARTITIONS, PSUM_BANK_BYTES
from explorer_db.readers.neuron.isa.accesses import DST, OPERANDS, PSUM, SBUF, UNKNOWN, Accesses
from explorer_db.readers.neuron.isa.compute import LDWEIGHTS, MATMUL
from explorer_db.readers.neuron.isa.fields import DATA_TYPES
from explorer_db.readers.neuron.isa.opcodes import execution_units
from explorer_db.readers.neuron.programs import Code, Integers

_DATA_TYPES = texts(DATA_TYPES)
_SRC1 = OPERANDS.index("src1")


def operand_columns(code: Code, found: Accesses) -> dict[str, pa.Array]:
    """Give the data types, dimensions, partitions and banks of each instruction."""
    opcode = code[:, 0]
    columns = {"execution_unit": execution_units(opcode)} | _types_and_sizes(opcode, found)
    for verb, has_role in (("read", found.operand < DST), ("write", found.operand == DST)):
        chosen = has_role & (found.channels != UNKNOWN)
        for name, memory in (("sbuf", SBUF), ("psum", PSUM)):
            own = np.flatnonzero(chosen & (found.memory == memory) & (found.first_partition >= 0))
            first, last = np.full((2, len(code)), [[PARTITIONS], [UNKNOWN]])
            np.minimum.at(first, found.slot[own], found.first_partition[own])
            np.maximum.at(last, found.slot[own], found.last_partition[own])
            columns[f"{name}_{verb}_partition_start"] = to_arrow(first.astype(np.int32), last >= 0)
            columns[f"{name}_{verb}_partition_end"] = to_arrow(last.astype(np.int32), last >= 0)
        columns[f"psum_{verb}_banks"] = _banks(len(code), found, np.flatnonzero(chosen))
    return columns


def _types_and_sizes(opcode: Code, found: Accesses) -> dict[str, pa.Array]:
    computes = found.channels != UNKNOWN

    def spread(values: Integers, chosen: np.ndarray) -> Integers:
        by_slot = np.zeros(len(opcode), np.int64)
        by_slot[found.slot[chosen & computes]] = values[chosen & computes]
        return by_slot

    is_first, is_written = found.operand < _SRC1, found.operand == DST
    first, second = spread(found.dtype, is_first), spread(found.dtype, found.operand == _SRC1)
    is_matmul, is_load = opcode == MATMUL, opcode == LDWEIGHTS
    load = np.maximum.accumulate(np.where(is_load, np.arange(len(opcode)), UNKNOWN))
    types = {
        "src1_dtype": np.where(is_matmul, first[load] * (load != UNKNOWN), first),
        "src2_dtype": np.where(is_matmul, first, second),
        "dst_dtype": spread(found.dtype, is_written),
    }
    is_measured = np.where((is_matmul | is_load)[found.slot], is_first, is_written)
    sizes = {
        "partition_dimension": spread(found.channels, is_measured),
        "free_dimension": spread(found.elements, is_measured),
    }
    return {name: _DATA_TYPES.take(to_arrow(codes)) for name, codes in types.items()} | {
        name: to_arrow(values, values > 0) for name, values in sizes.items()
    }


def _banks(count: int, found: Accesses, chosen: Integers) -> pa.Array:
    own = chosen[(found.memory[chosen] == PSUM) & (found.start[chosen] != UNKNOWN)]
    first, last = found.start[own] // PSUM_BANK_BYTES, found.end[own] // PSUM_BANK_BYTES
    masks = np.zeros(count, np.int64)
    np.bitwise_or.at(masks, found.slot[own], (2 << last) - (1 << first))
    using = np.flatnonzero(masks)
    which, banks = np.nonzero(masks[using, None] >> np.arange(last.max(initial=0) + 1) & 1)
    bounds = np.append(0, np.bincount(using[which], minlength=count).cumsum())
    return pa.ListArray.from_arrays(to_arrow(bounds.astype(np.int32)), to_arrow(banks))
