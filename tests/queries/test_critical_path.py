"""The critical path and idle gaps, on traces worked out by hand."""

from tests.computed.causal.worked import EXECUTION, Worked, load, op

INSTRUCTIONS, TABLES = load()
STEP = "unit opcode tensor source_line steps time_ns wait_ns first_ts path_ns"


def test_the_path_follows_semaphores_and_transfers_and_counts_an_overlap_once():
    assert Worked(*INSTRUCTIONS, **TABLES).query("critical_path", STEP) == [
        ("Tensor", "MATMUL", None, "k.py:2", 2, 3650, 50, 3300, 9000),
        ("DMA", None, "x", "k.py:1", 1, 2000, 800, 500, 9000),
        ("Vector", "COPY", None, "k.py:4", 1, 1950, 50, 7000, 9000),
        ("Sync", "DMA_DIRECT2D", "x", "k.py:1", 1, 500, 0, 0, 9000),
        ("Tensor", "EVENT_SEMAPHORE", None, None, 1, 0, 0, 3300, 9000),
    ]


def test_without_transfers_their_time_is_a_wait_of_the_trigger():
    rows = Worked(*INSTRUCTIONS).query("critical_path", "opcode time_ns wait_ns", each_step=True)
    assert rows[0] == ("DMA_DIRECT2D", 500, 2800)


def test_a_window_cuts_the_path_and_events_says_when_it_has():
    trace = Worked(*INSTRUCTIONS, **TABLES)
    assert trace.query("critical_path", "opcode time_ns path_ns", start_ts=6000, end_ts=8000) == [
        ("MATMUL", 1000, 2000),
        ("COPY", 950, 2000),
    ]
    assert trace.query("critical_path", "opcode is_cut", events=1) == [("COPY", True)]


def test_a_long_chain_is_followed_to_its_start():
    chain = Worked(*(op("Vector", "COPY", 2 * n, 2 * n + 1) for n in range(37)))
    assert chain.query("critical_path", "steps time_ns wait_ns share") == [(37, 37, 36, 1)]


def waits():
    """Tensor waits for a load, then for Vector, and then for a semaphore that had its value."""
    return Worked(
        op("Sync", "DMA_DIRECT2D", 0, 500, "semaphore=8 sem_increment=16"),
        op("Tensor", "MATMUL", 100, 200),
        op("Tensor", "EVENT_SEMAPHORE", 200, 3300, "S[8]>=16"),
        op("Tensor", "MATMUL", 3350, 6000, line="k.py:4"),
        op("Vector", "COPY", 2100, 2200),
        op("Vector", "COPY", 6500, 6950, "S[3]++@complete"),
        op("Tensor", "MATMUL", 7000, 7500, "S[3] (Vector)>=1", line="k.py:5"),
        op("Tensor", "MATMUL", 8400, 9000, "S[3] (Vector)>=1"),
        op("Tensor", "MATMUL", 21000, 22000),
        ExecutionInfo=(EXECUTION, (0, 0, 10000, "m"), (1, 20000, 31000, "m")),
        **TABLES,
    )


def test_a_gap_has_the_semaphore_that_ended_it_and_never_spans_executions():
    columns = "start_ts end_ts is_lead_in source_line semaphore waited_for tensor execution"
    assert waits().query("idle_gaps", columns) == [
        (200, 3350, False, "k.py:4", "S[8]>=16", "DMA", "x", 0),
        (6000, 7000, False, "k.py:5", "S[3]>=1", "Vector", None, 0),
        (7500, 8400, False, None, None, None, None, 0),
    ]


def test_gaps_of_a_chosen_engine_or_window():
    trace, columns = waits(), "start_ts end_ts gap_ns"
    assert trace.query("idle_gaps", columns, engine="vector") == [(2200, 6500, 4300)]
    assert trace.query("idle_gaps", columns, start_ts=5500, end_ts=15000, top=1) == [
        (6000, 7000, 1000)
    ]
    assert trace.query("idle_gaps", columns, execution=1) == []
