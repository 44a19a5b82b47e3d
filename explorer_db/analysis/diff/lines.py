"""Matches the source lines of two runs by what they do and by their order, without their text."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import inf
from typing import TypeVar

from explorer_db.analysis.diff.sections import unnumbered, without_folders
from explorer_db.analysis.results import Row

_MIN_SHARED_LINES = 0.5
"""Files of different names are one if this share of the shorter's lines are of kinds in both."""


@dataclass(frozen=True)
class _Line:
    """Its `kind` is its engines, opcodes and tensors. `work` adds their shapes and counts."""

    name: str
    number: int
    kind: frozenset[tuple[object, ...]]
    work: frozenset[object]


_T = TypeVar("_T")
_Lines = Sequence[_Line]
_Pairs = dict[_Line, _Line]


def match_lines(
    before: Sequence[Row], after: Sequence[Row], executions: tuple[int, int] = (1, 1)
) -> dict[str, str]:
    """Return the later name of each earlier line that has a clear one, from rows of `line_work`."""
    known = [c for c in ("tensor", "shape") if all(any(r[c] for r in s) for s in (before, after))]
    old, new = _files(before, executions[0], known), _files(after, executions[1], known)
    return {
        was.name: now.name
        for first, second in _pair_files(old, new).items()
        for was, now in _match(
            old[first], new[second], without_folders(first) == without_folders(second)
        ).items()
    }


def _files(rows: Sequence[Row], executions: int, known: Sequence[str]) -> dict[str, list[_Line]]:
    work: dict[str, Counter[tuple[object, ...]]] = defaultdict(Counter)
    for row in rows:
        counts = work[row["source_line"]]
        if row["opcode"]:
            tensor = unnumbered(row["tensor"] or "") if "tensor" in known else None
            shape = row["shape"] if "shape" in known else None
            counts[row["engine"], row["opcode"], tensor, shape] += row["instructions"]
    files = defaultdict(list)
    for name, counts in work.items():
        file, _, number = name.rpartition(":")
        if not number.isdecimal():
            file, number = name, "0"
        each = frozenset((key, Fraction(count, executions)) for key, count in counts.items())
        files[file].append(_Line(name, int(number), frozenset(key[:3] for key in counts), each))
    return {file: sorted(lines, key=lambda line: line.number) for file, lines in files.items()}


def _pair_files(old: Mapping[str, _Lines], new: Mapping[str, _Lines]) -> dict[str, str]:
    def is_alike(first: str, second: str) -> bool:
        was, now = (Counter(a.kind for a in lines if a.kind) for lines in (old[first], new[second]))
        shared = (was & now).total()
        return shared > 0 and shared >= _MIN_SHARED_LINES * min(was.total(), now.total())

    def is_equal(first: str, second: str) -> bool:
        return [line.work for line in old[first]] == [line.work for line in new[second]]

    pairs = {file: file for file in old if file in new}
    for test in (lambda a, b: without_folders(a) == without_folders(b), is_equal, is_alike):
        left = new.keys() - pairs.values()
        pairs |= _unambiguous([(a, b) for a in old if a not in pairs for b in left if test(a, b)])
    return pairs


def _unambiguous(candidates: Sequence[tuple[_T, _T]]) -> dict[_T, _T]:
    firsts, seconds = Counter(a for a, _ in candidates), Counter(b for _, b in candidates)
    return {a: b for a, b in candidates if firsts[a] == seconds[b] == 1}


def _by_kind(lines: _Lines) -> dict[object, list[_Line]]:
    groups = defaultdict(list)
    for line in lines:
        groups[line.kind].append(line)
    return dict(groups.items())


def _match(old: _Lines, new: _Lines, has_same_name: bool) -> _Pairs:
    """Match the plain cases, and then the lines between those, by ever weaker evidence."""
    pairs = dict(_anchors(old, new))
    for find in (_as_block, _unchanged_in_place, _in_sequence, _unchanged_or_in_place, _edited):
        for gap in list(_gaps(old, new, pairs, has_same_name)):
            taken = set(pairs.values())
            pairs |= {was: now for was, now in find(gap).items() if now not in taken}
    return pairs


def _anchors(old: _Lines, new: _Lines) -> Iterator[tuple[_Line, _Line]]:
    """Lines of one kind never change places: that cannot be told from a change in their work."""
    later = _by_kind(new)
    for kind, was in _by_kind(old).items():
        now = later.get(kind, [])
        if kind and [line.work for line in was] == [line.work for line in now]:
            yield from zip(was, now, strict=True)


@dataclass(frozen=True)
class _Gap:
    """The unmatched lines between two matched ones, and how far those have moved."""

    old: _Lines
    new: _Lines
    shifts: set[int]

    def is_in_place(self, was: _Line, now: _Line) -> bool:
        return now.number - was.number in self.shifts

    def match(self, test: Callable[[_Line, _Line], bool]) -> _Pairs:
        """Pair the lines of one kind that pass a test with each other alone, and keep order."""
        later = _by_kind(self.new)
        found = _unambiguous(
            [(a, b) for a in self.old for b in later.get(a.kind, []) if test(a, b)]
        )
        return {
            a: b
            for a, b in found.items()
            if all((a.number < c.number) == (b.number < d.number) for c, d in found.items())
        }


def _gaps(old: _Lines, new: _Lines, pairs: _Pairs, has_same_name: bool) -> Iterator[_Gap]:
    taken = set(pairs.values())
    free = [line for line in new if line not in taken]
    waiting: list[_Line] = []
    low, shifts = -inf, {0} if has_same_name else set()
    for line in (*old, None):
        if line and line not in pairs:
            waiting.append(line)
            continue
        high, shift = (
            (pairs[line].number, {pairs[line].number - line.number}) if line else (inf, set())
        )
        if waiting:
            yield _Gap(waiting, [a for a in free if low < a.number < high], shifts | shift)
        waiting, low, shifts = [], high, shift


def _as_block(gap: _Gap) -> _Pairs:
    """First, since after a change of size one line can do just what another did."""
    pairs = _in_sequence(gap)
    return pairs if len({now.number - was.number for was, now in pairs.items()}) == 1 else {}


def _unchanged_in_place(gap: _Gap) -> _Pairs:
    return gap.match(lambda was, now: was.work == now.work and gap.is_in_place(was, now))


def _unchanged_or_in_place(gap: _Gap) -> _Pairs:
    return gap.match(
        lambda was, now: (bool(was.work) and was.work == now.work) or gap.is_in_place(was, now)
    )


def _in_sequence(gap: _Gap) -> _Pairs:
    """The same kinds in the same order, as when every size has changed."""
    if [line.kind for line in gap.old] != [line.kind for line in gap.new]:
        return {}
    return dict(zip(gap.old, gap.new, strict=True))


def _edited(gap: _Gap) -> _Pairs:
    """Where nothing has moved, a line keeps its number, unless its work may have gone elsewhere."""
    if gap.shifts != {0}:
        return {}
    later = {line.number: line for line in gap.new}
    old_kinds, new_kinds = _by_kind(gap.old), _by_kind(gap.new)
    return {
        was: now
        for was in gap.old
        if (now := later.get(was.number))
        and (was.kind == now.kind or not (was.kind in new_kinds or now.kind in old_kinds))
    }
