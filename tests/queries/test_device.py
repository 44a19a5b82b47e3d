"""The queries on a device's time and its floor, on a trace worked out by hand."""

import pytest

from tests.queries.database import figures, records, run

# Two executions, [0, 100) and [200, 300). In the first, Tensor covers [20, 50) over both cores and
# Vector [45, 60); data moves in [10, 25) and [55, 75), and a collective takes [70, 80). In the
# second, data moves in [202, 207) and Tensor covers [210, 230).
# Trace b has one core, one instruction and no DMA rows.
KERNEL = {
    "Trace": ("trace_id name kind", (1, "a", "device"), (2, "b", "device"), (3, "c", "system")),
    "ExecutionInfo": (
        "trace_id execution_index execution_start_ts execution_end_ts",
        (1, 0, 0, 100),
        (1, 1, 200, 300),
        (2, 0, 0, 50),
    ),
    "Instruction": (
        "trace_id pcore_idx engine opcode start_ts end_ts raw_flops adjusted_flops"
        " tensor_instruction_type hbm_read_bytes hbm_write_bytes",
        (1, 0, "Tensor", "EVENT_SEMAPHORE", 0, 20, None, None, None, None, None),
        (1, 0, "Tensor", "MATMUL", 20, 40, 600, 600, "REGULAR", None, None),
        (1, 0, "Tensor", "MATMUL", 25, 30, 200, 200, "TRANSPOSE", None, None),
        (1, 1, "Tensor", "MATMUL", 35, 50, 200, 400, "REGULAR", None, None),
        (1, 0, "Vector", "COPY", 45, 60, None, None, None, None, None),
        (1, 0, "Sync", "DMA_DIRECT2D", 5, 6, None, None, None, 200, None),
        (1, 0, "Sync", "DMA_DIRECT2D", 54, 55, None, None, None, None, 50),
        (1, 0, "Sync", "DMA_DIRECT2D", 200, 201, None, None, None, 50, None),
        (1, 0, "Tensor", "MATMUL", 210, 230, 500, 500, "REGULAR", None, None),
        (2, None, "Scalar", "ACTIVATE", 10, 30, None, None, None, None, None),
    ),
    "DmaPacket": (
        "trace_id pcore_idx queue_type start_ts end_ts transfer_bytes",
        (1, 0, "software_dynamic", 10, 25, 200),
        (1, 0, "software_dynamic", 55, 75, 50),
        (1, 0, "software_dynamic", 74, 75, 4),
        (1, 0, "instruction", 90, 95, 64),
        (1, 0, "software_dynamic", 202, 207, 50),
    ),
    "DmaPacketAggregated": (
        "trace_id queue_type start_ts end_ts transfer_bytes",
        (1, "software_dynamic", 10, 25, 200),
        (1, "instruction", 90, 95, 64),
        (1, "software_dynamic", 202, 207, 50),
    ),
    "CcOp": ("trace_id operation start_ts end_ts", (1, "AllReduce", 70, 80), (1, "Invalid", 0, 99)),
    "Summary": (
        "trace_id inputs_and_weights_size_bytes inputs_outputs_weights_size_bytes",
        (1, 50, 100),
    ),
    # One core peaks at 2 x 5 x 5 x 1 GHz = 50 FLOPs a ns. HBM moves 10 bytes a ns, and one core's
    # DMA engines 8.
    "Metadata": (
        "trace_id instance_type tensor_engine_num_rows tensor_engine_num_cols"
        " tensor_engine_clock_freq num_physical_cores hbm_ddr_bandwidth dma_ddr_bandwidth",
        (1, None, 5, 5, 1.0, 2, 10e9, 8e9),
        (2, "inf2.xlarge", None, None, None, None, None, None),
    ),
}


def budget(trace, tables=KERNEL, **window):
    rows = records(run("time_budget", tables, **window))
    return {row["activity"]: row["time_ns"] for row in rows if row["trace"] == trace}


@pytest.mark.parametrize(
    ("window", "times"),
    [
        ({}, (50, 10, 10, 25, 105)),
        ({"execution": 1}, (20, 0, 0, 5, 75)),
        ({"start_ts": 48, "end_ts": 205}, (2, 10, 10, 13, 22)),
        ({"execution": 0, "start_ts": 72}, (0, 0, 8, 0, 20)),
        ({"start_ts": 100, "end_ts": 200}, ()),
        ({"execution": 2}, ()),
    ],
)
def test_each_instant_of_the_executions_goes_to_one_activity(window, times):
    activities = ("tensor", "other_compute", "collective", "dma", "idle")
    assert budget("a", **window) == dict(zip(activities, times, strict=False))


def test_time_is_not_called_idle_when_dma_was_not_recorded():
    assert budget("b") == {"tensor": 0, "other_compute": 20, "collective": 0, "unknown": 30}


def test_time_is_not_called_idle_when_collectives_were_not_decoded():
    issue = {"IngestIssue": ("trace_id code", (1, "collectives_undecoded"))}
    assert budget("a", KERNEL | issue | {"CcOp": ("trace_id", (9,))}, execution=1) == {
        "tensor": 20,
        "other_compute": 0,
        "dma": 5,
        "unknown": 75,
    }


