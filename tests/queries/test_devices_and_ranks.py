"""Steps that wait for the device, shares of the run, and the devices and ranks of one trace."""

from tests.queries.test_job import picked

HEADER = (
    "trace_id trace_event_source id process_id framework_stream_id name category work_class step "
    "correlation_id external_id start_ts end_ts duration_ns self_ns"
)
KINDS = {"gemm": "compute", "allreduce": "collective", "copy": "memory"}


def span(pid, name, start, end, *, step=None, call=None, operator=None):
    """A span, whose process may be named by text."""
    process = (None, f"{pid}/1") if isinstance(pid, str) else (pid, None)
    category = "kernel" if name in KINDS else "cpu_op" if name.startswith("aten") else None
    ids = (step, call, operator)
    return (*process, name, category, KINDS.get(name), *ids, start, end, end - start, end - start)


def trace(*spans):
    rows = ((1, "framework", id, *row) for id, row in enumerate(spans))
    return {
        "Trace": ("trace_id name kind profile rank", (1, "t", "framework", "p", 0)),
        "SystemProfileEvents": (HEADER, *rows),
    }


def ahead(kernel_ns, host=500, device=0, first_ts=10):
    """The host issues a step every 100 ns, and the device runs their kernels back to back."""
    for step in range(4):
        yield span(host, "step", 100 * step, 100 * step + 100, step=step)
        yield span(host, "launch", 100 * step + 1, 100 * step + 3, call=step + 1)
        start = first_ts + kernel_ns * step
        yield span(device, "gemm", start, start + kernel_ns, call=step + 1)


def test_a_step_ends_with_the_device_work_that_it_launched():
    tables = trace(*ahead(1000))
    assert picked("steps", tables, "start_ts duration_ns host_ns compute_ns") == [
        (0, 1010, 100, 1000),
        *((start, 1000, 100, 1000) for start in (100, 200, 300)),
    ]
    assert picked("timings", tables, "repetitions median_ns") == [(3, 1000)]
    assert picked("overview", tables, "steps step_ns") == [(4, 1000)]
    assert ("gemm", 1000) in picked("span_times", tables, "name self_ns")


def test_a_device_that_keeps_up_leaves_the_steps_as_they_are():
    spans = [each for each in ahead(100) if each[2] != "gemm"]
    spans += [span(0, "gemm", 100 * at + 10, 100 * at + 30, call=at + 1) for at in range(4)]
    assert picked("steps", trace(*spans), "duration_ns") == [(100,)] * 4


def test_work_from_before_the_trace_is_no_part_of_the_first_step():
    tables = trace(span(0, "gemm", 0, 700, call=99), *ahead(1000, first_ts=700))
    assert picked("steps", tables, "duration_ns") == [(1000,)] * 4


def test_work_without_a_recorded_launch_goes_by_its_operator():
    tables = trace(
        span(500, "step", 0, 100, step=0),
        span(500, "aten::mm", 10, 20, operator=5),
        span(0, "gemm", 30, 900, operator=5),
    )
    assert picked("steps", tables, "duration_ns") == [(900,)]


def test_a_step_ends_with_its_linked_execution():
    tables = trace(span(500, "step", 0, 100, step=0), span(500, "launch", 10, 20))
    header = "trace_id framework_trace_id launch_id submit_ts start_ts end_ts"
    tables["Execution"] = (header, (2, 1, 1, 5000, 5100, 5700))
    assert picked("steps", tables, "duration_ns") == [(710,)]


def test_a_share_is_of_the_run():
    kernels = span(0, "gemm", 0, 495), span(0, "allreduce", 495, 505), span(0, "gemm", 505, 1000)
    assert picked("collective_time", trace(*kernels), "time_ns exposed_ns") == [(1000, 10)]
    brief = trace(
        span(500, "aten::sort", 0, 1000), span(0, "gemm", 40, 45), span(0, "gemm", 45, 50)
    )
    assert picked("device_time", brief, "window_ns compute_share") == [(1000, 0.01)]
    assert picked("device_use", brief, "busy_share gaps") == [(0.01, 0)]
    assert picked("device_gaps", brief, "cause idle_ns") == [("framework code", 990)]


