"""Causes and verdicts on a few given rows, for kernels that the simulator does not make."""

import pytest

from explorer_db.analysis.causal.kernel import Kernel
from explorer_db.analysis.causal.summary import summarise
from explorer_db.analysis.report.diagnoses import Diagnoses, causal_thresholds
from explorer_db.definitions.rules import load_rules
from tests.computed.causal.worked import EXECUTION, Worked, op

THRESHOLDS = causal_thresholds(load_rules([]), {})
MATMUL = "id static_id engine opcode start_ts end_ts partition_dimension free_dimension raw_flops"
TRANSFER = "id start_ts end_ts variable queue_idx source dest transfer_bytes read_shape read_steps"


def diagnosis(trace, *rules):
    return summarise(Kernel.of(trace), {rule: THRESHOLDS[rule] for rule in rules})


def barrier(at, end):
    """Tensor works throughout. Sync is idle until the other core raises a semaphore."""
    return Worked(
        op("Tensor", "MATMUL", 100, at - 5000, "S[5] (Tensor)++@complete"),
        op("Sync", "EVENT_SEMAPHORE", 0, at, "S[9] (Sync)>=1 S[6] (Sync)++@complete"),
        op("Tensor", "MATMUL", at + 50, end, "S[6] (Sync)>=1"),
    )


def test_work_before_a_barrier_is_not_start_up():
    found = diagnosis(barrier(90_000, 100_000), "startup")
    assert found.outcomes["startup"].saving_ns is None
    assert found.outcomes["startup"].cause.row["idle_share"] <= 100 / 100_000


def test_a_kernel_is_not_cleared_while_part_of_its_path_is_unknown():
    found = diagnosis(barrier(40_000, 100_000), "startup", "stalls")
    assert found.unknown_share == pytest.approx(0.4, abs=0.01)
    assert "to mend" not in found.verdict


def matmuls(streamed):
    flops = 2 * 128 * 128 * streamed
    rows = [
        (n, n, "Tensor", "MATMUL", n * 640, n * 640 + 640, 128, streamed, flops) for n in range(10)
    ]
    trace = Worked(op("Tensor", "MATMUL", 0, 6400), Instruction=(MATMUL, *rows))
    return diagnosis(trace, "tensor_efficiency").outcomes["tensor_efficiency"]


def test_full_tiles_that_stream_few_columns_waste_the_engine():
    short = matmuls(4)
    assert short.saving_ns == pytest.approx(6400 * (1 - 4 / 64), rel=0.01)
    assert short.cause.is_bound
    assert (short.cause.row["is_short"], short.cause.row["is_narrow"]) == (True, False)
    assert matmuls(64).saving_ns is None


def reloads(size, moves, shape="[[8192, 128]]", steps="[[1, 8192]]", held=None):
    """Each of `moves` is a load or a store of `size` bytes, which the tensor holds by default."""
    ends = {"load": ("[[INPUT]]", "[SB]"), "store": ("[[SB]]", "[OUTPUT]")}
    times = [(50 + n, n * 1000 + 100, n * 1000 + 900) for n in range(len(moves))]
    trace = Worked(
        *(op("Sync", "DMA_DIRECT2D", start - 100, start - 50) for _, start, _ in times),
        op("Vector", "MEMSET", 0, 10),
        ExecutionInfo=(EXECUTION, (0, 0, len(moves) * 1000, "m")),
        TensorInfo=("variable_name size", ("x", held or size)),
        DmaPacketAggregated=(
            TRANSFER,
            *(
                (*each, "x", 0, *ends[move], size, shape, steps)
                for each, move in zip(times, moves, strict=True)
            ),
        ),
        DmaPacket=("packet_aggregation_id start_ts end_ts engine_idx", *((*t, 0) for t in times)),
        Flow=(
            "in_table in_id out_table out_id",
            *(("Instruction", n, "DmaPacketAggregated", 50 + n) for n in range(len(moves))),
        ),
    )
    return diagnosis(trace, "reloads").outcomes["reloads"]


def test_a_tensor_that_is_stored_between_loads_is_not_reloaded():
    assert reloads(1 << 20, ["load"] * 4).cause.row["reload_factor"] == 4
    assert reloads(1 << 20, ["store", "load"] * 4).saving_ns is None


def test_a_row_that_is_broadcast_in_parts_is_not_reloaded():
    parts = 1 << 20, ["load"] * 4, "[[8192, 128]]", "[[1, 0]]"
    assert reloads(*parts, held=4 * 8192).saving_ns is None
    assert reloads(*parts, held=8192).cause.row["reload_factor"] == 4


def test_one_load_of_more_than_sbuf_holds_is_a_bound():
    assert not reloads(1 << 20, ["load"] * 4).cause.is_bound
    assert reloads(64 << 20, ["load"] * 4).cause.is_bound


def test_models_that_were_not_analysed_are_mentioned():
    work = op("Tensor", "MATMUL", 10, 90), op("Tensor", "MATMUL", 1010, 1900)
    runs = EXECUTION, (0, 0, 100, "small"), (1, 1000, 2000, "large")
    found = diagnosis(Worked(*work, ExecutionInfo=runs), "startup")
    [caution] = Diagnoses({"a": found}).cautions()
    assert "execution 1" in caution
    assert "1 other model" in caution
