"""The queries on the host, on cases worked out by arithmetic."""

import pytest

from tests.queries.database import records, run

TRACES = (
    "trace_id name kind",
    (1, "a", "system"),
    (2, "b", "system"),
    (3, "f", "framework"),
    (4, "m", "monitor"),
)
RUNS = "trace_id nc_idx id model_id start_ts end_ts duration_ns submit_ts framework_trace_id"
SPANS = "trace_id trace_event_source nc_idx name start_ts end_ts work_class correlation_id step"


def execution(model, start, end, *, submit=None, trace=1, core=0, framework=None):
    return (trace, core, start, model, start, end, end - start, submit, framework)


def runtime(name, start, end, core=0):
    return (1, "neuron_rt", core, name, start, end, None, None, None)


def framework(name, start, end, work_class=None, correlation=None, step=None):
    return (3, "framework", None, name, start, end, work_class, correlation, step)


def picked(query, tables, columns, **values):
    rows = records(run(query, {"Trace": TRACES} | tables, **values))
    return [tuple(row[name] for name in columns.split()) for row in rows]


# Core 0 of `a` idles in [10, 110), [120, 125) with the next run queued, and [140, 200) for a load.
PROCESS = {
    "Execution": (
        RUNS,
        execution("x", 0, 10, framework=3),
        execution("x", 110, 120, submit=105),
        execution("x", 125, 135, submit=115),
        execution("x", 135, 140),
        execution("y", 200, 210),
        execution("x", 0, 50, core=1),
        execution("x", 0, 10, trace=2),
        execution("x", 30, 40, trace=2),
    ),
    "SystemProfileEvents": (
        SPANS,
        runtime("kbl_exec_wait", 0, 15),
        runtime("nrt_tensor_read", 20, 50),
        runtime("dmem_buf_copyout", 22, 48),
        runtime("nrt_execute", 100, 121),
        runtime("nrt_tensor_write", 0, 200, core=1),
        runtime("nrt_load", 150, 160),
        framework("ProfilerStep#1", 0, 210, step=1),
        framework("aten::item", 18, 55),
        framework("data_load", 45, 70),
        framework("model", 0, 10, "compute"),
    ),
}
KERNELS = {
    "SystemProfileEvents": (
        SPANS,
        framework("k", 0, 30, "compute"),
        framework("k", 5, 10, "compute"),
        framework("cudaLaunchKernel", 20, 22, correlation=1),
        framework("k", 34, 40, "compute", 1),
        framework("aten::mm", 50, 62),
        framework("cudaLaunchKernel", 57, 60, correlation=2),
        framework("k", 60, 70, "compute", 2),
    )
}


def test_warm_up_is_kept_apart():
    lengths = [50, 13, 10, 12, 30, 10, 10]
    runs = [execution("x", 100 * at, 100 * at + ns) for at, ns in enumerate(lengths)]
    tables = {"Execution": (RUNS, *runs, execution("x", 0, 7, trace=2))}
    columns = "trace warm_ups warm_up_ns executions total_ns median_ns p99_ns"
    # The median of all is 12, so 13 is within 20% of it.
    assert picked("executions", tables, columns) == [
        ("a", 1, 50, 6, 85, 11, 30),
        ("b", 0, 0, 1, 7, 7, 7),
    ]
    assert picked("executions", tables, columns, warm_up=2)[0] == ("a", 2, 63, 5, 72, 10, 30)
    assert picked("executions", tables, columns, start_ts=400) == [("a", 0, 0, 3, 50, 10, 30)]


def test_device_use_has_a_row_for_each_core_and_none_for_a_linked_framework():
    columns = "trace nc_idx executions window_ns busy_ns busy_share gaps queued_ns start_up_ns"
    assert picked("device_use", PROCESS, columns) == [
        ("a", 0, 5, 210, 45, 45 / 210, 3, 5, 60),
        ("a", 1, 1, 210, 50, 50 / 210, 0, 0, 0),
        ("b", 0, 2, 40, 20, 0.5, 1, 0, 0),
    ]


def test_device_use_clips_to_the_window():
    columns = "start_ts executions window_ns busy_ns median_gap_ns"
    assert picked("device_use", PROCESS, columns, start_ts=60, end_ts=115) == [
        (60, 0, 55, 0, None),
        (60, 1, 55, 5, 50),
    ]


def test_each_instant_of_a_gap_has_one_cause():
    assert picked("device_gaps", PROCESS, "trace previous next cause idle_ns span span_ns") == [
        ("a", "x", None, "other devices", 210 - 50, None, None),
        ("a", "x", "y", "start-up", 60, None, None),
        ("a", "x", "x", "untraced code", 3 + 30, None, None),
        ("a", "x", "x", "copies", 25, "dmem_buf_copyout", 23),
        ("a", "x", "x", "data loading", 25, "data_load", 25),
        ("a", "x", "x", "runtime calls", 10, "nrt_execute", 10),
        ("a", "x", "x", "turnaround", 5 + 5, "kbl_exec_wait", 5),
        ("a", "x", "x", "framework code", 2, "aten::item", 2),
        ("b", "x", "x", "untraced code", 20, None, None),
    ]


