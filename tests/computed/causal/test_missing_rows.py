"""Transfers and semaphores that a trace does not list are worked out, or the replay is refused."""

import pytest

from tests.computed.causal.worked import Worked, op, saving

PACKET = "queue_idx queue_type engine_idx start_ts end_ts transfer_bytes crc"
SIGNAL = 0x75E5


def export(sizes):
    """Two loads of 128 bytes, on two DMA engines, of which a matmul needs the second."""
    load = "semaphore=8 sem_increment=16 dst_elem_size=64 dst_pattern=[64,1][2,1]"
    packets = [
        (0, "hardware_dynamic", engine, *packet)
        for turn, size in enumerate(sizes)
        for engine in (0, 1)
        for at in [1000 + turn * 2000]
        for packet in ((at, at + 1900, size, 1), (at + 1900, at + 2000, 4, SIGNAL))
    ]
    return Worked(
        op("Sync", "DMA_DIRECT2D", 0, 300, load),
        op("Sync", "DMA_DIRECT2D", 300, 600, load),
        op("Tensor", "MATMUL", 5200, 6000, "S[8]>=32"),
        DmaPacket=(PACKET, *packets),
    ).graph()


def test_packets_are_grouped_at_their_signals():
    graph = export([64, 64])
    steps = graph.steps
    assert (steps.start[3:].tolist(), steps.end[3:].tolist()) == ([1000, 3000], [3000, 5000])
    assert steps.trigger[3:].tolist() == [0, 1]
    assert graph.shortfall is None
    assert saving(graph, "DMA", 2) == 2000


@pytest.mark.parametrize("sizes", [[64, 32], [64], [64, 64, 64], []])
def test_a_queue_whose_bytes_or_counts_disagree_is_refused(sizes):
    graph = export(sizes)
    assert not graph.steps.is_transfer.any()
    assert "cannot be tied" in graph.shortfall


def static(*changes):
    return Worked(
        op("Sync", "WRITE", 0, 100),
        op("Tensor", "MATMUL", 3300, 4000, "S[8]>=2"),
        DmaPacketAggregated=("id start_ts end_ts queue_idx trigger", (50, 1000, 3000, 0, 0)),
        DmaPacket=(
            "packet_aggregation_id engine_idx start_ts end_ts",
            *((50, engine, 1000, 3000) for engine in (0, 1)),
        ),
        SemaphoreUpdate=("id timestamp value", *changes),
    ).graph()


def test_the_stream_shows_what_a_static_transfer_raised():
    graph = static(("8", 3100, 1), ("8", 3200, 2))
    assert graph.shortfall is None
    assert saving(graph, "DMA", 2) == 1000


@pytest.mark.parametrize("changes", [[], [("8", 2000, 2)], [("8", 3200, 2), ("9", 3200, 2)]])
def test_a_stream_that_does_not_pair_off_is_refused(changes):
    assert "cannot be tied" in static(*changes).shortfall
