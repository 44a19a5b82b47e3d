"""Access patterns as the text of DmaPacketAggregated."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

PARTITION_BYTES = 0x40000
"""The distance between the addresses of neighbouring SBUF partitions."""
_PARTITIONS = 128


@lru_cache(maxsize=4096)
def partitions(first: int, sizes: Sequence[int], steps: Sequence[int]) -> frozenset[int] | None:
    """Return the partitions that an SBUF access touches, or None if it leaves the buffer."""
    if not 0 <= first < _PARTITIONS:
        return None
    touched = {first}
    for size, step in zip(sizes[1:], steps[1:], strict=True):
        if abs(step) >= PARTITION_BYTES:
            stride = step // PARTITION_BYTES
            if size > _PARTITIONS:
                return None
            touched = {start + stride * index for start in touched for index in range(size)}
        if not all(0 <= partition < _PARTITIONS for partition in touched):
            return None
    return frozenset(touched)


def partition_columns(
    side: str, touched: Iterable[frozenset[int] | None]
) -> dict[str, str | int | None]:
    """Describe the partitions of a side's SBUF accesses, as in `0-63,96`."""
    sets = list(touched)
    if None in sets:
        return {}
    known = frozenset[int]().union(*filter(None, sets))
    return {f"{side}_sbuf_partitions": _runs(known), f"{side}_num_sbuf_partitions": len(known)}


@lru_cache(maxsize=4096)
def _runs(numbers: frozenset[int]) -> str | None:
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    runs = (f"{a}-{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))
    return ",".join(runs) or None
