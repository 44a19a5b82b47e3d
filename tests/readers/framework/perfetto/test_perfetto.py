"""Reads files that Perfetto's own classes built."""

import gzip
import json
import zlib

import pytest
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace

from explorer_db.errors import InputError
from explorer_db.io.discovery import list_files
from explorer_db.readers.framework.perfetto import packets
from explorer_db.readers.registry import FORMATS
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.workload import Workload
from tests.captures import each_capture
from tests.readers.loaded import ask, losses

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
UNIX_NS = 1_770_000_000_000_000_001
TIMES = "SELECT name, start_ts, end_ts FROM SystemProfileEvents ORDER BY start_ts, name"


def built(*packets):
    return Trace(packet=packets).SerializeToString()


def packet(sequence=1, **fields):
    return {"trusted_packet_sequence_id": sequence, **fields}


def track(uuid, **fields):
    return {"track_descriptor": {"uuid": uuid, **fields}}


def event(time, type, uuid=2, sequence=1, **fields):
    return packet(sequence, timestamp=time, track_event={"type": type, "track_uuid": uuid} | fields)


def names(sequence, name):
    interned = {"event_names": [{"iid": 1, "name": name}]}
    return packet(sequence, sequence_flags=1, interned_data=interned)


def saved(folder, data):
    path = folder / "capture"
    path.write_bytes(data)
    return path


ARGUMENTS = [
    {"name": "size", "uint_value": 2**64 - 1},
    {"name": 'a "b"', "string_value": "\n"},
    {"name": "shape", "array_values": [{"int_value": -1}, {"double_value": 0.5}]},
    {"name": "inner", "dict_entries": [{"name": "on", "bool_value": False}]},
]
GOOD = [
    track(1, process={"pid": 7, "process_name": "python"}),
    track(2, thread={"pid": 7, "tid": 9, "thread_name": "main"}),
    track(4, parent_uuid=1, name="held", counter={"unit": 3, "unit_multiplier": 1024}),
    track(5, parent_uuid=1, name="calls", counter={"is_incremental": True}),
    names(1, "outer"),
    names(2, "kernel"),
    event(10, BEGIN, name_iid=1, categories=["op"], debug_annotations=ARGUMENTS),
    event(50, END),
    event(20, BEGIN, name="inner", flow_ids=[2**63 + 1]),
    event(30, END),
    event(35, BEGIN, 2**64 - 1, 2, name_iid=1, terminating_flow_ids=[2**63 + 1]),
    event(70, END, 2**64 - 1, 2),
    names(1, "mark"),
    event(60, INSTANT, name_iid=1),
    event(10, COUNTER, 4, counter_value=3),
    event(20, COUNTER, 4, counter_value=0),
    event(10, COUNTER, 5, double_counter_value=1.5),
    event(20, COUNTER, 5, double_counter_value=2),
    track(2**64 - 1, parent_uuid=1, name="queue"),
]
SPANS = [("outer", 10, 50), ("inner", 20, 30), ("kernel", 35, 70), ("mark", 60, 60)]


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("perfetto"), built(*GOOD))


def test_slices_have_their_names_tracks_and_arguments(good):
    rows = ask(
        good,
        "SELECT name, start_ts, end_ts, process_id, process_name, thread_id, thread_name, depth, "
        "self_ns, category, extra_attributes_json FROM SystemProfileEvents ORDER BY start_ts",
    )
    assert [row[:3] for row in rows] == SPANS
    assert [row[3:-1] for row in rows[:3]] == [
        (7, "python", 9, "main", 0, 30, "op"),
        (7, "python", 9, "main", 1, 10, None),
        (7, "python", None, "queue", 0, 35, None),
    ]
    assert json.loads(rows[0][-1]) == {
        "size": 2**64 - 1,
        'a "b"': "\n",
        "shape": [-1, 0.5],
        "inner": {"on": False},
    }
    assert losses(good) == []


