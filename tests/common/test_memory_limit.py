"""The default limits keep within a container's or a job's control group."""

import pytest

from explorer_db.common import cgroup, memory

GB = 10**9
V1 = "cgroup cgroup rw,memory"
V2 = "cgroup2 cgroup2 rw,nsdelegate"
STEP = "slurm/uid_1/job_7/step_0"


@pytest.mark.parametrize(
    ("membership", "root", "system", "files"),
    [
        ("0::/", "/", V2, {"memory.max": GB}),
        ("0::/", "/", V2, {"memory.max": "max", "memory.high": GB}),
        (
            f"0::/{STEP}/task_0",
            "/",
            V2,
            {
                f"{STEP}/task_0/memory.max": "max",
                f"{STEP}/memory.max": 2 * GB,
                "slurm/uid_1/job_7/memory.max": GB,
                "slurm/uid_1/job_8/memory.max": GB // 2,
            },
        ),
        (
            f"5:cpu,cpuacct:/\n4:memory:/{STEP}\n0::/",
            "/",
            V1,
            {"memory.limit_in_bytes": 2**63 - 4096, f"{STEP}/memory.limit_in_bytes": GB},
        ),
        ("4:memory:/docker/abc", "/docker/abc", V1, {"memory.limit_in_bytes": GB}),
    ],
    ids=["v2", "v2 high", "v2 step", "v1 step", "v1 container"],
)
def test_the_lowest_limit_up_the_tree(tmp_path, monkeypatch, membership, root, system, files):
    top = tmp_path / "c group"
    for name, limit in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(f"{limit}\n")
    (tmp_path / "cgroup").write_text(f"{membership}\n")
    mounted = str(top).replace(" ", "\\040")
    (tmp_path / "mountinfo").write_text(
        "22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
        f"30 22 0:26 {root} {mounted} rw,nosuid shared:4 - {system}\n"
    )
    monkeypatch.setattr(cgroup, "PROC", tmp_path)
    monkeypatch.setattr(memory, "_cores", lambda: 64)
    assert memory.query_limit() == GB // 2
    assert memory.ingest_limit() < GB


def test_a_system_without_control_groups_has_no_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroup, "PROC", tmp_path)
    assert list(cgroup.memory_limits()) == []
