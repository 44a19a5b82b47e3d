"""The compiler's debug files: levels of records, each of which names its parents a level up."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import ptars
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.codecs.protobuf.messages import debug_info_pb2
from explorer_db.common.arrays import flags, texts, to_arrow, to_numpy
from explorer_db.readers.neuron.neff.archive import Archive
from explorer_db.readers.neuron.neff.column_ops import (
    bracketed,
    decoded,
    find,
    from_rows,
    gather,
    joined,
    pick,
    spread,
    text,
)
from explorer_db.readers.neuron.programs import Integers

UNKNOWN_LAYER = "Unknown"
"""The vendor's `layer` for a compiled instruction that no framework operation claims."""

_TYPES = (None, "REGULAR", "SPILL", "TRANSPOSE")
_BLANKS = {"name": None, "source": None, "in_kernel": False, "type": 0, "stack_frame": 0}
"""What stands for no value in each field of a record that is not a list."""
_INHERITED = ("raw_hlo_id", "raw_framework_id", "hlo_name", "hlo_attrs", "layer", "stack_frame_ids")


@dataclass(frozen=True)
class Level:
    """The records of a level: the message's fields, `source` (file:line) and `in_kernel`."""

    records: pa.Table

    def column(self, name: str) -> pa.Array:
        """Return a column in one piece."""
        chunks = self.records[name]
        if chunks.num_chunks == 1:
            return chunks.chunk(0)
        # Without chunks, `combine_chunks` would import pandas.
        return pa.concat_arrays([pa.nulls(0, chunks.type), *chunks.chunks])

    @property
    def ids(self) -> Integers:
        """Each record's id."""
        return _signed(self.column("id"))

    @property
    def parents(self) -> Integers:
        """The id of each record's first parent, or -1."""
        lists = self.column("parents")
        counts = to_numpy(lists.value_lengths())
        return pick(_signed(lists.flatten()), np.where(counts > 0, np.cumsum(counts) - counts, -1))

    def predecessors(self, relation: str) -> tuple[Integers, Integers, Integers]:
        """List the `data` or `order` dependencies: the record's row, the earlier id, the kind."""
        earlier, kinds = self.column(f"{relation}_predecessors"), self.column(f"{relation}_kinds")
        counts, kind_counts = to_numpy(earlier.value_lengths()), to_numpy(kinds.value_lengths())
        row, place = spread(counts)
        place += (np.cumsum(kind_counts) - kind_counts)[row]
        place[(counts != kind_counts)[row]] = -1
        return row, _signed(earlier.flatten()), pick(to_numpy(kinds.flatten()), place, 0)


def _signed(ids: pa.Array) -> Integers:
    return to_numpy(ids.view(pa.int64()))


@cache
def _decoder() -> Any:
    pool = ptars.HandlerPool([debug_info_pb2.DESCRIPTOR])
    return pool.get_for_message(debug_info_pb2.Level.DESCRIPTOR)


def _records(data: bytes) -> pa.Table:
    message = _decoder().list_to_record_batch([data])
    records = pa.Table.from_struct_array(message["records"].flatten())
    attributes = records["attributes"].combine_chunks()
    files = decoded(message["kernel_files"].flatten())
    file, line = _number(attributes, "kernel_file"), _number(attributes, "kernel_line")
    is_placed = (file >= 0) & (file < len(files)) & (line > 0)
    places = to_arrow(file << 32 | line, is_placed).dictionary_encode()
    file, line = np.divmod(to_numpy(places.dictionary), 1 << 32)
    source = joined(gather(files, file), ":", to_arrow(line)).take(places.indices)
    in_kernel = to_arrow(_number(attributes, "kernel_name") >= 0)
    return records.append_column("source", source).append_column("in_kernel", in_kernel)


