"""The diff from end to end: real captures, and the command as a gate."""

import json

import pytest

import explorer_db
from explorer_db.cli import main
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session
from explorer_db.synth.workload import TILE_K, TILE_M, TILE_N, Workload
from tests.captures import CAPTURES
from tests.tiny import write_tiny

pytestmark = pytest.mark.filterwarnings("ignore::explorer_db.ExplorerWarning")


@pytest.mark.real
def test_fusing_attention_removes_the_round_trips_of_the_scores():
    folders = [CAPTURES / f"device/trn2-v6/{name}_bf16_s512" for name in ("baseline", "fused")]
    made = explorer_db.diff(*folders)
    assert "from 54.28 us to 36.35 us" in made.verdict
    assert "at equal FLOPs" in made.verdict
    moved = [(c.key, c.change) for c in made.changes if c.section == "tensors" and c.change]
    assert moved == [("score_hbm (spill)", -4 * 2**20)]
    assert "score_hbm (spill) has gone: it was 4 MiB" in made.render()[:1000]


@pytest.mark.real
def test_a_planted_delay_shows_in_the_step_and_in_its_rank():
    runs = [CAPTURES / "framework" / name for name in ("ddp_healthy", "ddp_slow_rank1_50ms")]
    made = explorer_db.diff(*runs)
    assert [each.change_ns for each in made.timings] == pytest.approx([50e6] * 2, rel=0.1)
    first = made.changes[0]
    assert (first.key, first.place) == ("data_load", "rank1")
    assert first.change == pytest.approx(50e6, rel=0.02)
    assert explorer_db.diff(*runs, trace="rank1").pairs == [("rank1", "rank1")]


def test_work_is_per_execution_however_many_were_captured(tmp_path):
    write_ntff(Session([Workload(executions=4, cores=1, tiles=2, steps=1)]), tmp_path / "a.ntff")
    made = explorer_db.diff(tmp_path, tmp_path)
    [flops] = [change for change in made.changes if change.key == "FLOPs"]
    assert flops.before == flops.after == 2 * 2 * TILE_K * TILE_M * TILE_N
    assert [timing.after.repetitions for timing in made.timings] == [3]
    assert made.regressions(0) == []


def summary(path, seconds):
    figures = {"total_time": seconds, "tensor_engine_active_time": 1e-6, "hbm_read_bytes": 8}
    path.write_text(json.dumps({"n_1": figures}))
    return str(path)


def test_the_command_as_a_gate(tmp_path, capsys):
    runs = [summary(tmp_path / "a.json", 100e-6), summary(tmp_path / "b.json", 110e-6)]
    assert main(["diff", *runs, "--fail-over", "10%", "-o", str(tmp_path / "diff.json")]) == 0
    assert json.loads((tmp_path / "diff.json").read_text())["timings"][0]["change_ns"] == 10_000
    assert main(["diff", *runs, "--fail-over", "9.9%"]) == 1
    out, err = capsys.readouterr()
    assert "from 100 us to 110 us" in out
    assert "Over the limit of 9.9%" in err


def test_the_gate_gives_2_for_times_that_cannot_be_compared(tmp_path, capsys):
    span = {"ph": "X", "name": "mm", "pid": 1, "tid": 1, "ts": 0, "dur": 5}
    (tmp_path / "host.json").write_text(json.dumps({"traceEvents": [span]}))
    runs = [str(write_tiny(tmp_path / "device.json")), str(tmp_path / "host.json")]
    assert main(["diff", *runs, "--fail-over", "5%"]) == 2
    assert "no clear match" in capsys.readouterr().err


@pytest.mark.parametrize("limit", ["0.05", "-5%", "nan%", ""])
def test_a_bad_limit_is_refused_before_any_work(limit, capsys):
    assert main(["diff", "nothing", "nothing", f"--fail-over={limit}"]) == 2
    assert "a percentage such as 5%" in capsys.readouterr().err
