"""XSpace files: built ones, and a real one against what JAX's own API said of it."""

import gzip
import json

import pytest

import explorer_db
from explorer_db.codecs.protobuf import wire
from explorer_db.common.arrays import to_numpy
from explorer_db.errors import ExplorerWarning
from explorer_db.readers.framework.xplane import chunks
from explorer_db.readers.framework.xplane.planes import read_plane
from tests.captures import each_capture
from tests.readers.framework.xplane.spaces import entry, event, field, line, plane, stat
from tests.readers.loaded import ask

EPOCH = 1_800_000_000_000_000_123
STATS = ["step_num", "text", "ratio", "big", "op", "fusion.1", "blob", "process_id"]
HOST = plane(
    "/host:CPU",
    line(
        -7,
        "python",
        100,
        event(1, 900, 2200, stat(1, 4, 3)),
        event(2, 1500, 1600, stat(2, 5, b'a"\n\xff'), stat(3, 2, 0.5), stat(4, 3, 2**64 - 1)),
        event(3, 9000, 0, stat(5, 7, 6), stat(7, 6, b"\0")),
        event(99, 20_000, -5),
        field(4, field(1, 2) + field(3, 8000) + field(5, 4)),
    ),
    line(-7, "twin", 100, event(4, 1000, 1000)),
    entry(
        4, 3, "shared", field(4, "Short") + field(5, stat(2, 5, "all")) + field(5, stat(5, 5, "x"))
    ),
    entry(4, 4, "alone"),
    field(6, stat(8, 4, 4242)),
    events=["train", "child"],
    stats=STATS,
)
KERNELS = ["gemm", "ncclDevKernel_AllReduce", "MemcpyH2D", "all-reduce.1"]
DEVICES = b"".join(
    plane(
        f"/device:{name}",
        line(13, busy, 0, *(event(id, id * 1000, 1000) for id in (1, 2, 3, 4))),
        line(14, "XLA Modules", 0, event(1, 0, 9000)),
        line(15, other, 0, event(1, 0, 9000)),
        events=KERNELS,
    )
    for name, busy, other in [
        ("GPU:1", "Stream #13(Compute)", "XLA Ops"),
        ("NEURON:2", "XLA Ops", "Steps"),
        ("TPU:3", "XLA Ops", "Steps"),
    ]
)
DATE = plane("Task Environment", field(6, stat(1, 3, EPOCH)), stats=["profile_start_time"])
WHOLE = HOST + DEVICES + DATE + field(3, "Buffer full")
CHROME = b'{"traceEvents": [{"ph": "X", "name": "json", "pid": 1, "tid": 1, "ts": 1, "dur": 2}]}'


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xplane")
    files = {
        "a.xplane.pb": WHOLE,
        "a.trace.json.gz": gzip.compress(CHROME),
        "cut.xplane.pb": WHOLE[:90],
        "cut.trace.json.gz": gzip.compress(CHROME),
        "damaged.xplane.pb": plane("/host:CPU", line(1, "t", 0, field(4, b"\x0f\xff"))),
        "undated.bin": gzip.compress(
            plane("/host:0", line(1, "t", 5, event(1, 2000, 0)), events="u") + field(4, "host")
        ),
        "old.pb": plane("/host:0", line(1, "t", EPOCH, event(1, 2000, 0)), events="o") + DATE,
    }
    for name, data in files.items():
        (folder / name).write_bytes(data)
    with pytest.warns(ExplorerWarning):
        opened = explorer_db.open(folder)
    with opened:
        yield opened


def rows(profile, sql):
    return [tuple(row.values()) for row in profile.arrow(sql).read_all().to_pylist()]


def test_rounding_keeps_a_child_inside_its_parent(profile):
    assert rows(
        profile,
        f"SELECT name, start_ts - {EPOCH}, end_ts - {EPOCH}, duration_ns, depth, step "
        "FROM SystemProfileEvents WHERE process_id = 4242 AND thread_id = -7 ORDER BY id",
    ) == [
        ("train", 100, 103, 3, 0, 3),
        ("child", 101, 103, 2, 1, None),
        ("shared", 109, 109, 0, 0, None),
        (None, 120, None, None, None, None),
        ("child", None, None, 8, None, None),
        ("alone", 101, 102, 1, 0, None),
    ]


