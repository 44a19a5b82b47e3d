"""What the runtime allocates HBM for."""

USAGE_TYPES = {
    "generic": "Generic",
    "pe": "Tensor Instructions",
    "act": "Scalar Instructions",
    "pool": "GpSimd Instructions",
    "io": "IO",
    "spill": "DRAM Spill",
    "weight": "Weights",
    "dma rings": "DMA Rings",
    "profiler buffers": "Profiler Buffers",
    "act table": "Scalar Table",
    "dve": "Vector Instructions",
    "sp": "Sync Instructions",
    "shared scratchpad": "Shared Scratchpad",
    "tensor": "Tensors",
    "ucode": "Ucode lib",
    "pool stdio": "GpSimd STDIO",
    "collectives": "Collectives",
    "scratchpad": "Scratchpad",
    # An NTFF of version 4 has numbers, for the categories up to here.
    "xt cc": "XT CC (unused)",
    "dma rings runtime": "DMA Rings Runtime",
    "dma rings spill": "DMA Rings Spill",
    "dma rings io": "DMA Rings IO",
    "dma rings collectives": "DMA Rings Collectives",
}
"""The vendor's name for each of the runtime's."""