FIGURES = {
    "overlap": (
        "overlap",
        {},
        "a",
        {"executions": 2, "time_ns": 200, "compute_ns": 60, "compute_only_ns": 50, "dma_ns": 40}
        | {"exposed_dma_ns": 25, "collective_ns": 10, "exposed_collective_ns": 10, "idle_ns": 105}
        | {"lead_in_ns": 30, "lead_in_idle_ns": 15, "busiest": "Tensor", "busiest_ns": 50}
        | {"after_startup_ns": 185},
    ),
    "overlap, one execution": (
        "overlap",
        {"execution": 0},
        "a",
        {"executions": 1, "busiest": "DMA", "busiest_ns": 35, "busiest_engine_ns": 30},
    ),
    "overlap, past the lead-in": (
        "overlap",
        {"start_ts": 15, "end_ts": 100},
        "a",
        {"time_ns": 85, "lead_in_ns": None, "lead_in_idle_ns": None},
    ),
    "overlap without DMA": (
        "overlap",
        {},
        "b",
        {"compute_ns": 20, "dma_ns": None, "idle_ns": None, "busiest": None, "lead_in_ns": 10},
    ),
    "balance": ("core_balance", {}, "a", {"pcore0_ns": 55, "pcore1_ns": 15, "balance": 15 / 55}),
    "balance, one core idle": ("core_balance", {"execution": 1}, "a", {"balance": 0.0}),
    # Both cores could do 100 x 200 FLOPs, and their Tensor engines were active for 40 + 15 ns.
    "roofline": (
        "roofline",
        {},
        "a",
        {"raw_flops": 1500, "adjusted_flops": 1700, "raw_transpose_flops": 200, "hbm_bytes": 300}
        | {"hfu_raw": 0.075, "hfu_adjusted": 0.085, "mfu_raw": 0.065, "mfu_adjusted": 0.075}
        | {"mbu": 0.15, "intensity": 13 / 3, "ridge": 10.0, "bound": "memory"}
        | {"mfu_limit": 13 / 30, "active_efficiency": 1500 / (50 * 55), "mfu_model": None}
        | {"busiest_engine": "Tensor", "busiest_share": 0.25, "constants": "profile"},
    ),
    "roofline, at the ridge": (
        "roofline",
        {"execution": 1},
        "a",
        {"raw_flops": 500, "hbm_bytes": 50, "bound": "compute", "mfu_limit": 1.0},
    ),
    "roofline, published peaks": (
        "roofline",
        {},
        "b",
        {"raw_flops": 0, "hbm_bytes": None, "mbu": None, "bound": None, "constants": "published"}
        | {"peak_flops_per_s": 91.7504e12, "busiest_engine": "Scalar"},
    ),
    "bounds": (
        "bounds",
        {"execution": 0},
        "a",
        {"memory_ns": 40, "memory_ideal_ns": 25, "memory_no_reloads_ns": 10, "compute_ns": 30}
        | {"compute_ideal_ns": 12, "compute_useful_ns": 10, "pipeline_ns": 35, "bottleneck": "DMA"}
        | {"dma_idle_ns": 60, "dma_inefficiency_ns": 10, "excess_traffic_ns": 15}
        | {"data_dma_ns": 35, "code_fetch_ns": 5, "ideal_bandwidth": 10e9}
        | {"tensor_idle_ns": 70, "tensor_underuse_ns": 18, "transpose_ns": 2}
        | {"serialization_ns": 65, "memory_speedup": 100 / 30, "compute_speedup": 100 / 35},
    ),
    "bounds, less moved than the tensors hold": (
        "bounds",
        {"execution": 1},
        "a",
        {"memory_ideal_ns": 5, "memory_no_reloads_ns": None, "excess_traffic_ns": None},
    ),
    "bounds without DMA": (
        "bounds",
        {},
        "b",
        {"pipeline_ns": None, "bottleneck": None, "memory_speedup": None, "compute_speedup": None},
    ),
    "traffic": (
        "traffic",
        {},
        "a",
        {"payload_bytes": 300, "dma_ns": 40, "bandwidth": 7.5e9, "peak_bandwidth": 8e9}
        | {"transfers": 2, "mean_transfer_bytes": 125.0, "coverage": 250 / 300}
        | {"hbm_read_bytes": 250, "hbm_write_bytes": 50, "input_bytes": 100}
        | {"necessary_bytes": 200, "spill_save_bytes": None, "slack_ns": 135},
    ),
    "traffic in part of an execution": (
        "traffic",
        {"end_ts": 20},
        "a",
        {"payload_bytes": 200 * 10 // 15, "dma_ns": 10, "input_bytes": None},
    ),
    "engines, one execution": ("summary", {"execution": 1}, "a", {"hardware_flops": 500}),
}


@pytest.mark.parametrize(("query", "window", "trace", "expected"), FIGURES.values(), ids=FIGURES)
def test_figures(query, window, trace, expected):
    assert figures(query, KERNEL, trace, expected, **window) == pytest.approx(expected)


def test_one_core_has_no_balance():
    assert [row["trace"] for row in records(run("core_balance", KERNEL))] == ["a"]


def test_a_device_trace_stands_for_the_executions_of_its_model_on_its_core():
    executions = (
        "trace_id nc_idx model_id duration_ns device_trace_id",
        (3, 0, "m", 900, 1),
        (3, 0, "m", 100, 2),
        (3, 0, "m", 110, None),
        (3, 1, "m", 100, None),
        (3, 0, "other", 100, None),
    )
    rows = run("repeats", KERNEL | {"Execution": executions}).fetchall()
    assert rows == [("a", 1, 3, False), ("b", 1, 3, True)]
