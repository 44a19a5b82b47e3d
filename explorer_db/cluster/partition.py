"""Decides which recordings share a part: first by their names, then by what they hold."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence

from explorer_db.readers.base import Format, Recording
from explorer_db.readers.common.file_names import identity

Group = tuple[int, ...]
"""Recordings, by their positions in the order of loading."""

BUNDLE_BYTES = 32 << 20
"""Loose NTFFs share a part up to this size, as a part for each small one would be slow to open."""
_OF_THEIR_FOLDER = {"csv", "perfetto", "system-profile", "xplane"}


def by_name(recordings: Sequence[tuple[Format, Recording]]) -> list[Group]:
    """Group by the process that a path names. The rest are alone, unless their folder matters."""
    whole = {files[0].folder for format, files in recordings if format.name in _OF_THEIR_FOLDER}
    groups: dict[Hashable, list[int]] = defaultdict(list)
    bundle, filled = 0, 0
    for index, (format, files) in enumerate(recordings):
        key: Hashable = _process_of(files) or (files[0].folder in whole and files[0].folder)
        if not key and format.name == "ntff":
            if filled + files[0].size > BUNDLE_BYTES:
                bundle, filled = bundle + 1, 0
            key, filled = ("bundle", bundle), filled + files[0].size
        groups[key or index].append(index)
    return [tuple(group) for group in groups.values()]


def _process_of(recording: Recording) -> Hashable:
    """Return a key for the process or rank that a recording's path names, or None."""
    named = identity(recording[0].relative)
    if named.process_id is not None:
        return "process", named.instance_id, named.process_id
    return None if named.rank is None else ("rank", named.rank)


def tied(
    groups: Sequence[Group], offers: Sequence[Collection[str]], wants: Sequence[Collection[str]]
) -> list[Group]:
    """Merge each group with all those that offer something that it wants."""
    offering = defaultdict(list)
    for index, offered in enumerate(offers):
        for tie in offered:
            offering[tie].append(index)
    leaders = list(range(len(groups)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            index = leaders[index]
        return index

    for index, wanted in enumerate(wants):
        for other in (other for tie in wanted for other in offering[tie]):
            first, second = sorted((leader(index), leader(other)))
            leaders[second] = first
    merged: dict[int, list[int]] = defaultdict(list)
    for index, group in enumerate(groups):
        merged[leader(index)] += group
    return [tuple(sorted(group)) for group in merged.values()]