def test_stats_are_extras(profile):
    sql = (
        "SELECT extra_attributes_json FROM SystemProfileEvents WHERE process_id = 4242 ORDER BY id"
    )
    assert [text and json.loads(text) for (text,) in rows(profile, sql)] == [
        {"step_num": "3"},
        {"text": 'a"\n\ufffd', "ratio": "0.5", "big": str(2**64 - 1)},
        {"text": "all", "op": "fusion.1", "display_name": "Short"},
        None,
        {"num_occurrences": "4"},
        None,
    ]


def test_device_time_is_classed_once(profile):
    assert rows(
        profile,
        "SELECT process_id, list(work_class ORDER BY id) FROM SystemProfileEvents "
        "WHERE process_name LIKE '/device:%' GROUP BY ALL ORDER BY ALL",
    ) == [
        (1, ["compute", "collective", "memory", "compute", None, None]),
        (2, ["compute", "collective", "memory", "collective", None, None]),
        (3, ["other"] * 4 + [None, None]),
    ]


def test_the_epoch_is_added_only_where_it_is_missing(profile):
    sql = "SELECT name, start_ts FROM SystemProfileEvents WHERE name IN ('o', 'u') ORDER BY name"
    assert rows(profile, sql) == [("o", EPOCH + 2), ("u", 7)]


def test_the_json_is_read_only_if_its_xspace_fails(profile):
    sql = "SELECT parse_filename(path) FROM Trace WHERE format <> 'xplane'"
    assert rows(profile, sql) == [("cut.trace.json.gz",)]


def test_losses_are_counted(profile):
    sql = "SELECT parse_filename(path), code, count FROM IngestIssue WHERE path NOT LIKE '%cut.tr%'"
    assert sorted(rows(profile, sql)) == [
        ("a.trace.json.gz", "same_recording", 1),
        ("a.xplane.pb", "negative_duration", 1),
        ("a.xplane.pb", "no_duration", 1),
        ("a.xplane.pb", "no_start", 1),
        ("a.xplane.pb", "profiler_notice", 1),
        ("a.xplane.pb", "skipped_stat", 1),
        ("a.xplane.pb", "unknown_name", 1),
        ("cut.xplane.pb", "bad_file", 1),
        ("damaged.xplane.pb", "bad_file", 1),
        ("undated.bin", "no_epoch", 1),
    ]


@pytest.mark.parametrize(
    "text", ["plain", '"\x02ab' * 700, "x" * 9000], ids=["plain", "tags", "long"]
)
def test_a_long_line_is_cut_between_events(tmp_path, monkeypatch, text):
    monkeypatch.setattr(wire, "CHUNK_BYTES", 5000)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 5000)
    count = 100_000 // (len(text) + 20)
    events = (event(1, at, 34, stat(1, 5, text)) for at in range(count))
    path = tmp_path / "long"
    path.write_bytes(plane("/host:CPU", line(1, "t", 0, *events)))
    with path.open("rb") as stream:
        file = wire.Wire(stream.fileno())
        [(_, extent, _)] = file.fields(file.whole)
        parts = list(chunks.read_chunks(file, read_plane(file, extent)))
    assert len(parts) > 5
    assert [at for p in parts for at in to_numpy(p.events.field("offset_ps"))] == [*range(count)]


@pytest.mark.real
@each_capture("framework/**/*.xplane.pb")
def test_counts_and_sums_are_those_that_jax_reads(path):
    truth = json.loads(path.with_name(path.name.replace("xplane.pb", "truth.json")).read_text())
    [epoch] = [int(t) for p in truth["planes"] if (t := p["stats"].get("profile_start_time"))]
    lines = {(p["name"], own["name"]): own for p in truth["planes"] for own in p["lines"]}
    found = ask(
        path,
        "SELECT process_name, thread_name, name, count(*), sum(duration_ns)::BIGINT, "
        "min(min(start_ts)) OVER (PARTITION BY process_name, thread_name), "
        "sum(count(step)) OVER () FROM SystemProfileEvents GROUP BY 1, 2, 3",
    )
    assert sorted(found) == sorted(
        (*key, name, count, total, epoch + int(own["min_start_ns"]), truth["steps"])
        for key, own in lines.items()
        for name, (count, total) in own["by_name"].items()
    )
