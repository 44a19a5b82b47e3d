"""What must hold for any trace, on seeded random ones, against sets of nanoseconds."""

import random
from collections import Counter
from functools import cache

import pytest

from tests.queries.database import execute, records, run

LENGTH, CUT, SHIFT = 120, 47, 1_760_000_000_000_000_123
ENGINES = ("Tensor", "Vector", "Scalar", "GpSimd", "Sync")
IDS = range(1, 61)
# A Tensor engine does 50 FLOPs a ns, and HBM moves 10 bytes.
PEAKS = (
    "trace_id tensor_engine_num_rows tensor_engine_num_cols tensor_engine_clock_freq"
    " num_physical_cores hbm_ddr_bandwidth",
    *((trace, 5, 5, 1.0, 2, 10e9) for trace in IDS),
)


def _spans(rng, most):
    for _ in range(rng.randint(1, most)):
        start = rng.randrange(LENGTH)
        yield start, min(start + rng.choice((0, 1, 2, 5, 20, 60)), LENGTH)


def _random_rows():
    """Each row does a small enough share of the peak that all together cannot pass it."""
    rng = random.Random(13)
    instructions, packets, collectives = [], [], []
    for trace in IDS:
        for start, end in _spans(rng, 12):
            engine = rng.choice(ENGINES)
            opcode = rng.choice(("EVENT_SEMAPHORE", *["MATMUL" if engine == "Tensor" else "X"] * 3))
            flops = 4 * (end - start) if opcode == "MATMUL" else None
            instructions.append((trace, start, end, rng.randrange(2), engine, opcode, flops, flops))
        packets += [
            (trace, start, end, rng.choice(("data", "data", "instruction")), 2 * (end - start))
            for start, end in _spans(rng, 5)
        ]
        collectives += [(trace, *span) for span in _spans(rng, 2) if rng.random() < 0.5]
    return instructions, packets, collectives


INSTRUCTIONS, PACKETS, COLLECTIVES = _random_rows()


def tables(shift=0, step=1):
    def moved(header, rows):
        return header, *((t, s + shift, e + shift, *rest) for t, s, e, *rest in rows[::step])

    return {
        "Trace": ("trace_id name kind", *((trace, str(trace), "device") for trace in IDS)),
        "Metadata": PEAKS,
        "ExecutionInfo": moved(
            "trace_id execution_start_ts execution_end_ts", [(t, 0, LENGTH) for t in IDS]
        ),
        "Instruction": moved(
            "trace_id start_ts end_ts pcore_idx engine opcode raw_flops adjusted_flops",
            INSTRUCTIONS,
        ),
        "DmaPacket": moved("trace_id start_ts end_ts queue_type transfer_bytes", PACKETS),
        "CcOp": moved("trace_id start_ts end_ts", COLLECTIVES),
    }


@cache
def answer(query, shift=0, step=1, **window):
    return records(run(query, tables(shift, step), **window))


def instants(rows, trace, keep=lambda row: True):
    return {ns for row in rows if row[0] == trace and keep(row) for ns in range(row[1], row[2])}


def working(trace, *engines):
    return instants(INSTRUCTIONS, trace, lambda r: r[4] in engines and r[5] != "EVENT_SEMAPHORE")


def budgets(**window):
    rows = answer("time_budget", **window)
    return Counter({(int(row["trace"]), row["activity"]): row["time_ns"] for row in rows})


def test_the_budget_gives_each_instant_of_the_window_to_one_activity():
    expected = Counter()
    for trace in IDS:
        left = set(range(LENGTH))
        for activity, active in {
            "tensor": working(trace, "Tensor"),
            "other_compute": working(trace, "Vector", "Scalar", "GpSimd"),
            "collective": instants(COLLECTIVES, trace),
            "dma": instants(PACKETS, trace, lambda row: row[3] == "data"),
            "idle": set(range(LENGTH)),
        }.items():
            expected[trace, activity] = len(left & active)
            left -= active
    assert budgets() == expected
    assert expected.total() == LENGTH * len(IDS)


def test_adjacent_windows_add_up():
    assert budgets(end_ts=CUT) + budgets(start_ts=CUT) == budgets()
    parts = answer("roofline", end_ts=CUT), answer("roofline", start_ts=CUT), answer("roofline")
    for before, after, whole in zip(*parts, strict=True):
        assert before["raw_flops"] + after["raw_flops"] == whole["raw_flops"]


def test_a_union_is_within_its_sum_and_the_window():
    rows = answer("engines")
    assert len(rows) > 100
    for row in rows:
        trace, engine = int(row["trace"]), row["engine"]
        summed = sum(r[2] - r[1] for r in INSTRUCTIONS if (r[0], r[4]) == (trace, engine))
        assert row["active_ns"] == len(working(trace, engine)) <= min(summed, LENGTH)


def test_an_ideal_is_within_what_was_measured():
    for row in answer("bounds"):
        assert row["memory_ns"] == len(instants(PACKETS, int(row["trace"])))
        assert row["memory_ideal_ns"] <= row["data_dma_ns"] <= row["pipeline_ns"] <= LENGTH
        assert row["data_dma_ns"] + row["code_fetch_ns"] == row["memory_ns"]
        assert row["compute_ideal_ns"] <= row["compute_ns"] <= row["pipeline_ns"]


@pytest.mark.parametrize("query", ["overlap", "bounds", "core_balance", "engines"])
def test_neither_the_order_of_rows_nor_a_shift_in_time_matters(query):
    assert answer(query, shift=SHIFT, step=-1) == answer(query)


def test_packets_merged_at_ingest_cover_the_same_time():
    merged = execute(
        f"SELECT trace_id, start_ts, end_ts, queue_type FROM _dma_active_time({list(IDS)})",
        tables(),
    ).fetchall()
    assert len(merged) < len(PACKETS)
    for trace in IDS:
        for keep in (lambda row: row[3] == "data", lambda row: row[3] != "data"):
            assert instants(merged, trace, keep) == instants(PACKETS, trace, keep)
