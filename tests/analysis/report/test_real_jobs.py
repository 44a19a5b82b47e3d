"""Reports on real framework traces and a real monitor log."""

import pytest

import explorer_db
from tests.captures import CAPTURES

pytestmark = [pytest.mark.real, pytest.mark.filterwarnings("ignore:.*truth.json")]


def report_of(path):
    with explorer_db.open(CAPTURES / path) as profile:
        return profile.report(charts=False)


def test_the_rank_that_sleeps_while_loading_is_the_straggler():
    report = report_of("framework/ddp_slow_rank1_50ms")
    first = report.fired[0]
    assert (first.rule, first.place) == ("straggler", "rank 1, in data loading")
    assert first.figures["step_delay_ns"] == pytest.approx(50e6, rel=0.05)
    assert first.figures["extra_ns"] == pytest.approx(50e6, rel=0.01)
    assert "rank 1" in report.verdict
    assert {finding.trace for finding in report.fired} == {"rank1"}


def test_the_healthy_run_has_no_straggler():
    report = report_of("framework/ddp_healthy")
    found = {(each.rule, each.status) for each in report.findings}
    assert {status for rule, status in found if rule in ("straggler", "data_loading")} == {"passed"}


def test_two_ranks_of_many_that_only_send_are_not_compared():
    report = report_of("framework/hta/trace_filter")
    assert [each.status for each in report.findings if each.rule == "straggler"] == ["unknown"]
    assert "128 ranks" in report.cautions[0]


def test_a_log_without_a_process_says_so():
    report = report_of("monitor")
    assert "no sample of a NeuronCore" in report.verdict
    assert [figure.value for figure in report.figures] == [20_591_788_032]
