"""Our own parsers, called on bytes with no reader around them, which is hundreds of times quicker.

A check returns how the parse ended. It raises for anything but a result that passes its assertions
or the parser's own refusal.
"""

import io
import json
import os
import pickle
import struct
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np
from google.protobuf.message import DecodeError

from explorer_db.codecs.json.log import LogReader
from explorer_db.codecs.json.repair import repair_records
from explorer_db.codecs.json.stream import Chunk, JsonReader
from explorer_db.codecs.pickle import PickleError, load_plain
from explorer_db.codecs.protobuf.messages.system_pb2 import Event
from explorer_db.codecs.protobuf.wire import Extent, Wire, WireError
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile
from explorer_db.io.source import ByteSource
from explorer_db.readers.framework.chrome.recovery import LANDMARKS, recovery
from explorer_db.readers.framework.xplane.planes import read_plane
from explorer_db.readers.neuron.isa.accesses import accesses
from explorer_db.readers.neuron.isa.instructions import describe
from explorer_db.readers.neuron.isa.opcodes import NAMES
from explorer_db.readers.neuron.isa.operand_columns import operand_columns
from explorer_db.readers.neuron.isa.pseudo import compiler_text
from explorer_db.readers.neuron.isa.semaphore_rows import semaphore_rows
from explorer_db.readers.neuron.system.frames import Frames
from explorer_db.synth.raw.instructions import ENGINE_NAMES, compiled_code, loaded_code
from explorer_db.synth.session import Session
from explorer_db.synth.workload import Workload
from tests.fuzz.harness import targets

_EVENT = b'{"ph":"X","name":"a \\"\\u00b5{","ts":1.5,"args":{"d":[[1],-2e3,null]}}'
_TRACE = b'{"a":{"b":1},"traceEvents":[%b,\n{"ph":"i"},{"ph":"E"}],"z":"y"}' % _EVENT


@dataclass(frozen=True)
class Parser:
    """`seeds()` lists sound inputs. A full run tries `mutations` of up to `max_bytes`."""

    check: Callable[[bytes], str]
    seeds: Callable[[], list[bytes]]
    mutations: int
    max_bytes: int = 200


def _not_json(name):
    raise ValueError(name)


def _json(text):
    """Parse strictly and exactly. Objects become tuples of pairs, so that repeated keys count."""
    return json.loads(
        bytes(text).decode(),
        parse_constant=_not_json,
        parse_int=Decimal,
        parse_float=lambda digits: digits.encode(),
        object_pairs_hook=tuple,
    )


def _json_or_none(text):
    with suppress(ValueError, InvalidOperation):
        return _json(text)


def _repair(data):
    """What comes out is JSON. With nothing counted, it is what went in."""
    counts = Counter()
    records = [_json(record) for record in repair_records(data, LANDMARKS, counts)]
    if counts:
        return "losses"
    assert records or not data
    if (value := _json_or_none(data)) is not None:
        assert records == [value]
    return "loaded"


def _stream(data):
    """What is read without a refusal, and is JSON, has the values that `json` finds."""
    try:
        parts = list(JsonReader(io.BytesIO(data), "mutant", None, 1 + len(data) % 128))
    except InputError:
        return "refused"
    if isinstance(members := _json_or_none(data), tuple):
        found = []
        for part in parts:
            is_chunk = isinstance(part, Chunk)
            found += map(_json, map(part.record, range(len(part))) if is_chunk else [part.text])
        expected = []
        for _, value in members:
            are_records = isinstance(value, list) and value and isinstance(value[0], tuple)
            expected += value if are_records else [value]
        assert found == expected
    return "loaded"


def _recovery(data):
    """An event of a sound document is kept, or something is counted."""
    counts = Counter()
    try:
        parts = list(JsonReader(io.BytesIO(data), "mutant", recovery(counts), 1 + len(data) % 128))
    except InputError:
        return "refused"
    chunks = [part for part in parts if isinstance(part, Chunk)]
    texts = [chunk.record(index) for chunk in chunks for index in range(len(chunk))]
    events = [_json(each) for text in texts for each in repair_records(text, LANDMARKS, counts)]
    if +counts:
        return "losses"
    if isinstance(members := _json_or_none(data), tuple):
        lists = [value for key, value in members if key == "traceEvents"]
        assert events == [event for each in lists if isinstance(each, list) for event in each]
    return "loaded"


def _log(data):
    """Every byte is in exactly one entry."""
    try:
        entries = list(LogReader(io.BytesIO(data), "mutant", repair=bool(len(data) % 2)))
    except InputError:
        return "refused"
    assert b"".join(entry.text for entry in entries) == data
    return "losses" if any(entry.error or entry.repairs for entry in entries) else "loaded"


