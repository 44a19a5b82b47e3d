"""The definitions in schemas/: valid SQL, documented, and true to the vendor's layout."""

import re

import duckdb
import pytest

from explorer_db.definitions.folders import SCHEMAS
from explorer_db.definitions.tables import all_tables, find_table, stored_tables
from explorer_db.errors import NotFoundError
from tests.captures import vendor_schema

EPOCH = 1_790_000_000_000_000_001  # Odd, so that a trip through a float would show.
UNITS = {
    *("ns", "us", "s", "bytes", "bytes/s", "FLOPs", "FLOPs/byte", "cycles", "GHz"),
    *("count", "fraction", "percent", "ratio"),
}
UNITS_BY_NAME = {
    r"_ns$|^timestamp$|(start|end)_ts$": {"ns"},
    r"(?<!build)_time$": {"ns", "s"},
    r"_bytes$": {"bytes"},
    r"(^|_)count$": {"count", "cycles"},
    r"_percent$": {"fraction", "percent"},
    r"_flops$": {"FLOPs"},
    r"(bandwidth|throughput)$": {"bytes/s"},
    r"_freq$": {"GHz"},
    r"(^|_)idx?$": {None},
}
VENDOR_UNITS = {
    "": {*UNITS, None},
    "nanoseconds": {"ns"},
    "microseconds": {"us"},
    "seconds": {"s"},
    "bytes": {"bytes"},
    "bytes_per_second": {"bytes/s"},
    "flops": {"FLOPs"},
    "cycles": {"cycles"},
    "gigahertz": {"GHz"},
    "percent": {"fraction", "percent"},
    "percent (0-100)": {"percent"},
    "fraction": {"fraction"},
    "fraction (0-1)": {"fraction"},
}


def columns():
    return [(table, column) for table in all_tables().values() for column in table.columns]


@pytest.fixture
def database():
    """Stock DuckDB, after running every file as it is written."""
    with duckdb.connect() as connection:
        for table in sorted(all_tables().values(), key=lambda table: table.query is not None):
            connection.execute((SCHEMAS / table.kind / f"{table.name}.sql").read_text("utf-8"))
        yield connection


def insert(database, table, **row):
    names = ", ".join(f'"{name}"' for name in row)
    marks = ", ".join("?" for _ in row)
    database.execute(f"INSERT INTO {table} ({names}) VALUES ({marks})", list(row.values()))


def described(database, relation):
    return [row[:2] for row in database.execute(f"DESCRIBE {relation}").fetchall()]


def test_duckdb_and_the_parser_agree_on_every_file(database):
    assert len(all_tables()) == len(list(SCHEMAS.glob("*/*.sql")))
    for table in all_tables().values():
        assert described(database, table.name) == list(table.types.items()), table.name


@pytest.mark.parametrize("name", ["Event", "Counter"])
def test_a_views_query_stands_alone(database, name):
    view = find_table(name)
    assert view not in stored_tables()
    assert described(database, view.query) == list(view.types.items())


def test_every_table_has_a_trace_and_room_for_unknown_fields():
    for table in stored_tables():
        assert table.types["trace_id"] == "INTEGER", table.name
        assert table.types["extra_attributes_json"] == "VARCHAR", table.name


def test_everything_is_described_in_sentences():
    for table, column in columns():
        for text in (table.description, column.description):
            assert text.endswith("."), (table.name, column.name)
            assert "TODO" not in text, (table.name, column.name)


def test_quantities_have_the_unit_that_their_name_implies():
    for table, column in columns():
        assert column.unit in {*UNITS, None}, (table.name, column.name)
        for pattern, units in UNITS_BY_NAME.items():
            if re.search(pattern, column.name):
                assert column.unit in units, (table.name, column.name)


def test_only_host_samples_run_to_100():
    found = {
        f"{table.name}.{column.name}" for table, column in columns() if column.unit == "percent"
    }
    assert found == {"CpuUsage.util_percent", "HostMemUsage.used_percent"}


def test_a_table_is_found_in_any_case_or_suggested():
    assert find_table("dmapacket").name == "DmaPacket"
    with pytest.raises(NotFoundError, match="Instruction"):
        find_table("Instructoin")


@pytest.mark.real
def test_the_vendors_columns_come_first_and_unchanged():
    vendor = vendor_schema("vendor-schema.tsv")
    assert (len(vendor), sum(map(len, vendor.values()))) == (49, 648)
    for name, rows in vendor.items():
        for row, column in zip(rows, all_tables()[name].columns[: len(rows)], strict=True):
            assert (column.name, column.type) == (row["column"], row["type"]), name
            assert column.unit in VENDOR_UNITS[row["unit"]], (name, column.name)


@pytest.mark.real
def test_every_column_of_schema_12_is_there():
    vendor = vendor_schema()
    assert (len(vendor), sum(map(len, vendor.values()))) == (59, 777)
    for name, rows in vendor.items():
        ours = {column.name: column for column in all_tables()[name].columns}
        for row in rows:
            column = ours[row["column"].replace("trace_id", "tracking_id")]
            assert column.type == row["type"], (name, column.name)
            assert column.unit in VENDOR_UNITS[row["unit"]], (name, column.name)


