import gzip

import pytest

import explorer_db
from explorer_db.readers.neuron.ntff import container
from tests.readers.loaded import ask, losses
from tests.readers.neuron.ntff import built as b

ROWS = "SELECT opcode, pc, start_ts, duration_ns FROM Instruction ORDER BY start_ts"
ONE = [b.model(1, {b.TENSOR: [b.MATMUL, b.WAIT, b.DRAIN]})]


# What a slice's end can cut in two is also read whole.
both_ways = pytest.mark.parametrize(
    "saved", [3, 1 << 18], ids=["tiny slices", "one slice"], indirect=True
)


@pytest.fixture
def saved(request, tmp_path, monkeypatch):
    monkeypatch.setattr(container, "SLICE_RECORDS", getattr(request, "param", 3))
    if not hasattr(request, "param"):
        monkeypatch.setattr("explorer_db.readers.neuron.ntff.trace._SPOOLED_BYTES", 1)

    def save(*args, **kwargs):
        path = tmp_path / "profile.ntff"
        path.write_bytes(b.ntff(*args, **kwargs))
        return path

    return save


@both_ways
def test_overlapping_instructions_pair_in_order_and_only_those_in_the_execution_count(saved):
    records = b.ran(b.TENSOR, 2, -50, 5) + b.ran(b.TENSOR, 1, 10, 100)
    records += b.edge(b.TENSOR, 0, 100.9) + b.edge(b.TENSOR, 0, 120)
    records += b.edge(b.TENSOR, 0, 150.5, end=True) + b.edge(b.TENSOR, 0, 200, end=True)
    path = saved(ONE, {b.INSTRUCTIONS: records + b.ran(b.TENSOR, 2, 990, 1001)})
    assert ask(path, ROWS) == [
        ("EVENT_SEMAPHORE", 1, 10, 90),
        ("MATMUL", 0, 100, 49),
        ("MATMUL", 0, 120, 80),
    ]
    figures = "tensor_engine_active_time, tensor_engine_instruction_time, hardware_flops"
    assert ask(path, f"SELECT total_time, {figures}, dma_active_time FROM Summary") == [
        (1e-6, 99.1e-9, 129.6e-9, 2 * b.MATMUL_FLOPS, None)
    ]
    assert ask(path, "SELECT count FROM IngestIssue WHERE code = 'outside_execution'") == [(2,)]
    assert losses(path) == []


@both_ways
def test_each_execution_has_its_own_models_program(saved):
    wrapping = b.model(2, {b.TENSOR: [b.NOP, b.DRAIN]}, address=2**21 - 1)
    records = b.ran(b.TENSOR, 0, 1, 2) + b.edge(b.TENSOR, 0, 9)  # This start never ends.
    records += b.ran(b.TENSOR, -1, 21, 22) + b.ran(b.TENSOR, 0, 23, 25) + b.ran(b.TENSOR, 0, 41, 44)
    path = saved(
        [*ONE, wrapping], {b.INSTRUCTIONS: records}, [(1, 40, 50), (1, 0, 10), (2, 20, 30)]
    )
    assert ask(path, ROWS) == [
        ("MATMUL", 0, 1, 1),
        ("NOP", 0, 21, 1),
        ("DRAIN", 1, 23, 2),
        ("MATMUL", 0, 41, 3),
    ]
    assert ask(path, "SELECT neff_name[:4], execution_start_ts FROM ExecutionInfo") == [
        ("0101", 0),
        ("0202", 20),
        ("0101", 40),
    ]
    assert losses(path) == []


GOOD = b.ran(b.TENSOR, 0, 1, 2)


def with_full_buffer(root):
    root.buffer_sizes.add(bytes=len(GOOD))


@pytest.mark.parametrize(
    ("code", "count", "arguments"),
    [
        ("lost_records", 3, {"more": b.edge(0, 0, 5, flags=1 << 29) + b.ran(0, 0, 6, 7)}),
        ("lost_records", 1, {"edit": with_full_buffer}),
        ("unknown_instruction", 1, {"more": b.ran(b.TENSOR, 77, 5, 6)}),
        (
            "unknown_instruction",
            1,
            {"more": b.edge(0, 1, 5, flags=1 << 20) + b.edge(0, 1, 6, end=1)},
        ),
        ("unknown_instruction", 1, {"more": b.ran(0, 0, 21, 22), "runs": [(1, 0, 9), (7, 20, 30)]}),
        ("unpaired_records", 2, {"more": b.edge(b.TENSOR, 1, 5, end=True) * 3}),
        ("unfinished_execution", 1, {"program": [b.MATMUL, b.END_MARKER]}),
    ],
)
@both_ways
def test_what_fails_a_check_is_reported_and_totals_become_unknown(saved, code, count, arguments):
    path = saved(
        [b.model(1, {b.TENSOR: arguments.get("program", [b.MATMUL, b.WAIT])})],
        {b.INSTRUCTIONS: GOOD + arguments.get("more", b"")},
        arguments.get("runs", [(1, 0, 1000)]),
        edit=arguments.get("edit"),
    )
    assert ask(path, ROWS) == [("MATMUL", 0, 1, 1)]
    assert losses(path) == [(code, "error", count)]
    assert ask(path, "SELECT hardware_flops, tensor_engine_active_time FROM Summary") == [
        (None, None)
    ]
    assert ask(path, "SELECT is_sampled FROM Trace") == [(True,)]
    [(message,)] = ask(path, "SELECT message FROM IngestIssue WHERE severity = 'error'")
    assert "neuron-explorer view" in message


