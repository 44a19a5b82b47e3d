"""What the readers of NTFF and NEFF files hand each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Patch
from explorer_db.common.issues import Issue

Integers = NDArray[np.int64]
Code = NDArray[np.uint8]
"""Instructions, as an array of shape (n, 64)."""

ENGINES = ("Tensor", "Scalar", "GpSimd", "Vector", "Sync")
"""In the order of their numbers in a trace."""
EDGE_KINDS = (None, "ORDERED", "ANTI_DEPENDENCE", "OUTPUT_DEPENDENCE", "FLOW_DEPENDENCE")


@dataclass(frozen=True)
class LoadedProgram:
    """A program as the runtime loaded it, with the edits that it made to the compiler's."""

    engine: str
    code: Code
    patches: Sequence[Patch]
    is_function_section: bool = False


@dataclass(frozen=True)
class CompiledSlots:
    """What a NEFF says about one core's programs. A *slot* is an index into them, end to end.

    `instructions` has a row for each slot, with columns of Instruction. `edges` has the columns
    `before`, `after` (slots) and `kind` (an index into `EDGE_KINDS`). `transfers` has a row for
    each static transfer and each DMA instruction: `slot` (of its trigger, or NULL), `queue` (as the
    NTFF spells it) and `block_id` for the static ones, and columns of DmaPacketAggregated.
    """

    instructions: pa.Table
    edges: pa.Table
    transfers: pa.Table
    semaphore_names: Mapping[int, str]
    subgraph: str
    loads: pa.Table
    """The `slot`, `variable` and `bytes` (NULL if unknown) of each read from HBM into SBUF."""
    issues: Sequence[Issue]
    """What linking lost. `model_tables` yields these."""


@dataclass(frozen=True)
class ExecutedSlots:
    """How one core's slots ran: how often, and from when to when in ns (where `counts` > 0).

    `instructions` has each slot's final columns of Instruction, `undecoded` among them.
    `events` has the slot, start and end of every executed instruction, or is None for a long trace.
    """

    pcore_idx: int
    instructions: pa.Table
    counts: Integers
    first_start: Integers
    last_end: Integers
    events: tuple[Integers, Integers, Integers] | None
