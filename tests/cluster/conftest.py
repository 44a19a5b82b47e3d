"""A real Dask scheduler and two worker processes on loopback, and a job for them to load."""

import os
import shutil
import subprocess
import sys
import time

import pytest
from distributed import Client

from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.job import Job, JobFault
from explorer_db.synth.job_files import write_job, write_monitor_log
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.workload import Workload
from tests.simulation.exports import write_device_json

DASK = (sys.executable, "-m", "dask")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
THRIFT = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "1s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """The workers have no nanny, so one that is killed stays dead."""
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    commands = [("scheduler", "--port", "0")] + 2 * [
        ("worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "800MB")
    ]
    with (folder / "log").open("wb") as log:
        started = [
            subprocess.Popen(
                [*DASK, *command, *LOOPBACK, "--scheduler-file", file],
                stdout=log,
                stderr=log,
                env=os.environ | THRIFT,
            )
            for command in commands
        ]
    try:
        while not file.exists():
            assert started[0].poll() is None, (folder / "log").read_text()
            time.sleep(0.05)
        with Client(scheduler_file=str(file), timeout=60, set_as_default=False) as connected:
            connected.wait_for_workers(2, timeout=120)
            yield connected
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """Two ranks, one of them slow, and beside them what crosses process folders."""
    folder = tmp_path_factory.mktemp("captures") / "job"
    simulated = Job(JobFault.STRAGGLER, ranks=2, steps=8)
    write_job(simulated, folder)
    first, second = sorted(folder.iterdir())
    shutil.make_archive(first, "gztar", first)
    shutil.rmtree(first)
    (second / "trace.json").rename(folder / "rank1.json")
    write_monitor_log(simulated, second / "monitor.json")
    write_device_json(Workload(executions=1, tiles=2, steps=1), second / "ntff.json")

    # This is of the first rank's process too.
    raw = write_raw([Tuned(executions=2, tiles=4, fault=Fault.SPILLED)], folder / "kernel")
    (folder / "models").mkdir()
    for neff in raw.glob("*.neff"):
        neff.rename(folder / "models" / neff.name)
    (folder / "notes.txt").write_text("Not a profile.")
    return folder
