"""Describes the instructions of a program as columns of Instruction."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import texts, to_arrow
from explorer_db.readers.neuron.isa import control, dma, semaphores
from explorer_db.readers.neuron.isa.compute import ACTIVATE, FUNCTIONS, LAYOUTS, MATMUL
from explorer_db.readers.neuron.isa.fields import named
from explorer_db.readers.neuron.isa.flops import matmul_work, memory_traffic
from explorer_db.readers.neuron.isa.opcodes import CONTROL, MATMULS, NAMES, OPEN_ENDED, opcode_names
from explorer_db.readers.neuron.isa.templates import CACHED_FORMS, fill, find_forms, form_masks
from explorer_db.readers.neuron.programs import Code

_FIGURES = (
    "tensor_elements",
    "raw_flops",
    "adjusted_flops",
    "sbuf_read_bytes",
    "sbuf_write_bytes",
    "psum_read_bytes",
    "psum_write_bytes",
    "psum_read_sbuf_write_bytes",
)
_FLAGS = ("flops_unknown", "sram_unknown", "hbm_unknown")
_KNOWN_ARCHS = (1, 2, 3)
_TEXTS = control.TEXTS | {dma.DIRECT: dma.TEXT_AS_RUN}
_MASKS = form_masks(
    {opcode: text.free for opcode, text in _TEXTS.items()}
    | {opcode: layout.free for opcode, layout in LAYOUTS.items()},
    semaphores.FREE_BYTES,
)


class _Form(NamedTuple):
    template: str
    function: str | None
    figures: tuple[int, ...]  # Zero where there is none.
    flags: tuple[bool, bool, bool]


def describe(code: Code, engine: str, arch: int, semaphore_names: Mapping[int, str]) -> pa.Table:
    """Give a row for each instruction of one engine's program.

    Beside columns of Instruction there are three flags. Each marks the instructions which may do
    something that their columns leave out: matmul work (`flops_unknown`), reading or writing SBUF
    or PSUM (`sram_unknown`), or reaching HBM (`hbm_unknown`).
    """
    distinct, chosen = find_forms(code, _MASKS)
    forms = [_decode(form, arch) for form in distinct]
    figures = np.array([form.figures for form in forms], np.int64).reshape(-1, len(_FIGURES))
    flags = np.array([form.flags for form in forms], bool).reshape(-1, len(_FLAGS))
    opcodes = code[:, 0]
    tracks = texts([engine, "TensorMatrix"])
    columns = {
        "engine": tracks.take(to_arrow(np.zeros_like(opcodes))),
        "timeline_track": tracks.take(to_arrow((opcodes == MATMUL).view(np.uint8))),
        "opcode": opcode_names(opcodes),
        "operands": fill([form.template for form in forms], chosen, code, semaphore_names),
        # No published layout has a field for the 2x and 4x modes.
        "performance_mode": pa.nulls(len(code), pa.string()),
        "scalar_activation_fn": texts(form.function for form in forms).take(to_arrow(chosen)),
    }
    for name, by_form in zip(_FIGURES, figures.T, strict=True):
        values = by_form[chosen]
        columns[name] = to_arrow(values, values != 0)
    for name, by_form in zip(_FLAGS, flags.T, strict=True):
        columns[name] = to_arrow(by_form[chosen])
    return pa.table(columns)


@lru_cache(CACHED_FORMS)
def _decode(form: bytes, arch: int) -> _Form:
    opcode = form[0]
    body, function, traffic, work = "", None, None, None
    if arch in _KNOWN_ARCHS and (layout := LAYOUTS.get(opcode)):
        body = layout.write(layout, form, arch)
        traffic = memory_traffic(layout, form)
        work = matmul_work(layout, form) if opcode == MATMUL else None
        function = named(FUNCTIONS, form[35]) if opcode == ACTIVATE else None
    elif arch in _KNOWN_ARCHS and opcode in _TEXTS:
        body = _TEXTS[opcode].write(form)
    unlisted = opcode not in NAMES
    figures = (traffic or {}) | (work or {})
    return _Form(
        semaphores.operands(form, body),
        function,
        tuple(figures.get(name, 0) for name in _FIGURES),
        (
            unlisted or (opcode in MATMULS and work is None),
            opcode not in CONTROL and traffic is None,
            unlisted or opcode in OPEN_ENDED or opcode in dma.DMA_OPCODES,
        ),
    )