def test_counters_are_scaled_and_added_up(good):
    assert ask(good, "SELECT track, name, timestamp, value, unit FROM Counter ORDER BY ALL") == [
        ("python", "calls", 10, 1.5, None),
        ("python", "calls", 20, 3.5, None),
        ("python", "held", 10, 3072, "bytes"),
        ("python", "held", 20, 0, "bytes"),
    ]


def test_flows_link_slices(good):
    linked = """SELECT a.name, b.name, gap_time FROM Flow
        JOIN SystemProfileEvents a ON a.id = in_id JOIN SystemProfileEvents b ON b.id = out_id"""
    assert ask(good, linked) == [("inner", "kernel", 5)]


def test_compression_and_the_ends_of_blocks_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(packets, "BLOCK_BYTES", 16)
    data = built({"compressed_packets": zlib.compress(built(*GOOD[:8]))}, *GOOD[8:])
    assert ask(saved(tmp_path, gzip.compress(data)), TIMES) == SPANS


def test_a_clock_of_steps_is_brought_to_unix_time(tmp_path):
    steps = {"clock_id": 64, "timestamp": 5, "is_incremental": True, "unit_multiplier_ns": 1000}
    boot, unix = {"clock_id": 6, "timestamp": 100}, {"clock_id": 1, "timestamp": UNIX_NS}
    data = built(
        packet(clock_snapshot={"clocks": [boot, unix]}),
        packet(sequence_flags=1, trace_packet_defaults={"timestamp_clock_id": 64}),
        packet(clock_snapshot={"clocks": [boot, steps]}),
        event(2, BEGIN, name="stepped"),
        event(3, END),
        event(107, INSTANT, sequence=2, name="plain"),
    )
    assert ask(saved(tmp_path, data), TIMES) == [
        ("plain", UNIX_NS + 7, UNIX_NS + 7),
        ("stepped", UNIX_NS + 2000, UNIX_NS + 5000),
    ]


def test_losses_are_counted(tmp_path):
    data = built(
        event(1, END),
        event(2, BEGIN, name="open"),
        event(3, INSTANT, name_iid=8),
        event(4, INSTANT, name="adrift") | {"sequence_flags": 2, "previous_packet_dropped": 1},
        event(5, INSTANT, name="untimed") | {"timestamp_clock_id": 3},
        event(6, INSTANT, name="cut"),
    )
    path = saved(tmp_path, data[:-2])
    assert ask(path, TIMES) == [("open", 2, None), (None, 3, 3)]
    codes = "cut_off dropped_events lost_state unknown_clock unknown_name unmatched_end"
    assert [(code, count) for code, _, count in losses(path)] == [
        (code, 1) for code in [*codes.split(), "unpaired_event"]
    ]


def test_reading_stops_at_a_damaged_packet(tmp_path):
    path = saved(tmp_path, built(*GOOD) + b"\x0a\x02\x5a\x7f" + built(event(1, INSTANT)))
    assert ask(path, TIMES) == SPANS
    assert losses(path) == [("bad_record", "error", 1)]


def test_a_trace_of_the_kernel_alone_is_refused(tmp_path):
    path = saved(tmp_path, built(*[packet(ftrace_events={"cpu": 1})] * 2))
    with pytest.raises(InputError, match=r"capture is a Perfetto trace without slices.*ftrace"):
        ask(path, TIMES)


def claims(path):
    formats = [format for format in FORMATS if format.recognises]
    return {f.name for file in list_files([path]) for f in formats if f.recognises(file)}


def test_no_other_format_is_confused_with_it(good, tmp_path):
    assert claims(good) == {"perfetto"}
    assert "perfetto" not in claims(write_raw([Workload(tiles=1, steps=1)], tmp_path))


@pytest.mark.real
@each_capture("[fs][ry]*")
def test_no_real_file_is_taken_for_it(path):
    found = claims(path)
    assert found & {"xplane", "system-profile"}
    assert "perfetto" not in found


def test_an_impossible_time_is_skipped_and_counted(tmp_path):
    path = saved(tmp_path, built(*GOOD, event(2**63, BEGIN, 9), event(2**63 - 1, END, 9)))
    assert ask(path, TIMES) == SPANS
    assert losses(path) == [("unknown_clock", "warning", 2)]
