"""The operands of compute instructions: tensors in SBUF or PSUM."""

from math import prod
from typing import NamedTuple

from explorer_db.readers.neuron.isa.fields import TYPE_NAMES, TYPE_SIZES, named, pattern, unpack
from explorer_db.readers.neuron.isa.templates import address

# By the top byte of an address. Any other value marks an address or a shape held in registers.
_MEMORIES = {0: "sbuf", 1: "sbuf", 2: "psum"}
WHOLE, LOW, HIGH = 0xFF, 0x0F, 0xF0


class Tensor(NamedTuple):
    """Where an operand lies in an instruction: an address, then steps and counts in elements.

    Its data type is in the byte `type_at`, or in the half of it that `type_bits` selects.
    """

    name: str
    at: int
    dimensions: int
    type_at: int
    type_bits: int = WHOLE

    def dtype(self, form: bytes) -> int:
        """Return the code of its data type."""
        bits = form[self.type_at] & self.type_bits
        return bits >> 4 if self.type_bits == HIGH else bits

    def memory(self, form: bytes) -> str | None:
        """Say which memory holds it, if the instruction itself tells."""
        return _MEMORIES.get(form[self.at + 3])

    def elements(self, form: bytes) -> int:
        """Count its elements in one partition."""
        return prod(self._counts(form))

    def reach(self, form: bytes) -> tuple[int, int]:
        """Return its lowest and highest element, counted from the one at its address."""
        moves = [s * (n - 1) for s, n in zip(self._steps(form), self._counts(form), strict=True)]
        return sum(min(move, 0) for move in moves), sum(max(move, 0) for move in moves)

    def size(self, form: bytes) -> int | None:
        """Return its bytes in one partition, if the instruction gives a size that can be true."""
        size = self.elements(form) * TYPE_SIZES.get(self.dtype(form), 0)
        return size if self.memory(form) and 0 < size < 1 << 32 else None

    def text(self, form: bytes, *, typed: bool = True) -> str:
        """Write it as a template."""
        dtype = named(TYPE_NAMES, self.dtype(form)) + "@" if typed else ""
        walk = pattern(self._steps(form), self._counts(form))
        return f"{self.name}={dtype}{address(self.at)}{walk} "

    def _steps(self, form: bytes) -> tuple[int, ...]:
        return unpack(form, f"{self.dimensions}h", self.at + 4)

    def _counts(self, form: bytes) -> tuple[int, ...]:
        return unpack(form, f"{self.dimensions}H", self.at + 4 + 2 * self.dimensions)
