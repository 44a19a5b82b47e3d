"""Loading part of a capture. The whole capture, narrowed by SQL, says what to expect."""

import json
import pickle

import pandas as pd
import pytest

import explorer_db
from explorer_db import Filters
from explorer_db.cli import main
from explorer_db.readers.neuron.ntff import trace
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session
from explorer_db.synth.workload import Workload
from tests.readers.loaded import ask
from tests.simulation.exports import write_device_json, write_parquet, write_system_json
from tests.store.exports import saved

WORKLOAD = Workload(executions=2, tiles=2)
COUNTS = """
    SELECT (SELECT count(*) FROM Instruction), (SELECT count(*) FROM ActiveTime),
        (SELECT count(*) FROM DmaPacket), (SELECT count(*) FROM DmaPacketAggregated)
"""


@pytest.fixture(scope="module")
def forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    session = Session([WORKLOAD])
    (folder / "raw").mkdir()
    write_ntff(session, folder / "raw/profile.ntff")
    write_neff(session.models[WORKLOAD.uuid], folder / "raw/model.neff")
    write_device_json(WORKLOAD, folder / "device.json")
    write_parquet(WORKLOAD, folder / "parquet")
    write_system_json(WORKLOAD, folder / "system.json")
    return folder


def rows(profile, sql):
    return list(profile.sql(sql).itertuples(index=False, name=None))


@pytest.mark.parametrize("form", ["raw", "parquet"])  # Batches, and files left in place.
def test_a_window_gives_the_figures_of_that_window(forms, form):
    bounds = "SELECT quantile_disc(start_ts, [0.2, 0.4]) FROM Instruction"
    [((start, end),)] = ask(forms / form, bounds)
    window = {"start_ts": start, "end_ts": end}
    overlapping = f"end_ts >= {start} AND start_ts < {end}"
    spans = "SELECT start_ts, end_ts FROM Instruction WHERE {0} UNION ALL "
    spans += "SELECT start_ts, end_ts FROM DmaPacket WHERE {0} ORDER BY ALL"
    with (
        explorer_db.open(forms / form) as whole,
        explorer_db.open(forms / form, filters=Filters(**window)) as cut,
    ):
        assert rows(cut, spans.format("true")) == rows(whole, spans.format(overlapping)) != []
        assert rows(cut, "SELECT count(*) FROM Flow") == [(0,)]
        assert "filtered_window" in list(cut.run("checks")["code"])
        figures = cut.run("summary").drop(columns="basis")
        expected = whole.run("summary", window).drop(columns="basis")
    if form == "parquet":  # The rows that were kept do not show where the kernel began or ended.
        expected[["kernel_time", "runtime_time_percent"]] = float("nan")
    pd.testing.assert_frame_equal(figures, expected)
    assert figures["total_time"][0] == pytest.approx((end - start) / 1e9)


@pytest.mark.parametrize(
    ("form", "ignored"), [("raw", "instruction"), ("device.json", "dma"), ("parquet", "dma")]
)
def test_an_ignored_stream_leaves_the_other_as_it_was(forms, form, ignored):
    [whole] = ask(forms / form, COUNTS)
    filters = Filters(**{f"ignore_{ignored}_trace": True})
    with explorer_db.open(forms / form, filters=filters) as profile:
        assert rows(profile, COUNTS) == [
            (*whole[:2], 0, 0) if ignored == "dma" else (0, 0, *whole[2:])
        ]
        issues = rows(profile, "SELECT severity FROM IngestIssue WHERE code LIKE 'filtered%'")
    assert issues == [("info",)]
    assert all(whole)


def test_without_dma_nothing_is_called_idle(forms, monkeypatch):
    monkeypatch.delattr(trace, "Dma")  # The stream is not decoded.
    filters = Filters(ignore_dma_trace=True)
    explorer_db.ingest(forms / "raw", "part", filters=filters)
    with explorer_db.open("part") as profile:
        summary = profile.run("summary").iloc[0]
        findings = profile.report(charts=False).findings
    assert summary[["total_active_time", "total_exec_time", "dma_active_time"]].isna().all()
    assert summary["tensor_engine_active_time"] > 0
    assert {finding.status for finding in findings} == {"unknown"}


