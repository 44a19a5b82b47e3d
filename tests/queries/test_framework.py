"""The framework queries, on cases worked out by arithmetic and against other tools' answers."""

import gzip
import json
from decimal import Decimal

import pytest

import explorer_db
from tests.captures import CAPTURES, each_capture
from tests.queries.database import run

FRAMEWORK = CAPTURES / "framework"
COLUMNS = "id parent_id name category work_class step start_ts end_ts self_ns"


def tables(*spans, other=()):
    """Spans of rank 0, and `other` ones of rank 1."""
    rows = [
        (trace, "framework", *span, None if span[7] is None else span[7] - span[6])
        for trace, own in ((1, spans), (2, other))
        for span in own
    ]
    return {
        "Trace": ("trace_id name rank", (1, "a", 0), (2, "b", 1)),
        "SystemProfileEvents": (f"trace_id trace_event_source {COLUMNS} duration_ns", *rows),
    }


def device(work_class, start, end, name="k"):
    return (None, None, name, "kernel", work_class, None, start, end, end - start)


JOB = tables(
    (1, None, "ProfilerStep#1", "user_annotation", None, 1, 0, 100, 30),
    (2, 1, "enumerate(DataLoader)#next", "user_annotation", None, None, 0, 20, 20),
    (3, 1, "mm", "cpu_op", None, None, 30, 80, 10),
    (4, 3, "mm", "cpu_op", None, None, 35, 75, 40),
    (5, 3, "[memory]", "cpu_instant_event", None, None, 76, 76, 0),
    (6, None, "ProfilerStep#2", "user_annotation", None, 2, 100, 200, 100),
    (7, None, "ProfilerStep#2", "gpu_user_annotation", None, 2, 0, 500, 500),
    (8, None, "mm", "cpu_op", None, None, 210, None, None),
    # Compute covers [40, 120) by nested and touching kernels; the collective is half hidden.
    device("compute", 40, 110),
    device("compute", 50, 60),
    device("compute", 110, 120),
    device("collective", 100, 140, "nccl"),
    device("memory", 180, 200, "copy"),
    other=[(1, None, "gloo:all_reduce", "user_annotation", "collective", None, 10, 40, 30)],
)


def test_operators():
    assert run("operators", JOB).fetchall() == [
        ("a", "ProfilerStep*", "user_annotation", 2, 200, 130, 0.65, 100, None),
        ("a", "mm", "cpu_op", 2, 50, 50, 0.25, 50, None),
        ("a", "enumerate(DataLoader)#next", "user_annotation", 1, 20, 20, 0.1, 20, None),
        ("b", "gloo:all_reduce", "user_annotation", 1, 30, 30, 1.0, 30, None),
    ]
    assert run("operators", JOB, side="device", start_ts=105).fetchall() == [
        ("a", "copy", "kernel", 1, 20, 20, 2 / 3, 20, None),
        ("a", "k", "kernel", 1, 10, 10, 1 / 3, 10, None),
    ]


def test_steps():
    rows = [
        ("a", 0, 1, 0, 100, 20, 60, 0, 100, 100, None),
        ("a", 0, 2, 100, 100, 0, 20, 40, 100, 200, None),
    ]
    assert run("steps", JOB).fetchall() == rows
    assert run("steps", JOB, start_ts=1).fetchall() == rows[1:]


def test_device_time():
    assert run("device_time", JOB).fetchall() == [
        ("a", 0, 200, 80 / 200, 80 / 200, 40 / 200, 40, 0.5, None),
        ("b", 1, 30, None, None, None, 30, None, None),
    ]
    assert run("device_time", JOB, start_ts=-50, end_ts=50).fetchall()[0] == (
        ("a", 0, 50, 0.8, 0.2, 0.0, 0, None, None)
    )


@pytest.mark.real
@each_capture("framework/*/*.pt.trace.json.gz")
def test_operators_is_pytorchs_own_table(path):
    truth = json.loads(path.with_name(path.name.split(".")[0] + ".truth.json").read_text())
    with explorer_db.open(path) as profile:
        ours = profile.run("operators").set_index("name")
    for row in (row for row in truth["key_averages"] if row["name"] != "[memory]"):
        name, self_us = row["name"], row["self_cpu_time_total"]
        found = ours.loc[name]
        assert found.calls == row["count"], name
        assert found.total_ns == pytest.approx(row["cpu_time_total"] * 1000, abs=1), name
        # PyTorch gives an asynchronous span no self time, and some Python calls a negative one.
        if name != "gloo:all_reduce" and self_us >= 0:
            assert found.self_ns == pytest.approx(self_us * 1000, abs=1), name


@pytest.mark.real
def test_steps_shows_the_planted_delay():
    folder = FRAMEWORK / "ddp_slow_rank1_50ms"
    slept = json.loads((folder / "rank1.truth.json").read_text())["measured_sleep_us"]
    with explorer_db.open(folder / "rank1.pt.trace.json.gz") as profile:
        steps = profile.run("steps")
    assert list(steps["rank"]) == [1] * len(slept)
    assert list(steps.data_loading_ns / 1000) == pytest.approx(slept, rel=0.05)


def window_of_hta(path):
    """It keeps the device events that were launched before the last step began."""
    trace = json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)
    spans = [event for event in trace["traceEvents"] if event.get("ph") == "X"]
    work = [e for e in spans if e.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")]
    host = [e for e in spans if "stream" not in e.get("args", {}) and e["cat"][:4] != "gpu_"]
    steps = [e["ts"] for e in host if e["name"].startswith("ProfilerStep")]
    if len(steps) > 1:
        early = {e.get("args", {}).get("correlation") for e in host if e["ts"] < max(steps)}
        work = [e for e in work if e["args"]["correlation"] in early]
    base = trace.get("baseTimeNanoseconds", 0)
    return {
        "start_ts": base + int(min(e["ts"] for e in work) * 1000),
        "end_ts": base + int(max(e["ts"] + e["dur"] for e in work) * 1000),
    }


@pytest.mark.real
@pytest.mark.parametrize("name", ["ns_resolution_trace", "nccl_parser_config", "trace_filter"])
def test_device_time_is_within_a_point_of_holistic_trace_analysis(name):
    truth = json.loads((FRAMEWORK / "hta/hta-0.5.0-results.json").read_text())[name]
    paths = sorted((FRAMEWORK / "hta" / name).iterdir())
    for path, shares, overlap in zip(paths, truth["temporal"], truth["overlap"], strict=True):
        with explorer_db.open(path) as profile:
            [ours] = profile.run("device_time", window_of_hta(path)).to_dict("records")
        for part in ("idle", "compute", "non_compute"):
            assert ours[f"{part}_share"] * 100 == pytest.approx(shares[f"{part}_time_pctg"], abs=1)
        if (hidden := overlap["comp_comm_overlap_pctg"]) is None:
            assert ours["collective_ns"] == 0
        else:
            assert ours["overlap_share"] * 100 == pytest.approx(hidden, abs=1)