def _number(attributes: pa.ListArray, key: str) -> Integers:
    """Return each record's value of an attribute that is a decimal number, or -1."""
    pairs = attributes.flatten()
    is_key = pc.equal(pairs.field("key"), text(key).cast(pa.binary()))
    values = pairs.field("value").filter(is_key).dictionary_encode()
    is_number = pc.match_substring_regex(values.dictionary, r"^[0-9]{1,9}$")
    numbers = np.full(len(is_number), -1)
    numbers[flags(is_number)] = to_numpy(values.dictionary.filter(is_number).cast(pa.string()))
    given = numbers[to_numpy(values.indices)]
    rows = to_numpy(pc.list_parent_indices(attributes).filter(is_key))
    result = np.full(len(attributes), -1)
    result[rows[given >= 0]] = given[given >= 0]
    return result


@cache
def _no_records() -> pa.Table:
    return _records(b"")


def read_level(archive: Archive, names: Sequence[str], lost: str) -> Level:
    """Read the files of one level end to end, leaving out those that cannot be read."""
    tables = [_no_records()]
    for name in dict.fromkeys(names):
        with archive.optional(name, lost):
            tables.append(_records(archive.read(name)))
    return Level(pa.concat_tables(tables))


def merge_repeats(
    archive: Archive, level: Level, location: str, key: Sequence[str] | None = None
) -> Level:
    """Make one record of those that share an id and agree on the fields in `key`, or on all.

    It has only the values that they agree on. The other repeats, which `find` will not resolve,
    stay and are reported.
    """
    is_repeat = find(level.ids, level.ids) < 0
    if not is_repeat.any():
        return level
    groups = defaultdict(list)
    for record in level.records.filter(to_arrow(is_repeat)).to_pylist():
        groups[record["id"]].append(record)
    merged, ambiguous = [], []
    for group in groups.values():
        first = group[0]
        differing = {name for name in first if any(each[name] != first[name] for each in group)}
        if differing.intersection(key or first):
            ambiguous += group
        else:
            merged.append(first | {name: _BLANKS.get(name, []) for name in differing})
    if ambiguous:
        message = "Debug records share an id but disagree, so nothing is attributed to them."
        archive.report("neff_debug_ambiguous", message, location, len(ambiguous))
    rest = pa.Table.from_pylist(merged + ambiguous, level.records.schema)
    return Level(pa.concat_tables([level.records.filter(to_arrow(~is_repeat)), rest]))


def read_backend(archive: Archive, names: Sequence[str], lost: str, location: str) -> Level:
    """Read a core's backend level, which is the largest. Keep only what linking needs."""
    records = merge_repeats(archive, read_level(archive, names, lost), location).records
    lines = records["source"].dictionary_encode()
    kept = records.drop_columns(["attributes", "stack_frame", "source"])
    return Level(kept.append_column("source", lines).combine_chunks())


def _upper_level(archive: Archive, kind: str) -> Level:
    names = [name for name in archive.names() if f"debug_info_{kind}.dbg" in name]
    # Each core may bring its own copy of a level.
    distinct = {archive.members.get(name, name): name for name in names}
    level = read_level(archive, list(distinct.values()), "operations and layers")
    # The top level has no parents to agree on.
    return merge_repeats(archive, level, kind, ["name" if kind == "pttf" else "parents"])


def read_operations(archive: Archive, call_sites: Sequence[int]) -> pa.Table:
    """Return a row for each tensorizer operation, with the HLO and framework ones above it.

    `call_sites` are the ids of those that call an NKI kernel.
    """
    penguin, hlo, framework = (_upper_level(archive, kind) for kind in ("penguin", "hlo", "pttf"))
    hlo_row = find(hlo.ids, penguin.parents)
    framework_row = find(framework.ids, pick(hlo.parents, hlo_row))
    fused = _fused(penguin, hlo)
    return pa.table(
        {
            "id": to_arrow(penguin.ids),
            "name": decoded(penguin.column("name")),
            "source": penguin.column("source"),
            "in_kernel": penguin.column("in_kernel"),
            "raw_hlo_id": gather(to_arrow(hlo.ids), hlo_row),
            "hlo_name": gather(decoded(hlo.column("name")), hlo_row),
            "raw_framework_id": gather(to_arrow(framework.ids), framework_row),
            "layer": gather(decoded(framework.column("name")), framework_row),
            "nki_call_site_id": to_arrow(penguin.ids, np.isin(penguin.ids, call_sites)),
            "hlo_attrs": fused["attributes"],
            "stack_frame_ids": fused["frames"],
        }
    )


