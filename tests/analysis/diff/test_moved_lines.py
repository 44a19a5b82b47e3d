"""Source lines are matched by what they do and by their order."""

import pytest

from explorer_db.analysis.diff.lines import match_lines
from tests.analysis.diff.test_diff import changes, diff, timed, trace

LOAD, MATMUL, COPY, EXP = "DMA_DIRECT2D", "MATMUL", "COPY", "ACTIVATE"
KERNEL = {10: (LOAD, 4), 11: (MATMUL, 8), 12: (COPY, 8), 13: (COPY, 2), 14: (EXP, 8)}


def work(lines, file="k.py"):
    """Rows of `line_work` and `source_lines` at once. An instruction takes 100 ns."""
    return [
        {"source_line": f"{file}:{number}", "engine": "E", "opcode": opcode, "instructions": count}
        | {"tensor": None, "shape": None, "time_ns": 100 * count}
        for number, (opcode, count) in lines.items()
    ]


def matched(before, after, file="k.py"):
    pairs = match_lines(work(before), work(after, file)).items()
    return {int(was.split(":")[1]): int(now.split(":")[1]) for was, now in pairs}


def shifted(lines, by, times=1):
    return {number + by: (opcode, count * times) for number, (opcode, count) in lines.items()}


def diff_of(before, after, file="k.py"):
    sides = work(before), work(after, file)
    return diff(*(trace(timed(100), rows={"line_work": s, "source_lines": s}) for s in sides))


@pytest.mark.parametrize("file", ["k.py", "v6/k.py", "k_v6.py"])
@pytest.mark.parametrize("times", [1, 4])
@pytest.mark.parametrize("by", [0, 1, -2, 50])
def test_shifted_lines_match_in_any_file_and_at_any_size(by, times, file):
    assert matched(KERNEL, shifted(KERNEL, by, times), file) == {n: n + by for n in KERNEL}


def test_a_new_line_does_not_pass_for_the_one_whose_number_it_took():
    after = {10: (LOAD, 4), 11: (MATMUL, 8), 12: (COPY, 5), 13: (COPY, 8), 14: (COPY, 2)}
    made = diff_of(KERNEL, after | {15: (EXP, 8)})
    moved = [each for each in changes(made, "source_lines") if each[3] != "same"]
    assert moved == [("k.py:12", 0, 500, "appeared")]
    assert "3 source lines moved from k.py:12 to k.py:13;" in made.render()


def test_a_line_that_moved_and_grew_says_both():
    made = diff_of(KERNEL, shifted(KERNEL, 2) | {13: (MATMUL, 20)})
    [grown] = [each for each in made.changes if each.change]
    assert (grown.moved_from, grown.moved_to, grown.change) == ("k.py:11", "k.py:13", 1200)
    assert "moved from k.py:11 to k.py:13" in made.render()


def test_one_of_two_equal_lines_is_not_guessed():
    before = {10: (LOAD, 4), 20: (COPY, 8), 30: (EXP, 8)}
    after = {11: (LOAD, 4), 24: (COPY, 8), 26: (COPY, 8), 40: (EXP, 8)}
    assert matched(before, after) == {10: 11, 30: 40}


def test_lines_of_one_kind_that_trade_their_work_show_the_change():
    made = diff_of(KERNEL, KERNEL | {12: (COPY, 2), 13: (COPY, 8)})
    assert {c.key: c.change for c in made.changes if c.change} == {"k.py:12": -600, "k.py:13": 600}


def test_a_swap_of_different_lines_does_not_hide_that_one_grew():
    made = diff_of({1: (MATMUL, 8), 2: (COPY, 2)}, {1: (COPY, 8), 2: (MATMUL, 8)})
    [kept] = [each for each in made.changes if not each.change]
    assert (kept.moved_from, kept.moved_to) == ("k.py:1", "k.py:2")
    assert sum(each.change for each in made.changes) == 600


def test_a_file_with_two_equal_successors_is_not_followed():
    assert match_lines(work(KERNEL), work(KERNEL, "a.py") + work(KERNEL, "b.py")) == {}
