"""Each fault planted in a job is ranked first and placed; the healthy twin has none."""

import pytest

import explorer_db
from explorer_db.synth.job import BUSY_CPU, DELAY_NS, SLOW_RANK, TRANSFER_NS, Job, JobFault
from explorer_db.synth.job_files import write_job, write_monitor_log

RANKS, MANY_RANKS, STEPS = 2, 8, 24
# The rule, the place, the saving, and how many traces the finding is folded from.
PLANTED = {
    JobFault.STRAGGLER: ("straggler", f"rank {SLOW_RANK}, in framework code", STEPS * DELAY_NS, 2),
    JobFault.CONGESTION: ("collective_outliers", "AllReduce of 64 MiB", DELAY_NS, MANY_RANKS),
    JobFault.NO_OVERLAP: (
        "exposed_collectives",
        "AllReduce",
        STEPS * (DELAY_NS + TRANSFER_NS),
        RANKS,
    ),
    JobFault.READ_BACK: ("host_bound", "copies", (STEPS - 1) * DELAY_NS, RANKS),
    JobFault.SLOW_LOADER: ("data_loading", "the input pipeline", (STEPS - 1) * DELAY_NS, RANKS),
    JobFault.BUSY_CPU: ("cpu_saturation", f"CPU {BUSY_CPU}", (STEPS - 1) * DELAY_NS, RANKS),
    JobFault.LEAK: ("memory_growth", "host memory", None, RANKS + 1),
    JobFault.NUMERICAL_ERRORS: ("monitor_errors", "numerical errors", None, 1),
    JobFault.IDLE_CORE: ("idle_cores", "core 1", None, 1),
    JobFault.CUT_OFF: ("capture", "cut off, lost events", None, 1),
}


def report_of(fault, folder):
    job = Job(fault, MANY_RANKS if fault is JobFault.CONGESTION else RANKS, STEPS)
    write_monitor_log(job, folder / "monitor.json")
    if fault not in (JobFault.NUMERICAL_ERRORS, JobFault.IDLE_CORE):
        write_job(job, folder)
    with explorer_db.open(folder) as profile:
        return profile.report(charts=False)


@pytest.mark.filterwarnings("ignore:.*The file is cut off")
@pytest.mark.parametrize("fault", JobFault, ids=lambda fault: fault.name)
def test_the_planted_fault_comes_first_and_once(fault, tmp_path):
    rule, place, saving, traces = PLANTED[fault]
    first, *others = report_of(fault, tmp_path).fired
    assert (first.rule, first.place, len(first.traces)) == (rule, place, traces)
    assert first.recoverable_ns == (saving and pytest.approx(saving, rel=0.04))
    assert [each.rule for each in others] == ["host_bound"] * (fault is JobFault.BUSY_CPU)
    if fault is JobFault.STRAGGLER:
        assert first.figures["span"] == "log_metrics"
        assert first.figures["extra_ns"] == pytest.approx(DELAY_NS, rel=0.01)


def test_the_healthy_twin_passes_every_rule(tmp_path):
    report = report_of(None, tmp_path)
    passed = {finding.rule for finding in report.findings if finding.status == "passed"}
    assert passed == {rule for rule, *_ in PLANTED.values()}
    assert (report.fired, report.cautions) == ([], [])
    assert "system_profile: Device-bound" in report.verdict
