"""The queries on whether a capture can be trusted, and the cautions made of them."""

from types import SimpleNamespace

import pytest

import explorer_db
from explorer_db.analysis.report.limitations import cautions
from tests.captures import each_capture
from tests.queries.database import records, run

SOUND = {
    "Trace": ("trace_id name kind", (1, "a", "device")),
    "Instruction": (
        "trace_id engine opcode start_ts end_ts hbm_read_bytes layer",
        (1, "Tensor", "MATMUL", 0, 10, 64, "mlp"),
        (1, "Tensor", "MATMUL", 5, 20, 64, None),
    ),
    "DmaPacket": ("trace_id queue_type transfer_bytes", (1, "data", 100), (1, "instruction", 900)),
    "DmaPacketAggregated": ("trace_id transfer_bytes", (1, 95)),
}
BARE = {"Instruction": ("trace_id layer", (1, "Unknown"))}
ISSUE = "trace_id code severity count message"
RUNS = "trace_id start_ts end_ts duration_ns device_trace_id"
WORLD = '{"distributedInfo": {"world_size": 4}}'
CHANGES = {
    "sound": ({}, []),
    "sampled": (
        {"Trace": ("trace_id name kind is_sampled", (1, "a", "device", True))},
        [("lost_events", "error")],
    ),
    "issues": (
        {"IngestIssue": (ISSUE, (1, "renumbered", "info", 1, ""), (None, "x", "error", 1, ""))},
        [("x", "error")],
    ),
    "vendor": ({"Warning": ("trace_id message", (1, "Odd"))}, [("vendor_warning", "warning")]),
    "summary only": ({"Instruction": None}, [("no_instructions", "info")]),
    "no dma": ({"DmaPacket": None}, [("no_dma", "info")]),
    "unlisted": (
        {"DmaPacketAggregated": ("trace_id transfer_bytes", (1, 94))},
        [("unlisted_dma", "info")],
    ),
    "no debug": (BARE, [("no_debug_info", "info")]),
    "no neff": (
        BARE | {"IngestIssue": (ISSUE, (1, "missing_neff", "info", 1, ""))},
        [("missing_neff", "info")],
    ),
    "rows missing": (
        {"Summary": ("trace_id tensor_engine_instruction_count", (1, 3))},
        [("rows_missing", "warning")],
    ),
    "warm-up": (
        {"Execution": (RUNS, (2, 0, 50, 50, 1), (2, 60, 70, 10, None), (2, 80, 90, 10, None))},
        [("warm_up", "warning")],
    ),
    "one run": ({"Execution": (RUNS, (1, 0, 50, 50, None))}, [("only_first_executions", "info")]),
    "ranks": (
        {"SystemProfileMetadata": ("trace_id extra_attributes_json", (1, WORLD))},
        [("missing_ranks", "info")],
    ),
}


@pytest.mark.parametrize(("change", "found"), CHANGES.values(), ids=list(CHANGES))
def test_checks(change, found):
    tables = {name: rows for name, rows in (SOUND | change).items() if rows}
    assert [(row["code"], row["severity"]) for row in records(run("checks", tables))] == found


def test_times_may_differ_by_a_nanosecond_a_row_and_amounts_not_at_all():
    header = "trace_id tensor_engine_active_time tensor_engine_instruction_time hbm_read_bytes"
    rows = run("agreement", SOUND | {"Summary": (header, (1, 22e-9, 28e-9, 160))}).fetchall()
    assert [row[1:] for row in rows] == [
        pytest.approx(("hbm_read_bytes", 160, 128, -0.2, False)),
        pytest.approx(("tensor_engine_instruction_time", 28e-9, 25e-9, -3 / 28, False)),
        pytest.approx(("tensor_engine_active_time", 22e-9, 20e-9, -1 / 11, True)),
    ]


@pytest.mark.real
@each_capture("device/trn2-v6/baseline_bf16_s512/vendor.json")
def test_real_exports_agree_with_their_summaries(path):
    with explorer_db.open(path) as profile:
        rows = profile.run("agreement")
    assert len(rows) >= 20
    assert list(rows.figure[~rows.agrees]) == []


def test_cautions_are_folded_over_traces():
    rows = [
        *((name, "no_dma", "No DMA.", None) for name in "abc"),
        *((name, "no_debug_info", "No lines.", None) for name in "ab"),
        ("c", "warm_up", "Cold", None),
        ("a", "no_compiler_metrics", "Old compiler.", None),
        *((None, "skipped_file", "", f"/x/{name}.txt") for name in "pqrs"),
    ]
    checks = [dict(zip(("trace", "code", "message", "path"), row, strict=True)) for row in rows]
    assert cautions(SimpleNamespace(rows=lambda _: checks, traces="abc")) == [
        "No DMA.",
        "In 2 traces: No lines.",
        "In c: Cold.",
        "4 files could not be used: p.txt, q.txt, r.txt and 1 more.",
    ]
