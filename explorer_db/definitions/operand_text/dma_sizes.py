"""The sizes in the operands of a DMA instruction."""


def _side(prefix: str, name: str) -> str:
    pattern = rf"{prefix}_pattern=\S*\]\[(\d+),(\d+)\]"
    counts = (f"TRY_CAST(regexp_extract(operands, '{pattern}', {n}) AS BIGINT)" for n in (1, 2))
    run = rf"TRY_CAST(regexp_extract(operands, '{prefix}_elem_size=(\d+)', 1) AS BIGINT)"
    return f"{run} AS {name}_run, {name}_run * {' * '.join(counts)} AS {name}_size"


DMA_SIZES = f"{_side('src', 'read')}, {_side('dst', 'write')}"
"""Bytes: `read_run` and `write_run` are contiguous, `read_size` and `write_size` the whole."""
