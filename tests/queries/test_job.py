"""The queries on collectives and stragglers, on cases worked out by arithmetic."""

import json

import pytest

from tests.queries.database import records, run

OPS = "trace_id operation start_ts end_ts input_size output_size replica_group"
SPANS = "trace_id trace_event_source name category work_class step start_ts end_ts"


def traces(kind, *ranks):
    rows = ((at, f"t{at}", kind, "p", rank) for at, rank in enumerate(ranks))
    return {"Trace": ("trace_id name kind profile rank", *rows)}


def on_devices(*lengths, ranks=None, groups="[[0, 1, 2]]", operation="AllReduce"):
    """A trace for each list of durations. Their clocks differ, and a step is 100 ns."""
    rows = [
        (trace, operation, end - ns, end, 600, 600, groups)
        for trace, own in enumerate(lengths)
        for at, ns in enumerate(own)
        for end in [1000 * trace + 100 * (at + 1)]
    ]
    return traces("device", *(ranks or range(len(lengths)))) | {"CcOp": (OPS, *rows)}


def picked(query, tables, columns, **values):
    rows = records(run(query, tables, **values))
    return [tuple(row[name] for name in columns.split()) for row in rows]


def test_bandwidth_follows_the_operation_and_the_size_of_one_group():
    groups = json.dumps([list(range(32)), list(range(32, 64))])
    tables = traces("device", None) | {
        "CcOp": (
            OPS,
            (0, "AllGather", 0, 24_150, 16_384, 524_288, groups),
            (0, "AllReduce", 30_000, 30_100, 100, 100, "[[0, 1, 2, 3]]"),
            (0, "Invalid", 0, 99_999, 1, 1, None),
        )
    }
    columns = "operation ranks algorithm_bandwidth bus_bandwidth wait_ns"
    gather, reduce = picked("collectives", tables, columns)
    assert gather[1:4] == pytest.approx((32, 21.71e9, 21.03e9), rel=1e-3)
    assert reduce == ("AllReduce", 4, 1e9, 1.5e9, None)
    assert picked("collectives", tables, "operation", start_ts=1) == [("AllReduce",)]


def test_sizes_come_from_the_arguments_of_nccl_and_gloo():
    nccl = {"In msg nelems": 5, "Out msg nelems": 10, "dtype": "BFloat16", "Group size": 2}
    gloo = {"Input Dims": [[2, 3], [4]], "Input type": ["float", "float"]}
    tables = traces("framework", 0) | {
        "SystemProfileEvents": (
            "trace_id trace_event_source name work_class start_ts end_ts extra_attributes_json",
            (0, "framework", "ncclDevKernel_AllGather_LL", "collective", 0, 20, json.dumps(nccl)),
            (0, "framework", "gloo:all_reduce", "collective", 20, 30, json.dumps(gloo)),
        )
    }
    assert picked("collectives", tables, "operation size_bytes ranks") == [
        ("AllGather", 20, 2),
        ("AllReduce", 40, None),
    ]


def test_the_straggler_has_the_shortest_collective():
    tables = on_devices([50, 60, 40], [10, 10, 10], [55, 65, 45])
    tables["ActiveTime"] = (
        "trace_id engine pcore_idx start_ts end_ts",
        *((1, "tensor", core, 1100, 1180) for core in (0, 1)),
        (2, "tensor", 0, 2100, 2130),
    )
    columns = "rank last_share wait_ns delay_ns step_delay_ns step_ns is_straggler span extra_ns"
    assert picked("stragglers", tables, columns) == [
        (1, 1, 0, 120, 40, 100, True, "Tensor engine", 50),
        (0, 0, 120, -120, -40, 100, False, None, None),
        (2, 0, 135, -135, -45, 100, False, None, None),
    ]


@pytest.mark.parametrize(
    "tables",
    [
        on_devices([50, 50, 50], [10, 10]),
        on_devices([50, 50, 50], [10, 10, 10], ranks=[1, 1]),
        on_devices([50, 50, 50], [10, 10, 10], groups="[[0, 2], [1, 3]]"),
        on_devices([50, 50, 50], [10, 10, 10], operation="Broadcast"),
    ],
    ids=["counts differ", "two runs of one rank", "other groups", "not all wait"],
)
def test_collectives_are_not_matched_on_a_guess(tables):
    assert run("stragglers", tables).fetchall() == []


