"""The queries behind the timeline, on cases worked out by arithmetic."""

import json
import random

import pytest

from tests.queries.database import records, run

EPOCH = 1_750_000_000_000_000_001
TRACES = ("trace_id name kind", (1, "a", "device"), (2, "b", "device"), (3, "h", "system"))
WAIT = "EVENT_SEMAPHORE"
DEVICE = {
    "Trace": TRACES,
    "Instruction": (
        "trace_id id engine pcore_idx opcode start_ts end_ts duration_ns nki_source_location layer",
        (1, 1, "Tensor", 0, "MATMUL", 0, 25, 25, "/k/a.py:3", "net/blocks.1.mlp/dot"),
        (1, 2, "Tensor", 0, WAIT, 25, 70, 45, "/k/a.py:3", "net"),
        (1, 3, "Tensor", 0, "MATMUL", 71, 72, 1, "/k/a.py:30", "net/blocks.2.mlp"),
        (1, 4, "Tensor", 0, "COPY", 75, 77, 2, "/k/aa.py:3", "network"),
        (1, 5, "Tensor", 1, "COPY", 75, 100, 25, None, None),
        (2, 1, "Vector", 0, "COPY", 10, 20, 10, None, None),
    ),
    "DmaPacket": (
        "trace_id id pcore_idx queue_idx variable start_ts end_ts duration_ns "
        "packet_aggregation_id",
        (1, 1, 0, 7, "w_sg0001", 30, 40, 10, 2**62),
        (1, 2, 0, 7, "w_sg0001", 60, 65, 5, 2**62),
    ),
    "DmaPacketAggregated": (
        "trace_id id pcore_idx queue_idx queue_name variable start_ts end_ts duration_ns",
        (1, 2**62, 0, 7, "qIO", "w_sg0001", 30, 65, 35),
    ),
    "Flow": (
        "trace_id in_table in_id out_table out_id dependency_type",
        (1, "Instruction", 1, "DmaPacketAggregated", 2**62, "TRIGGER"),
        (1, "DmaPacketAggregated", 2**62, "Instruction", 3, "FLOW_DEPENDENCE"),
        (2, "Instruction", 1, "Instruction", 1, "of another trace"),
    ),
}
HOST = {
    "Trace": TRACES,
    "SystemProfileEvents": (
        "trace_id id name trace_event_source thread_id nc_idx pcore_idx depth parent_id "
        "start_ts end_ts",
        (3, 1, "step", "neuron_rt", 9, 0, None, 0, None, EPOCH, EPOCH + 50),
        (3, 2, "nrt_execute", "neuron_rt", 9, 1, None, 1, 1, EPOCH + 10, EPOCH + 30),
        (3, 3, "instant", "neuron_rt", 9, 0, None, 0, None, EPOCH + 90, None),
        (3, 4, "nc_exec_running", "neuron_hw", 9, 1, 4, 0, None, EPOCH + 20, EPOCH + 40),
        (3, 5, "nc_exec_running", "neuron_hw", 9, 1, 5, 0, None, EPOCH + 21, EPOCH + 41),
    ),
    "Execution": (
        "trace_id id nc_idx start_ts end_ts submit_id device_trace_id execution_index",
        (3, 4, 1, EPOCH + 20, EPOCH + 41, 2, 2, 6),
    ),
    "ExecutionInfo": (
        "trace_id execution_index execution_start_ts execution_end_ts",
        (2, 6, 5, 26),
    ),
}
TEN_BINS = {"start_ts": 0, "end_ts": 100, "pixels": 10}


def pick(name, tables, columns, **values):
    return [tuple(map(row.get, columns.split())) for row in records(run(name, tables, **values))]


@pytest.fixture(scope="module")
def lanes():
    found = pick("timeline_tracks", DEVICE, "trace lane section track")
    return {f"{trace} {section[-1]} {track}": lane for trace, lane, section, track in found}


