"""The tables that come from a NEFF."""

from collections.abc import Iterator, Sequence
from itertools import chain

import pyarrow as pa

from explorer_db.readers.base import Batch, Item
from explorer_db.readers.neuron.neff.column_ops import from_rows
from explorer_db.readers.neuron.neff.header import Header, c_string
from explorer_db.readers.neuron.neff.hierarchy import hierarchy
from explorer_db.readers.neuron.neff.model import Neff
from explorer_db.readers.neuron.neff.tensors import tensor_info, tensors
from explorer_db.readers.neuron.programs import CompiledSlots, ExecutedSlots


def model_tables(
    neff: Neff, cores: Sequence[tuple[CompiledSlots, ExecutedSlots]]
) -> Iterator[Item]:
    """Yield the model's tables and the cores' issues. `cores` is empty for a NEFF alone."""
    for compiled, _ in cores:
        yield from compiled.issues
    batches = (
        Batch("NeffHeader", _header(neff.header)),
        Batch("TensorInfo", tensor_info(neff, cores)),
        *(Batch(name, rows) for name, rows in neff.source_tables.items()),
    )
    yield from (batch for batch in chain(batches, hierarchy(neff, cores)) if len(batch.rows))


def tensor_sizes(neff: Neff) -> dict[str, int | None]:
    """Return the sizes in Summary. A tensor that both cores declare counts once."""

    def total(*places: str) -> int | None:
        sizes = [variable.size for variable, _ in tensors(neff) if variable.place in places]
        return None if None in sizes else sum(filter(None, sizes))

    return {
        "weight_size_bytes": total("WEIGHT"),
        "inputs_and_weights_size_bytes": total("INPUT", "WEIGHT"),
        "inputs_outputs_weights_size_bytes": total("INPUT", "OUTPUT", "WEIGHT"),
    }


def _header(header: Header) -> pa.Table:
    row = {
        "network_name": c_string(header.name),
        "uuid": header.uuid.hex(),
        "hash": header.hash.hex(),
        "enabled_features": ", ".join(header.features),
        "package_version": str(header.package_version),
        "build_version": c_string(header.build_version),
        "header_size": header.header_size,
        "data_size": header.data_size,
        "major_version": header.major_version,
        "minor_version": header.minor_version,
        "logical_neuroncore_count": header.logical_cores,
        "pcore_count_per_lnc": header.pcores_per_logical_core,
    }
    given = {name: value for name, value in row.items() if value != ""}
    return from_rows([given], **{name: type(value) for name, value in row.items()})