def test_gaps_are_clipped_to_the_window():
    found = picked("device_gaps", PROCESS, "cause idle_ns", start_ts=40, end_ts=60)
    assert found == [("data loading", 15), ("other devices", 10), ("copies", 5)]


def test_gaps_between_kernels_run_from_the_latest_end():
    assert picked("device_gaps", KERNELS, "gaps cause idle_ns span span_ns") == [
        (2, "framework code", 10, "aten::mm", 7),
        (2, "untraced code", 10, None, None),
        (2, "turnaround", 4, None, None),
    ]


def test_the_copies_of_devices_and_processes_that_share_a_trace_stay_apart():
    tables = {
        "SystemProfileEvents": (
            "trace_id process_id name start_ts duration_ns",
            (1, 7, "dmem_buf_copyin", 0, 9),
            (1, 8, "nrt_tensor_write", 0, 4),
            (2, 7, "dmem_buf_copyin", 0, 5),
            (3, 0, "Memcpy HtoD", 0, 3),
            (3, 1, "Memcpy HtoD", 0, 2),
        )
    }
    assert picked("copies", tables, "trace worker total_ns") == [
        ("a", "process 7", 9),
        ("a", "process 8", 4),
        ("b", None, 5),
        ("f", "device 0", 3),
        ("f", "device 1", 2),
    ]


def test_a_copy_counts_once():
    def copy(trace, name, start, ns, attributes):
        return (trace, name, start, ns, attributes)

    tables = {
        "SystemProfileEvents": (
            "trace_id name start_ts duration_ns extra_attributes_json",
            copy(1, "nrt_tensor_read", 0, 12, '{"size": "100"}'),
            copy(1, "dmem_buf_copyout", 1, 10, '{"size": "100"}'),
            copy(1, "dmem_buf_copyout", 50, 30, '{"size": "100"}'),
            copy(1, "dmem_buf_batch_copyin", 90, 4, '{"total_size": "8"}'),
            copy(2, "nrt_tensor_write", 0, 5, None),
            copy(3, "Memcpy HtoD (Pinned -> Device)", 0, 2, '{"bytes": 6}'),
            copy(3, "Memcpy DtoD (Device -> Device)", 0, 2, '{"bytes": 6}'),
        )
    }
    assert picked("copies", tables, "trace direction copies total_bytes total_ns rate") == [
        ("a", "to host", 2, 200, 40, 5e9),
        ("a", "to device", 1, 8, 4, 2e9),
        ("b", "to device", 1, None, 5, None),
        ("f", "to device", 1, 6, 2, 3e9),
    ]
    assert picked("copies", tables, "total_ns", start_ts=50, end_ts=90) == [(30,)]


@pytest.mark.parametrize(
    ("levels", "growth", "is_steady"),
    [
        ([10, 90, 20, 90, 30, 90, 40, 90], 20, True),
        ([10, 20, 30, 40, 10, 20, 30, 40], 0, False),
        ([10, 10, 11, 11, 12, 12, 90, 90], 79, False),
    ],
    ids=["leak", "sawtooth", "jump"],
)
def test_growth_is_that_of_the_floor_during_the_run(levels, growth, is_steady):
    samples = [(1, 100 + 10 * at, level) for at, level in enumerate(levels)]
    tables = {
        "HostMemUsage": ("trace_id timestamp used_bytes", (1, 0, 1), *samples),
        "Execution": (RUNS, *(execution("x", start, start + 10) for start in (100, 130, 160))),
    }
    columns = "memory samples growth_bytes growth_rate is_steady"
    assert picked("memory_growth", tables, columns) == [
        ("host", 8, growth, growth / 40e-9, is_steady)
    ]


def test_hbm_stacks_keep_their_levels_until_the_next_sample():
    header = "trace_id hbm_idx timestamp total_bytes"
    levels = [(1, 0, 0, 100), (1, 1, 0, 1), (1, 1, 10, 2), (1, 0, 20, 101), (1, 1, 30, 3)]
    tables = {"SystemProfileHbmUsage": (header, *levels)}
    assert picked("memory_growth", tables, "early_bytes late_bytes") == [(102, 104)]


def test_overview():
    counters = (
        "trace_id source track name value",
        (4, "monitor", "pid 1 nc 0", "utilization", 80),
        (4, "monitor", "pid 2 nc 0", "utilization", 0),
        (4, "monitor", "pid 2 nc 1", "utilization", 20),
        (4, "monitor", "pid 1 executions", "completed", 7),
        (4, "monitor", "memory", "used", 64),
    )
    columns = "trace steps step_ns executions busy_share host_bytes"
    assert picked("overview", PROCESS | {"CounterSample": counters}, columns) == [
        ("a", None, None, 6, pytest.approx((45 + 50) / 2 / 210), None),
        ("b", None, None, 2, 0.5, None),
        ("f", 1, 210, None, None, None),
        ("m", None, None, 7, 0.5, 64),
    ]