def test_the_runtimes_start_up_is_no_part_of_the_run():
    tables = trace(
        span(500, "aten::to", 0, 9100),
        span(500, "cudaMalloc", 10, 9000, call=1),
        span(0, "gemm", 9500, 10_000, call=2),
    )
    assert picked("device_time", tables, "window_ns compute_share") == [(1000, 0.5)]


def test_a_few_late_collectives_in_a_long_run_make_no_straggler():
    spans = [span(device, "gemm", 60, 10_000) for device in (0, 1)]
    for end in (20, 40, 60):
        spans += [span(0, "allreduce", end - 15, end), span(1, "allreduce", end - 5, end)]
    assert picked("stragglers", trace(*spans), "worker delay_ns is_straggler") == [
        ("device 1", 30, False),
        ("device 0", -30, False),
    ]


def test_the_devices_of_a_process_stay_apart():
    tables = trace(
        span(0, "gemm", 0, 500),
        span(1, "allreduce", 0, 500),
        span(1, "gemm", 500, 1000),
        span(2, "copy", 0, 10),
    )
    assert picked("device_time", tables, "worker window_ns compute_share overlap_share") == [
        ("device 0", 1000, 0.5, None),
        ("device 1", 1000, 0.5, 0),
        ("device 2", 1000, 0, None),
    ]
    assert picked("device_use", tables, "worker busy_share") == [("device 0", 0.5), ("device 1", 1)]
    assert picked("device_gaps", tables, "cause idle_ns") == [("other devices", 500)]
    assert picked("collective_time", tables, "worker exposed_ns") == [("device 1", 500)]
    assert ("device 0", "gemm", 1) in picked(
        "operators", tables, "worker name calls", side="device"
    )


def test_ranks_that_share_a_file_keep_their_own_steps_and_launches():
    tables = trace(*ahead(1000), *ahead(2000, host=501, device=1))
    assert picked("steps", tables, "worker rank duration_ns", start_ts=300) == [
        ("process 500", None, 1000),
        ("process 501", None, 2000),
    ]
    assert picked("timings", tables, "model median_ns") == [
        ("process 1", 1000),
        ("process 2", 2000),
    ]
    assert picked("overview", tables, "steps step_ns") == [(4, 2000)]


def test_ranks_that_share_a_file_are_compared():
    spans = []
    for rank, work_ns in enumerate([30, 90]):
        for start in (0, 100, 200):
            spans += [
                span(f"rank{rank} host", "step", start, start + 100, step=start),
                span(f"rank{rank} 0", "gemm", start, start + work_ns),
                span(f"rank{rank} 0", "allreduce", start + work_ns, start + 100),
            ]
    assert picked("stragglers", trace(*spans), "rank is_straggler doing extra_ns") == [
        (1, True, "device work", 180),
        (0, False, None, None),
    ]
    assert picked("collective_time", trace(*spans), "rank wait_ns unmatched_ns last_rank") == [
        (0, 180, 0, 1),
        (1, 0, 0, None),
    ]


def test_a_barrier_is_no_collective_and_a_permute_has_its_pairs():
    tables = {
        "Trace": ("trace_id name kind", (1, "t", "device")),
        "ExecutionInfo": ("trace_id execution_start_ts execution_end_ts", (1, 0, 100)),
        "CcOp": (
            "trace_id id op_id operation start_ts end_ts src_target_pairs",
            (1, 1, None, "BARRIER", 0, 50, None),
            (1, 2, 0, "Permute", 60, 70, "[[0, 1], [1, 2], [2, 0]]"),
        ),
    }
    assert picked("collectives", tables, "operation ranks") == [("Permute", 3)]
    assert picked("collective_times", tables, "operation time_ns") == [("Permute", 10)]
    assert picked("collective_time", tables, "calls collective_ns") == [(1, 10)]
