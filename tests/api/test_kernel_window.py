"""The kernel's window of exports, and asking for a window that a trace does not have."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import explorer_db
from explorer_db.errors import NotFoundError, UsageError, collected_warnings
from tests.tiny import write_tiny

WINDOWS = "SELECT execution_index, kernel_start_ts, kernel_end_ts FROM ExecutionInfo ORDER BY ALL"


def program(start=0, matmul_ns=200):
    """The opcode, start, duration and compiler_pc of one execution's instructions."""
    return [
        ("NOTIFY", start, 10, None),
        ("SET_ORDERING_MODE", start + 90, 5, 0),
        ("MATMUL", start + 100, matmul_ns, 1),
        ("DRAIN", start + 900, 100, None),
    ]


def write_json(path, instructions):
    names = ("opcode", "timestamp", "duration", "compiler_pc")
    records = [
        {"id": at, "subgroup": "Tensor", "label": "Tensor"} | dict(zip(names, row, strict=True))
        for at, row in enumerate(instructions, start=1)
    ]
    path.write_text(json.dumps({"instruction": records, "dma": []}))
    return path


def test_each_execution_of_a_parquet_export_has_its_own(tmp_path):
    rows = [
        {"engine": "Tensor", "opcode": opcode, "start_ts": start, "compiler_pc": pc}
        | {"end_ts": start + ns, "duration_ns": ns}
        for opcode, start, ns, pc in program() + program(2000, 300)
    ]
    runs = {
        "execution_index": [0, 1],
        "execution_start_ts": [0, 2000],
        "execution_end_ts": [1000, 3000],
    }
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "Instruction.parquet")
    pq.write_table(pa.table(runs), tmp_path / "ExecutionInfo.parquet")
    with explorer_db.open(tmp_path) as profile:
        assert profile.page_sql(WINDOWS).rows == [[0, 100, 300], [1, 2100, 2400]]


def test_a_json_export_of_several_executions_has_none(tmp_path):
    with explorer_db.open(write_json(tmp_path / "a.json", program() + program(2000))) as profile:
        with pytest.raises(UsageError, match="kernel's window is unknown in a"):
            profile.run("engines", {"kernel": True})
        with pytest.raises(NotFoundError, match="No open trace has NKI regions"):
            profile.report(region="mm")


def test_a_trace_without_the_window_is_named_and_left_out(tmp_path):
    write_json(tmp_path / "a.json", program())
    write_tiny(tmp_path / "b.json")
    with explorer_db.open(tmp_path) as profile, collected_warnings() as warnings:
        rows = profile.page_run("engines", {"kernel": True}).rows
        report = profile.report(kernel=True, charts=False)
    assert [row[:4] for row in rows] == [["a", "Tensor", 200, 1.0]]
    assert warnings == report.cautions[:1]
    assert "unknown in b" in warnings[0]
    assert [(f.trace, f.value) for f in report.figures if f.column == "time_ns"] == [("a", 200)]
    assert "cover the kernel alone" in str(report)


def test_a_diff_sees_a_slower_kernel_that_the_runtime_hides(tmp_path):
    before = write_json(tmp_path / "a.json", program())
    after = write_json(tmp_path / "b.json", program(matmul_ns=300))
    [timing] = explorer_db.diff(before, after, kernel=True).regressions(0.05)
    assert (timing.measure, timing.change) == ("kernel", 0.5)


def test_a_querys_own_parameter_named_kernel_is_not_the_window(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/echo.sql").write_text("-- @param kernel VARCHAR\nSELECT $kernel, $window")
    with explorer_db.open(write_tiny(tmp_path / "b.json"), queries=[tmp_path / "mine"]) as profile:
        assert profile.page_run("echo", {"kernel": "gemm", "window": 3}).rows == [["gemm", 3]]
