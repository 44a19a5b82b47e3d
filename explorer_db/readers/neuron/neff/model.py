"""A NEFF in memory, without its weights."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from explorer_db.common.issues import Issue
from explorer_db.common.lru import LruCache
from explorer_db.io.files import InputFile
from explorer_db.readers.neuron.neff import call_stacks, debug_info, definitions
from explorer_db.readers.neuron.neff.archive import Archive, read_archive
from explorer_db.readers.neuron.neff.column_ops import find
from explorer_db.readers.neuron.neff.definitions import StaticTransfer, Variable
from explorer_db.readers.neuron.neff.header import Header, read_header
from explorer_db.readers.neuron.programs import ENGINES, Code, Integers

_ENGINE_KEYS = dict(zip(ENGINES, ("pe", "act", "pool", "dve", "sp"), strict=True))
_MAX_CORES = 64
_MAX_SHARED_BYTES = 8 << 20
_ORIGINS = "the names and source lines of instructions"


@dataclass(frozen=True)
class Program:
    """An engine's program as compiled, and each instruction's row among the backend records."""

    code: Code
    records: Integers


@dataclass(frozen=True)
class Subgraph:
    """One physical core's part of the model. `layouts` has the format and shape of tensors."""

    variables: Mapping[str, Variable]
    address_table: Sequence[int]
    semaphore_names: Mapping[int, str]
    transfers: Sequence[StaticTransfer]
    programs: Mapping[str, Program]
    backend: debug_info.Level
    layouts: Mapping[str, tuple[str | None, str]]


@dataclass(frozen=True)
class Neff:
    """A compiled model. `source_tables` has the StackFrame and Kernel tables, by name."""

    shown: str
    header: Header
    compiler_version: str | None
    nki_version: str | None
    model_flops: int | None
    subgraphs: Mapping[str, Subgraph]
    operations: pa.Table
    source_tables: Mapping[str, pa.Table]
    call_sites: pa.Table
    issues: list[Issue]
    digest: bytes | None = None
    """What its copies share, if it is small enough to be worth keeping."""


def shared_neff(file: InputFile, cache: LruCache) -> Neff:
    """Read a NEFF, unless a sound one with the same bytes was read: each process has a copy."""
    if file.size > _MAX_SHARED_BYTES:
        return load_neff(file)
    digest = hashlib.sha256(file.source.read_at(0, file.size)).digest()
    neff = cache.get(digest, lambda: load_neff(file), _size)
    return replace(neff, shown=file.shown, digest=digest)


def _size(neff: Neff) -> int | None:
    """Issues name their file. The debug records of an instruction take a few times its size."""
    code = sum(p.code.nbytes for graph in neff.subgraphs.values() for p in graph.programs.values())
    tables = sum(table.nbytes for table in (neff.operations, *neff.source_tables.values()))
    return None if neff.issues else 8 * code + tables


def load_neff(file: InputFile) -> Neff:
    """Read a NEFF. Its programs and variables must be sound; other losses become `issues`."""
    header = read_header(file)
    archive = read_archive(file, header)
    with archive.required("kelf-0.json"):
        graphs = archive.json("kelf-0.json")["graphs"]
        paths = {str(graph["name"]): str(graph["definition"]) for graph in graphs}
        if len(paths) > _MAX_CORES:
            raise ValueError(len(paths))
    if "kelf-1.json" in archive.names():
        message = "The NEFF holds several compiled graphs, and only the first was read."
        archive.report("neff_graphs_skipped", message, "kelf-1.json")
    calls = call_stacks.read_kernel_calls(archive)
    operations = debug_info.read_operations(archive, [call.operation for call in calls])
    return Neff(
        file.shown,
        header,
        *_versions(archive),
        _model_flops(archive),
        {name: _subgraph(archive, path) for name, path in paths.items()},
        operations,
        call_stacks.read_stack_frames(archive) | call_stacks.read_kernels(archive, calls),
        call_stacks.call_sites(calls, operations),
        archive.issues,
    )


def _versions(archive: Archive) -> tuple[str | None, str | None]:
    """Return the versions of the compiler and of NKI."""
    with archive.optional("info.json", "the compiler's details"):
        info = archive.json("info.json")
        compiler, nki = (str(info.get(key) or "") for key in ("tool_version", "nki_version"))
        return compiler or None, nki or None
    return None, None


def _model_flops(archive: Archive) -> int | None:
    if "hlo_stats.json" in archive.names():
        with archive.optional("hlo_stats.json", "the model's FLOPs"):
            products = int(archive.json("hlo_stats.json")["HloMacCount"])
            return 2 * products if 0 <= products < 1 << 62 else None
    return None


def _subgraph(archive: Archive, path: str) -> Subgraph:
    folder = path[: path.rfind("/") + 1]
    with archive.required(path):
        definition = archive.json(path)
        variables = definitions.read_variables(definition)
        keys = {name: key for name, key in _ENGINE_KEYS.items() if f"{key}_instr" in definition}

        def members(key: str) -> list[str]:
            names = definition.get(key, [])
            return [folder + name for name in ([names] if isinstance(names, str) else names)]

        backend_files = [name for key in keys.values() for name in members(f"{key}_dbg")]
        backend = debug_info.read_backend(archive, backend_files, _ORIGINS, folder)
        programs = {
            name: _program(archive, members(f"{key}_instr")[0], members(f"{key}_asm_dbg"), backend)
            for name, key in keys.items()
        }
        engine_files = list(dict.fromkeys(name for key in keys.values() for name in members(key)))
        return Subgraph(
            variables,
            definitions.read_address_table(definition),
            definitions.read_semaphore_names(definition),
            _transfers(archive, engine_files, variables, definitions.read_queue_types(definition)),
            programs,
            backend,
            _layouts(archive, f"{folder}tensor_map.json"),
        )


def _program(
    archive: Archive, name: str, debug_files: list[str], backend: debug_info.Level
) -> Program:
    with archive.required(name):
        code = np.frombuffer(archive.read(name), np.uint8).reshape(-1, 64)
    reported = len(archive.issues)
    parents = debug_info.read_level(archive, debug_files, _ORIGINS).parents
    if len(parents) == len(code):
        return Program(code, find(backend.ids, parents))
    if debug_files and len(archive.issues) == reported:
        message = f"A debug file does not fit its program, so {_ORIGINS} are unknown."
        archive.report("neff_debug_mismatch", message, name, max(len(code), 1))
    return Program(code, np.full(len(code), -1))


def _transfers(
    archive: Archive,
    names: list[str],
    variables: Mapping[str, Variable],
    queue_types: Mapping[str, str],
) -> list[StaticTransfer]:
    transfers, lost = [], "the bytes and tensors of static transfers"
    for name in names:
        with archive.optional(name, lost):
            for entry in archive.json(name).get("dma", []):
                with archive.optional(name, lost):
                    transfers.append(definitions.read_transfer(entry, variables, queue_types))
    return transfers


def _layouts(archive: Archive, name: str) -> dict[str, tuple[str | None, str]]:
    def layout(entry: Any) -> tuple[str | None, str]:
        shape = " ".join(str(int(size)) for size in entry["tf_shape"])
        return str(entry.get("tf_format", "")) or None, f"[{shape}]"

    with archive.optional(name, "the shapes of tensors"):
        entries = archive.json(name).items()
        return {tensor: layout(entry) for tensor, entry in entries if "tf_shape" in entry}
    return {}