def test_a_figure_over_an_undecoded_instruction_is_unknown(saved):
    nodes = [b.model(1, {b.TENSOR: [b.MATMUL, b.instruction(0x0A)]})]
    path = saved(nodes, {b.INSTRUCTIONS: GOOD + b.ran(b.TENSOR, 1, 5, 9)})
    assert ask(path, "SELECT hardware_flops, tensor_engine_instruction_count FROM Summary") == [
        (None, 2)
    ]
    with explorer_db.open(path) as profile:
        assert profile.run("summary").hardware_flops.isna().all()
        assert profile.run("summary", {"end_ts": 4}).hardware_flops[0] == b.MATMUL_FLOPS


def test_trn3_and_collectives_are_read_with_a_warning(saved):
    def add_collectives(root):
        root.nodes[0].device.cores[0].collective_operations = b"\x12\x00"

    streams = {b.INSTRUCTIONS: GOOD, b.DMA: b.packet(0, 14, 1, 2, 64)}
    path = saved(ONE, streams, arch=3, edit=add_collectives)
    assert losses(path) == [
        ("collectives_undecoded", "warning", 1),
        ("unchecked_chip", "warning", 1),
    ]
    assert ask(path, "SELECT cc_op_count, total_active_time, dma_active_time FROM Summary") == [
        (None, None, 1e-9)
    ]


def test_without_listed_executions_zero_is_the_end_of_the_last_start_marker(saved):
    nodes = [b.model(1, {b.TENSOR: [b.START_MARKER, b.MATMUL], b.SYNC: [b.START_MARKER]})]
    nodes[0].device.cores[0].duration_ps = 90_000
    records = b.ran(b.TENSOR, 0, 0, 10) + b.ran(b.SYNC, 0, 5, 30) + b.ran(b.TENSOR, 1, 100, 140)
    path = saved(nodes, {b.INSTRUCTIONS: records}, [], version=5)
    assert ask(path, ROWS) == [("MATMUL", 1, 70, 40)]
    assert ask(path, "SELECT total_time FROM Summary") == [(90e-9,)]


def transfer(queue, start, sizes):
    return b"".join(
        b.packet(engine, queue, start + engine, start + 5, size)
        + b.packet(engine, queue, start + 6, start + 7 + engine, *b.SIGNAL)
        for engine, size in enumerate(sizes)
    )


TRANSFERS = """
    SELECT queue_name, block_id, t.start_ts, t.end_ts, t.transfer_bytes, trigger, packets
    FROM DmaPacketAggregated AS t
    JOIN (SELECT packet_aggregation_id id, count(*) packets FROM DmaPacket GROUP BY 1) USING (id)
    ORDER BY 3
"""


