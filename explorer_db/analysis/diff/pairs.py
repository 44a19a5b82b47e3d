"""Pairs what two runs recorded by what stays the same from run to run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from explorer_db.analysis.results import Row

Key = tuple[str, ...]

# The columns of `setups` and of `timings` to pair by, from the fewest to the most.
TRACE_KEYS: Sequence[Key] = (
    ("kind",),
    ("kind", "rank"),
    ("kind", "rank", "core"),
    ("kind", "rank", "core", "model"),
    ("kind", "rank", "model"),
    ("kind", "rank", "stable_name"),
    ("kind", "rank", "core", "model", "stable_name"),
)
TIMING_KEYS: Sequence[Key] = ((), ("nc_idx",), ("nc_idx", "model"), ("model",))


@dataclass(frozen=True)
class Pair:
    """A row of each run."""

    before: Row
    after: Row


@dataclass
class Pairing:
    """The pairs, and the rows of each run that are left."""

    before: list[Row]
    after: list[Row]
    pairs: list[Pair] = field(default_factory=list)


def pair(before: Sequence[Row], after: Sequence[Row], keys: Sequence[Key]) -> Pairing:
    """Pair two rows when, by some key, each is the only one of its run with those values.

    Paired rows still count as candidates, so two rows never pair just by being left over. Past the
    first key, rows pair only by something that is known.
    """
    left = (dict(enumerate(before)), dict(enumerate(after)))
    pairs = {}
    for key in keys:
        others = _unique_rows(after, key)
        for values, at in _unique_rows(before, key).items():
            is_known = key == keys[0] or any(v is not None for v in values[len(keys[0]) :])
            if is_known and at in left[0] and (other := others.get(values, -1)) in left[1]:
                pairs[at] = Pair(left[0].pop(at), left[1].pop(other))
    return Pairing([*left[0].values()], [*left[1].values()], [pairs[at] for at in sorted(pairs)])


def _unique_rows(rows: Sequence[Row], key: Key) -> dict[tuple[object, ...], int]:
    indices = defaultdict(list)
    for at, row in enumerate(rows):
        indices[tuple(row[column] for column in key)].append(at)
    return {values: found[0] for values, found in indices.items() if len(found) == 1}
