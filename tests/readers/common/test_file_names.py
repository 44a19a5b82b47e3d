"""Reading where a trace was recorded from its path."""

from pathlib import PurePosixPath

import pytest

from explorer_db.readers.common.file_names import Identity, identity


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("my_run_i-0abc_pid_98_nc_2_session_0@latest", Identity("i-0abc", 98, 2)),
        ("out/i-0abc_pid_98/17/123_vnc_3.json", Identity("i-0abc", 98, 3)),
        ("ip-10-0-0-1.ec2_pid_7_nc_0_model_5.json", Identity("ip-10-0-0-1.ec2", 7, 0)),
        ("rank_1/profile_rank_12_exec_2.json", Identity(rank=12)),
        ("out/trace-rank-1.json", Identity(rank=1)),
        ("rank-34.Jul_15_10_52_41.1074.pt.trace.json.gz", Identity(rank=34)),
        ("slow_rank1_50ms/rank0.pt.trace.json", Identity(rank=0)),
        ("dp0_pp0_tp3_rank3.17.pt.trace.json", Identity(rank=3)),
        ("Rank2/trace.json", Identity(rank=2)),
        ("slow_rank1_50ms/trace.json", Identity()),
        ("rank_9_local_rank_1.json", Identity(rank=9)),
        ("lora-rank-16/low_rank_8.json", Identity()),
        ("sync_3/rapid_4/frank_5/nc_2x2.json", Identity()),
        ("run_pid_99999999999999999999.json", Identity()),
    ],
)
def test_identity(path, expected):
    assert identity(PurePosixPath(path)) == expected
