"""The binned timelines, on cases worked out by arithmetic."""

from collections import defaultdict

import pytest

from tests.queries.cases import DEVICE
from tests.queries.database import execute, records, run

EPOCH = 1_773_237_643_676_937_891


def lanes(tables=DEVICE, **values):
    busy = defaultdict(list)
    for row in records(run("timeline", tables, **values)):
        assert row["busy_share"] == row["busy_ns"] / (row["end_ts"] - row["start_ts"])
        busy[row["trace"], row["lane"], row["pcore_idx"]].append(row["busy_ns"])
    return list(busy.items())


def test_busy_time_is_exact_for_each_lane_core_and_trace():
    assert lanes(bins=4) == [
        (("a", "Tensor", 0), [25, 5, 0, 0]),
        (("a", "Vector", 0), [0, 0, 10, 0]),
        (("a", "DMA", 0), [0, 10, 15, 0]),
        (("a", "Tensor", 1), [0, 20, 0, 0]),
        (("a", "Collectives", None), [0, 0, 5, 5]),
        (("b", "Tensor", None), [5, 0, 0, 5]),
    ]


def test_a_window_is_cut_into_bins_and_drops_idle_lanes():
    assert lanes(bins=2, start_ts=28, end_ts=48, trace="a") == [
        (("a", "Tensor", 0), [2, 0]),
        (("a", "DMA", 0), [0, 8]),
        (("a", "Tensor", 1), [10, 7]),
    ]


def test_an_execution_has_its_own_bins():
    runs = ("trace_id execution_index execution_start_ts execution_end_ts", (1, 0, 0, 50))
    tables = DEVICE | {"ExecutionInfo": (*runs, (1, 1, 50, 70))}
    assert lanes(tables, bins=2, execution=1) == [
        (("a", "Vector", 0), [10, 0]),
        (("a", "DMA", 0), [10, 5]),
    ]


@pytest.mark.parametrize(("bins", "count"), [(7, 7), (5000, 100), (0, 1)])
def test_any_number_of_bins_adds_up_to_the_busy_time(bins, count):
    found = [busy for _, busy in lanes(bins=bins, trace="a")]
    assert [sum(busy) for busy in found] == [30, 10, 25, 20, 10]
    assert {len(busy) for busy in found} == {count}


def test_every_instant_lies_in_its_bin():
    sql = f"""
        SELECT count(*) FILTER (
            _bin_start(bin, {EPOCH}, span, bins) <= ts
            AND ts < _bin_start(bin + 1, {EPOCH}, span, bins)
        ) = count(*)
        FROM (
            SELECT *, {EPOCH} + step AS ts, _bin(ts, {EPOCH}, span, bins) AS bin
            FROM range(1, 30) a(span), range(1, 30) b(bins), range(30) c(step)
            WHERE bins <= span AND step < span
        )
    """
    assert execute(sql, {}).fetchall() == [(True,)]


MEMORY = {
    "Trace": ("trace_id name kind", (1, "core", "device"), (2, "host", "system")),
    "ExecutionInfo": ("trace_id execution_start_ts execution_end_ts", (1, 0, 40)),
    "SbufUsage": (
        "trace_id pcore_idx timestamp avg_util_percent",
        (1, 0, 12, 0.5),
        (1, 0, 14, 0.25),
        (1, 1, 30, 0.75),
    ),
    # The stacks together hold 10, 110, 15, then 5 and 7.
    "SystemProfileHbmUsage": (
        "trace_id instance_id device_idx hbm_idx timestamp total_bytes",
        (2, "i", 0, 0, EPOCH, 10),
        (2, "i", 0, 1, EPOCH + 3, 100),
        (2, "i", 0, 1, EPOCH + 4, 5),
        (2, "i", 0, 0, EPOCH + 20, 0),
        (2, "i", 0, 0, EPOCH + 39, 2),
    ),
    "HostMemUsage": ("trace_id instance_id timestamp used_bytes", (2, "i", EPOCH + 25, 900)),
}


def test_memory_keeps_peaks_and_carries_levels():
    assert run("memory_timeline", MEMORY, bins=4).fetchall() == [
        ("core", "sbuf", "core 0", 10, 20, None, 0.5),
        ("core", "sbuf", "core 0", 20, 30, None, 0.25),
        ("core", "sbuf", "core 0", 30, 40, None, 0.25),
        ("core", "sbuf", "core 1", 30, 40, None, 0.75),
        ("host", "hbm", "i", EPOCH, EPOCH + 10, 110, None),
        ("host", "hbm", "i", EPOCH + 10, EPOCH + 20, 15, None),
        ("host", "hbm", "i", EPOCH + 20, EPOCH + 30, 5, None),
        ("host", "hbm", "i", EPOCH + 30, EPOCH + 40, 7, None),
        ("host", "host", "i", EPOCH + 20, EPOCH + 30, 900, None),
        ("host", "host", "i", EPOCH + 30, EPOCH + 40, 900, None),
    ]


def test_a_window_starts_at_the_level_before_it():
    window = {"start_ts": EPOCH + 8, "end_ts": EPOCH + 18, "trace": "host"}
    assert run("memory_timeline", MEMORY, bins=1, **window).fetchall() == [
        ("host", "hbm", "i", EPOCH + 8, EPOCH + 18, 15, None)
    ]
