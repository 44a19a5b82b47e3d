"""The section of the critical path, on given paths."""

from collections import Counter

import pytest

from explorer_db.analysis.diff.paths import EPILOGUE, OFF_MEDIAN, PROLOGUE, UNKNOWN
from explorer_db.analysis.diff.typical import TypicalPath, Work
from tests.analysis.diff.test_diff import diff, timed, trace

MATMUL, COPY = Work("Tensor", "MATMUL", None, None), Work("Vector", "COPY", None, None)


def run(work, *, unknown=0, prologue=100, measure="execution", longer=(), opcodes=None):
    """An execution with a wind-down of 50 ns. Others are `longer` by so much, after a warm-up."""
    end = prologue + sum(work.values()) + unknown
    ran = Counter(opcodes or [each[:2] for each in work])
    path = TypicalPath(1, 0, end + 50, (prologue, end), work, ran, any(w.tensor for w in work))
    ns = end + 50 if measure == "execution" else end - prologue
    return trace(timed(9999, ns, *(ns + n for n in longer), measure=measure), rows={"path": path})


def rows(made):
    found = {c.key: c.change for c in made.changes if c.section == "critical_path" and c.change}
    assert sum(found.values()) == made.timings[0].change_ns
    return found


@pytest.mark.parametrize(("measure", "runtime"), [("execution", {PROLOGUE: 30}), ("kernel", {})])
def test_the_rows_add_up_to_the_change(measure, runtime):
    spill = {Work("DMA", None, "x", None): 500, Work("Sync", "DMA_DIRECT2D", "x", None): 100}
    load = {Work("DMA", None, "w", None): 10}
    made = diff(
        run({MATMUL: 1000} | spill | load, measure=measure),
        run({MATMUL: 1200} | load, unknown=20, prologue=130, measure=measure),
    )
    assert rows(made) == {"DMA of x": -600, "Tensor MATMUL": 200, UNKNOWN: 20} | runtime
    assert "-600 ns from DMA of x, against +200 ns from Tensor MATMUL." in made.verdict
    assert (EPILOGUE in {change.key for change in made.changes}) == bool(runtime)
    for format in ("text", "markdown", "html"):
        assert "Time on the critical path" in made.render(format)


def test_a_median_between_two_executions_has_a_row():
    made = diff(run({MATMUL: 1000}), run({MATMUL: 2000}, longer=[10]))
    assert rows(made) == {"Tensor MATMUL": 1000, OFF_MEDIAN: 5}


@pytest.mark.parametrize("slower", [0, 30])
def test_a_rerun_whose_path_took_another_branch_explains_nothing(slower):
    ran = [MATMUL[:2], COPY[:2]]
    made = diff(run({MATMUL: 1000}, opcodes=ran), run({COPY: 1000 + slower}, opcodes=ran))
    assert made.changes == []
    assert [path.is_noise for path in made.paths] == [True]
    assert "COPY" not in made.render()


def test_names_and_lines_that_one_run_lacks_are_not_compared():
    named = {Work("DMA", None, "x", "k.py:3"): 500}
    assert rows(diff(run(named), run({Work("DMA", None, None, None): 900}))) == {"DMA": 400}


def test_without_a_graph_it_says_why():
    made = diff(trace(timed(100)), run({MATMUL: 1000}))
    assert "The earlier run cannot be replayed. It has no instructions." in made.render(width=200)
