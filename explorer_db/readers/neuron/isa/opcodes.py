"""The names of opcodes, as the vendor's profiler spells them, and their families."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.common.arrays import texts, to_arrow
from explorer_db.definitions.operand_text.accesses import SEQUENCER_OPCODES

# Where two codes share a name, the first is arithmetic and the second bitwise. 0x04 and 0x85 are
# left out, because published lists disagree on them.
NAMES = {
    0x01: "LDWEIGHTS",
    0x02: "MATMUL",
    0x03: "PE_REG_WRITE",
    0x05: "WEIGHT_SHIFT",
    0x06: "LDTAGS",
    0x07: "MATMUL_SPARSE",
    0x08: "PE_MANAGE_SEED",
    0x09: "LDWEIGHTS_MX",
    0x0A: "MATMUL_MX",
    0x21: "ACTIVATE",
    0x22: "ACTIVATE_QUANTIZE",
    0x23: "ACT_TABLE_LOAD",
    0x24: "ACTIVATION_READ_ACCUMULATOR",
    0x25: "ACTIVATE2",
    0x30: "EXPONENTIAL",
    0x41: "TENSOR_TENSOR",
    0x42: "TENSOR_REDUCE",
    0x43: "TENSOR_SCALAR",
    0x44: "TENSOR_SCALAR_PTR",
    0x45: "POOL",
    0x46: "COPY",
    0x47: "CAST",
    0x48: "RECIPROCAL",
    0x49: "MEMSET",
    0x4A: "REG_LOAD",
    0x4B: "REG_STORE",
    0x4C: "REG_SHUFFLE",
    0x4D: "RNG",
    0x4E: "TENSOR_CUMULATIVE",
    0x4F: "TENSOR_SCALAR_PTR_MULTI",
    0x51: "TENSOR_TENSOR",
    0x52: "TENSOR_REDUCE",
    0x53: "TENSOR_SCALAR",
    0x54: "TENSOR_SCALAR_PTR",
    0x58: "MAX_POOL_SELECT",
    0x59: "TOP_K",
    0x5E: "TENSOR_CUMULATIVE",
    0x5F: "TENSOR_SCALAR_PTR_MULTI",
    0x60: "BATCH_NORM_STATS",
    0x61: "BATCH_NORM_STATS2",
    0x62: "BATCH_NORM_AGGREGATE",
    0x63: "BATCH_NORM_GRAD_ACCUMULATE",
    0x64: "BATCH_NORM_PARAM_LOAD",
    0x65: "BATCH_NORM_BACK_PROP",
    0x66: "LOAD_PARAMETER_RAM",
    0x67: "POOL_BUFFER_LOAD",
    0x68: "GATHER",
    0x69: "LOAD_MASK_SELECT",
    0x6A: "STREAM_SHUFFLE",
    0x6B: "STREAM_TRANSPOSE",
    0x6C: "MAX8",
    0x6D: "MATCH_VALUE_LOAD",
    0x6E: "FIND_INDEX8",
    0x6F: "MATCH_REPLACE8",
    0x70: "TENSOR_SCALAR_IMM_LD",
    0x71: "TENSOR_SCALAR_IMM_LD",
    0x72: "COPY_PREDICATED",
    0x73: "ROI_ALIGN",
    0x74: "TENSOR_SCALAR_ADDR",
    0x76: "RAND",
    0x77: "RAND_GET_STATE",
    0x78: "RAND_SET_STATE",
    0x79: "EMBEDDING_UPDATE",
    0x7A: "LOAD_POOL_ARGUMENT",
    0x7B: "TENSOR_DEQUANTIZE",
    0x7C: "CROSS_LANE_REDUCE",
    0x7D: "CROSS_LANE_REDUCE",
    0x7E: "IOTA",
    0x7F: "DROPOUT",
    0x81: "JPEG_DECODE",
    0x82: "TRANSPOSE_BATCH_NORM_STATS2",
    0x83: "TRANSPOSE_TENSOR_REDUCE",
    0x84: "TRANSPOSE_TENSOR_REDUCE",
    0x86: "CUSTOM_OP_PAYLOAD",
    0x8A: "TENSOR_TENSOR_ADD_BF16",
    0x8B: "TENSOR_TENSOR_MULT_BF16",
    0x8C: "TENSOR_REDUCE_ADD_BF16",
    0x8D: "TENSOR_REDUCE_MAX_BF16",
    0x8E: "BATCH_NORM_PARAM_LOAD2",
    0x8F: "TENSOR_TENSOR_SUB_BF16",
    0x92: "TENSOR_SCALAR_AFFINE_SELECT",
    0x93: "TRANSPOSE_TENSOR_SCALAR",
    0x94: "BATCH_NORM_GRAD_ACCUMULATE2",
    0x95: "MODIFY_POOL_CONFIG",
    0x96: "SORT",
    0x98: "TENSOR_SCALAR_SELECT",
    0x99: "CAST_PREDICATED",
    0x9A: "TENSOR_SCALAR_CACHE_REDUCE",
    0x9B: "DVE_READ_ACCUMULATOR",
    0x9C: "TENSOR_REDUCE_RANGE_CHECK",
    0x9D: "SCALAR_TENSOR_TENSOR",
    0x9E: "SCALAR_TENSOR_TENSOR",
    0x9F: "ENGINE_NOP",
    0xA0: "EVENT_SEMAPHORE",
    0xA1: "HALT",
    0xA2: "DRAIN",
    0xA3: "INSTRUCTION_FLUSH",
    0xA4: "NOP",
    0xA5: "WRITE",
    0xA6: "NOTIFY",
    0xA7: "MOVE",
    0xA8: "ALU_OP",
    0xA9: "COMPARE_BRANCH",
    0xAA: "TENSOR_LOAD",
    0xAB: "TENSOR_STORE",
    0xB0: "EVENT_SEMAPHORE_RANGE_CLEAR",
    0xB1: "SET_ORDERING_MODE",
    0xB2: "MOVE_SHAPE",
    0xB3: "POLL_SEM",
    0xB4: "TEST_EVENT_SEM",
    0xB5: "BRANCH_PREFETCH_HINT",
    0xB7: "UCODE_CONFIG",
    0xB8: "DMA_DIRECT2D",
    0xBB: "DMA_INDIRECT",
    0xBC: "RANGE_SELECT",
    0xBD: "DMA_TRANSPOSE",
    0xBE: "GET_SEQUENCE_BOUNDS",
    0xBF: "SB2SB_COLLECTIVE",
    0xC1: "PSEUDO_DMA_TRIGGER",
    0xC2: "PSEUDO_DMAREARM",
    0xC3: "PSEUDO_DMABARRIER",
    0xC4: "PSEUDO_DMAMEMCPY_FULL_IND",
    0xC5: "PSEUDO_SEMAPHORE_SET",
    0xC6: "PSEUDO_LOAD_ACT_FUNC_SET",
    0xC7: "PSEUDO_TRIGGER_ALL_REDUCE",
    0xC8: "PSEUDO_TRIGGER_COLLECTIVE",
    0xC9: "PSEUDO_READ_VAR_ADDR",
    0xCA: "PSEUDO_EMBEDDING_UPDATE",
    0xCB: "PSEUDO_SEND_RECV",
    0xCC: "PSEUDO_BRANCH_LABEL",
    0xCD: "PSEUDO_TENSOR_STORE",
    0xCE: "PSEUDO_TENSOR_LOAD",
    0xCF: "PSEUDO_DMASWAP_QUEUE_SET",
    0xD0: "PSEUDO_SET_RNG_SEED",
    0xD1: "PSEUDO_FUNCTION_BEGIN",
    0xD2: "PSEUDO_FUNCTION_RETURN",
    0xD3: "PSEUDO_FUNCTION_CALL",
    0xD4: "PSEUDO_DMA_DIRECT2D",
    0xD5: "PSEUDO_SYNC_BARRIER",
    0xD6: "PSEUDO_RANGE_CHECK",
    0xD7: "PSEUDO_JPEG_DECODE",
    0xD8: "PSEUDO_CORE_BARRIER",
    0xD9: "PSEUDO_TRIGGER_COLLECTIVE_2",
    0xDA: "PSEUDO_EXTENSION",
    0xDB: "PSEUDO_CUR_PROCESSING_RANK_ID",
    0xDC: "PSEUDO_GID_LOAD",
    0xDD: "PSEUDO_BRANCH_PREFETCH_HINT",
    0xDE: "PSEUDO_TENSOR_COMPLETION",
    0xDF: "PSEUDO_INST",
    0xE0: "SPARSITY_COMPRESS",
    0xE1: "SPARSITY_COMPRESS_TAG",
    0xE2: "RAND2",
    0xE3: "QUANTIZE_MX",
    0xE4: "CONV_LUT_LOAD",
    0xE5: "TENSOR_TENSOR_SCAN",
    0xE6: "TENSOR_SCALAR_CACHE_CUMULATIVE",
    0xE7: "INDIRECT_COPY",
    0xE8: "COPY_PREDICATED_SCALAR",
    0xE9: "DVE_READ_INDICES",
    0xEA: "SELECT_REDUCE",
    0xEB: "HINT",
    0xF0: "EXTENDED_INST",
    0xF1: "DMA_GATHER_TRANSPOSE",
    0xF2: "NONZERO_WITH_COUNT",
    0xFF: "INVALID",
}

PSEUDO = range(0xC1, 0xE0)
"""Found only in a NEFF: the runtime rewrites or removes them as it loads the model."""
CONTROL = frozenset(
    {0x03, 0x08, 0x23, 0x4C, 0x66, 0x69, 0x7A, 0x95, 0xB5, 0xB7, 0xEB}
    | {*range(0x9F, 0xAC), *range(0xB0, 0xB5)}
)
"""These steer an engine or set its registers, and work on no tensor."""
MATMULS = frozenset({0x02, 0x07, 0x0A})
OPEN_ENDED = frozenset({0x79, 0x81, 0x86, 0xBF, 0xF0})
"""Library code and the like, which can reach memory outside the core by itself."""

_ALL = texts(NAMES.get(code, f"0x{code:02X}") for code in range(256))
_SEQUENCER = frozenset(code for code, name in NAMES.items() if name in SEQUENCER_OPCODES)
_TRANSFERS = frozenset({0xB8, 0xBB, 0xBD, 0xF1})
_COMPUTE = NAMES.keys() - CONTROL - OPEN_ENDED - _TRANSFERS - {*PSEUDO, 0xFF}
_EXECUTION_UNITS = dict.fromkeys(_SEQUENCER, "sequencer") | dict.fromkeys(_COMPUTE, "compute")
"""Flow control, synchronisation and registers, or work on tensors. The rest could be either."""
_UNITS = texts(map(_EXECUTION_UNITS.get, range(256)))


def execution_units(codes: NDArray[np.uint8]) -> pa.Array:
    """Say which part of its engine runs each opcode."""
    return _UNITS.take(to_arrow(codes))


def opcode_names(codes: NDArray[np.uint8]) -> pa.Array:
    """Name each opcode. One that is not listed is shown in hex."""
    return _ALL.take(to_arrow(codes))
