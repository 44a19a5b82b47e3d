"""Builds small NEFFs, and takes the programs out of real traces."""

import gzip
import io
import json
import struct
import tarfile
from collections import defaultdict
from itertools import compress
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from explorer_db.codecs.protobuf.messages.debug_info_pb2 import Level
from explorer_db.codecs.protobuf.messages.ntff_pb2 import Root
from explorer_db.common.arrays import texts
from explorer_db.io.files import InputFile
from explorer_db.readers.base import Batch
from explorer_db.readers.neuron.isa.instructions import describe
from explorer_db.readers.neuron.neff.link import link
from explorer_db.readers.neuron.neff.model import load_neff
from explorer_db.readers.neuron.neff.tables import model_tables
from explorer_db.readers.neuron.programs import ENGINES, ExecutedSlots, LoadedProgram

VARIABLES = {
    "SB": {"type": "state-buffer", "var_id": 0},
    "x": {"type": "input", "var_id": 1, "size": 1024},
    "scratch": {"type": "tmp-buf", "var_id": 2, "size": 4096},
    "table": {"type": "dge-table", "var_id": 3, "list": [1]},
}
SBUF, SCRATCH, X = 0x10 << 56, 0x10 << 56 | 2 << 32, 0x20 << 56


def as_input(path):
    return InputFile(path, str(path), PurePosixPath(path.name))


def plain(opcode):
    return bytes([opcode]).ljust(64, b"\0")


def copy(source, dest, run=64, rows=8, mode=0):
    """A DMA instruction as compiled."""
    side = "Q2i2HH"
    steps = [0x40000 if address == SBUF else run for address in (source, dest)]
    return struct.pack(
        f"<B12xBBB{side}2x{side}2B",
        *(0xD4, 8, 16, mode),
        *(source, steps[0], 1, rows, 1, run),
        *(dest, steps[1], 1, rows, 1, run),
        *(10, 10),
    )


def trigger(queue, block):
    return struct.pack("<B11x32s4xI12x", 0xC1, queue.encode(), block)


def level(*records, **fields):
    return Level(records=records, **fields).SerializeToString()


def members(program, backend=None, owners=None, dma=()):
    """A NEFF with one program, on the Sync engine. `owners` has each instruction's backend id."""
    owners = owners or range(1, len(program) + 1)
    definition = {
        "var": VARIABLES,
        "dma_queue": {"qSPIO0": {"type": "in", "semaphore_set": [8]}},
        "sp": "SP.json",
        "sp_instr": "SP.bin",
        "sp_asm_dbg": ["asm.dbg"],
        "sp_dbg": ["backend.dbg"],
    }
    return {
        "info.json": {"tool_version": "2.0"},
        "kelf-0.json": {"graphs": [{"name": "sg00", "definition": "sg00/def.json"}]},
        "sg00/def.json": definition,
        "sg00/tensor_map.json": {"x": {"tf_shape": [16, 16], "tf_format": "NC"}},
        "sg00/SP.json": {"dma": list(dma)},
        "sg00/SP.bin": b"".join(program),
        "sg00/asm.dbg": level(*({"parents": [owner]} for owner in owners)),
        "sg00/backend.dbg": level(*(backend or ({"id": owner} for owner in set(owners)))),
    }


def encoded(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def tar(contents):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, content in contents.items():
            data = encoded(content)
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return stream.getvalue()


def packed(archive, version=2):
    payload = archive if version == 1 else gzip.compress(archive, 1)
    return struct.pack("<3Q", version, 1024, len(payload)).ljust(1024, b"\0") + payload


def load(folder, contents):
    """Load a NEFF from its members, or from its bytes."""
    path = folder / "model.neff"
    path.write_bytes(contents if isinstance(contents, bytes) else packed(tar(contents)))
    return load_neff(as_input(path))


def as_loaded(program, patches=(), **fields):
    """The program with its pseudo-instructions rewritten, as the runtime does."""
    code = np.frombuffer(b"".join(program), np.uint8).reshape(-1, 64).copy()
    code[:, 0] = [{0xC1: 0xA5, 0xD4: 0xB8}.get(opcode, opcode) for opcode in code[:, 0].tolist()]
    return LoadedProgram("Sync", code, patches, **fields)


def real_programs(folder):
    """Return the programs of the trace in a folder, by core."""
    data = next(folder.glob("*.ntff")).read_bytes()
    area = 128 + int.from_bytes(data[1:9], "little")
    cores = {}
    for core in Root.FromString(data[128:area]).nodes[0].device.cores:
        patches = {each.engine: each.patches for each in core.patch_lists}
        cores[core.name] = [
            LoadedProgram(
                ENGINES[p.engine],
                np.frombuffer(p.code or data[area + p.offset :][: p.size], np.uint8).reshape(
                    -1, 64
                ),
                patches[p.engine],
            )
            for p in core.programs
        ]
    return cores


def link_real(folder):
    """Return the NEFF in a folder, and each core's programs and what linking them gives."""
    neff = load_neff(as_input(next(folder.glob("*.neff"))))
    cores = real_programs(folder).items()
    return neff, {name: (programs, link(neff, name, programs)) for name, programs in cores}


def ran(programs, compiled, events, pcore=0, keep_events=True):
    """Make the `ExecutedSlots` of a core from (slot, start, end) triples."""
    described = pa.concat_tables(describe(p.code, p.engine, 2, {}) for p in programs)
    columns = {name: described[name] for name in described.column_names}
    for name in compiled.instructions.column_names:
        own = compiled.instructions[name]
        columns[name] = pc.coalesce(own, columns[name].cast(own.type)) if name in columns else own
    flags = {"flops": "flops_unknown", "hbm": "hbm_unknown", "sbuf": "sram_unknown"}
    marked = zip(*(columns.pop(flag).to_pylist() for flag in flags.values()), strict=True)
    columns["undecoded"] = texts(",".join(compress(flags, row)) or None for row in marked)
    slots, starts, ends = np.array(events, dtype=np.int64).reshape(-1, 3).T
    first, last = np.full(len(described), 1 << 62), np.zeros(len(described), np.int64)
    np.minimum.at(first, slots, starts)
    np.maximum.at(last, slots, ends)
    counts = np.bincount(slots, minlength=len(described))
    kept = (slots, starts, ends) if keep_events else None
    return ExecutedSlots(pcore, pa.table(columns), counts, first, last, kept)


def tables(neff, cores=()):
    """Return the rows of `model_tables`, by table."""
    rows = defaultdict(list)
    for item in model_tables(neff, cores):
        if isinstance(item, Batch):
            rows[item.table] += item.rows.to_pylist()
    return rows
