"""Work is sent as bytecode, so the cluster must run our minor version of Python."""

import sys
from types import SimpleNamespace

import pytest

from explorer_db.cluster import workers
from explorer_db.common.progress import silent
from explorer_db.errors import ClusterError

OURS = f"{sys.version_info.major}.{sys.version_info.minor}"


@pytest.mark.parametrize(
    ("scheduler", "worker", "who"),
    [(OURS, "3.9", "The worker at tcp://w:1"), ("3.9", OURS, "The scheduler")],
)
def test_another_python_is_refused_before_any_work_is_sent(monkeypatch, scheduler, worker, who):
    def host(version):
        return {"host": {"python": f"{version}.99.final.0"}}

    versions = {"scheduler": host(scheduler), "workers": {"tcp://w:1": host(worker)}}
    client = SimpleNamespace(
        status="running", nthreads=lambda: {"tcp://w:1": 1}, get_versions=lambda check: versions
    )
    monkeypatch.setattr(workers, "_connected", lambda *_: client)
    with pytest.raises(ClusterError, match=f"{who} runs Python 3.9, and this is Python {OURS}"):
        workers.Workers(client, silent).run("Working", [workers.Job(int, "a part")])
