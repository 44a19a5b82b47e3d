"""The compiler's account of a kernel: from its instructions up to the framework's layers."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from explorer_db.codecs.protobuf.messages import debug_info_pb2 as pb
from explorer_db.synth.program import NONE, SOURCE_FILE, Operation, Program, operations
from explorer_db.synth.raw.instructions import ENGINE_NAMES, QUEUE_NAMES

_REGULAR, _TRANSPOSE = 1, 3
_FLOW = 4
_FUNCTION = b"matmul_silu"
_LAYERS = {"linear": "dot", "silu": "custom-call"}
"""The HLO operation of each layer. A layer's id is its position, from 1, at every level."""
_FIRST_LINE = 30


def engine_levels(program: Program, engine: str, *, is_nki: bool) -> dict[str, bytes]:
    """Return the two lowest levels. An instruction's id is its index in the program."""
    indexes = np.flatnonzero(program["engine"] == engine)
    own = list(zip(indexes.tolist(), operations(program[indexes]), strict=True))
    # Compiled, a program has a label near its start and lacks both markers. None has a parent.
    lines = [(index, each.line) for index, each in own[:-1]]
    asm = [pb.Record(parents=[index] * (line != NONE)) for index, line in lines]
    backend = pb.Level(
        records=[_backend(index, each, is_nki) for index, each in own if each.line != NONE],
        kernel_files=[SOURCE_FILE.encode()],
        kernel_functions=[_FUNCTION],
    )
    name = ENGINE_NAMES[engine].file
    return {
        f"debug_info_asm_{name}.dbg": pb.Level(records=asm).SerializeToString(),
        f"debug_info_backend_{name}.dbg": backend.SerializeToString(),
    }


def model_levels() -> Iterator[tuple[str, bytes]]:
    """Yield the levels that the cores share, and the call stack of each layer."""
    penguin, hlo, framework = pb.Level(), pb.Level(), pb.Level()
    frames = pb.FrameTable(files=[SOURCE_FILE.encode()], functions=[b"forward"])
    hlo.records.add(name=_FUNCTION)
    for id_, (layer, operation) in enumerate(_LAYERS.items(), 1):
        line = _FIRST_LINE + id_
        penguin.records.add(id=id_, name=f"_{operation}.{id_}".encode(), parents=[id_])
        hlo.records.add(
            id=id_,
            name=f"%{operation}.{id_} = {operation}()".encode(),
            parents=[id_],
            attributes=_attributes(
                op_type=layer, op_name=layer, source_file=SOURCE_FILE, source_line=line
            ),
            stack_frame=id_,
        )
        framework.records.add(id=id_, name=layer.encode())
        frames.locations.add(file=1, function=1, line=line)
        frames.frames.add(location=id_)
    for name, level in (("penguin", penguin), ("hlo", hlo), ("pttf", framework)):
        yield f"debug_info/debug_info_{name}.dbg_sg000000", level.SerializeToString()
    yield (
        "debug_info/debug_info_stack_frame_index.dbg",
        pb.Level(frame_table=frames).SerializeToString(),
    )


def _backend(index: int, operation: Operation, is_nki: bool) -> pb.Record:
    kernel = {"kernel_name": 0} if is_nki else {}
    attributes = _attributes(kernel_file=0, **kernel, kernel_line=operation.line)
    if operation.queue != NONE:
        attributes += _attributes(dma_queue=QUEUE_NAMES[operation.queue])
    awaited = [operation.after] * (operation.after != NONE)
    return pb.Record(
        id=index,
        name=f"I-{index}-0".encode(),
        parents=[list(_LAYERS).index(operation.layer) + 1],
        type=_TRANSPOSE if operation.is_transpose else _REGULAR,
        attributes=attributes,
        data_predecessors=awaited,
        data_kinds=[_FLOW] * len(awaited),
    )


def _attributes(**values: int | str) -> list[pb.Attribute]:
    return [_attribute(key, value) for key, value in values.items()]


@lru_cache(256)
def _attribute(key: str, value: int | str) -> pb.Attribute:
    return pb.Attribute(key=key.encode(), value=str(value).encode())