def rows(database, view, selected="*"):
    return database.execute(f"SELECT {selected} FROM {view} ORDER BY ALL").fetchall()


def test_event_lists_device_spans_once(database):
    insert(database, "Trace", trace_id=1)
    span = {"trace_id": 1, "start_ts": 10, "end_ts": 25, "duration_ns": 15}
    insert(database, "Instruction", **span, id=1, pcore_idx=0, engine="Tensor", opcode="MATMUL")
    insert(database, "DmaPacket", **span, id=2, pcore_idx=1, engine_idx=64, variable="w")
    insert(database, "DmaPacket", **span, id=3, variable="unknown", queue_type="input")
    insert(database, "CcOp", **span, op_id=4, stream_id=0, operation="AllReduce")
    insert(database, "DmaPacketAggregated", **span, id=5)
    insert(database, "ActiveTime", **span, engine="tensor")
    assert rows(database, "Event") == [
        (1, "collective", "collectives stream 0", "AllReduce", 10, 25, 15, 4, "trace"),
        (1, "dma", "DMA", "input", 10, 25, 15, 3, "trace"),
        (1, "dma", "pcore 1 DMA 64", "w", 10, 25, 15, 2, "trace"),
        (1, "instruction", "pcore 0 Tensor", "MATMUL", 10, 25, 15, 1, "trace"),
    ]


def test_event_puts_host_spans_on_threads_and_hardware_spans_on_cores(database):
    where = {"instance_id": "i-1", "process_id": 7, "thread_id": 9, "nc_idx": 2, "pcore_idx": 4}
    for source in ("neuron_hw", "neuron_rt"):
        insert(database, "SystemProfileEvents", **where, trace_event_source=source, name="run")
    assert rows(database, "Event", "source, track, name") == [
        ("neuron_hw", "i-1 process 7 core 2 pcore 4", "run"),
        ("neuron_rt", "i-1 process 7 thread 9", "run"),
    ]


def test_event_names_a_track_when_nothing_is_known(database):
    for table in ("Instruction", "DmaPacket", "CcOp", "SystemProfileEvents"):
        insert(database, table, trace_id=1)
    assert rows(database, "Event", "source, track") == [
        ("collective", "collectives"),
        ("dma", "DMA"),
        ("instruction", "unknown engine"),
        ("system", "thread"),
    ]


@pytest.mark.parametrize(
    ("kind", "offset", "stored", "shown", "clock"),
    [
        ("device", None, 10, 10, "trace"),
        ("device", EPOCH, 10, EPOCH + 10, "epoch"),
        ("system", None, EPOCH, EPOCH, "epoch"),
        ("system", 0, EPOCH, EPOCH, "epoch"),
        ("system", None, 10, 10, "trace"),
    ],
)
def test_views_move_times_to_the_epoch_where_they_can(database, kind, offset, stored, shown, clock):
    insert(database, "Trace", trace_id=1, epoch_offset_ns=offset)
    insert(database, "Trace", trace_id=2, epoch_offset_ns=999)
    span = {"trace_id": 1, "start_ts": stored, "end_ts": stored + 2}
    if kind == "device":
        insert(database, "Instruction", **span)
        insert(database, "SbufUsage", trace_id=1, timestamp=stored, avg_util_percent=0.5)
    else:
        insert(database, "SystemProfileEvents", **span)
        insert(database, "CpuUsage", trace_id=1, timestamp=stored, util_percent=50)
    assert rows(database, "Event", "start_ts, end_ts, clock") == [(shown, shown + 2, clock)]
    assert rows(database, "Counter", "timestamp, clock") == [(shown, clock)]


def test_counter_gives_each_known_level_with_its_unit(database):
    host = {"trace_id": 1, "timestamp": 5, "instance_id": "i-1"}
    stack = {"device_idx": 0, "hbm_idx": 1}
    insert(database, "CpuUsage", **host, cpu_id="3", util_percent=87.5)
    insert(database, "CpuUsage", **host, cpu_id="4")
    insert(database, "HostMemUsage", **host, used_bytes=2**40 + 1, used_percent=50)
    insert(database, "SystemProfileHbmUsage", **host, **stack, total_bytes=30, weights_bytes=30)
    insert(database, "SystemProfileHbmUsage", trace_id=1, io_bytes=0)
    insert(database, "SbufUsage", trace_id=2, pcore_idx=1, avg_util_percent=0.25)
    insert(database, "PsumUsage", trace_id=2, avg_util_percent=0.375, bank_0_util_percent=1)
    assert rows(database, "Counter", "trace_id, source, track, name, value, unit") == [
        (1, "cpu", "i-1 cpu 3", "utilization", 87.5, "percent"),
        (1, "hbm", "hbm", "io", 0, "bytes"),
        (1, "hbm", "i-1 device 0 hbm 1", "total", 30, "bytes"),
        (1, "hbm", "i-1 device 0 hbm 1", "weights", 30, "bytes"),
        (1, "host_memory", "i-1 memory", "used", 2**40 + 1, "bytes"),
        (2, "psum", "PSUM", "utilization", 0.375, "fraction"),
        (2, "sbuf", "pcore 1 SBUF", "utilization", 0.25, "fraction"),
    ]
