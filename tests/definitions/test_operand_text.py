"""The columns that are read from the text of an export, wherever its rows are kept."""

import pyarrow as pa
import pyarrow.parquet
import pytest

import explorer_db

LOAD = " transpose_mode=DISABLED src=fp8e4@0x7f[-1,0,0][128,1,1] 64*128 "
PRODUCT = "S[5]++@complete src=bfloat16@0x100[1,0,0][9,1,1] dst=0x2001000[1,0,0][9,1,1] 64*128 "
ROWS = {
    "start_ts": [0, 10, 20, 25],
    "duration_ns": [5, 10, 10, 10],
    "engine": ["Tensor"] * 4,
    "opcode": ["DRAIN", "LDWEIGHTS", "MATMUL", "MATMUL"],
    "operands": [" ", LOAD, PRODUCT, PRODUCT],
    "compiler_pc": [None, 0, 1, 2],
    "free_dimension": [None, None, None, 7],
}


@pytest.fixture(params=["in place", "stored"])
def opened(request, tmp_path):
    def open_rows(rows):
        (folder := tmp_path / "export").mkdir()
        pyarrow.parquet.write_table(pa.table(rows), folder / "Instruction.parquet")
        if request.param == "in place":
            return explorer_db.open(folder)
        explorer_db.ingest(folder, name="stored", workspace=tmp_path / "workspace")
        return explorer_db.open("stored", workspace=tmp_path / "workspace")

    return open_rows


def ask(profile, sql):
    return [tuple(row.values()) for row in profile.arrow(sql).read_all().to_pylist()]


def test_an_export_gains_the_columns_and_keeps_its_own_values(opened):
    columns = "is_runtime, src1_dtype, free_dimension, psum_write_banks"
    with opened(ROWS) as profile:
        assert ask(profile, f"SELECT {columns} FROM Instruction ORDER BY start_ts") == [
            (True, None, None, []),
            (False, "fp8e4", 128, []),
            (False, "fp8e4", 9, [2]),
            (False, "fp8e4", 7, [2]),
        ]
        updates = "FROM Instruction JOIN InstructionSemaphore USING (trace_id, static_id)"
        assert ask(profile, f"SELECT sum(value)::INTEGER {updates}") == [(2,)]
        times = (
            "instruction_count, instruction_time_ns, active_time_ns, round(active_time_percent, 2)"
        )
        assert ask(profile, f"SELECT {times} FROM DtypeSummary WHERE src2_dtype = 'bf16'") == [
            (2, 20, 15, round(15 / 35, 2))
        ]


def test_without_a_compiler_pc_the_runtime_is_unknown(opened):
    with opened(ROWS | {"compiler_pc": pa.nulls(4, pa.int64())}) as profile:
        assert ask(profile, "SELECT DISTINCT is_runtime FROM Instruction") == [(None,)]


@pytest.mark.parametrize(
    "sql", ["FROM Instruction", "SELECT i.* FROM Instruction i", "SELECT * FROM (FROM Instruction)"]
)
def test_a_query_of_every_column_has_them_without_naming_one(opened, sql):
    with opened(ROWS) as profile:
        types = profile.arrow(f"{sql} ORDER BY start_ts").read_all()["src1_dtype"]
    assert types.to_pylist() == [None, "fp8e4", "fp8e4", "fp8e4"]


def test_fp8_is_never_taken_for_double_rate_by_one_operand(opened):
    texts = ["", "src=fp8e4@0", "src=fp8e4@0", "perf_opt=X src=fp8e4@0"]
    flops = {"raw_flops": [None, 100, 100, 100], "adjusted_flops": [None, 50, None, None]}
    with opened(ROWS | flops | {"operands": texts}) as profile:
        adjusted = ask(profile, "SELECT adjusted_flops FROM Instruction ORDER BY start_ts")
    assert adjusted == [(None,), (50,), (100,), (None,)]
