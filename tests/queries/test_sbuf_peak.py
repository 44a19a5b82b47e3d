"""What holds SBUF at its peak, on ranges worked out by hand."""

from tests.queries.database import records, run
from tests.queries.test_code import TRACES

SIZE = 196_608
RANGES = TRACES | {
    "Metadata": ("trace_id instance_type", (1, "trn1.2xlarge")),
    "Instruction": ("trace_id id nki_source_location", (1, 5, "k.py:3"), (1, 6, "k.py:3")),
    "SbufAllocation": (
        "trace_id partition start_ts end_ts start_address end_address op_source_type tensor_name "
        "opcode instruction_id",
        (1, 0, 0, 20, 0, 499, "dma", "x", None, None),
        (1, 32, 0, 20, 0, 499, "dma", "x", None, None),
        (1, 32, 20, 90, 0, 99, "dma", "w", None, None),
        (1, 32, 30, 60, 150_000, 150_299, "instruction", None, "COPY", 5),
        (1, 32, 40, 70, 150_300, 150_599, "instruction", None, "COPY", 6),
        (2, 0, 0, 10, 0, 9, "unknown", None, None, None),
    ),
}


def rows(columns, **values):
    found = records(run("sbuf_peak", RANGES, **values))
    return [tuple(row[name] for name in columns.split()) for row in found]


def test_the_fullest_partition_is_listed_by_owner():
    assert rows("owner source_line bytes writes since_ts until_ts partition peak_ts") == [
        ("COPY", "k.py:3", 600, 2, 30, 70, 32, 40),
        ("w", None, 100, 1, 20, 90, 32, 40),
        ("unknown", None, 10, 0, 0, 10, 0, 0),
    ]
    assert rows("used_bytes free_bytes largest_free_bytes", top=1) == [
        (700, SIZE - 700, 149_900),
        (10, None, None),
    ]


def test_a_window_has_its_own_peak():
    columns = "owner partition peak_ts used_bytes largest_free_bytes"
    assert rows(columns, start_ts=15, end_ts=40) == [("x", 0, 15, 500, SIZE - 500)]
