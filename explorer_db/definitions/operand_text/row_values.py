"""The few columns that most queries read, and that are cheap enough to give to every row."""

from collections.abc import Collection

FIRST_HASHED_ID = 1 << 62
"""A `static_id` from here on is a hash, which marks the rows whose operands are only text."""

_IDENTITY = ("engine", "opcode", "operands", "tensor_instruction_type")
# In BF16 terms. The text of a mode that packs several values in a cell does not tell its rate.
_ADJUSTED_FLOPS = """CASE
    WHEN raw_flops IS NULL OR contains(operands, 'perf_opt=') THEN NULL
    WHEN contains(operands, 'fp32_mode=LOW_HIGH') THEN TRY(2 * raw_flops::BIGINT)
    WHEN regexp_matches(operands, 'fp32_mode=(LOW|HIGH) |src=(bfloat16|fp16|fp32r|fp8e[345])@')
        THEN raw_flops
END"""


def row_values(columns: Collection[str]) -> dict[str, str]:
    """Return SQL for columns of Instruction, for rows that have these. A given value wins."""
    identity = (f"{name}::VARCHAR" if name in columns else "NULL::VARCHAR" for name in _IDENTITY)
    values = {"static_id": f"(hash({', '.join(identity)}) >> 2)::BIGINT + {FIRST_HASHED_ID}"}
    if "compiler_pc" in columns:
        values["is_runtime"] = "CASE WHEN compiler_pc IS NOT NULL THEN false END"
    if "raw_flops" in columns and "operands" in columns:
        values["adjusted_flops"] = _ADJUSTED_FLOPS
    return {n: f"coalesce({n}, {sql})" if n in columns else sql for n, sql in values.items()}


def runtime_mark(is_linked: str) -> str:
    """Return SQL for `is_runtime`, given SQL for whether the row's trace has any `compiler_pc`."""
    return f"coalesce(is_runtime, CASE WHEN {is_linked} THEN compiler_pc IS NULL END)"
