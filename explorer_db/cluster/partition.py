"""Decides which tasks share a part: first by their names, then by what they hold."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence

from explorer_db.ingestion.plan import Task
from explorer_db.readers.base import Recording
from explorer_db.readers.common.file_names import identity

Group = tuple[int, ...]
"""Tasks, by their positions in the plan."""

MAX_BATCH_BYTES = 32 << 20
"""Small files of a batched format share a part up to this size: many parts are slow to open."""


def by_name(tasks: Sequence[Task]) -> list[Group]:
    """Group by the process that a path names. The rest are alone, unless their folder matters."""
    whole = {task.files[0].folder for task in tasks if task.format.traits.needs_whole_folder}
    groups: dict[Hashable, list[int]] = defaultdict(list)
    batch, filled = 0, 0
    for index, task in enumerate(tasks):
        files = task.files
        key: Hashable = _process_of(files) or (files[0].folder in whole and files[0].folder)
        if not key and task.format.traits.is_batched:
            if filled + files[0].size > MAX_BATCH_BYTES:
                batch, filled = batch + 1, 0
            key, filled = ("batch", batch), filled + files[0].size
        groups[key or index].append(index)
    return [tuple(group) for group in groups.values()]


def _process_of(recording: Recording) -> Hashable:
    """Return a key for the process or rank that a recording's path names, or None."""
    named = identity(recording[0].relative)
    if named.process_id is not None:
        return "process", named.instance_id, named.process_id
    return None if named.rank is None else ("rank", named.rank)


def merge_dependent(
    groups: Sequence[Group],
    provides: Sequence[Collection[str]],
    requires: Sequence[Collection[str]],
) -> list[Group]:
    """Merge each group with all those that provide a key that it requires."""
    providers = defaultdict(list)
    for index, keys in enumerate(provides):
        for key in keys:
            providers[key].append(index)
    parents = list(range(len(groups)))

    def root(index: int) -> int:
        while parents[index] != index:
            index = parents[index]
        return index

    for index, keys in enumerate(requires):
        for other in (other for key in keys for other in providers[key]):
            first, second = sorted((root(index), root(other)))
            parents[second] = first
    merged: dict[int, list[int]] = defaultdict(list)
    for index, group in enumerate(groups):
        merged[root(index)] += group
    return [tuple(sorted(group)) for group in merged.values()]
