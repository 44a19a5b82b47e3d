"""The causal graph, on traces worked out by hand."""

import pytest

from explorer_db.computed.causal import dma
from explorer_db.computed.causal.replay import Change, Replay
from explorer_db.computed.causal.tables import compute
from tests.computed.causal.worked import EXECUTION, Worked, load, op, saving

CHANGES = "id timestamp value"


def test_an_engine_keeps_its_order_and_what_runs_beside_it_has_slack():
    trace = Worked(
        op("Vector", "COPY", 0, 1000),
        op("Vector", "CAST", 1010, 3000),
        op("Scalar", "COPY", 0, 500),
        op("Vector", "COPY", 0, 2000, core=1),
    )
    assert trace.nodes("blocker slack_ns is_critical") == {
        0: (None, 0, True),
        1: (0, 0, True),
        2: (None, 2500, False),
        3: (None, 1000, False),
    }
    graph = trace.graph()
    assert saving(graph, "Scalar") == 0
    assert saving(graph, graph.steps.id == 0, 2) == 500
    assert saving(graph, graph.steps.id == 1) == 1000  # Until the other core is the last.


def test_a_wait_leads_through_the_transfer_to_its_trigger():
    instructions, tables = load()
    trace = Worked(*instructions, **tables)
    nodes = trace.nodes("blocker cause semaphore")
    assert nodes["x"] == (0, "trigger", None)
    assert nodes[3] == ("x", "semaphore", "S[8]>=16")
    assert nodes[7] == (4, "semaphore", "S[5]>=1")
    graph = trace.graph()
    assert graph.shortfall is None
    assert saving(graph, "DMA", 2) == 1000
    assert saving(graph, "DMA", 0.5) == -2000
    assert Replay(graph, Change.none(graph)).total_ns == 9001


def test_a_few_dma_engines_stand_for_the_rest_of_a_large_execution(monkeypatch):
    instructions, tables = load()
    header, *packets = tables["DmaPacket"]
    tables["DmaPacket"] = (header, *packets, *((50, n, 1000, 2800) for n in range(2, 16)))
    monkeypatch.setattr(dma, "MAX_SHARES", 2)
    graph = Worked(*instructions, **tables).graph()
    assert len(graph.dma_engine) < 3
    assert (graph.dma_engines[-1], graph.busy_ns[-1]) == (16, 2000 + 1500 + 14 * 1800)
    assert saving(graph, "DMA", 2) == 1000


def test_a_barrier_waits_for_every_party():
    graph = Worked(
        op("Vector", "COPY", 0, 5000, "S[2]++@complete"),
        op("Scalar", "COPY", 0, 3000, "S[2]++@complete"),
        op("Tensor", "MATMUL", 5100, 6000, "S[2]>=2"),
    ).graph()
    assert saving(graph, "Scalar") == 0
    assert saving(graph, "Vector", 10) == 2000


def test_a_semaphore_that_was_reset_counts_from_there():
    nodes = Worked(
        op("Vector", "COPY", 0, 1000, "S[2]++@complete"),
        op("Tensor", "MATMUL", 1050, 2000, "S[2]>=1"),
        op("Sync", "EVENT_SEMAPHORE", 2500, 2600, "S[2]=0"),
        op("Scalar", "COPY", 0, 5000, "S[2]++@complete"),
        op("Tensor", "MATMUL", 5050, 6000, "S[2]>=1"),
    ).nodes("blocker")
    assert (nodes[1], nodes[4]) == ((0,), (3,))


def test_a_value_that_the_stream_skips_is_counted():
    copies = (op("Vector", "COPY", n * 1000, n * 1000 + 990, "S[2]++@complete") for n in range(4))
    stream = (CHANGES, ("S[2]", 995, 1), ("S[2]", 3995, 4))
    trace = Worked(*copies, op("Tensor", "MATMUL", 3040, 6000, "S[2]>=3"), SemaphoreUpdate=stream)
    assert trace.nodes("blocker unknown_ns")[4] == (2, 0)


def test_each_turn_of_a_loop_follows_its_own_wait():
    def turn(n):
        at = n * 5000
        return (
            op("Vector", "COPY", at, at + 4000, "S[2]++@complete", pc=0),
            op("Tensor", "EVENT_SEMAPHORE", at, at + 4030, f"S[2]>={n + 1}", pc=0),
            op("Tensor", "MATMUL", at + 4050, at + 4900, pc=1),
            op("Tensor", "COMPARE_BRANCH", at + 4040, at + 4045, pc=2),
        )

    nodes = Worked(*turn(0), *turn(1), *turn(2)).nodes("blocker")
    assert [nodes[n] for n in (2, 6, 10)] == [(0,), (4,), (8,)]


def test_a_wait_with_no_cause_stays_pinned():
    trace = Worked(op("Tensor", "MATMUL", 0, 1000), op("Tensor", "MATMUL", 5000, 6000, "S[9]>=1"))
    assert trace.nodes("blocker cause")[1] == (None, "unknown")
    graph = trace.graph()
    assert graph.unknown_share == 1
    assert saving(graph, graph.steps.id == 0) == 0


def test_the_typical_execution_is_the_median_of_the_model_that_takes_longest():
    runs = [(0, 100, "big"), (200, 500, "big"), (600, 800, "big"), (900, 1300, "other")]
    trace = Worked(
        *(op("Vector", "COPY", start, end - 1) for start, end, _ in runs),
        ExecutionInfo=(EXECUTION, *((n, *each) for n, each in enumerate(runs))),
    )
    typical = trace.graph().steps
    assert (typical.execution.index, typical.execution.runs, typical.id.tolist()) == (2, 3, [2])
    assert trace.graph(execution=3).steps.id.tolist() == [3]
    assert trace.graph(start_ts=150, end_ts=650).steps.id.tolist() == [1]
    assert trace.graph(start_ts=5000) is None


@pytest.mark.parametrize(
    ("instructions", "nodes"),
    [
        ([], 0),
        ([op("Vector", "COPY", 5, None), op("Vector", "COPY", 9, 3)], 0),
        ([op(None, None, 5, 9, None, core=None)], 1),
        ([op("Sync", "EVENT_SEMAPHORE", 5, 5, "S[1]>=0")], 1),
        ([op("Vector", "COPY", 5, 5, "S[1]>=$R[2] S[1]++")] * 2, 2),
        (
            [
                op("Sync", "NOP", 5, 5, "S[1]>=1 S[2]++"),
                op("Vector", "NOP", 5, 5, "S[2]>=1 S[1]++"),
            ],
            2,
        ),
    ],
    ids=["none", "no length", "no names", "only a wait", "register", "cycle"],
)
def test_odd_rows_give_a_graph_that_replays_to_their_time(instructions, nodes):
    trace = Worked(*instructions)
    assert len(compute(trace).get("CausalNode", ())) == nodes
    if nodes:
        graph = trace.graph()
        assert Replay(graph, Change.none(graph)).saving_ns == 0