def test_a_recording_in_two_forms_is_still_loaded_once(forms):
    paths = [forms / "raw", forms / "device.json"]
    made = explorer_db.ingest(paths, "both", filters=Filters(tables=["dmapacket"]))
    assert made.traces == 1


def test_unix_time_cuts_the_host_and_keeps_self_time(forms):
    source = forms / "system.json"
    [(middle,)] = ask(source, "SELECT quantile_disc(start_ts, 0.5) FROM SystemProfileEvents")
    spans = "SELECT id, self_ns FROM SystemProfileEvents WHERE {} ORDER BY ALL"
    with explorer_db.open(source, filters=Filters(end_ts=middle)) as cut:
        assert rows(cut, spans.format("true")) == ask(source, spans.format(f"start_ts < {middle}"))
        assert rows(cut, "SELECT is_filtered, kept_to_ts FROM Trace") == [(True, middle)]


@pytest.mark.parametrize(
    ("options", "kept"),
    [
        ("--instance i-a --ignore-system-profile", ["bare", "i-a_pid_1/vnc_0", "i-a_pid_1/vnc_1"]),
        ("--core 1", ["bare", "i-a_pid_1/vnc_1", "i-b_pid_1/vnc_1", "system"]),
        ("--ignore-device-profile", ["system"]),
    ],
)
@pytest.mark.usefixtures("without_summary")
def test_traces_are_chosen_on_the_command_line(forms, tmp_path, options, kept):
    for ns, name in enumerate(["bare", "i-a_pid_1/vnc_0", "i-a_pid_1/vnc_1", "i-b_pid_1/vnc_1"]):
        saved(tmp_path / f"{name}.json", ns + 1)
    (tmp_path / "system.json").write_bytes((forms / "system.json").read_bytes())
    assert not main(["ingest", str(tmp_path), "--name", "part", *options.split()])
    assert [name for (name,) in ask("part", "SELECT name FROM Trace ORDER BY name")] == kept
    left_out = "SELECT count(*) FROM IngestIssue WHERE code = 'filtered_trace'"
    assert ask("part", left_out) == [(5 - len(kept),)]


def test_a_trace_that_is_left_out_is_not_read(tmp_path):
    saved(tmp_path / "vnc_0.json", 3)
    (tmp_path / "vnc_1.json").write_text(json.dumps({"instruction": [{"pc": 1}] * 9})[:-9])
    assert explorer_db.ingest(tmp_path, "part", filters=Filters(cores=[0]), strict=True).traces == 1
    with pytest.raises(explorer_db.InputError, match="because of --core 7"):
        explorer_db.ingest(tmp_path, "none", filters=Filters(cores=[7]))
    with pytest.raises(explorer_db.UsageError, match="part is stored"):
        explorer_db.open("part", filters=Filters(cores=[0]))


def test_equal_filters_are_one_value():
    filters = Filters(cores=[1, 0, 1], tables="instruction", start_ts=0)
    assert pickle.loads(pickle.dumps(filters)) in {
        Filters(cores=(0, 1), tables=["Instruction"], start_ts=0)
    }
    assert " ".join(filters.arguments()) == "--core 0 --core 1 --table Instruction --start-ts 0"


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"tables": ["Instrution"]}, "Instruction"),
        ({"tables": ["Event"]}, "is a view"),
        ({"skip_tables": ["Metadata"]}, "cannot be skipped"),
        ({"start_ts": 5, "end_ts": 5}, "end after it starts"),
        ({"start_ts": 5, "end_ts": 2 * 10**18}, "Unix time, or neither"),
        ({"cores": ["1"]}, "whole number"),
        ({"end_ts": 2**63}, "whole number"),
    ],
)
def test_senseless_filters_are_refused(given, cause):
    with pytest.raises(explorer_db.ExplorerError, match=cause):
        Filters(**given)
