"""How instructions address a NeuronCore's memories, in their bytes and in their text alike."""

PARTITIONS = 128
SBUF_STRIDE, PSUM_STRIDE = 0x40000, 0x8000
"""The distance between the addresses of neighbouring partitions."""
PSUM_BASE = 0x2000000
"""Within a core, SBUF starts at 0 and PSUM here."""
PSUM_BANK_BYTES = 2048
CORE_BYTES = 0x4000000
"""A core's memories start at a multiple of this in the chip's address space."""
ON_CHIP_BIT = 37
"""Set in the physical address of a core's memory, and clear in that of HBM."""
