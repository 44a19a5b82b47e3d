"""The transfers that DMA instructions describe themselves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from explorer_db.common.arrays import texts, to_arrow
from explorer_db.definitions.address_map import CORE_BYTES
from explorer_db.readers.neuron.isa.dma import (
    DIRECT,
    PSEUDO_DIRECT,
    dma_fields,
    is_direct,
    memories,
    side_bytes,
)
from explorer_db.readers.neuron.isa.templates import hex_digits
from explorer_db.readers.neuron.neff.access_patterns import (
    PARTITION_BYTES,
    partition_columns,
    partitions,
)
from explorer_db.readers.neuron.neff.column_ops import Flags, find, from_rows, gather, joined, pick
from explorer_db.readers.neuron.neff.definitions import SBUF, SCRATCH
from explorer_db.readers.neuron.neff.model import Subgraph
from explorer_db.readers.neuron.neff.transfers import TRANSFER_COLUMNS, Transfers, semaphore_label
from explorer_db.readers.neuron.programs import Code, Integers

_BY_ID, _BY_TABLE, _BY_TABLE_AND_REGISTER = 0x10, 0x20, 0x28
"""The forms of an address, in its top byte. In the last, a register holds the offset."""


@dataclass(frozen=True)
class _Side:
    """The sources or the destinations. `variable` is an index, and `offset` -1 if unknown."""

    variable: Integers
    offset: Integers
    in_sbuf: Flags
    in_scratch: Flags

    @property
    def in_hbm(self) -> Flags:
        return (self.variable >= 0) & ~self.in_sbuf


def _side(subgraph: Subgraph, addresses: NDArray[Any]) -> _Side:
    variables = subgraph.variables.values()
    form = (addresses >> 56).astype(np.int64)
    number = (addresses >> 32 & 0xFFFFFF).astype(np.int64)
    table = np.array(subgraph.address_table, dtype=np.int64)
    listed = pick(table, np.where(number < len(table), number, -1))
    by_table = np.isin(form, (_BY_TABLE, _BY_TABLE_AND_REGISTER))
    ids = np.select([form == _BY_ID, by_table], [number, listed], -1)
    index = find(np.array([variable.id for variable in variables], dtype=np.int64), ids)
    places = np.array([*(variable.place for variable in variables), ""])
    offset = (addresses & 0xFFFFFFFF).astype(np.int64)
    offset[(index < 0) | (form == _BY_TABLE_AND_REGISTER)] = -1
    return _Side(index, offset, (places == SBUF)[index], (places == SCRATCH)[index])


def dynamic_transfers(subgraph: Subgraph, code: Code) -> Transfers:
    """Describe the dynamic transfers, given the compiled instruction of each slot."""
    slots = np.flatnonzero(code[:, 0] == PSEUDO_DIRECT)
    code = code[slots]
    fields = dma_fields(code)
    source, dest = _side(subgraph, fields["src_address"]), _side(subgraph, fields["dst_address"])
    read, written = side_bytes(code)
    known = is_direct(code) & (source.variable >= 0) & (dest.variable >= 0)
    sizes = {
        **_sizes(code, source, dest),
        "spill_save_bytes": to_arrow(written, source.in_sbuf & dest.in_scratch),
        "spill_reload_bytes": to_arrow(read, source.in_scratch & dest.in_sbuf),
    }

    names = texts(subgraph.variables)
    places = texts(variable.place for variable in subgraph.variables.values())
    columns = _rows(slots, code, (source, dest), known, places, subgraph.semaphore_names)
    columns["variable"] = gather(names, np.where(source.in_sbuf, dest.variable, source.variable))
    loads = {
        "slot": columns["slot"],
        "variable": columns["variable"],
        "bytes": columns["read_bytes"],
    }
    return Transfers(
        slots[known],
        pa.table(sizes).filter(to_arrow(known)),
        pa.table(columns).select(list(TRANSFER_COLUMNS)),
        pa.table(loads).filter(to_arrow(source.in_hbm & dest.in_sbuf)),
    )


def traced_transfers(code: Code) -> Transfers:
    """Describe the plain copies as they ran, whose addresses tell the memory but not the tensor."""
    slots = np.flatnonzero(code[:, 0] == DIRECT)
    code = code[slots]
    fields = dma_fields(code)
    source, dest = _traced_side(fields["src_address"]), _traced_side(fields["dst_address"])
    known = (source.variable >= 0) & (dest.variable >= 0) & np.all(side_bytes(code), axis=0)
    columns = _rows(slots, code, (source, dest), known, texts([SBUF, "HBM"]), {})
    columns["variable"] = pa.nulls(len(slots), pa.string())
    return Transfers(
        slots[known],
        pa.table(_sizes(code, source, dest)).filter(to_arrow(known)),
        pa.table(columns).select(list(TRANSFER_COLUMNS)),
        pa.table({}),
    )


def _traced_side(addresses: NDArray[Any]) -> _Side:
    """Each memory stands as one variable."""
    in_sbuf, in_hbm = memories(addresses)
    offset = np.where(in_sbuf, (addresses % CORE_BYTES).astype(np.int64), -1)
    return _Side(np.select([in_sbuf, in_hbm], [0, 1], -1), offset, in_sbuf, np.zeros_like(in_hbm))


def _sizes(code: Code, source: _Side, dest: _Side) -> dict[str, pa.Array]:
    read, written = side_bytes(code)
    return {
        "hbm_read_bytes": to_arrow(read, source.in_hbm),
        "hbm_write_bytes": to_arrow(written, dest.in_hbm),
        "sbuf_read_bytes": to_arrow(read, source.in_sbuf),
        "sbuf_write_bytes": to_arrow(written, dest.in_sbuf),
    }


def _rows(
    slots: Integers,
    code: Code,
    sides: tuple[_Side, _Side],
    known: Flags,
    places: pa.Array,
    semaphore_names: Mapping[int, str],
) -> dict[str, pa.Array]:
    """Give TRANSFER_COLUMNS but for `variable`. `places` has the memory of each variable."""
    fields, (source, dest), (read, written) = dma_fields(code), sides, side_bytes(code)
    semaphores = texts(semaphore_label(n, semaphore_names.get(n)) for n in range(256))
    is_cast = fields["src_type"] != fields["dst_type"]
    return {
        "slot": to_arrow(slots),
        "queue": pa.nulls(len(slots), pa.string()),
        "block_id": pa.nulls(len(slots), pa.int64()),
        "op": gather(texts(["copy", "cast"]), np.where(known, is_cast, -1)),
        "source": joined("[[", gather(places, source.variable), "]]"),
        "dest": joined("[", gather(places, dest.variable), "]"),
        "semaphore_id": gather(semaphores, fields["semaphore"].astype(np.int64)),
        "read_bytes": to_arrow(read, known),
        "write_bytes": to_arrow(written, known),
        "transfer_bytes": to_arrow(written, known),
        "read_offset": joined("[[", _in_hex(source.offset), "]]"),
        "write_offset": joined("[", _in_hex(dest.offset), "]"),
        **_layouts("read", source, fields, known),
        **_layouts("write", dest, fields, known),
    }


def _in_hex(offsets: Integers) -> pa.Array:
    digits = hex_digits(offsets.astype(np.uint64))
    return joined("0x", gather(digits, np.where(offsets >= 0, np.arange(len(offsets)), -1)))


def _layouts(name: str, side: _Side, fields: NDArray[Any], known: Flags) -> dict[str, pa.Array]:
    """Write shapes, steps and partitions. Instructions share few patterns: each is written once."""
    prefix = "src" if name == "read" else "dst"
    first = np.where(side.offset >= 0, side.offset // PARTITION_BYTES, -1)
    parts = [fields[f"{prefix}_{part}"] for part in ("run", "counts", "steps")]
    keys = np.column_stack([side.in_sbuf, first * side.in_sbuf, *parts]).astype(np.int32, order="C")
    _, examples, index = np.unique(keys.view("V28").ravel(), return_index=True, return_inverse=True)
    rows = []
    for in_sbuf, partition, run, inner, outer, inner_step, outer_step in keys[examples].tolist():
        used = 2 if outer == 1 else 3
        sizes, steps = (run or 1 << 16, inner, outer)[:used], (1, inner_step, outer_step)[:used]
        row = partition_columns(name, [partitions(partition, sizes, steps)] if in_sbuf else [])
        row[f"{name}_shape"] = str([list(sizes)])
        row[f"{name}_steps"] = str([list(steps)] if name == "read" else list(steps))
        rows.append(row)
    wanted = [f"{name}_{p}" for p in ("shape", "steps", "sbuf_partitions", "num_sbuf_partitions")]
    table = from_rows(rows, **{column: TRANSFER_COLUMNS[column] for column in wanted})
    return {column: gather(table[column], np.where(known, index, -1)) for column in wanted}
