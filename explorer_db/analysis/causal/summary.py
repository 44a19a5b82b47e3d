"""What the report keeps of a trace's diagnosis, once its graph is gone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from explorer_db.analysis.causal.causes.base import Thresholds, duration, percent
from explorer_db.analysis.causal.causes.idle import cores_in_use
from explorer_db.analysis.causal.causes.matmuls import only_transposes
from explorer_db.analysis.causal.diagnosis import NOTABLE_SHARE, Outcome, diagnose, first_together
from explorer_db.analysis.causal.kernel import Kernel, path_work
from explorer_db.computed.causal.execution import Execution
from explorer_db.definitions.window import given

_LIMITING_SHARE, _MINOR_SHARE = 0.5, 0.01
_MAX_WORK, _MIN_WORK_SHARE = 3, 0.1


@dataclass(frozen=True)
class Diagnosis:
    """Times are of one execution, and `time_ns` is what its savings are shares of.

    `together_ns` is the saving of the rules `first` at once. `replayed` has the rules whose saving
    is a replay.
    """

    execution: Execution
    time_ns: int
    outcomes: Mapping[str, Outcome]
    replayed: frozenset[str]
    first: Sequence[str]
    together_ns: int | None
    verdict: str
    unknown_share: float


def summarise(kernel: Kernel, thresholds: Mapping[str, Thresholds]) -> Diagnosis:
    """Diagnose a kernel."""
    outcomes, run = diagnose(kernel, thresholds), kernel.steps.execution
    is_whole = not given(kernel.trace.window).keys() - {"execution"}
    unknown_ns = float(kernel.lengths[kernel.recorded.path.is_unknown].sum())
    return Diagnosis(
        run,
        run.end - run.start if is_whole else kernel.length_ns,
        {r: replace(o, cause=replace(o.cause, change=None)) for r, o in outcomes.items()},
        frozenset(rule for rule, outcome in outcomes.items() if outcome.cause.change),
        *first_together(kernel, outcomes),
        " ".join(filter(None, [_limit(kernel, outcomes), _context(kernel, outcomes, is_whole)])),
        unknown_ns / max(kernel.length_ns, 1),
    )


def _limit(kernel: Kernel, outcomes: Mapping[str, Outcome]) -> str:
    if (startup := outcomes.get("startup")) and startup.saving_ns:
        row = startup.cause.row
        return (
            f"Dominated by start-up: the device is idle for {percent(row['idle_share'])} of the "
            f"kernel's {duration(kernel.length_ns)}, before it begins to compute. The work itself "
            f"takes {duration(row['rest_ns'])}."
        )
    work, whole = path_work(kernel.recorded, kernel.path_ns), max(kernel.length_ns, 1)
    units: Counter[str] = Counter()
    for each in work:
        units[each.unit] += round(each.ns)
    unit, unit_ns = next(iter(units.most_common()), ("", 0))
    if kernel.path_ns.sum() < _LIMITING_SHARE * whole:
        head = "Mostly waiting, for something that the trace does not hold"
    elif unit_ns < _LIMITING_SHARE * whole:
        head = "No one unit limits it"
    elif unit == "DMA":
        head = f"Limited by DMA, which is {percent(unit_ns / whole)} of the critical path"
    else:
        head = "Compute-bound" if unit == "Tensor" else f"Limited by the {unit} engine"
    shown = [each for each in work[:_MAX_WORK] if each.ns >= _MIN_WORK_SHARE * whole] or work[:1]
    parts = ", ".join(f"{each.label} {percent(each.ns / whole)}" for each in shown)
    job = " Transposing is all that its matmuls do: that is the kernel's job." * only_transposes(
        kernel
    )
    path = "" if unit == "DMA" and head.startswith("Limited") else "on the critical path, "
    return f"{head}: {path}{parts}.{job}" if parts else f"{head}."


def _context(kernel: Kernel, outcomes: Mapping[str, Outcome], is_whole: bool) -> str:
    run, parts = kernel.steps.execution, []
    total = run.end - run.start
    if is_whole and kernel.length_ns < total:
        parts.append(
            f"The kernel takes {duration(kernel.length_ns)} of {duration(total)}; the runtime's "
            f"prologue and epilogue are the other {percent(1 - kernel.length_ns / total)}."
        )
    used = cores_in_use(kernel)
    is_half = len(used) == 1 and kernel.hardware.get("cores") == 2
    gains = [each.saving_ns or 0 for rule, each in outcomes.items() if rule != "core_balance"]
    if (best := max(gains, default=0)) < NOTABLE_SHARE * kernel.length_ns:
        much = (
            "Little"
            if best >= _MINOR_SHARE * (total if is_whole else kernel.length_ns)
            else "Nothing"
        )
        parts.append(f"{much} to mend{' on this core' * is_half}.")
    if is_half:
        parts.append("The second core is unused.")
    return " ".join(parts)
