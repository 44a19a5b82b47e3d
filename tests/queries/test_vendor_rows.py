"""Rows that the vendor's schema 12 adds, which are not the kernel's work."""

import duckdb
import pytest

import explorer_db
from explorer_db.synth.workload import Workload
from tests.queries.database import execute, figures, records, run
from tests.queries.test_data import THROTTLED
from tests.queries.test_device import KERNEL
from tests.simulation.exports import write_parquet

QUERIES = "summary opcodes dma timeline source_lines critical_path"  # The report runs the others.
# Each is added to the file of its table.
EXTRAS = {
    "Instruction": """SELECT * REPLACE (start_ts + 5 AS start_ts, end_ts + 900 AS end_ts),
        1 AS sub_row FROM (SELECT COLUMNS(lambda name: name <> 'sub_row') FROM given)
        WHERE opcode LIKE 'DMA%'""",
    "DmaPacket": """SELECT i AS id, 1000 * i AS start_ts, 1000 * i + 900 AS end_ts,
        900 AS duration_ns, 0 AS pcore_idx, 1 << 20 AS transfer_bytes,
        i % 2 = 0 AS is_host_device_dma,
        if(i % 2 = 0, NULL, 'collectives') AS queue_type FROM range(99) AS numbers(i)""",
    "DmaPacketAggregated": """SELECT 1 AS id, 0 AS start_ts, 9000 AS end_ts, 9000 AS duration_ns,
        64 AS transfer_bytes, 'collectives' AS queue_type, 'inputs' AS variable""",
}


def answers(folder):
    with explorer_db.open(folder) as profile:
        results = {query: profile.run(query).to_csv() for query in QUERIES.split()}
        findings = profile.report(charts=False).findings
        counts = profile.sql("SELECT count(*) FROM DmaPacket").values[0][0]
    return counts, results, [(f.rule, f.status, f.recoverable_ns, f.evidence) for f in findings]


def test_sub_rows_and_the_dma_of_host_and_collectives_change_no_figure_and_no_finding(tmp_path):
    write_parquet(Workload(tiles=2), tmp_path / "all")
    [folder] = {path.parent for path in tmp_path.rglob("Instruction*.parquet")}
    for path in folder.glob("*.parquet"):  # The roll-ups are then ours.
        if path.name.startswith(("ActiveTime", "OpcodeSummary", "Summary")):
            path.unlink()
    packets, results, findings = answers(folder)
    for table, extra in EXTRAS.items():
        [path] = [p for p in folder.glob("*.parquet") if p.stem.split("_")[0] == table]
        with duckdb.connect() as connection:
            connection.execute("CREATE TABLE given AS FROM read_parquet(?)", [str(path)])
            connection.sql(f"FROM given UNION ALL BY NAME {extra}").write_parquet(str(path))
    assert answers(folder) == (packets + 99, results, findings)


def test_the_hosts_copies_are_merged_under_a_type_of_their_own():
    packets = "trace_id start_ts end_ts queue_type is_host_device_dma"
    tables = KERNEL | {"DmaPacket": (packets, (1, 0, 50, None, True), (1, 10, 20, "data", None))}
    merged = execute("SELECT queue_type FROM _dma_active_time([1]) ORDER BY ALL", tables)
    assert merged.fetchall() == [("data",), ("host_device",)]
    # A stored profile may have them merged without a type.
    untyped = ("trace_id start_ts end_ts queue_type", (1, 0, 50, None), (1, 10, 20, "data"))
    assert figures("overlap", tables | {"DmaActiveTime": untyped}, "a", ["dma_ns"]) == {
        "dma_ns": 10
    }


def test_a_barrier_is_not_a_collective():
    rows = (1, 1, 0, "AllReduce", 70, 80), (1, 2, None, "BARRIER", 0, 9), (1, 3, None, None, 90, 99)
    tables = KERNEL | {"CcOp": ("trace_id id op_id operation start_ts end_ts", *rows)}
    expected = {"cc_op_count": 1, "cc_op_time": 10e-9, "cc_op_active_time": 10e-9}
    assert figures("summary", tables, "a", expected) == pytest.approx(expected)