def test_two_slow_ranks_are_both_found():
    tables = on_devices([10, 11, 10], [11, 10, 11], *[[50, 50, 50]] * 3, groups=None)
    found = picked("stragglers", tables, "rank is_straggler")
    assert [rank for rank, is_straggler in found if is_straggler] == [0, 1]


def test_the_ranks_of_one_process_are_compared_and_a_pair_of_cores_counts_once():
    header = "trace_id name nc_idx worker_gid pcore_idx start_ts end_ts"
    rows = [
        (0, "cc_running", core, 8 + core, 2 * core + half, end - ns, end)
        for core, ns in enumerate([30, 5])
        for half in (0, 1)
        for end in (100, 200, 300)
    ]
    tables = traces("system", None) | {"SystemProfileEvents": (header, *rows)}
    assert picked("stragglers", tables, "rank collectives delay_ns is_straggler") == [
        (9, 3, 75, True),
        (8, 3, -75, False),
    ]


def _steps():
    """Rank 1 loads for 40 ns longer. Two all-reduces run at once, so the wait shows twice."""
    for rank, step in ((rank, step) for rank in (0, 1) for step in range(3)):
        start, loaded = 100 * step, 100 * step + 5 + 40 * rank
        yield (rank, "framework", "step", None, None, step, start, start + 100)
        yield (rank, "framework", "data_load", None, None, None, start, loaded)
        yield (rank, "framework", "aten::mm", "cpu_op", None, None, loaded, loaded + 45)
        for late in (0, 1):
            times = (loaded + 40 + late, start + 100)
            yield (rank, "framework", "gloo:all_reduce", None, "collective", None, *times)


HOSTS = traces("framework", 0, 1) | {"SystemProfileEvents": (SPANS, *_steps())}


def test_a_straggler_is_blamed_for_what_it_does_more_of():
    columns = "rank steps step_delay_ns doing span extra_ns"
    assert picked("stragglers", HOSTS, columns)[0] == (1, 3, 40, "data loading", "data_load", 120)


def test_exposed_time_is_what_no_compute_covers():
    columns = "rank time_ns collective_ns exposed_ns wait_ns"
    assert picked("collective_time", HOSTS, columns) == [
        (0, 300, 165, 150, 120),
        (1, 300, 45, 30, 0),
    ]
    assert picked("collective_time", HOSTS, columns, end_ts=60) == [(0, 60, 15, 10, 15)]


def test_an_outlier_passes_both_limits():
    tables = on_devices([10, 10, 11, 14, 10, 70], [10, 20, 30, 40, 50, 95], [10, 10, 10, 90])
    columns = "rank median_ns outliers excess_ns worst_ns worst_ts"
    # Rank 1: the median is 35 and the deviation 15, so the limit is 146. Rank 2 has too few.
    assert picked("collective_outliers", tables, columns) == [
        (0, 10.5, 1, pytest.approx(59.5, abs=0.5), 70, 530),
        (1, 35, 0, 0, None, None),
    ]


def test_an_outlier_names_the_rank_that_it_waited_for():
    tables = on_devices([10, 10, 10, 10, 70], [10] * 5)
    assert picked("collective_outliers", tables, "rank last_rank") == [(0, 1), (1, None)]


def test_a_device_trace_is_exposed_where_its_engines_rest():
    tables = on_devices([40, 40]) | {
        "ExecutionInfo": (
            "trace_id execution_index execution_start_ts execution_end_ts",
            (0, 0, 0, 100),
            (0, 1, 150, 200),
        ),
        "ActiveTime": ("trace_id engine pcore_idx start_ts end_ts", (0, "tensor", 1, 10, 70)),
    }
    columns = "time_ns collective_ns exposed_ns"
    assert picked("collective_time", tables, columns) == [(150, 80, 70)]
    assert picked("collective_time", tables, columns, execution=0) == [(100, 40, 30)]
