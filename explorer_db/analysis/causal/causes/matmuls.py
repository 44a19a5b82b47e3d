"""Work of the Tensor engine that is needless or slow."""

import numpy as np

from explorer_db.analysis.causal.causes.base import Cause, Thresholds, duration, on_path, percent
from explorer_db.analysis.causal.kernel import Kernel
from explorer_db.analysis.templates import counted
from explorer_db.common.arrays import to_numpy
from explorer_db.computed.causal.replay import Floats
from explorer_db.computed.causal.steps import NONE, Flags, Steps

_SIDE = 128
_MIN_CYCLES = 64
"""By AWS's architecture guide, a matmul of fewer columns takes as long as one of this many."""
_ONLY_TRANSPOSES = 0.99
_FP32_FACTOR, _FP32_TRANSPOSE_FACTOR = 4, 2
_NARROW = ("bf16", "fp16", "fp8e3", "fp8e4", "fp8e5")
_INPUT_WIDTH = """
SELECT sum(size) / sum(list_product(regexp_extract_all(shape, '\\d+')::DOUBLE[]))
FROM TensorInfo WHERE type = 'IN' AND size > 0 AND regexp_matches(shape, '\\d')
"""
_NARROW_BYTES = 2.5
_THROTTLES = """
SELECT coalesce(pcore_idx, 0), "timestamp", "timestamp" + duration, k, n FROM Throttle
WHERE (k < n OR type LIKE 'unknown%') AND k > 0 AND n > 0
    AND "timestamp" < {1} AND "timestamp" + duration > {0}
ORDER BY "timestamp"
"""
_NO_MATMULS = Cause("There are no matmuls.")
_NEEDS_KINDS = Cause(
    "It needs to know which matmuls are transposes: give the NTFF with its NEFF.", is_unknown=True
)


def only_transposes(kernel: Kernel) -> bool:
    """Tell whether the Tensor engine does nothing else, so that they are the kernel's job."""
    matmuls = _matmuls(kernel)
    return (
        bool(matmuls.any())
        and _flops_share(kernel, kernel.steps.flags("is_transpose")) >= _ONLY_TRANSPOSES
    )


def transposes(kernel: Kernel, limits: Thresholds, _free: Flags) -> Cause:
    """Transposes that serve other matmuls."""
    steps, matmuls = kernel.steps, _matmuls(kernel)
    if not matmuls.any():
        return _NO_MATMULS
    if (steps.numbers("is_transpose")[matmuls] == NONE).all():
        return _NEEDS_KINDS
    if only_transposes(kernel):
        return Cause("Every matmul is a transpose, so transposing is the kernel's job.")
    chosen = matmuls & steps.flags("is_transpose")
    work, share = _with_weights(steps, chosen) > 0, _flops_share(kernel, chosen)
    evidence = (
        f"{counted(int(chosen.sum()), 'transpose')} are {percent(share)} of the engine's "
        f"FLOPs, and {on_path(kernel, work)}."
    )
    row = {"transpose_share": share, "raw_flops": int(steps.numbers("raw_flops")[matmuls].sum())}
    if max(share, kernel.share(work)) <= limits["share"]:
        return Cause(evidence, row=row)
    place = kernel.place(None, work)
    return Cause(
        evidence, kernel.remove(work), row | place | {"place": place["place"] or "Tensor MATMUL"}
    )


def fp32_matmuls(kernel: Kernel, limits: Thresholds, _free: Flags) -> Cause:
    """Matmuls in fp32, in a kernel whose inputs are narrower."""
    steps, matmuls = kernel.steps, _matmuls(kernel)
    if not matmuls.any():
        return _NO_MATMULS
    if (steps.dtype.codes[matmuls] == 0).all():
        return Cause("It needs the matmuls' data types.", is_unknown=True)
    chosen = matmuls & steps.dtype.among(["fp32"])
    share = _flops_share(kernel, chosen)
    if share <= limits["share"]:
        return Cause(f"{percent(share)} of the matmuls' FLOPs are in fp32.")
    width = kernel.trace.rows(_INPUT_WIDTH)[0][0].as_py()
    if width is None and not (matmuls & steps.dtype.among(_NARROW)).any():
        return Cause(
            "It needs the types of the inputs: give the NTFF with its NEFF.", is_unknown=True
        )
    if width is not None and width > _NARROW_BYTES:
        return Cause("The matmuls are in fp32, as the inputs are.")
    factors = np.where(steps.flags("is_transpose"), _FP32_TRANSPOSE_FACTOR, _FP32_FACTOR)
    factor = _with_weights(steps, chosen * factors)
    narrow = next(iter(kernel.longest(steps.dtype, matmuls & steps.dtype.among(_NARROW))), None)
    evidence = (
        f"{'The inputs are' if width else 'Other matmuls are in'} {narrow or 'narrower'}, yet "
        f"{percent(share)} of the matmuls' FLOPs run in fp32, at a quarter of the rate. Those "
        f"matmuls are {on_path(kernel, factor > 0)}."
    )
    row = kernel.place("Tensor MATMUL in fp32", factor > 0) | {"fp32_share": share}
    return Cause(evidence, kernel.speed_up(factor > 0, np.maximum(factor, 1)), row)


