"""NTFF and NEFF, each alone and as a pair."""

import gzip
import hashlib
import io
import json
import struct
import tarfile
from contextlib import suppress

from explorer_db.codecs.protobuf.messages.debug_info_pb2 import Level
from explorer_db.codecs.protobuf.messages.ntff_pb2 import Root
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session
from tests.captures import CAPTURES
from tests.fuzz import mutators
from tests.fuzz.harness import Mutant, Target, files_in
from tests.readers.neuron.neff import neffs
from tests.readers.neuron.ntff import built

_LARGEST_REAL = 250_000


def _pairs(folder):
    session = Session([Tuned(executions=2, tiles=2, steps=1, fault=Fault.SPILLED)])
    write_ntff(session, folder / "profile.ntff")
    write_neff(next(iter(session.models.values())), folder / "model.neff")
    return [files_in(folder)]


def _real_pairs():
    folders = [
        path.parent
        for path in sorted(CAPTURES.glob("device/*/*/*.ntff"))
        if path.stat().st_size < _LARGEST_REAL
    ]
    return [files_in(folder, "*.n?ff") for folder in folders if any(folder.glob("*.neff"))]


def _only(suffix, samples):
    return [{n: data for n, data in each.items() if n.endswith(suffix)} for each in samples]


def _traces(folder):
    """The simulation has no errors, so one trace is built with every kind of stream."""
    programs = {built.TENSOR: [built.MATMUL], built.SYNC: [built.COPY_200_BYTES]}
    streams = {
        built.INSTRUCTIONS: built.ran(built.TENSOR, 0, 10, 20) + built.ran(built.SYNC, 0, 30, 40),
        built.SEMAPHORES: built.record(1 << 8 | 3, 1, 50) * 2,
        built.ERRORS: built.record(0x1F << 24 | 1, 0, 60) * 2,
        built.DMA: built.packet(0, 1, 70, 80, 200) + built.packet(0, 1, 90, 95, *built.SIGNAL),
        built.THROTTLING: built.record(8 << 16, 4, 10) + built.record(8 << 16, 8, 500),
    }
    nodes = [built.model(1, programs, built.queue("qSPDynamicHW", 1))]
    return [*_only(".ntff", _pairs(folder)), {"built.ntff": built.ntff(nodes, streams)}]


def _real_traces():
    inf2 = [{path.name: path.read_bytes()} for path in sorted(CAPTURES.glob("device/inf2*/*/*ff"))]
    return _only(".ntff", _real_pairs()) + inf2[:1]


def _unfinished(rng, data):
    """A copy that stopped, or that fills in its blocks out of order."""
    start = rng.randrange(len(data))
    hole = data[:start] + bytes(len(data[start : start + 4096])) + data[start + 4096 :]
    return rng.choice((mutators.cut(rng, data), mutators.zero_tail(rng, data), hole))


def _instructions(rng, code):
    """Give some instructions another opcode and other fields."""
    changed = bytearray(code)
    for _ in range(rng.choice((1, 4, 32)) if len(code) >= 64 else 0):
        at = rng.randrange(len(code) // 64) * 64
        own = changed[at : at + 64]
        own = rng.choice((mutators.overwrite(rng, own), mutators.overwrite(rng, own), None))
        fields = (own or rng.randbytes(64))[1:]
        changed[at : at + 64] = bytes([rng.choice((changed[at], rng.randrange(256)))]) + fields
    return bytes(changed)


def _records(rng, records):
    """Change fields, or the order of whole records."""
    if rng.random() < 0.7:
        return mutators.overwrite(rng, records)
    listed = mutators.splice(rng, [records[at : at + 16] for at in range(0, len(records), 16)])
    return (b"".join(listed) + records)[: len(records)]


def _ntff(rng, data):
    """Return the changed file, and whether a loss of rows must be noticed."""
    length = int.from_bytes(data[1:9], "little")
    root, area = Root.FromString(data[128 : 128 + length]), bytearray(data[128 + length :])
    cores = [core for node in root.nodes for core in node.device.cores]

    def change(run, mutator):
        place = slice(run.offset, run.offset + run.size)
        area[place] = mutator(rng, bytes(area[place]))

    match rng.choices(("unfinished", "bytes", "metadata", "records", "code"), (2, 1, 7, 4, 2))[0]:
        case "unfinished":
            return _unfinished(rng, data), True
        case "bytes":
            return mutators.binary(rng, data[:200]) + data[200:], False
        case "metadata" if rng.random() < 0.5:
            root = mutators.protobuf(rng, root)
        case "metadata":
            core = rng.choice(cores)
            core.CopyFrom(mutators.protobuf(rng, core))
        case "records":
            streams = [*root.streams, *(stream for core in cores for stream in core.streams)]
            change(rng.choice([stream for stream in streams if stream.size]), _records)
        case "code":
            program = rng.choice(rng.choice(cores).programs)
            program.code = _instructions(rng, program.code)
            change(program, _instructions)
    message = root.SerializeToString()
    return data[:1] + struct.pack("<Q", len(message)) + data[9:128] + message + area, False


def _member(rng, name, data):
    if rng.random() < 0.15:
        return mutators.binary(rng, data)
    if name.endswith(".json"):
        with suppress(ValueError):
            return json.dumps(mutators.json_value(rng, json.loads(data))).encode()
    if ".dbg" in name:
        return mutators.protobuf(rng, Level.FromString(data)).SerializeToString()
    return _instructions(rng, data)


def _repacked(header, archive, version):
    payload = archive if version == 1 else gzip.compress(archive, 1, mtime=0)
    digest = (hashlib.sha256 if version == 1 else hashlib.md5)(payload).digest().ljust(32, b"\0")
    start = struct.pack("<3Q", version, 1024, len(payload))
    return start + header[24:172] + digest + header[204:1024] + payload


def _neff(rng, data):
    """Return the changed file, and whether a loss of rows must be noticed."""
    archive = data[1024:] if data[0] == 1 else gzip.decompress(data[1024:])
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        files = [member for member in tar if member.isfile()]
        members = {member.name: tar.extractfile(member).read() for member in files}
    names = [name for name in members if name.endswith((".json", ".bin")) or ".dbg" in name]
    name = rng.choice(names + [name for name in names if name.endswith("def.json")] * 3)
    match rng.choices(("unfinished", "header", "frame", "missing", "member"), (2, 1, 1, 1, 13))[0]:
        case "unfinished":
            return _unfinished(rng, _repacked(data, archive, rng.choice((1, 2)))), True
        case "header":
            return mutators.overwrite(rng, data[:560]) + data[560:], False
        case "frame":
            at = rng.choice(files).offset
            frame = mutators.overwrite(rng, archive[at : at + 512])
            return _repacked(data, archive[:at] + frame + archive[at + 512 :], 2), True
        case "missing":
            del members[name]
        case "member":
            members[name] = _member(rng, name, members[name])
    return _repacked(data, neffs.tar(members), 2), False


def _mutate(rng, files):
    """Of a pair, mostly change the NEFF: little of it is used without a trace."""
    name = rng.choices(list(files), [1 + 2 * name.endswith(".neff") for name in files])[0]
    data, must_notice = (_neff if name.endswith(".neff") else _ntff)(rng, files[name])
    return Mutant(files | {name: data}, must_notice)


TARGETS = [
    Target("ntff", _traces, _mutate, _real_traces, quick=30),
    Target(
        "neff",
        lambda folder: _only(".neff", _pairs(folder)),
        _mutate,
        lambda: _only(".neff", _real_pairs()),
    ),
    Target("ntff-neff", _pairs, _mutate, _real_pairs, quick=10, quick_whole=1),
]
