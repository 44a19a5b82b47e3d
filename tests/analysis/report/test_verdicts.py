"""A verdict is about one trace, and claims no more than the ranks that are there can show."""

from pathlib import Path

import pytest

import explorer_db
from explorer_db.analysis.report.build import _verdict
from explorer_db.analysis.report.findings import Finding
from explorer_db.definitions.rules import load_rules
from tests.captures import each_capture

JOBS = Path(__file__).parent / "jobs"


def report_of(source, **options):
    with explorer_db.open(source, **options) as profile:
        return profile.report(charts=False)


def test_the_verdict_is_of_the_trace_with_the_most_at_stake():
    traces = [{"name": name, "kind": "device"} for name in "ab"]
    findings = [
        Finding("spills", "Spills", "fired", "b", "", recoverable_ns=900, share=0.9),
        Finding("saturation", "Turns", "fired", "a", "", recoverable_ns=50, verdict="Loose."),
        Finding("saturation", "Turns", "passed", "b", "", verdict="Memory-bound."),
    ]
    rules = load_rules([])
    assert _verdict(findings, rules, traces, None) == (
        "In b: Memory-bound. Most at stake: Spills, about 900 ns (90%)."
    )
    assert _verdict(findings[:2], rules, traces, None) == (
        "In a: Loose. Most at stake in b: Spills, about 900 ns (90%)."
    )


def test_a_rank_that_is_chosen_alone_still_waits_for_the_other():
    report = report_of(JOBS / "ranks_dash", trace="trace-rank-0")
    assert report.verdict.startswith("Held back by rank 1: the others wait for it for 600 us")
    [finding] = report.fired
    assert (finding.rule, finding.traces) == ("straggler", ("trace-rank-0",))
    assert "--trace" not in finding.command
    assert {figure.trace for figure in report.figures} == {"trace-rank-0"}


def test_a_rank_whose_file_is_given_alone_may_be_waiting():
    verdict = report_of(JOBS / "ranks_dash/trace-rank-0.json").verdict
    assert "may be time spent waiting for other ranks" in verdict
    assert "Limited by" not in verdict


@pytest.mark.real
@pytest.mark.filterwarnings("ignore:.*truth.json")
@each_capture("framework/ddp_slow_rank1_50ms")
def test_the_real_rank_that_waits(path):
    assert report_of(path, trace="rank0").verdict.startswith("Held back by rank 1")


def test_a_summary_that_states_collectives_is_believed():
    report = report_of(JOBS / "collective_bound_summary.txt")
    assert report.verdict.startswith("The 48 collectives take 15 ms of 20 ms")
    # The engines are active for 8 ms between them, so they can hide no more than that.
    assert [(each.rule, each.recoverable_ns) for each in report.fired] == [
        ("exposed_collectives", 7_000_000)
    ]


def test_a_diff_sees_a_slower_device_behind_a_host_that_is_ahead():
    diff = explorer_db.diff(JOBS / "host_ahead_1ms.json", JOBS / "host_ahead_2ms.json")
    assert [(each.before.median_ns, each.after.median_ns) for each in diff.timings] == [(1e6, 2e6)]