def test_lanes_are_by_core_with_engines_first(lanes):
    assert list(lanes) == ["a 0 Tensor", "a 0 DMA 7 qIO", "a 1 Tensor", "b 0 Vector"]


def test_a_host_has_a_lane_for_each_core_and_depth():
    rows = pick("timeline_tracks", HOST, "track depth start_ts end_ts fields", host_only=True)
    assert [(*row[:2], row[2] - EPOCH, row[3] - EPOCH) for row in rows] == [
        ("Core 1 pcore 4", 0, 20, 40),
        ("Core 1 pcore 5", 0, 21, 41),
        ("Thread 9", 0, 0, 91),
        ("Thread 9", 1, 10, 30),
    ]
    assert [json.loads(row[4])["lnc_idx"] for row in rows] == [1, 1, None, None]


def test_waits_and_the_gaps_of_a_transfer_are_not_busy(lanes):
    assert sorted(pick("timeline_busy", DEVICE, "lane shades counts", **TEN_BINS)) == sorted(
        [
            (lanes["a 0 Tensor"], "995....3", [1, 2]),
            (lanes["a 0 DMA 7 qIO"], "...9..5", [1, 1]),
            (lanes["a 1 Tensor"], ".......599", [1]),
            (lanes["b 0 Vector"], ".9", [1]),
        ]
    )


def test_a_span_that_starts_before_the_window_is_drawn(lanes):
    window = {"start_ts": 20, "end_ts": 30, "pixels": 5, "lanes": str(lanes["a 0 Tensor"])}
    assert pick("timeline_busy", DEVICE, "step_ns shades", **window) == [(2, "995")]
    assert pick("timeline_spans", DEVICE, "names offsets lengths", **window) == [
        (["MATMUL", WAIT], [-20, 5], [25, 45])
    ]