def tensor_efficiency(kernel: Kernel, limits: Thresholds, _free: Flags) -> Cause:
    """Matmuls that leave rows or columns of the array empty, or stream little through it."""
    steps = kernel.steps
    matmuls = _matmuls(kernel) & ~steps.flags("is_transpose")
    if not matmuls.any():
        return Cause("There are no matmuls but transposes.")
    rows, streamed = steps.numbers("partitions"), steps.numbers("elements")
    if (
        known := matmuls & (rows > 0) & (streamed > 0) & (steps.numbers("raw_flops") > 0)
    ).sum() == 0:
        return Cause("It needs the shapes of the matmuls.", is_unknown=True)
    # An export may halve the raw FLOPs of fp32, but not the weighted ones.
    weighted = steps.numbers("adjusted_flops")
    flops = np.where(
        steps.dtype.among(["fp32"]) & (weighted > 0), weighted // 2, steps.numbers("raw_flops")
    )
    columns = np.maximum(flops, steps.numbers("raw_flops")) // (2 * rows * streamed).clip(1)
    fill = np.where(known, (rows.clip(1, _SIDE) * columns.clip(1, _SIDE)) / _SIDE**2, 1)
    useful = np.where(known, fill * streamed.clip(1, _MIN_CYCLES) / _MIN_CYCLES, 1)
    chosen = known & (useful <= limits["efficiency"])
    if not chosen.any():
        return Cause(f"The emptiest tile fills {percent(float(fill.min()))} of the array.")
    shapes = (rows << 40 | columns << 20 | streamed)[chosen]
    kinds, member = np.unique(shapes, return_inverse=True)
    shape = int(kinds[np.argmax(np.bincount(member, kernel.path_ns[chosen] + 1e-9))])
    own = chosen & ((rows << 40 | columns << 20 | streamed) == shape)
    tile = f"K={shape >> 40} M={shape >> 20 & 0xFFFFF} N={shape & 0xFFFFF}"
    factor = _with_weights(steps, chosen / useful)
    filled, is_short = float(fill[own][0]), bool(streamed[own][0] < _MIN_CYCLES)
    evidence = f"Tiles of {tile} fill {percent(filled)} of the array"
    evidence += f", and each takes as long as one of N={_MIN_CYCLES}" * is_short
    evidence += f". Matmuls that use little of it are {on_path(kernel, factor > 0)}."
    row = kernel.place(f"matmuls of {tile}", own) | {"tile": tile, "fill": filled}
    return Cause(
        evidence,
        kernel.speed_up(factor > 0, np.maximum(factor, 1)),
        row | {"is_narrow": filled < 1, "is_short": is_short},
        is_bound=is_short,
    )


def throttling(kernel: Kernel, limits: Thresholds, _free: Flags) -> Cause:
    """Matmuls that ran under a cap on the engine's rate."""
    steps, matmuls = kernel.steps, _matmuls(kernel)
    if not matmuls.any():
        return _NO_MATMULS
    core, start, end, k, n = map(
        to_numpy, kernel.trace.rows(_THROTTLES.format(*steps.window)).columns
    )
    factors = np.zeros(len(steps))
    for each in np.unique(core):
        own, ran = core == each, np.flatnonzero(matmuls & (steps.core == each))
        cap = np.searchsorted(start[own], steps.start[ran], side="right") - 1
        factors[ran] = (n / k)[own][cap] * ((cap >= 0) & (steps.start[ran] < end[own][cap]))
    factor = _with_weights(steps, factors)
    lost = float(kernel.path_ns[factor > 1] @ (1 - 1 / factor[factor > 1]))
    evidence = f"Caps on its rate cost the Tensor engine {duration(lost)} of the critical path."
    if lost <= limits["share"] * kernel.length_ns:
        if kernel.share(factor == 1) > limits["share"]:
            return Cause(
                "The engine was throttled, and the trace does not say by how much.", is_unknown=True
            )
        return Cause(evidence)
    worst = int(np.argmax(np.bincount(steps.core, kernel.path_ns * (factor > 1))))
    row = {"place": f"Tensor engine of physical core {worst}", "lowest_limit": 1 / factor.max()}
    evidence += f" The lowest is {percent(1 / factor.max())}."
    return Cause(
        evidence, kernel.speed_up(factor > 1, np.maximum(factor, 1)), row | {"engine": "Tensor"}
    )


def _matmuls(kernel: Kernel) -> Flags:
    return kernel.steps.opcode.where(lambda name: name.startswith("MATMUL")) & kernel.focus


def _flops_share(kernel: Kernel, chosen: Flags) -> float:
    flops = kernel.steps.numbers("raw_flops").clip(0) * _matmuls(kernel)
    return float(flops[chosen].sum() / max(flops.sum(), 1))


def _with_weights(steps: Steps, values: Floats | Flags) -> Floats:
    """Give each LDWEIGHTS the value of the matmul after it."""
    result = values.astype(float)
    loads = steps.opcode.where(lambda name: name.startswith("LDWEIGHTS"))
    matmuls = steps.opcode.where(lambda name: name.startswith("MATMUL"))
    for core in np.unique(steps.core[matmuls]):
        own, after = (np.flatnonzero(each & (steps.core == core)) for each in (loads, matmuls))
        result[own] = np.append(result[after], 0)[np.searchsorted(after, own)]
    return result
