"""The FLOPs and the bytes of a compute instruction."""

from collections import Counter

from explorer_db.readers.neuron.isa.compute import Layout

_SINGLE_RATE_TYPES = (6, 7, 11)  # bfloat16, fp16, fp32r
_FP32 = 10
_FP8_TYPES = (13, 14, 15)
_DOUBLE_ROW = 1
_FP32_PASSES = {1: 1, 2: 1, 3: 2}
"""By FP32 mode: the instruction streams the low halves of its input, the high ones, or both."""


def memory_traffic(layout: Layout, form: bytes) -> dict[str, int] | None:
    """Count the bytes read and written in one partition; None if the instruction does not tell."""
    traffic: Counter[str] = Counter()
    for verb, tensors in (("read", layout.reads), ("write", layout.writes)):
        for tensor in tensors:
            size = tensor.size(form)
            if size is None:
                return None
            traffic[f"{tensor.memory(form)}_{verb}_bytes"] += size
    if "psum_read_bytes" in traffic and "sbuf_write_bytes" in traffic:
        traffic["psum_read_sbuf_write_bytes"] = traffic["sbuf_write_bytes"]
    return traffic


def matmul_work(layout: Layout, form: bytes) -> dict[str, int] | None:
    """Count a MATMUL's work; None for a type or a mode whose cost is not known.

    An FP32 product takes two instructions, each of which streams both halves of its input. Each
    has the whole product as `raw_flops`, as in the vendor's JSON, and twice that as
    `adjusted_flops`, so that the pair costs four times the same product in BF16.
    """
    source, result = layout.reads[0], layout.writes[0]
    dtype, mode, streamed = source.dtype(form), form[35], source.elements(form)
    if source.size(form) is None:
        return None
    elements = form[38] * form[39] * streamed
    if mode == _DOUBLE_ROW and dtype in _FP8_TYPES and streamed == 2 * result.elements(form):
        adjusted = elements
    elif not mode and dtype in _SINGLE_RATE_TYPES + _FP8_TYPES:
        adjusted = 2 * elements
    elif not mode and dtype == _FP32 and form[33] in _FP32_PASSES:
        adjusted = 2 * elements * _FP32_PASSES[form[33]]
    else:
        return None
    return {"tensor_elements": elements, "raw_flops": 2 * elements, "adjusted_flops": adjusted}
