"""Undoes the runtime's edits, to find each loaded instruction in the compiler's program."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.common.arrays import to_arrow
from explorer_db.readers.neuron.programs import Code, Integers, LoadedProgram

_INSERT, _MODIFY, _DELETE = range(3)
_FIRST_PSEUDO, _LAST_PSEUDO = 0xC1, 0xDF
"""The opcodes that the runtime rewrites or removes."""
_FUNCTIONS_AND_GID_LOAD = (0xD1, 0xD2, 0xD3, 0xDC)


def runtime_flags(loaded: LoadedProgram) -> pa.Array:
    """Mark the instructions that the runtime inserted; all NULL if its edits do not tell."""
    edits = _edits(loaded) if loaded.patches and not loaded.is_function_section else None
    return to_arrow(edits[0]) if edits else pa.nulls(len(loaded.code), pa.bool_())


def _edits(loaded: LoadedProgram) -> tuple[NDArray[np.bool_], Integers] | None:
    """Return which instructions were inserted, and how many were deleted before each."""
    inserted = np.zeros(len(loaded.code), dtype=bool)
    deleted_before = np.zeros(len(loaded.code) + 1, dtype=np.int64)
    reached = 0
    for patch in loaded.patches:
        if patch.in_function or patch.kind == _MODIFY:
            continue
        at, odd = divmod(patch.offset, 64)
        # The walk never steps back, whatever the offset says.
        at = max(at, reached)
        reached = at + (patch.count if patch.kind == _INSERT else 0)
        if odd or reached > len(inserted) or patch.kind not in (_INSERT, _DELETE):
            return None
        inserted[at:reached] = True
        if patch.kind == _DELETE:
            deleted_before[at] += patch.count
    return inserted, deleted_before


def compiler_positions(loaded: LoadedProgram, compiled: Code) -> Integers | None:
    """Return each instruction's `compiler_pc`, with -1 for the runtime's own.

    Return None unless the walk uses up both programs exactly and the opcodes agree.
    """
    if (edits := _edits(loaded)) is None:
        return None
    inserted, deleted_before = edits
    kept = np.flatnonzero(~inserted)
    if len(kept) + deleted_before.sum() != len(compiled):
        return None
    found = np.arange(len(kept)) + np.cumsum(deleted_before)[kept]
    opcodes = compiled[found, 0]
    is_pseudo = (opcodes >= _FIRST_PSEUDO) & (opcodes <= _LAST_PSEUDO)
    if not (is_pseudo | (opcodes == loaded.code[kept, 0])).all():
        return None
    positions = np.full(len(inserted), -1)
    positions[kept] = found
    return positions


def is_unfamiliar(loaded: LoadedProgram, compiled: Code) -> bool:
    """Tell whether a walk could fail on the right NEFF, through edits that no real file shows."""
    return (
        loaded.is_function_section
        or any(
            patch.in_function or patch.kind not in (_INSERT, _DELETE) for patch in loaded.patches
        )
        or bool(np.isin(compiled[:, 0], _FUNCTIONS_AND_GID_LOAD).any())
    )
