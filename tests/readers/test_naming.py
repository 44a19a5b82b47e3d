"""Reading where a trace was recorded from its path."""

from pathlib import PurePosixPath

import pytest

from explorer_db.readers.naming import Identity, identity


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("my_run_i-0abc_pid_98_nc_2_session_0@latest", Identity("i-0abc", 98, 2)),
        ("out/i-0abc_pid_98/17/123_vnc_3.json", Identity("i-0abc", 98, 3)),
        ("ip-10-0-0-1.ec2_pid_7_nc_0_model_5.json", Identity("ip-10-0-0-1.ec2", 7, 0)),
        ("rank_1/profile_rank_12_exec_2.json", Identity(rank=12)),
        ("sync_3/rapid_4/frank_5/nc_2x2.json", Identity()),
        ("run_pid_99999999999999999999.json", Identity()),
    ],
)
def test_identity(path, expected):
    assert identity(PurePosixPath(path)) == expected
