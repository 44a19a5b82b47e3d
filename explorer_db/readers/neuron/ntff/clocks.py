"""Turns the counts of a core's clocks into picoseconds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Clock
from explorer_db.readers.neuron.programs import Integers

PS_PER_NS = 1000


def count_picoseconds(clocks: Sequence[Clock]) -> bool:
    """Tell whether raw times need no conversion, as from Trn2 on."""
    return all(not clock.origin and clock.actual == clock.expected for clock in clocks)


def picoseconds(
    raw: NDArray[np.uint64], clocks: Sequence[Clock], which: NDArray[np.integer] | int = 0
) -> Integers:
    """Convert each time by the clock that `which` picks, exactly.

    On Trn1 and Inf2 the product overflows 64 bits, so the quotient and remainder go separately.
    """
    if count_picoseconds(clocks):
        return raw.astype(np.int64)
    origin = np.array([clock.origin for clock in clocks], np.uint64)[which]
    actual = np.array([clock.actual or 1 for clock in clocks], np.int64)[which]
    expected = np.array([clock.expected or 1 for clock in clocks], np.int64)[which]
    whole, rest = np.divmod((raw - origin).view(np.int64), actual)
    part = rest.astype(np.uint64) * expected.astype(np.uint64) // actual.astype(np.uint64)
    converted: Integers = whole * expected + part.astype(np.int64)
    return converted
