"""Assembles instructions by hand, and takes programs out of real files."""

import io
import re
import struct
import tarfile

import numpy as np

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Root
from explorer_db.readers.neuron.programs import ENGINES

PSUM = 0x2000000
BF16, FP32, FP8 = 6, 10, 14


def instruction(opcode, *fields):
    """Each field is an offset, a `struct` layout and its values."""
    raw = bytearray([opcode, 16, *bytes(62)])
    for offset, layout, *values in fields:
        struct.pack_into("<" + layout, raw, offset, *values)
    return bytes(raw)


def tensor(offset, address, *counts):
    return (offset, f"I{len(counts)}h{len(counts)}H", address, *[1] * len(counts), *counts)


def program(*instructions):
    return np.frombuffer(b"".join(instructions), np.uint8).reshape(-1, 64)


def loaded_programs(path):
    """Return an NTFF's chip generation, and its programs by subgraph and engine."""
    raw = path.read_bytes()
    end = 128 + int.from_bytes(raw[1:9], "little")
    root = Root.FromString(raw[128:end])
    return root.arch, {
        (core.name, ENGINES[each.engine]): program(
            each.code or raw[end + each.offset :][: each.size]
        )
        for core in root.nodes[0].device.cores
        for each in core.programs
    }


def compiled_programs(path):
    """Return a NEFF's programs by subgraph and engine."""
    engines = dict(zip(("PE", "Activation", "Pool", "DVE", "SP"), ENGINES, strict=True))
    found = {}
    with tarfile.open(fileobj=io.BytesIO(path.read_bytes()[1024:])) as archive:
        for member in archive:
            if named := re.search(rf"(sg\d+)/({'|'.join(engines)})\d*\.bin$", member.name):
                found[named[1], engines[named[2]]] = program(archive.extractfile(member).read())
    return found
