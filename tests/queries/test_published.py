"""Figures that others have published, from the inputs that they give."""

import pytest

from tests.queries.database import figures

TRACE = {"Trace": ("trace_id name kind", (1, "a", "device"))}

# An Inf2 summary by the vendor's tools 2.28, in the counter notes of pantheongpu/pantheonneuron.
INF2 = TRACE | {
    "Summary": (
        "trace_id total_time model_flops hardware_flops transpose_flops hbm_read_bytes"
        " hbm_write_bytes dma_transfer_count dma_transfer_total_bytes tensor_engine_active_time",
        (1, 0.000149710075, 2**26, 136380416, 2162688, 8470528, 16384, 19, 8486912, 0.000134001233),
    ),
    "Metadata": ("trace_id instance_type", (1, "inf2.xlarge")),
}
ROOFLINE = {
    "mfu_model": 0.00488563359,
    "mfu_raw": 0.00977126718,
    "hfu_raw": 0.00992871424,
    "mbu": 0.138265814,
    "intensity": 15.8146718,
    "ridge": 223.781463,
    "busiest_share": 0.895071578,
}


def test_an_inf2_summary():
    # The report's times are whole nanoseconds, of which there are 149,710.
    assert figures("roofline", INF2, "a", ROOFLINE) == pytest.approx(ROOFLINE, rel=2e-6)
    mean = {"mean_transfer_bytes": 446_679.58}
    assert figures("traffic", INF2, "a", mean) == pytest.approx(mean)


def test_the_same_summary_from_rows():
    rows = TRACE | {
        "Summary": INF2["Summary"],
        "TensorInfo": ("trace_id type size", (1, "IN", 8_470_528)),
        "Instruction": (
            "trace_id engine opcode start_ts end_ts raw_flops tensor_instruction_type"
            " hbm_read_bytes hbm_write_bytes",
            (1, "Tensor", "MATMUL", 0, 134_001, 134_217_728, "REGULAR", 8_470_528, 16_384),
            (1, "Tensor", "MATMUL", 0, 100, 2_162_688, "TRANSPOSE", 0, 0),
        ),
        "Metadata": (
            "trace_id tensor_engine_num_rows tensor_engine_num_cols tensor_engine_clock_freq"
            " num_physical_cores hbm_ddr_bandwidth neuroncore_clock_freq",
            (1, 128, 128, 2.8, 1, 410e9, 1.4),
        ),
    }
    expected = {
        "mfu_hlo_estimated_percent": 0.00488563359,
        "mfu_inst_estimated_percent": 0.00977126718,
        "hfu_estimated_percent": 0.00992871424,
        "mbu_estimated_percent": 0.138265814,
        "mbu_min_read_util_percent": 0.137998891,
        "mm_arithmetic_intensity": 15.8146718,
        "peak_flops_bandwidth_ratio": 223.781463,
        "mfu_hlo_max_achievable_estimated_percent": 0.0353350800,
        "neuroncore_cycle_count": 209_594,
    }
    assert figures("summary", rows, "a", expected) == pytest.approx(expected, rel=1e-7)


NECESSARY = 100_663_296


# A BF16 matmul of 4096 cubed on one Trn2 core, from the worked example of bounds in
# aws-neuron/neuron-agentic-development. Times are microseconds.
@pytest.mark.parametrize(
    ("moved", "total", "memory", "compute", "ideal", "bottleneck"),
    [
        (1_207_697_408, 8602, 7906, 4806, 2776, "DMA"),
        (2 * NECESSARY, 2451, 1325, 2163, 463, "Tensor"),
        (2 * NECESSARY, 1801, 819, 1781, 463, "Tensor"),
    ],
    ids=["naive", "blocked", "wide loads"],
)
def test_the_bounds_of_a_large_matmul(moved, total, memory, compute, ideal, bottleneck):
    tables = TRACE | {
        "ExecutionInfo": ("trace_id execution_start_ts execution_end_ts", (1, 0, total * 1000)),
        "Instruction": (
            "trace_id engine opcode start_ts end_ts raw_flops adjusted_flops"
            " tensor_instruction_type",
            (1, "Tensor", "MATMUL", 0, compute * 1000, *[2 * 4096**3] * 2, "REGULAR"),
        ),
        "DmaPacket": ("trace_id start_ts end_ts transfer_bytes", (1, 0, memory * 1000, moved)),
        "Summary": ("trace_id inputs_outputs_weights_size_bytes", (1, NECESSARY)),
        "Metadata": ("trace_id instance_type num_physical_cores", (1, "trn2.48xlarge", 1)),
    }
    published = {"memory_ideal_ns": ideal, "memory_no_reloads_ns": 231, "compute_ideal_ns": 1748}
    ours = figures("bounds", tables, "a", [*published, "bottleneck", "memory_speedup"])
    assert {name: round(ours[name] / 1000) for name in published} == published
    assert ours["bottleneck"] == bottleneck
    if bottleneck == "DMA":
        assert round(ours["memory_speedup"], 2) == 1.79
