"""The critical path of a diff from end to end: a planted fault, and real captures."""

from unittest import mock

import pytest

import explorer_db
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.raw import debug_info
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session
from tests.captures import CAPTURES

pytestmark = pytest.mark.filterwarnings("ignore::explorer_db.ExplorerWarning")


def capture(folder, fault, shift):
    """Write four executions, of a kernel whose lines are all `shift` further down."""
    folder.mkdir()
    session = Session([Tuned(tiles=8, executions=4, fault=fault)])
    write_ntff(session, folder / "k.ntff")
    record = debug_info._backend

    def shifted(index, operation, is_nki):
        return record(index, operation._replace(line=operation.line + shift), is_nki)

    with mock.patch.object(debug_info, "_backend", shifted):
        write_neff(next(iter(session.chunks()))[0], folder / "k.neff")
    return folder


def path_rows(made):
    rows = [change for change in made.changes if change.section == "critical_path"]
    assert sum(row.change for row in rows) == made.timings[0].change_ns
    return rows


def test_a_planted_fault_is_found_on_a_line_that_has_moved(tmp_path):
    made = explorer_db.diff(
        capture(tmp_path / "a", None, 0), capture(tmp_path / "b", Fault.THROTTLED, 3)
    )
    first = path_rows(made)[0]
    assert first.work == "Tensor MATMUL"
    assert first.change == pytest.approx(made.timings[0].change_ns, rel=0.25)
    assert first.key in made.verdict
    assert 0 not in (made.paths[0].before_execution, made.paths[0].after_execution)
    lines = [c for c in made.changes if c.section == "source_lines" and ":" in c.key]
    moves = [(c.moved_from.split(":")[1], c.moved_to.split(":")[1]) for c in (first, *lines)]
    assert {int(now) - int(was) for was, now in moves} == {3}


@pytest.mark.real
def test_fusing_attention_gains_chiefly_by_the_scores():
    folders = [CAPTURES / f"device/trn2-v6/{name}_bf16_s512" for name in ("baseline", "fused")]
    with explorer_db.open(folders[0]) as before:
        made = explorer_db.diff(before, folders[1])
        path = before.run("critical_path").query("tensor == 'score_hbm'")
    first = path_rows(made)[0]
    assert first.key == "DMA of score_hbm"
    assert first.change < -17_925 / 2
    assert first.before == (path.time_ns + path.wait_ns - path.unknown_ns).sum()
