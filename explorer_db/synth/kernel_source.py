"""The source of the demo's kernel, as pseudo-code whose lines are those that its trace names."""

from pathlib import Path

from explorer_db.synth.program import SOURCE_FILE

_SHARED = '''\
"""A linear layer and its activation, silu(weights.T @ inputs), a tile at a time.

This is pseudo-code for a synthetic capture of explorer-db, and is never compiled or run.
The arguments are in HBM. `load` brings a tile into SBUF, and `store` sends one back.
"""

TILES = range(24)


def matmul_silu(weights, inputs, outputs):
    w = load(weights)
    def linear(tile):
        x = load(inputs[tile])
        # The Tensor engine leaves the product in PSUM.
        # The Vector engine moves it to SBUF as it scales it.
        product = matmul(w, x)
        return scale(product)
    def activate(y): return silu(y)
    def finish(tile, y): store(outputs[tile], activate(y))
'''
_TWO_PASSES = """\
    for tile in TILES: store(scratch("hidden")[tile], linear(tile))
    # The activation is a second pass.
    for tile in TILES: finish(tile, load(scratch("hidden")[tile]))
"""
_ONE_PASS = """\
    for tile in TILES: finish(tile, linear(tile))
"""


def write_source(root: Path, *, fixed: bool = False) -> None:
    """Write the kernel that spills, or the `fixed` one, under a source root."""
    path = root / SOURCE_FILE
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_SHARED + (_ONE_PASS if fixed else _TWO_PASSES), encoding="utf-8")
