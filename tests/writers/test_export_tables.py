"""Every table of the vendor's schema goes into each kind of export, and comes back the same."""

import json

import duckdb
import pyarrow.parquet as pq
import pytest

import explorer_db
from explorer_db.computed.registry import COMPUTED
from explorer_db.definitions.tables import all_tables
from explorer_db.readers.common.table_keys import NEWER_TABLES
from explorer_db.writers.vendor.contents import vendor_tables
from tests.captures import CAPTURES, vendor_schema
from tests.readers.loaded import ask, losses
from tests.readers.vendor.test_schema_12 import save
from tests.writers.test_export import LAYOUTS, export, rows

pytestmark = pytest.mark.filterwarnings("ignore::explorer_db.errors.ExplorerWarning")
VALUES = {"VARCHAR": "é'\"", "VARCHAR[]": ["a, b", ""], "BOOLEAN": True, "DOUBLE": 0.25}
VALUES |= {"BIGINT": 2**53 + 1, "INTEGER": 7}


def vendor_row(table):
    """A row with every column of the vendor's, under the vendor's names."""
    types = all_tables()[table].types
    own = list(types)[: list(types).index("trace_id")]
    return {name.replace("tracking_id", "trace_id"): VALUES[types[name]] for name in own}


def newer_rows(source):
    return rows(source, but=all_tables().keys() - {*NEWER_TABLES})


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    tables = {name: [vendor_row(name)] for name in NEWER_TABLES}
    return save(tmp_path_factory.mktemp("newer"), **tables)


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    files = sorted((CAPTURES / "device/trn2-v6/attention_decode").iterdir())
    return explorer_db.ingest(files, "raw", workspace=tmp_path_factory.mktemp("raw")).path


@pytest.mark.parametrize("to", LAYOUTS)
def test_the_newer_tables_read_back_the_same(newer, tmp_path, to):
    output = export(newer, tmp_path / "out", to)
    expected = newer_rows(newer)
    assert [sum(found.values()) for found in expected.values()] == [1] * 10
    assert newer_rows(output) == expected
    assert ask(output, "SELECT section FROM ExtraRecord") == losses(output) == []
    if to == "json":
        [record] = json.loads((output / "system_profile.json").read_bytes())["HbmAllocation"]
    else:
        [record] = pq.read_table(output / "system_profile/HbmAllocation.parquet").to_pylist()
    assert record.items() >= vendor_row("HbmAllocation").items()
    assert "tracking_id" not in record


def test_the_vendors_placeholders_are_null_in_json_with_its_own_style_of_key(tmp_path):
    unknown = {"trace_id": 0, "virtual_address": 0, "source_frames": "", "timestamp": 4}
    content = {"trace_event": [{"name": "a", "timestamp": 1}], "hbm_allocation": [unknown]}
    (tmp_path / "system.json").write_text(json.dumps(content))
    sql = "SELECT start_ts, tracking_id, virtual_address, source_frames FROM HbmAllocation"
    assert ask(tmp_path, sql) == [(4, None, None, None)]


@pytest.mark.real
def test_parquet_has_every_column_of_the_vendors(newer, tmp_path):
    output = export(newer, tmp_path / "out", "parquet")
    files = {path.stem: path for path in output.glob("*/*.parquet")}
    for table, columns in vendor_schema().items():
        described = duckdb.execute(f"DESCRIBE FROM '{files[table]}'").fetchall()
        assert {row[:2] for row in described} >= {(c["column"], c["type"]) for c in columns}, table


@pytest.mark.real
@pytest.mark.parametrize("to", LAYOUTS)
def test_a_raw_trace_reads_back_with_its_computed_tables(raw, tmp_path, to):
    output = export(raw, tmp_path / "out", to)
    counts = " UNION ALL ".join(
        f"SELECT '{table.name}', count(*) FROM {table.name}" for table in vendor_tables()
    )
    assert sorted(ask(output, counts)) == sorted(ask(raw, counts))
    for table in vendor_tables():
        if table.name in (*COMPUTED, "InstructionSemaphore", "InstructionAccess", "ExecutionInfo"):
            own = f"SELECT * EXCLUDE trace_id FROM {table.name}"
            sql = f"SELECT sum(hash(to_json(t))) FROM ({own}) t"
            assert ask(output, sql) == ask(raw, sql), table.name


@pytest.mark.real
def test_a_lake_has_the_computed_tables(raw, tmp_path):
    with explorer_db.open(raw) as profile:
        profile.export(tmp_path / "lake", to="parquet", partitioned=True)
    for name in (table.name for table in vendor_tables() if table.name in COMPUTED):
        written = pq.read_metadata(tmp_path / "lake" / name / "profile=raw/data.parquet").num_rows
        assert [(written,)] == ask(raw, f"SELECT count(*) FROM {name}"), name


def test_a_lake_that_lacks_a_table_gains_it(newer, tmp_path):
    lake = tmp_path / "lake"
    lake.mkdir()
    (lake / ".explorer-db-data-set").write_text(
        json.dumps({"Trace": {"name": "VARCHAR", "extra_attributes_json": "VARCHAR"}})
    )
    with explorer_db.open(newer) as profile:
        profile.export(lake, to="parquet", partitioned=True)
    assert pq.read_table(lake / "HbmAllocation")["tracking_id"].to_pylist() == [VALUES["BIGINT"]]
    assert "kind" not in pq.read_table(lake / "Trace").column_names
