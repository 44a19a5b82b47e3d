"""Writes a simulated kernel as a compiled model."""

import gzip
import hashlib
import io
import json
import struct
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from explorer_db.synth.program import QUEUES, SEMAPHORES, multiply_adds, tensors
from explorer_db.synth.raw.debug_info import engine_levels, model_levels
from explorer_db.synth.raw.instructions import (
    ENGINE_NAMES,
    QUEUE_NAMES,
    SBUF_VARIABLE,
    compiled_code,
)
from explorer_db.synth.session import Model
from explorer_db.synth.workload import DMA_ENGINES, Tensor

_HEADER = struct.Struct("<5Q128xI32s16s256sI64sQI468x")
_PACKAGE_VERSION, _MAJOR_VERSION = 2, 2
_FEATURES = 1 << 10 | 1 << 12 | 1 << 21
"""Logical cores, dynamic DMA, and dynamic DMA in hardware."""
_VARIABLE_TYPES = {"WEIGHT": "file", "IN": "input", "OUT": "output", "SCRATCH": "virtual"}
_WEIGHTS_FILE = "value_weights.npy"
_DTYPE = "bfloat16"


def write_neff(model: Model, path: Path) -> None:
    """Write the header, then the members as a compressed archive."""
    stream = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=stream, mode="wb", compresslevel=3, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as archive,
    ):
        for name, content in _members(model):
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    payload = stream.getvalue()
    sizes = _PACKAGE_VERSION, _HEADER.size, len(payload), _MAJOR_VERSION, 0
    digest = hashlib.md5(payload, usedforsecurity=False).digest()
    identity = digest, model.workload.uuid, model.name.encode()
    header = _HEADER.pack(*sizes, 1, *identity, 1, b"\1", _FEATURES, model.workload.cores)
    path.write_bytes(header + payload)


def _members(model: Model) -> Iterator[tuple[str, Any]]:
    cores = [f"sg{core:02}" for core in range(model.workload.cores)]
    graphs = [{"name": core, "definition": f"{core}/def.json"} for core in cores]
    yield from model_levels()
    yield "info.json", {"tool_version": "synthetic", "name": model.name, "num_tpb": 1}
    yield "kelf-0.json", {"graphs": graphs, "target": "cayman"}
    useful = int(multiply_adds(model.program[~model.program["is_transpose"]]).sum())
    yield "hlo_stats.json", {"HloMacCount": useful * model.workload.working_cores}
    for number, core in enumerate(cores):
        for name, content in _core_members(model.on_core(number), number):
            yield f"{core}/{name}", content
    yield "neff.json", _graph(*tensors(model.workload)[1:])


def _core_members(model: Model, core: int) -> Iterator[tuple[str, Any]]:
    every = tensors(model.workload)
    definition: dict[str, Any] = {
        "var": _variables(model.workload.variables),
        "dma_queue": _queues(),
    }
    for name, engine in ENGINE_NAMES.items():
        code, transfers = f"{engine.file}.bin", f"{engine.file}.json"
        levels = engine_levels(model.program, name, is_nki=model.workload.is_nki)
        asm, backend = levels
        definition |= {
            engine.key: transfers,
            f"{engine.key}_instr": code,
            f"{engine.key}_asm_dbg": [asm],
            f"{engine.key}_dbg": [backend],
        }
        yield code, compiled_code(model, core, name)
        yield transfers, {"dma": [], "instr": code, "name": transfers}
        yield from levels.items()
    yield "def.json", definition
    yield "tensor_map.json", {tensor.name: _layout(tensor) for tensor in every}
    # One row stands for the weights, which can take gigabytes. Their size is in the definition.
    weights = io.BytesIO()
    np.save(weights, np.zeros((1, every[0].columns), np.uint16))
    yield _WEIGHTS_FILE, weights.getvalue()


def _variables(every: tuple[Tensor, ...]) -> dict[str, Any]:
    variables = {"SB": {"type": "state-buffer", "var_id": SBUF_VARIABLE}}
    for id_, tensor in enumerate(every, SBUF_VARIABLE + 1):
        variables[tensor.name] = {
            "type": _VARIABLE_TYPES[tensor.type],
            "var_id": id_,
            "size": tensor.size,
        }
        if tensor.type == "WEIGHT":
            variables[tensor.name]["file_name"] = _WEIGHTS_FILE
    return variables


def _queues() -> dict[str, Any]:
    return {
        name: {
            "type": "dynamic",
            "owner": ENGINE_NAMES[queue.engine].key,
            "num_queues": DMA_ENGINES,
            "semaphore_set": [number for number, by in SEMAPHORES.items() if by == queue.name],
        }
        for name, queue in zip(QUEUE_NAMES, QUEUES, strict=True)
    }


def _layout(tensor: Tensor) -> dict[str, Any]:
    shape, is_weight = [tensor.rows, tensor.columns], tensor.type == "WEIGHT"
    kind = {} if is_weight else {"kind": _VARIABLE_TYPES[tensor.type]}
    formats = {"sim_format": "NC", "sim_shape": shape, "tf_format": "NC", "tf_shape": shape}
    return {"dtype": _DTYPE, "is_const": is_weight, "layer_name": tensor.name} | kind | formats


def _graph(inputs: Tensor, outputs: Tensor) -> dict[str, Any]:
    shapes = [[tensor.rows, tensor.columns] for tensor in (inputs, outputs)]
    signature = {inputs.name: {"id": 0, "dtype": _DTYPE, "shape": shapes[0]}}
    return {
        "nodes": [
            {"op": "null", "name": inputs.name, "inputs": [], "output_names": [inputs.name]},
            {
                "op": "tvm_op",
                "name": "kernel",
                "attrs": {"func_name": "__kelf", "kelf": "kelf-0.json"},
                "inputs": [[0, 0, 0]],
                "output_names": [outputs.name],
            },
        ],
        "arg_nodes": [0],
        "heads": [[1, 0, 0]],
        "node_row_ptr": [0, 1, 2],
        "attrs": {"shape": ["list_shape", shapes], "dltype": ["list_str", [_DTYPE, _DTYPE]]},
        "metadata": {"signatures": {"default": {"inputs": signature, "outputs": {}}}},
    }
