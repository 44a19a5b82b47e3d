"""The reader of operand text, against the decoder of bytes and the vendor's own figures."""

import pytest

import explorer_db
from explorer_db.definitions.operand_text.accesses import ACCESS_ROWS, OPERAND_COLUMNS
from explorer_db.definitions.operand_text.semaphores import SEMAPHORE_ROWS
from tests.captures import CAPTURES

pytestmark = pytest.mark.real

EXPORTED = sorted(path.parent for path in CAPTURES.glob("device/*/*/vendor.json"))
RAW = sorted(CAPTURES.glob("device/trn*/[acst]*/*.ntff")) + sorted(
    CAPTURES.glob("system/**/*.ntff")
)
RUN = "pcore_idx, engine, pc, start_ts"
OWN = "EXCLUDE (trace_id, extra_attributes_json)"


def rows(profile, sql):
    return profile.arrow(f"FROM ({sql}) ORDER BY ALL").read_all().to_pylist()


def by_run(profile, select, runs):
    found = rows(profile, select)
    return [row for row in found if tuple(row.values())[:4] in runs]


@pytest.mark.parametrize("folder", EXPORTED, ids=lambda folder: folder.name)
def test_the_vendors_text_gives_what_the_bytes_give(folder):
    [trace] = folder.glob("*.ntff")
    with explorer_db.open(trace) as raw, explorer_db.open(folder / "vendor.json") as export:
        runs = {tuple(row.values()) for row in rows(export, f"SELECT {RUN} FROM Instruction")}
        columns = ", ".join([*OPERAND_COLUMNS, "is_runtime", "adjusted_flops"])
        for select in (
            f"SELECT {RUN}, {columns} FROM Instruction",
            *(
                f"SELECT {RUN}, own.* EXCLUDE (static_id) FROM Instruction "
                f"JOIN {table} AS own USING (trace_id, static_id)"
                for table in ("InstructionSemaphore", "InstructionAccess")
            ),
        ):
            expected = by_run(raw, select, runs)
            assert expected
            assert rows(export, select) == expected
        summary = "SELECT * EXCLUDE (active_time_percent) FROM DtypeSummary"
        assert rows(export, summary) == rows(raw, summary) != []


@pytest.mark.parametrize("trace", RAW, ids=lambda trace: trace.parent.name)
def test_our_text_gives_what_the_bytes_give(trace):
    with explorer_db.open(trace) as raw:
        for table, read in (
            ("InstructionSemaphore", SEMAPHORE_ROWS),
            ("InstructionAccess", ACCESS_ROWS),
        ):
            assert rows(raw, read) == rows(raw, f"SELECT * {OWN} FROM {table}") != []


@pytest.mark.parametrize("folder", EXPORTED[-2:], ids=lambda folder: folder.name)
def test_shapes_multiply_to_the_vendors_elements(folder):
    with explorer_db.open(folder / "vendor.json") as export:
        products = rows(
            export,
            """SELECT DISTINCT tensor_elements = partition_dimension * free_dimension
                * (psum_write_partition_end - psum_write_partition_start + 1) AS agrees
            FROM Instruction WHERE opcode = 'MATMUL'""",
        )
    assert products == [{"agrees": True}]
