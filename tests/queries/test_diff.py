"""The queries that a diff reads, on cases worked out by arithmetic."""

from tests.queries.database import records, run


def picked(result, columns):
    return [tuple(row[name] for name in columns.split()) for row in records(result)]


def executions(model, core, *spans):
    return [(1, 7, core, model, start, end, end - start) for start, end in spans]


EXECUTION = "trace_id process_id nc_idx model_name start_ts end_ts duration_ns"
SYSTEM = {
    "Trace": ("trace_id name kind", (1, "host", "system")),
    "Execution": (
        EXECUTION,
        *executions("/x/m_0123456789ab.neff", 0, (0, 90), (100, 110), (200, 220), (400, 460)),
        *executions("/x/m_ba9876543210.neff", 0, (500, 505)),
    ),
}
FRAMEWORK = {
    "Trace": ("trace_id name kind", (1, "rank0", "framework")),
    "SystemProfileEvents": (
        "trace_id trace_event_source name category step work_class start_ts end_ts duration_ns"
        " self_ns",
        (1, "framework", "ProfilerStep#0", "note", 0, None, 0, 100, 100, 10),
        (1, "framework", "mm", "op", None, None, 0, 90, 90, 90),
        (1, "framework", "ProfilerStep#1", "note", 1, None, 100, 120, 20, 12),
        (1, "framework", "mm", "op", None, None, 100, 108, 8, 8),
        (1, "framework", "ProfilerStep#2", "note", 2, None, 120, 150, 30, 16),
        (1, "framework", "mm", "op", None, None, 120, 134, 14, 14),
        (1, "framework", "ncclAllReduce", "kernel", None, "collective", 125, 131, 6, 6),
        (1, "framework", "mm", "op", None, None, 150, 199, 49, 49),
    ),
}


def test_timings_set_warm_up_apart_and_number_models_of_one_name():
    columns = "model measure repetitions min_ns q1_ns median_ns q3_ns max_ns warm_up_ns"
    assert picked(run("timings", SYSTEM), columns) == [
        ("m_*.neff (1 of 2)", "execution", 3, 10, 15, 20, 40, 60, 90),
        ("m_*.neff (1 of 2)", "start to start", 2, 100, 125, 150, 175, 200, 100),
        ("m_*.neff (2 of 2)", "execution", 1, 5, 5, 5, 5, 5, None),
    ]


def test_timings_of_steps():
    columns = "measure repetitions median_ns warm_up_ns"
    assert picked(run("timings", FRAMEWORK), columns) == [("step", 2, 25, 100)]


def test_a_device_trace_without_executions_is_timed_whole_unless_it_lacks_events():
    tables = {
        "Trace": (
            "trace_id name kind is_sampled",
            *(
                (at, name, "device", name == "cut")
                for at, name in enumerate(["cut", "rows", "sum"])
            ),
        ),
        "Instruction": ("trace_id start_ts end_ts", (0, 0, 10), (1, 5, 10), (1, 20, 45)),
        "Summary": ("trace_id total_time", (2, 54.276e-6)),
    }
    assert picked(run("timings", tables), "trace measure repetitions median_ns") == [
        ("cut", "whole trace", None, None),
        ("rows", "whole trace", None, 40),
        ("sum", "whole trace", None, 54276),
    ]


def test_span_times_are_means_over_the_steps_after_warm_up():
    assert picked(run("span_times", FRAMEWORK), "side name may_wait repetitions self_ns") == [
        ("host", "(step, outside any operator)", True, 2, 14),
        ("host", "mm", False, 2, 11),
        ("device", "ncclAllReduce", True, 2, 3),
    ]


def test_setups_name_traces_and_models_without_what_changes_between_runs():
    tables = {
        "Trace": (
            "trace_id name kind format nc_idx",
            (1, "i-0af76a70a6_pid_71", "device", "ntff", 2),
        ),
        "ExecutionInfo": ("trace_id neff_name", (1, "/tmp/neff_123456789012.neff")),
        "Metadata": ("trace_id num_physical_cores", (1, 2)),
    }
    assert picked(run("setups", tables), "stable_name core model capture lnc_size") == [
        ("i-*_pid_*", "2", "neff_*.neff", "raw trace", 2)
    ]


def test_collective_times_by_operation_and_size():
    tables = {
        "Trace": ("trace_id name kind", (1, "a", "device"), (2, "b", "device")),
        "CcOp": (
            "trace_id operation input_size output_size start_ts end_ts",
            (1, "AllGather", 8, 64, 0, 10),
            (1, "AllGather", 8, 64, 20, 50),
            (1, "AllGather", 1, 8, 50, 55),
            (1, "Invalid", 0, 0, 0, 99),
            (2, "AllReduce", 4, None, 0, 7),
        ),
    }
    assert run("collective_times", tables).fetchall() == [
        ("a", "AllGather", 64, 2, 40),
        ("a", "AllGather", 8, 1, 5),
        ("b", "AllReduce", 4, 1, 7),
    ]
    cut = run("collective_times", tables, start_ts=8, end_ts=30)
    assert cut.fetchall() == [("a", "AllGather", 64, 1, 12)]
