"""Logs of neuron-monitor, with figures worked out by arithmetic."""

import json
import re
from datetime import UTC, datetime
from pathlib import PurePosixPath

import pytest

import explorer_db
from explorer_db.errors import ExplorerWarning, InputError, UsageError
from explorer_db.io.files import InputFile
from explorer_db.readers.neuron.monitor import reports
from explorer_db.readers.neuron.monitor.groups import Clock, Group
from explorer_db.readers.neuron.monitor.start_time import start_ns
from tests.captures import each_capture
from tests.readers.loaded import ask, losses

S = 10**9
START = 1_772_366_400


def report(load=None, period=5, error=""):
    def group(**values):
        return {"period": period, **values, "error": ""}

    core = {"neuroncore_utilization": load, "effective_flops": 7e13}
    core["v3d"] = {"nc_v3.1": {"neuroncore_utilization": 99}}
    used = {
        "neuron_device": 64,
        "usage_breakdown": {"neuroncore_memory_usage": {"0": {"tensors": 8}}},
    }
    runtime = {
        "neuroncore_counters": group(neuroncores_in_use={"0": core}),
        "execution_stats": group(
            error_summary={"numerical": 2},
            execution_summary={"completed": load},
            latency_stats={"total_latency": {"p50": load}, "device_latency": None},
        ),
        "memory_used": group(neuron_runtime_used_bytes=used),
    }
    devices = [{"neuron_device_index": 3, "mem_ecc_corrected": 1}]
    return {
        "neuron_runtime_data": [{"pid": 42, "error": "", "report": runtime}] if load else [],
        "system_data": {
            "vcpu_usage": group(usage_data={"10": {"user": 1}, "2": {"user": 4}}),
            "neuron_hw_counters": group(neuron_devices=devices) | {"error": error},
            "power": group(watts={"mean": 300}),
        },
        "instance_info": {"instance_id": "i-1", "error": ""},
    }


LOG = [report(period=1), report(60), report(20, error="no driver"), report()]
LINES = [json.dumps(one) for one in LOG]


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("monitor")
    (folder / "log").write_text("\nINFO {tick}\n".join([*LINES, LINES[1][:200]]))
    with pytest.warns(ExplorerWarning):
        made = explorer_db.ingest(folder / "log", workspace=folder, monitor_start=START)
    with pytest.warns(ExplorerWarning):
        opened = explorer_db.open(made.path)
    with opened:
        yield opened


def test_the_query_sums_counts_and_never_averages_percentiles(profile):
    table = profile.run("monitor").drop(columns="trace").astype(object)
    assert table.where(table.notna(), None).to_numpy().tolist() == [
        ["cpu 2", "user", "percent", 4, 4, 4, 4, None],
        ["cpu 10", "user", "percent", 4, 1, 1, 1, None],
        ["device 3", "mem_ecc_corrected", "count", 3, 1, 1, 1, None],
        ["pid 42 device memory", "used", "bytes", 2, 64, 64, 64, None],
        ["pid 42 errors", "numerical", "count", 2, 2, 2, 2, 4],
        ["pid 42 executions", "completed", "count", 2, 40, 60, 20, 80],
        ["pid 42 latency", "total_latency.p50", "s", 2, None, 60, 20, None],
        ["pid 42 nc 0", "effective_flops", "FLOPs/s", 2, 7e13, 7e13, 7e13, None],
        ["pid 42 nc 0", "utilization", "percent", 2, 40, 60, 20, None],
        ["pid 42 nc 0 memory", "tensors", "bytes", 2, 8, 8, 8, None],
        ["pid 42 nc 0 physical 1", "physical_utilization", "percent", 2, 99, 99, 99, None],
        ["power", "watts.mean", None, 4, 300, 300, 300, None],
    ]
    window = {"start_ts": 6 * S, "end_ts": 11 * S, "track": "*executions"}
    assert profile.run("monitor", window)["total"].tolist() == [60]


def test_times_add_up_from_the_start_given(profile):
    times = profile.sql("SELECT DISTINCT timestamp, clock FROM Counter ORDER BY 1")
    assert times.to_numpy().tolist() == [[(START + at) * S, "epoch"] for at in (1, 6, 11, 16)]


def test_losses_are_reported(profile):
    issues = profile.sql(
        "SELECT code, count, message LIKE '%no driver' FROM IngestIssue ORDER BY 1"
    )
    assert issues.to_numpy().tolist() == [["cut_off", 1, False], ["monitor_error", 1, True]]


def scanned(tmp_path, text):
    (tmp_path / "log").write_text(text)
    log = reports.Reports(InputFile(tmp_path / "log", "log", PurePosixPath("log")))
    return list(log), [(issue.code, issue.count) for issue in log.issues() if issue.count]