def _pickle(data):
    try:
        load_plain(data)
    except PickleError:
        return "refused"
    return "loaded"


def _pickles():
    shared = ["é", b"\xff"]
    value = {"a": [1, 300, -1, 2**70, 1.5, None, True, shared, shared], "b": (1, (2, 3), {4})}
    return [pickle.dumps(value, 4), pickle.dumps({"a": [1, "x", (), (1, 2, 3, 4)], "b": {}}, 2)]


@cache
def _scratch_file():
    return tempfile.TemporaryFile(buffering=0)


def _planes(data):
    """The outer fields tile the file, and each plane's lines lie within it."""
    descriptor = _scratch_file().fileno()
    os.pwrite(descriptor, data, 0)
    os.ftruncate(descriptor, len(data))
    wire, end = Wire(descriptor), 0
    try:
        for number, value, end in wire.fields(wire.whole):
            if number == 1 and isinstance(value, Extent):
                plane = read_plane(wire, value)
                assert all(value.start <= x.events.start < x.events.end <= end for x in plane.lines)
                plane.facts(plane.stats)
                list(plane.event_metadata(wire))
    except (WireError, DecodeError):
        return "refused"
    assert end == len(data)
    return "loaded"


class _Bytes(ByteSource):
    def __init__(self, data):
        self._data = data

    def size(self):
        return len(self._data)

    def version(self):
        return ()

    def read_at(self, offset, size):
        return self._data[offset : offset + size]

    def open(self):
        return io.BytesIO(self._data)


def _frames(data):
    """Each record that a plain walk finds is a row or is counted, and so is a rest."""
    file = InputFile(_Bytes(data), "mutant", PurePosixPath("mutant"))
    file.gzipped = False
    frames = Frames(file, Event)
    rows, at, records = sum(map(len, frames)), 0, 0
    while 0 < (length := int.from_bytes(data[at : at + 4], "little")) <= len(data) - at - 4:
        at, records = at + 4 + length, records + 1
    lost = sum(issue.count for issue in frames.issues())
    assert rows + lost == records + (at < len(data))
    return "losses" if lost else "loaded"


def _framed_events():
    events = [Event(timestamp=7 + n, id=n, attributes={"a": "1"}) for n in range(3)]
    return [b"".join(struct.pack("<I", e.ByteSize()) + e.SerializeToString() for e in events)]


def _instructions(data):
    """Whatever its bytes, each instruction has one row, with valid text and no negative figure."""
    code = np.frombuffer(data.ljust(len(data) // 64 * 64 + 64, b"\0"), np.uint8).reshape(-1, 64)
    arch = 1 + len(data) % 3
    found = accesses(code, arch)
    described, compiled = describe(code, "Tensor", arch, {}), compiler_text(code, {})
    for table in (described, compiled, found.rows(), semaphore_rows(code)):
        table.validate(full=True)
    columns = [described, compiled, *operand_columns(code, found).values()]
    assert {len(column) for column in columns} == {len(code)}
    assert (found.start <= found.end).all()
    return "loaded"


def _programs():
    [model] = Session([Workload(tiles=1, steps=1)]).models.values()
    own = [code(model, 0, name) for name in ENGINE_NAMES for code in (loaded_code, compiled_code)]
    pattern = loaded_code(model, 0, "Vector")[2 * 64 + 1 : 3 * 64]
    every = b"".join(bytes([opcode]) + pattern for opcode in NAMES)
    return own + [every[at : at + 512] for at in range(0, len(every), 512)]


def _xplanes():
    return list(targets()["xplane"].synthetic(Path())[0].values())


PARSERS = {
    "pickle": Parser(_pickle, _pickles, 600_000, 120),
    "json-repair": Parser(_repair, lambda: [_EVENT], 170_000, 100),
    "json-log": Parser(_log, lambda: [b'x {"a":[1,"\xc2\xb5"]}\n{"b":{"c":2}}\n'], 110_000, 64),
    "json-stream": Parser(_stream, lambda: [_TRACE, b'[{"a":1},{"b":[]}]'], 12_000),
    "json-recovery": Parser(_recovery, lambda: [_TRACE, b'[{"ph":"i"},{"ph":"i"},'], 20_000),
    "xplane-wire": Parser(_planes, _xplanes, 80_000, 400),
    "frames": Parser(_frames, _framed_events, 12_000),
    "instructions": Parser(_instructions, _programs, 1_000, 512),
}
