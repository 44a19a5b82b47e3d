"""The kernel and regions as windows, and regions as places, on a trace worked out by hand."""

import pytest

from tests.queries.database import execute, figures, records, run

# Two executions, [0, 100) and [200, 300), with kernels in [20, 60) and [230, 260). The runtime
# runs Vector for 10 ns before each. Each kernel loads 100 bytes and then multiplies, in `mm`.
# The first calls the kernel `lib.k` from two places. The window of trace b is unknown.
TRACE = {
    "Trace": ("trace_id name kind", (1, "a", "device"), (2, "b", "device")),
    "ExecutionInfo": (
        "trace_id execution_index execution_start_ts execution_end_ts kernel_start_ts"
        " kernel_end_ts",
        (1, 0, 0, 100, 20, 60),
        (1, 1, 200, 300, 230, 260),
        (2, 0, 0, 50, None, None),
    ),
    "Instruction": (
        "trace_id id engine opcode start_ts end_ts raw_flops hbm_read_bytes"
        " kernel_instruction_name nki_call_site_id",
        (1, 1, "Vector", "DRAIN", 5, 15, None, None, None, None),
        (1, 2, "Sync", "DMA_DIRECT2D", 20, 21, None, 100, "load", 7),
        (1, 3, "Tensor", "MATMUL", 30, 40, 600, None, "multiply", 7),
        (1, 4, "Vector", "COPY", 50, 60, None, None, None, 8),
        (1, 5, "Vector", "DRAIN", 205, 215, None, None, None, None),
        (1, 6, "Sync", "DMA_DIRECT2D", 230, 231, None, 100, "load", 7),
        (1, 7, "Tensor", "MATMUL", 240, 260, 400, None, "multiply", 7),
        (2, 1, "Scalar", "ACTIVATE", 10, 30, None, None, None, None),
    ),
    "DmaPacket": (
        "trace_id queue_type start_ts end_ts transfer_bytes",
        (1, "software_dynamic", 25, 35, 100),
        (1, "software_dynamic", 232, 242, 100),
    ),
    "KernelInstructions": (
        "trace_id kernel_instruction_name annotation_labels",
        (1, "load", ["all"]),
        (1, "multiply", ["all", "mm"]),
    ),
    "NkiKernelCallSites": (
        "trace_id execution_index nki_call_site_id kernel_name start_ts end_ts",
        (1, 0, 7, "lib.k", 20, 40),
        (1, 0, 8, "lib.k", 50, 60),
        (1, 1, 7, "lib.k", 230, 260),
    ),
    "Summary": ("trace_id inputs_and_weights_size_bytes", (1, 100)),
}


@pytest.mark.parametrize(
    ("window", "spans"),
    [
        ({"kernel": True}, [(20, 60), (230, 260)]),
        ({"kernel": True, "execution": 1, "to_ts": 250}, [(230, 250)]),
        ({"region": "mm"}, [(30, 40), (240, 260)]),
        ({"region": "all", "execution": 0}, [(20, 40)]),
        ({"region": "k"}, [(20, 40), (50, 60), (230, 260)]),
        ({"region": "lib.k#8"}, [(50, 60)]),
        ({"region": "other"}, []),
    ],
)
def test_a_window_has_a_row_for_each_span_and_none_where_it_is_unknown(window, spans):
    sql = "FROM _windows(NULL, $to_ts, $execution, $kernel, $region) ORDER BY ALL"
    values = dict.fromkeys(("to_ts", "execution", "kernel", "region")) | window
    assert execute(sql, TRACE, values).fetchall() == [(1, *span) for span in spans]


def test_the_runtime_between_two_kernels_is_left_out():
    rows = records(run("engines", TRACE, kernel=True))
    assert [(r["engine"], r["active_ns"], r["active_share"], r["instructions"]) for r in rows] == [
        ("Tensor", 30, 30 / 70, 2),
        ("Vector", 10, 10 / 70, 1),
        ("Sync", 2, 2 / 70, 2),
    ]


def test_each_kernel_is_a_whole_execution_of_the_model():
    wanted = {"time_ns": 70, "hbm_read_bytes": 200, "input_bytes": 200}
    assert figures("traffic", TRACE, "a", wanted, kernel=True) == wanted


def test_transfers_are_cut_at_the_bounds_of_every_span():
    wanted = {"time_ns": 30, "payload_bytes": 50 + 20, "hbm_read_bytes": 70, "input_bytes": None}
    assert figures("traffic", TRACE, "a", wanted, region="mm") == wanted


def test_the_summary_shows_the_runtimes_share_of_the_executions():
    rows = records(run("summary", TRACE))
    assert [(row["kernel_time"], row["runtime_time_percent"]) for row in rows] == [
        (70e-9, pytest.approx(130 / 200)),
        (None, None),
    ]


def test_timings_are_of_the_kernel_or_unknown():
    rows = records(run("timings", TRACE, kernel=True))
    assert [(r["measure"], r["median_ns"], r["warm_up_ns"]) for r in rows] == [
        ("kernel", 30, 40),
        ("kernel", None, None),
    ]


def test_an_instruction_counts_in_every_region_around_it():
    assert run("regions", TRACE).fetchall() == [
        ("a", "all", 2, 20, 260, 50, 32, 32 / 200, 4, 1000, 200),
        ("a", "mm", 2, 30, 260, 30, 30, 30 / 200, 2, 1000, 0),
    ]


def test_two_calls_of_a_kernel_are_two_call_sites():
    assert run("call_sites", TRACE, execution=0).fetchall() == [
        ("a", "lib.k#7", 1, 20, 40, 20, 11, 0.11, 2, 600, 100),
        ("a", "lib.k#8", 1, 50, 60, 10, 10, 0.1, 1, 0, 0),
    ]


def test_labels_on_which_two_models_disagree_are_unknown():
    listed = {"KernelInstructions": (*TRACE["KernelInstructions"], (1, "load", None))}
    sql = "SELECT id, regions, kernel_name FROM _instruction_regions() WHERE id < 4 ORDER BY id"
    assert execute(sql, TRACE | listed).fetchall() == [
        (2, None, "lib.k"),
        (3, ["all", "mm"], "lib.k"),
    ]