@pytest.mark.parametrize(
    ("text", "issues"),
    [
        (json.dumps(LOG), []),
        ('{"level": "info"}\n'.join(json.dumps(one, indent=1) for one in LOG), []),
        ("\n".join([LINES[0], LINES[1][:300], LINES[2][:-1], *LINES[1:]]), [("bad_record", 2)]),
        ("\n".join([LINES[1][50:], *LINES]), [("bad_record", 1)]),
        ("\n".join([*LINES, '{"neu']), [("cut_off", 1)]),
        (
            "\n[1,]\n".join([LINES[0].replace("}]", "},]"), *LINES[1:3], LINES[3][:-1] + ", }"]),
            [("stray_comma", 2)],
        ),
    ],
    ids=["array", "pretty", "damaged", "headless", "barely begun", "trailing commas"],
)
def test_reports_are_found_across_blocks(tmp_path, monkeypatch, text, issues):
    for name in ("log._BLOCK_BYTES", "log.MIN_WINDOW", "buffer._MIN_READ"):
        monkeypatch.setattr(f"explorer_db.codecs.json.{name}", 100)
    assert scanned(tmp_path, text) == (LOG, issues)


def test_a_comma_within_text_stays(tmp_path):
    found, _ = scanned(tmp_path, r'{"system_data": {"error": "a\",]"},}')
    assert found == [{"system_data": {"error": 'a",]'}}]


def test_repairs_that_take_no_guess_are_made_and_counted(tmp_path):
    text = '{"system_data": {"a": 1,, "b": "\t"}}\n{"system_data": {"a": NaN}}\n'
    assert scanned(tmp_path, text + '{"system_data": {"a": 1} "b": 2}}') == (
        [{"system_data": {"a": 1, "b": "\t"}}, {"system_data": {"a": None}}],
        [("control_character", 1), ("not_a_number", 1), ("stray_comma", 1), ("cut_off", 1)],
    )


def test_a_report_cut_anywhere_spares_the_next(tmp_path):
    for size in range(len('{"neuron_'), len(LINES[0]), 2):
        text = f"{LINES[0][:size]}\n{LINES[3]}\n"
        assert scanned(tmp_path, text) == ([LOG[3]], [("bad_record", 1)]), size


def test_numbers_saved_as_text_are_read_and_reported(tmp_path):
    one = report(60)
    one["system_data"]["power"]["version"] = "2"
    quoted = re.sub(
        r'("(?:period|pid|neuroncore_utilization|p50)": )(\d+)', r'\1"\2"', json.dumps(one)
    )
    (tmp_path / "log").write_text(quoted)
    samples = "SELECT timestamp, track, value FROM CounterSample WHERE name = 'utilization'"
    assert ask(tmp_path, samples) == [(5 * S, "pid 42 nc 0", 60)]
    assert ask(tmp_path, "SELECT name FROM CounterSample WHERE track = 'power'") == [
        ("watts.mean",)
    ]
    # Six periods, a pid, two utilizations and a latency.
    assert losses(tmp_path) == [("number_as_text", "warning", 10)]


def test_a_log_without_a_whole_report_is_refused_with_the_place_of_the_fault(tmp_path):
    (tmp_path / "log").write_text('started\n{"neuron_runtime_data": [] "system_data": {}}')
    with pytest.raises(InputError, match=r"log is .*expecting ',' delimiter at line 2, column 28"):
        ask(tmp_path, "SELECT 1")


def test_deep_nesting_is_refused(tmp_path):
    with pytest.raises(InputError, match="log holds JSON that nests"):
        scanned(tmp_path, '{"system_data":' + "[" * 500_000)


def test_groups_with_periods_of_their_own_share_one_clock():
    clock = Clock()
    log = [{"a": 1, "b": 1}, {"a": 1}, {"a": 1, "b": 2, "new": 9}, {}, {"b": 2}, {"a": 3}]
    groups = ([Group(name, {}, period_ns=period) for name, period in one.items()] for one in log)
    assert [*map(clock.time_of, groups)] == [1, 2, 3, None, 5, 6]


@pytest.mark.parametrize(
    "start",
    ["2026-03-01T13:00:00+01:00", f"{START}.0", START, datetime(2026, 3, 1, 12, tzinfo=UTC)],
)
def test_a_start_is_a_date_or_seconds(start):
    assert start_ns(start) == START * S


@pytest.mark.parametrize("start", ["noon", "", START * 1000, "20260301", float("nan")])
def test_any_other_start_is_refused(start):
    with pytest.raises(UsageError, match="Unix seconds"):
        start_ns(start)


@pytest.mark.real
@each_capture("monitor/trn1-sample.json")
def test_a_real_report_of_an_idle_host(path):
    real = json.loads(path.read_text())
    memory, host = real["system_data"]["memory_info"], real["instance_info"]["instance_id"]
    assert ask(
        path,
        "SELECT track || '_' || c.name || '_bytes', value, instance_id, epoch_offset_ns, code "
        "FROM CounterSample c JOIN Trace USING (trace_id), IngestIssue ORDER BY 1",
    ) == [(key, memory[key], host, None, "no_epoch") for key in sorted(memory) if "bytes" in key]