@pytest.mark.parametrize("seed", range(3))
def test_every_bin_of_merged_periods_has_its_exact_share(seed):
    edges = sorted(random.Random(seed).sample(range(1500), 160))
    spans = list(zip(edges[::2], edges[1::2], strict=True))
    rows = [(1, "tensor", 0, *span) for span in spans]
    tables = {"Trace": TRACES, "ActiveTime": ("trace_id engine pcore_idx start_ts end_ts", *rows)}
    busy = {ns for span in spans for ns in range(*span)}
    filled = [len(busy & set(range(ts, ts + 13))) for ts in range(103, 1403, 13)]
    expected = "".join(str(-(-9 * ns // 13)) if ns else "." for ns in filled).rstrip(".")
    [(shades, counts)] = pick(
        "timeline_busy", tables, "shades counts", start_ts=103, end_ts=1403, pixels=100
    )
    assert shades == expected
    assert sum(counts) == sum(start < 1403 and end > 103 for start, end in spans)


def test_unix_times_stay_exact_and_instants_are_drawn():
    window = {"start_ts": EPOCH, "end_ts": EPOCH + 100, "pixels": 10}
    assert sorted(pick("timeline_busy", HOST, "shades", **window)) == [
        ("..99",),
        ("..991",),
        (".99",),
        ("99999....1",),
    ]


def test_only_wide_events_come_singly_with_exact_ids():
    assert sorted(pick("timeline_spans", DEVICE, "kind ids matches", **TEN_BINS, find="mat")) == [
        ("instruction", ["1", "2"], [1, 0]),
        ("instruction", ["5"], [0]),
        ("transfer", [str(2**62)], [0]),
    ]


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ({"find": "matmul"}, [1, 3]),
        ({"find": "%"}, []),
        ({"line": "a.py:3"}, [1]),
        ({"layer": "net"}, [1, 3]),
        ({"layer": "net/blocks.*.mlp"}, [1, 3]),
        ({"layer": "net/blocks.2.mlp"}, [3]),
        ({"tensor": "w"}, [1, 2**62, 2]),
    ],
)
def test_matches(condition, expected):
    assert [id for (id,) in pick("timeline_events", DEVICE, "id", **condition)] == expected
    counts = pick("timeline_matches", DEVICE, "counts", **TEN_BINS, **condition)
    assert sum(sum(own) for (own,) in counts) == len(expected)


@pytest.mark.parametrize(
    ("last", "backwards", "expected"), [(4, False, 5), (5, True, 4), (4, True, 3)]
)
def test_stepping_passes_over_no_event_that_starts_with_another(last, backwards, expected):
    place = {"after_ts": 75, "after_kind": "instruction", "after_id": last, "backwards": backwards}
    assert pick("timeline_events", DEVICE, "id", trace="a", top=1, **place) == [(expected,)]


def test_fields_are_of_one_trace_and_exact():
    fields = dict(pick("event_fields", DEVICE, "field value", trace="a", kind="packet", id=1))
    assert fields["packet_aggregation_id"] == str(2**62)
    assert "crc" not in fields
    assert ("engine", "Vector") in pick("event_fields", DEVICE, "field value", trace="b", id=1)


@pytest.mark.parametrize(
    ("tables", "trace", "kind", "id", "expected"),
    [
        (DEVICE, "a", "instruction", 1, [("a", "successor", 2**62, 30)]),
        (DEVICE, "a", "packet", 1, [("a", "transfer", 2**62, 30)]),
        (DEVICE, "a", "transfer", 2**62, [("a", "predecessor", 1, 0), ("a", "successor", 3, 71)]),
        (HOST, "h", "host", 5, [("b", "device trace", 6, 5), ("h", "submit call", 2, EPOCH + 10)]),
        (HOST, "h", "host", 2, [("h", "execution", 4, EPOCH + 20), ("h", "parent", 1, EPOCH)]),
    ],
)
def test_links(tables, trace, kind, id, expected):
    columns = "trace relation id start_ts"
    assert pick("event_links", tables, columns, trace=trace, kind=kind, id=id) == expected


def test_a_counter_keeps_its_peaks_and_its_neighbours():
    samples = [(-9, 1), (-5, 2), (11, 8), (15, 3), (120, 4), (130, 5)]
    rows = [(3, EPOCH + ts, value) for ts, value in samples]
    tables = {"Trace": TRACES, "HostMemUsage": ("trace_id timestamp used_bytes", *rows)}
    window = {"start_ts": EPOCH, "end_ts": EPOCH + 100, "pixels": 10}
    assert pick("timeline_counters", tables, "offsets levels peaks", **window) == [
        ([-5, 15, 120], [2, 3, 4], [2, 8, 4])
    ]


def test_a_cap_ends_unless_another_follows():
    caps = (
        "trace_id timestamp duration k n",
        (1, 0, 20, 4, 8),
        (1, 20, 30, 6, 8),
        (1, 70, 9, 8, 8),
    )
    tables = {"Trace": TRACES, "Throttle": caps}
    assert pick("timeline_counters", tables, "offsets levels", **TEN_BINS) == [
        ([0, 20, 50], [0.5, 0.75, None])
    ]


def test_a_highlight_leaves_the_gaps_of_a_transfer_idle():
    assert pick("timeline_matches", DEVICE, "shades", **TEN_BINS, tensor="w") == [("...9..5",)]


def test_lanes_past_the_size_limit_are_unknown_and_not_idle():
    events = [(3, thread, 0, 4000) for thread in range(160)]
    header = "trace_id thread_id start_ts end_ts"
    tables = {"Trace": TRACES, "SystemProfileEvents": (header, *events)}
    rows = pick("timeline_busy", tables, "shades", start_ts=0, end_ts=4000, pixels=4000)
    kept = 600_000 // (4000 + len("h[1]") + 50)
    assert rows == [("9" * 4000,)] * kept + [(None,)] * (160 - kept)
