"""What the kernel's arithmetic says comes back through the reader of each format."""

import json
from dataclasses import replace

import pytest

from explorer_db.synth import device
from explorer_db.synth.workload import Workload
from tests.readers.loaded import ask
from tests.simulation import exports

WORKLOAD = Workload(executions=3, cores=2, tiles=2, steps=2)
TILES = 3 * 2 * 2
MATMULS = TILES * 2
FLOPS = MATMULS * 2 * 128 * 128 * 512
READ = MATMULS * (128 * 128 + 128 * 512) * 2
WRITTEN = TILES * 128 * 512 * 2
TRANSFERS = 2 * MATMULS + TILES

WRITERS = {
    "device.json": exports.write_device_json,
    "system.json": exports.write_system_json,
    "parquet": lambda workload, path: exports.write_parquet(workload, path, rows_per_file=400),
    "csv": exports.write_csv,
    "summary.json": exports.write_summary_json,
    "summary.txt": exports.write_summary_text,
}


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("synthetic")
    for name, write in WRITERS.items():
        write(WORKLOAD, folder / name)
    return folder


@pytest.mark.parametrize("name", ["device.json", "parquet", "csv"])
def test_the_timeline_adds_up(folder, name):
    assert ask(
        folder / name,
        """FROM (SELECT count(*) FILTER (opcode = 'MATMUL'), sum(raw_flops), sum(hbm_read_bytes),
                sum(hbm_write_bytes), count(*) - count(DISTINCT id), count(DISTINCT pcore_idx)
                FROM Instruction),
            (SELECT count(DISTINCT id), sum(transfer_bytes) FROM DmaPacketAggregated),
            (SELECT count(*), sum(p.transfer_bytes) FROM DmaPacket p JOIN DmaPacketAggregated t
                ON p.packet_aggregation_id = t.id AND p.queue_name = t.queue_name)""",
    ) == [
        (
            *(MATMULS, FLOPS, READ, WRITTEN, 0, 2),
            *(TRANSFERS, READ + WRITTEN),
            *(32 * TRANSFERS, READ + WRITTEN + 16 * 4 * TRANSFERS),
        )
    ]


@pytest.mark.parametrize("name", ["device.json", "parquet"])
def test_flow_edges_point_forwards_in_time(folder, name):
    assert ask(
        folder / name,
        """SELECT count(*) FROM Flow JOIN Instruction a ON a.id = in_id
        JOIN Instruction b ON b.id = out_id WHERE a.end_ts <= b.start_ts""",
    ) == [(2 * MATMULS + 3 * TILES,)]


@pytest.mark.parametrize("name", ["device.json", "parquet", "summary.json", "summary.txt"])
def test_the_summary_adds_up(folder, name):
    assert ask(
        folder / name,
        """SELECT hardware_flops, hbm_read_bytes, hbm_write_bytes, dma_transfer_count,
            (SELECT sum(throttle_active_time_ns) FROM ThrottleSummary) FROM Summary""",
    ) == [(FLOPS, READ, WRITTEN, TRANSFERS, 3 * 2 * 3000)]


@pytest.mark.parametrize(
    ("figure", "rows"),
    [
        ("dma_active_time", "DmaPacket"),
        ("tensor_engine_active_time", "ActiveTime WHERE engine = 'tensor'"),
        ("sync_engine_active_time", "Instruction WHERE engine = 'Sync' AND opcode NOT LIKE 'EV%'"),
    ],
)
def test_active_time_is_the_nanoseconds_that_rows_cover(folder, figure, rows):
    [(seconds,)] = ask(folder / "device.json", f"SELECT {figure} FROM Summary")
    spans = ask(folder / "device.json", f"SELECT start_ts, end_ts FROM {rows}")
    covered = {ns for start, end in spans for ns in range(start, end)}
    assert seconds * 1e9 == pytest.approx(len(covered), abs=len(spans))


@pytest.mark.parametrize("name", ["system.json", "parquet"])
def test_the_host_adds_up(folder, name):
    assert ask(
        folder / name,
        """SELECT count(*) FILTER (name = 'nc_exec_running' AND trace_event_source = 'neuron_hw'),
            count(DISTINCT exec_id), count(DISTINCT model_id),
            sum((extra_attributes_json ->> 'size')::BIGINT) FILTER (name = 'nrt_tensor_read'),
            (SELECT count(DISTINCT cpu_id) FROM CpuUsage),
            (SELECT max(used_bytes) FROM HostMemUsage),
            (SELECT max(weights_bytes) FROM SystemProfileHbmUsage)
        FROM SystemProfileEvents""",
    ) == [(3 * 2, 3, 1, WRITTEN, 4 + 1, 3 << 30, (2 * 128) * (4 * 128) * 2)]


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"csv"}))
def test_it_is_labelled_synthetic_and_loads_cleanly(folder, name):
    assert ask(folder / name, "SELECT DISTINCT is_synthetic FROM Trace") == [(True,)]
    assert ask(folder / name, "SELECT message FROM IngestIssue WHERE severity <> 'info'") == []


def test_large_parquet_tables_are_split(folder):
    names = sorted(path.name for path in folder.glob("parquet/*/DmaPacket_*"))
    assert len(names) >= 32 * TRANSFERS / 400
    assert names == [f"DmaPacket_{part}.parquet" for part in range(len(names))]


def test_the_seed_decides_every_byte(folder, tmp_path):
    for name, write in WRITERS.items():
        write(WORKLOAD, tmp_path / name)
    assert contents(tmp_path) == contents(folder)
    exports.write_device_json(replace(WORKLOAD, seed=1), tmp_path / "device.json")
    assert (tmp_path / "device.json").read_bytes() != (folder / "device.json").read_bytes()


def test_chunks_leave_no_trace_in_the_records(folder, tmp_path, monkeypatch):
    def records(path):
        return {k: sorted(map(str, v)) for k, v in json.loads(path.read_bytes()).items()}

    monkeypatch.setattr(device, "_CHUNK_EVENTS", 1)
    exports.write_device_json(WORKLOAD, tmp_path / "device.json")
    assert records(tmp_path / "device.json") == records(folder / "device.json")


def test_one_core_is_not_named_in_the_file_but_is_known(tmp_path):
    exports.write_device_json(replace(WORKLOAD, cores=1), tmp_path / "one.json")
    assert "subgraph" not in json.loads((tmp_path / "one.json").read_bytes())["dma"][0]
    assert ask(
        tmp_path / "one.json", "SELECT pcore_idx, sum(transfer_bytes) FROM DmaPacket GROUP BY ALL"
    ) == [(0, (READ + WRITTEN + 16 * 4 * TRANSFERS) // 2)]