def test_a_throttle_of_unknown_depth_costs_an_unknown_time():
    caps = (1, 0, 0, 20, 1, 2, "activity_1"), (1, 0, 15, 25, 1, 1, "unknown_3")
    tables = THROTTLED | {"Throttle": ("trace_id pcore_idx timestamp duration k n type", *caps)}
    core, other = records(run("throttling", tables))
    assert (core["throttled_ns"], core["throttled_active_ns"]) == (40, 30)
    assert (core["lost_ns"], core["lowest_limit"]) == (None, None)
    assert (core["unknown_active_ns"], core["min_lost_ns"]) == (25, 5)
    assert (other["lost_ns"], other["lowest_limit"]) == (0, 1)


def test_a_repeated_edge_is_one_link():
    tables = {
        "Trace": KERNEL["Trace"],
        "Instruction": ("trace_id id opcode start_ts end_ts", (1, 1, "A", 0, 1), (1, 2, "B", 2, 3)),
        "Flow": (
            "trace_id in_table in_id out_table out_id dependency_type",
            (1, "Instruction", 1, "Instruction", 2, "SAME_PSUM_BANK"),
            (1, "Instruction", 1, "Instruction", 2, "FLOW_DEPENDENCE"),
        ),
    }
    links = records(run("event_links", tables, id=2))
    assert [(link["id"], link["dependency"]) for link in links] == [(1, "FLOW_DEPENDENCE")]


def test_two_instances_of_an_engine_do_not_hide_each_others_time():
    rows = (1, "Vector", 0, "COPY", 0, 30, "k.py:1"), (1, "Vector", 1, "COPY", 10, 20, "k.py:2")
    columns = "trace_id engine engine_instance_idx opcode start_ts end_ts nki_source_location"
    lines = records(run("source_lines", KERNEL | {"Instruction": (columns, *rows)}))
    assert [(row["source_line"], row["time_ns"]) for row in lines] == [
        ("k.py:1", 30),
        ("k.py:2", 10),
    ]


def test_a_burst_past_the_sustained_rate_leaves_no_negative_gap():
    tables = {
        "Trace": KERNEL["Trace"],
        "DmaPacket": ("trace_id start_ts end_ts transfer_bytes", (1, 0, 100, 30_000)),
        "Metadata": ("trace_id hbm_ddr_bandwidth dma_ddr_bandwidth", (1, 410e9, 435e9)),
    }
    expected = {"ideal_bandwidth": 272e9, "memory_ideal_ns": 100, "dma_inefficiency_ns": 0}
    assert figures("bounds", tables, "a", expected) == expected


def test_fp32_work_is_compute_bound_at_a_quarter_of_the_ridge():
    """The peak is 10 FLOPs a byte in BF16. 5 a byte in FP32 take as long as 20 would."""
    tables = {
        "Trace": ("trace_id name kind", (1, "a", "device")),
        "Metadata": (
            "trace_id tensor_engine_num_rows tensor_engine_num_cols tensor_engine_clock_freq "
            "num_physical_cores hbm_ddr_bandwidth",
            (1, 5, 1, 1.0, 1, 10**9),
        ),
        "Instruction": (
            "trace_id engine opcode start_ts end_ts duration_ns raw_flops adjusted_flops "
            "hbm_read_bytes hbm_write_bytes tensor_instruction_type",
            (1, "Tensor", "MATMUL", 0, 100, 100, 250, 1000, 50, 0, "REGULAR"),
        ),
    }
    found = figures("roofline", tables, "a", ["intensity", "ridge", "bound"])
    assert found == {"intensity": 5.0, "ridge": 10.0, "bound": "compute"}
