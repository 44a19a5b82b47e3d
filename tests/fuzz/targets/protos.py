"""System profiles, xplane, Perfetto, archives and Parquet.

Messages are changed on the wire, so that a field can take a type that its schema forbids.
"""

import gzip
import re
import tarfile
import zlib
from functools import partial

from explorer_db.codecs.protobuf.wire import varint
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.workload import Workload
from tests.captures import CAPTURES
from tests.fuzz import mutators
from tests.fuzz.harness import Mutant, Target, files_in
from tests.readers.framework.perfetto.test_perfetto import GOOD, built, packet
from tests.readers.framework.xplane import spaces
from tests.readers.framework.xplane.spaces import field, number
from tests.readers.test_detection import tar_of, tgz_of, zip_of
from tests.simulation.exports import write_parquet

_WORKLOAD = Workload(executions=2, tiles=1, steps=1)
_TEXTS = (b"", b"\0", b"\xff", b'"\\', b"{", b"-1", b"1e9", b"x" * 70_000, b"9" * 30)
_FRAMED = ("ntrace.pb", "cpu_util.pb", "host_mem.pb")
_COUNTED = ("trace_info.pb", *_FRAMED)
_PACKERS = {
    "tar": tar_of,
    "tar.gz": tgz_of,
    "zip": zip_of,
    "nested": lambda files: zip_of({"inner.tgz": tgz_of(files)}),
}


def _system(folder):
    return [files_in(write_raw([_WORKLOAD], folder), "*.pb")]


def _real_system():
    return [files_in(path.parent, "*.pb") for path in CAPTURES.glob("system/**/trace_info.pb")]


def _xplane(_folder):
    stats = [spaces.stat(1, 4, 7), spaces.stat(2, 5, "a"), spaces.stat(2, 7, 1)]
    line = spaces.line(1, "Stream", 5, *(spaces.event(1, at, 900, *stats) for at in (0, 1000)))
    plane = partial(spaces.plane, events=["dot"], stats=["step_num", "note"])
    return [{"a.xplane.pb": plane("/host:CPU", line) + plane("/device:GPU:0", line)}]


def _real_xplane():
    return [{path.name: path.read_bytes()} for path in CAPTURES.glob("**/*.xplane.pb")]


def _perfetto(_folder):
    clocks = [{"clock_id": 6, "timestamp": 5}, {"clock_id": 1, "timestamp": 17 * 10**17}]
    return [{"a.pftrace": built(packet(clock_snapshot={"clocks": clocks}), *GOOD)}]


def _parquet(folder):
    write_parquet(_WORKLOAD, folder)
    tables = ("Instruction", "DmaPacket", "Metadata")
    return [{p.name: p.read_bytes() for p in folder.rglob("*.parquet") if p.stem in tables}]


def _protobuf(name, rng, files):
    name = name or min(files)
    data = files[name]
    if rng.random() < 0.15:
        cut = mutators.cut(rng, data)
        # Only a system profile counts its records. Elsewhere a cut between two cannot show.
        return Mutant(files | {name: cut}, name in _COUNTED or _fields(cut) is None)
    if rng.random() < 0.2:
        return Mutant(files | {name: mutators.binary(rng, data)})
    for _ in range(rng.choice((1, 1, 2, 8))):
        data = _record(data, rng) if name in _FRAMED else _message(data, rng)
    if name.endswith(".pftrace") and rng.random() < 0.15:
        packed = zlib.compress(data)
        data = field(1, field(50, rng.choice((packed, mutators.binary(rng, packed)))))
    return Mutant(files | {name: data})


def _gzipped(rng, files):
    name = rng.choice(sorted(files))
    return Mutant(files | {name: mutators.binary(rng, gzip.compress(files[name], mtime=0))}, True)