@pytest.mark.parametrize(
    ("second", "grouped"),
    [(transfer(0, 30, [150, 50]), 2), (transfer(0, 30, [150, 51]), 1), (transfer(0, 30, [200]), 0)],
    ids=["right", "wrong bytes", "a signal is missing"],
)
@both_ways
def test_dynamic_transfers_are_kept_only_if_they_add_up(saved, second, grouped):
    nodes = [b.model(1, {b.SYNC: [b.COPY_200_BYTES]}, b.queue("qSPDynamicHW", 0))]
    records = b.ran(b.SYNC, 0, 1, 2) + b.ran(b.SYNC, 0, 3, 4)
    path = saved(nodes, {b.INSTRUCTIONS: records, b.DMA: transfer(0, 10, [100, 100]) + second})
    expected = [
        ("qSyncDynamicHW", None, 10, 18, 200, 1, 4),
        ("qSyncDynamicHW", None, 30, 38, 200, 3, 4),
    ]
    assert ask(path, TRANSFERS) == expected[:grouped]
    assert ask(path, "SELECT gap_time FROM Flow ORDER BY 1") == [(8,), (26,)][:grouped]
    assert ask(path, "SELECT count(*), min(engine_idx) FROM DmaPacket") == [
        (len(second) // 48 + 4, 64)
    ]


@both_ways
def test_static_transfers_take_their_packets_by_ascending_id_in_each_execution(saved):
    nodes = [b.model(1, {b.SYNC: [b.NOP]}, b.queue("qPoolIO0", 1, [(9, 1), (3, 2)]))]

    def execution(at):
        merged = b.packet(0, 1, at + 20, at + 21, 14) + b.packet(1, 1, at + 20, at + 23, 4)
        return transfer(1, at, [30, 40]) + merged

    streams = {b.INSTRUCTIONS: b.ran(b.SYNC, 0, 1, 2), b.DMA: execution(10) + execution(110)}
    assert ask(saved(nodes, streams, [(1, 0, 99), (1, 100, 200)]), TRANSFERS) == [
        ("qGpSimdIO0", 3, 10, 18, 70, None, 4),
        ("qGpSimdIO0", 9, 30, 33, 10, None, 2),
        ("qGpSimdIO0", 3, 110, 118, 70, None, 4),
        ("qGpSimdIO0", 9, 130, 133, 10, None, 2),
    ]


def test_semaphores_throttling_and_errors(saved):
    streams = {
        b.INSTRUCTIONS: GOOD,
        b.SEMAPHORES: b.record(0x07F30105, 12, 7) + b.record(0x1B000118, 16, 8) + b.record(3, 1, 9),
        b.THROTTLING: b"".join(b.record(0x1E080000, 0x104 + i, 100 * i) for i in (0, 1, 2, 4)),
        b.ERRORS: b.record(0x1F000001, 0, 50),
    }
    path = saved(ONE, streams)
    assert ask(path, "SELECT timestamp, id, value, update_source FROM SemaphoreUpdate") == [
        (7, "S[5] (Tensor)", 12, "Tensor"),
        (8, "24", 16, "AXI"),
    ]
    assert ask(path, "SELECT timestamp, duration, k, n, type FROM Throttle") == [
        (100 * i, length, 4 + i, 8, "activity_1")
        for i, length in {0: 100, 1: 100, 2: 200, 4: 600}.items()
    ]
    whole = "SELECT throttle_active_time_ns, max_achievable_util_with_throttling_percent"
    assert ask(path, f"{whole} FROM ThrottleSummary WHERE throttle_type IS NULL") == [
        (400, 1 - (100 * 4 + 100 * 3 + 200 * 2) / 8 / 1000)
    ]
    assert ask(path, "SELECT timestamp, description FROM Error") == [(50, "NaN")]


WHOLE = b.ntff(ONE, {b.INSTRUCTIONS: GOOD})


def edited(**fields):
    def edit(root):
        for name, value in fields.items():
            setattr(root.streams[0], name, value)

    return b.ntff(ONE, {b.INSTRUCTIONS: GOOD}, edit=edit)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (WHOLE[:50], "is cut off"),
        (WHOLE[:200], "is cut off within its metadata"),
        (WHOLE[:-1], "is cut off or damaged"),
        (edited(offset=2**63), "is cut off or damaged"),
        (edited(size=17), "odd lengths"),
        (b"\x09" + WHOLE[1:], "version 9.*neuron-explorer view"),
        (b"\x06" + b"\xff" * 300, "not an NTFF"),
        (WHOLE[:128] + b"\xff" * 999, "cannot be parsed"),
        (b.ntff(ONE, {b.INSTRUCTIONS: GOOD}, arch=9), "unknown chip"),
        (b.ntff([], {}), "no trace"),
        (b.ntff(ONE, {b.INSTRUCTIONS: GOOD}, []), "does not say when"),
        (b"", "is empty"),
    ],
    ids=range(12),
)
def test_a_bad_trace_is_refused(tmp_path, data, cause):
    (tmp_path / "bad.ntff").write_bytes(data)
    with pytest.raises(explorer_db.InputError, match=rf"bad\.ntff .*{cause}"):
        explorer_db.open(tmp_path / "bad.ntff")


def test_a_trace_is_found_by_content_and_an_idle_cores_is_normal(tmp_path):
    (tmp_path / "renamed").write_bytes(gzip.compress(WHOLE))
    (tmp_path / "idle.ntff").touch()
    assert ask(tmp_path, ROWS) == [("MATMUL", 0, 1, 1)]
    assert losses(tmp_path) == []


def test_a_block_id_too_large_for_its_column_is_unknown(saved):
    nodes = [b.model(1, {b.TENSOR: [b.NOP]}, b.queue("qSPIO0", 1, [(2**32 - 1, 2)]))]
    shares = (b.packet(e, 1, 10, 20, 100) + b.packet(e, 1, 20, 21, *b.SIGNAL) for e in (0, 1))
    path = saved(nodes, {b.INSTRUCTIONS: b.ran(b.TENSOR, 0, 1, 2), b.DMA: b"".join(shares)})
    assert ask(path, "SELECT block_id, transfer_bytes FROM DmaPacketAggregated") == [(None, 200)]
