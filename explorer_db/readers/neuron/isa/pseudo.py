"""The compiler's pseudo-instructions, which the runtime replaces as it loads a model."""

from collections.abc import Mapping

import pyarrow as pa

from explorer_db.common.arrays import to_arrow
from explorer_db.readers.neuron.isa import dma, semaphores
from explorer_db.readers.neuron.isa.fields import Text
from explorer_db.readers.neuron.isa.opcodes import PSEUDO, opcode_names
from explorer_db.readers.neuron.isa.templates import (
    Style,
    fill,
    find_forms,
    form_masks,
    placeholder,
)
from explorer_db.readers.neuron.programs import Code

_EXTENSION = 0xDA


def _trigger(form: bytes) -> str:
    queue = form[12:44].partition(b"\0")[0].decode(errors="replace")
    meaning = "count" if any(form[44:48]) else "block_id"
    return f"{queue} {meaning}={placeholder(Style.DECIMAL, 48)} "


_TEXTS = {0xC1: Text(_trigger, (*range(48, 64),)), dma.PSEUDO_DIRECT: dma.TEXT_AS_COMPILED}
_MASKS = form_masks({opcode: text.free for opcode, text in _TEXTS.items()}, semaphores.FREE_BYTES)


def compiler_text(code: Code, semaphore_names: Mapping[int, str]) -> pa.Table:
    """Give `compiler_opcode` and `compiler_operands`: NULL for what runs as it was compiled."""
    is_pseudo = (code[:, 0] >= PSEUDO.start) & (code[:, 0] < PSEUDO.stop)
    pseudo = code[is_pseudo]
    forms, chosen = find_forms(pseudo, _MASKS)
    columns = {
        "compiler_opcode": opcode_names(pseudo[:, 0]),
        "compiler_operands": fill(list(map(_template, forms)), chosen, pseudo, semaphore_names),
    }
    return pa.table(columns).take(to_arrow(is_pseudo.cumsum() - 1, is_pseudo))


def _template(form: bytes) -> str:
    if form[0] == _EXTENSION:  # It continues the instruction before it, and has no wait or update.
        return ""
    text = _TEXTS.get(form[0])
    return semaphores.operands(form, text.write(form) if text else "")