def _packed(kind, rng, files):
    if kind == "zip" or rng.random() < 0.6:
        # A plain tar has no checksum of its content, and zeros are how it ends.
        damage = rng.choice((mutators.cut, mutators.splice)) if kind == "tar" else mutators.binary
        return Mutant({"a.zip": damage(rng, _PACKERS[kind](files))}, must_notice=True)
    data = bytearray(tar_of(files))
    at = rng.choice([found.start() - 257 for found in re.finditer(b"ustar", data)])
    # A size that cannot be, or a sparse file without its map.
    sizes = (b"\xff" * 12, b"\xff" * 10 + b"\xfc\0", b"\x80" + b"\x7f" * 11, b"7" * 11, b"x")
    place, new = rng.choice([*((124, size) for size in sizes), (156, b"S")])
    data[at + place : at + place + len(new)] = new
    if rng.random() < 0.8:
        data[at + 148 : at + 156] = b"%06o\0 " % tarfile.calc_chksums(data[at : at + 512])[0]
    packed = bytes(data) if kind == "tar" else gzip.compress(data, mtime=0)
    return Mutant({"a.zip": zip_of({"inner.tgz": packed}) if kind == "nested" else packed}, True)


def _record(data, rng):
    """Change one record of a framed file, or now and then its length."""
    at, starts = 0, []
    while at < len(data):
        starts.append(at)
        at += 4 + int.from_bytes(data[at : at + 4], "little")
    at = rng.choice(starts)
    end = at + 4 + int.from_bytes(data[at : at + 4], "little")
    record = _message(data[at + 4 : end], rng)
    length = mutators.integer(rng, len(record), 32) if rng.random() < 0.05 else len(record)
    return data[:at] + length.to_bytes(4, "little") + record + data[end:]


def _fields(data):
    """Return each field's tag and value, or None for what is not a message."""
    fields, at = [], 0
    try:
        while at < len(data):
            tag, at = varint(data, at)
            if tag & 7 == 0:
                value, at = varint(data, at)
            else:
                size, at = varint(data, at) if tag & 7 == 2 else ({1: 8, 5: 4}[tag & 7], at)
                value, at = data[at : at + size], at + size
            fields.append((tag, value))
    except (IndexError, KeyError):
        return None
    return fields if at == len(data) else None


def _message(data, rng):
    """Change, drop, repeat or retype one field at any depth, keeping the lengths right."""
    if data.isdigit():  # An attribute.
        return b"%d" % mutators.integer(rng, int(data[:19]), signed=True)
    if not (fields := _fields(data)):
        return rng.choice(_TEXTS)
    at, chance = rng.randrange(len(fields)), rng.random()
    tag, value = fields[at]
    if chance < 0.06:
        del fields[at]
    elif chance < 0.12:
        fields.insert(rng.randrange(len(fields)), fields[at])
    elif chance < 0.18:
        tag = rng.choice((tag >> 3, rng.randrange(1, 60))) << 3
        fields.insert(at, rng.choice(((tag, mutators.integer(rng)), (tag | 2, b"\x08\x01"))))
    elif tag & 7 == 2:
        fields[at] = tag, _message(value, rng)
    elif tag & 7:
        fields[at] = tag, rng.choice((b"\xff" * 8, b"\x7f" * 8, bytes(8)))[: len(value)]
    else:
        fields[at] = tag, mutators.integer(rng, value)
    return b"".join(
        number(tag) + value if tag & 7 in (1, 5) else field(tag >> 3, value)
        for tag, value in fields
    )


TARGETS = [
    *(Target(name, _system, partial(_protobuf, name), _real_system, quick=10) for name in _COUNTED),
    Target("xplane", _xplane, partial(_protobuf, None), _real_xplane, quick=40),
    Target("perfetto", _perfetto, partial(_protobuf, None), quick=20),
    Target("gzip", _system, _gzipped, _real_system, quick=10),
    *(Target(kind, _system, partial(_packed, kind), _real_system, quick=20) for kind in _PACKERS),
    Target("parquet", _parquet, quick=10),
]