def _fused(penguin: Level, hlo: Level) -> pa.Table:
    """List, for each operation, the attributes and stack frames of all that was fused into it."""
    attributes = [
        json.dumps(
            {p["key"].decode(errors="replace"): p["value"].decode(errors="replace") for p in pairs},
            separators=(",", ":"),
            sort_keys=True,
        )
        for pairs in hlo.column("attributes").to_pylist()
    ]
    frames = hlo.column("stack_frame").to_pylist()
    parents = penguin.column("parents")
    found = pa.ListArray.from_arrays(
        parents.offsets, to_arrow(find(hlo.ids, _signed(parents.values)))
    )
    rows = []
    for listed in found.to_pylist():
        known = [row for row in listed if row >= 0]
        stack = list(dict.fromkeys(frames[row] for row in known if frames[row]))
        rows.append(
            {
                "attributes": f"[{','.join(attributes[row] for row in known)}]",
                "frames": bracketed(stack) if stack else None,
            }
        )
    return from_rows(rows, attributes=str, frames=str)


def origins(backend: Level, operations: pa.Table, rows: Integers) -> dict[str, pa.Array]:
    """Say where instructions came from, as columns of Instruction, given their backend rows.

    Long text that many instructions share is dictionary-encoded.
    """
    parents, types = backend.parents, to_numpy(backend.column("type"))
    operation = find(to_numpy(operations["id"]), parents)
    distinct, which = np.unique(parents, return_inverse=True)
    own = {
        "raw_bir_id": to_arrow(backend.ids),
        "bir_id": _shown_ids(backend.ids),
        "bir_instruction_name": decoded(backend.column("name")),
        "tensor_instruction_type": gather(texts(_TYPES), np.where(types < len(_TYPES), types, -1)),
        "raw_penguin_id": to_arrow(parents, parents >= 0),
        "penguin_id": _shown_ids(distinct).take(to_arrow(which)),
        "nki_call_site_id": gather(operations["nki_call_site_id"].combine_chunks(), operation),
        **_source_lines(backend, operations, operation),
    }
    # A record without an operation gets the blank row at the end, and so the placeholders.
    blank = len(operations)
    padded = gather(operations, np.append(np.arange(blank), -1))
    above = {name: padded[name].combine_chunks() for name in _INHERITED}
    above["hlo_attrs"] = above["hlo_attrs"].fill_null(text("[]"))
    above["layer"] = above["layer"].fill_null(text(UNKNOWN_LAYER))
    above_rows = pick(np.where(operation < 0, blank, operation), rows)
    return {name: gather(column, rows) for name, column in own.items()} | {
        name: gather(column if name.startswith("raw") else column.dictionary_encode(), above_rows)
        for name, column in above.items()
    }


def _source_lines(backend: Level, operations: pa.Table, operation: Integers) -> dict[str, pa.Array]:
    """Take a record's own line, or else its operation's. It is NKI code if it names a kernel."""
    both = pa.concat_tables(
        pa.table({"source": t["source"].dictionary_encode(), "in_kernel": t["in_kernel"]})
        for t in (operations, backend.records)
    )
    has_own = to_numpy(backend.column("source").is_valid()) > 0
    rows = np.where(has_own, len(operations) + np.arange(len(operation)), operation)
    lines = both["source"].combine_chunks()
    in_kernel = pick(to_numpy(both["in_kernel"]), rows) > 0
    return {
        "bir_debug_info_source_location": gather(lines, rows),
        "nki_source_location": gather(lines, np.where(in_kernel, rows, -1)),
    }


def _shown_ids(ids: Integers) -> pa.Array:
    """Write ids as `sg0000:523`. The subgraph is in the top 16 bits."""
    subgraph = pc.utf8_lpad(to_arrow(ids >> 48, ids >= 0).cast(pa.string()), 4, "0")
    return joined("sg", subgraph, ":", to_arrow(ids & (1 << 48) - 1))
