"""What the report keeps of a trace's diagnosis, once its graph is gone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from explorer_db.analysis.causal.causes.base import Thresholds, duration, percent
from explorer_db.analysis.causal.causes.idle import cores_in_use
from explorer_db.analysis.causal.causes.matmuls import only_transposes
from explorer_db.analysis.causal.diagnosis import NOTABLE_SHARE, Outcome, diagnose, first_together
from explorer_db.analysis.causal.kernel import Kernel, path_work
from explorer_db.common.arrays import to_numpy
from explorer_db.computed.causal.execution import Execution
from explorer_db.definitions.window import given

_TRAFFIC_RULES = {"spills", "reloads"}
_LIMITING_SHARE, _MINOR_SHARE = 0.5, 0.01
_MAX_UNKNOWN_SHARE = 0.5
_BOUND_SHARE = 0.75
_MAX_WORK, _MIN_WORK_SHARE = 3, 0.1
_COLLECTIVES = (
    "SELECT start_ts, end_ts FROM _device_collectives() WHERE end_ts > start_ts ORDER BY 1"
)
UNUSED_CORE = "The second core is unused."


@dataclass(frozen=True)
class Diagnosis:
    """Times are of one execution, and `time_ns` is what its savings are shares of.

    `together_ns` is the saving of the rules `first` at once. `replayed` has the rules whose saving
    is a replay. `transfers_ns` is the saving with no transfers at all, if they lack names.
    """

    execution: Execution
    time_ns: int
    outcomes: Mapping[str, Outcome]
    replayed: frozenset[str]
    first: Sequence[str]
    together_ns: int | None
    verdict: str
    unknown_ns: float
    unknown_share: float
    transfers_ns: int | None

    @property
    def shortfall(self) -> str | None:
        """Why it cannot be trusted: much of the path has no cause, and is not idle time either."""
        idle = (self.outcomes.get(rule) for rule in ("startup", "stalls"))
        idle_ns = sum(each.saving_ns or 0 for each in idle if each)
        if self.unknown_share < _MAX_UNKNOWN_SHARE or idle_ns >= self.unknown_ns / 2:
            return None
        return f"{percent(self.unknown_share)} of its critical path has no known cause."


def summarise(kernel: Kernel, thresholds: Mapping[str, Thresholds]) -> Diagnosis:
    """Diagnose a kernel."""
    outcomes, run = diagnose(kernel, thresholds), kernel.steps.execution
    is_whole = not given(kernel.trace.window).keys() - {"execution"}
    unknown_ns = float(kernel.lengths[kernel.recorded.path.is_unknown].sum())
    if collective_ns := _collective_ns(kernel) if unknown_ns else 0:
        unknown_ns -= collective_ns
        outcomes |= {
            rule: _beside_collectives(
                outcomes[rule], unknown_ns, limits["share"] * kernel.length_ns
            )
            for rule in ("startup", "stalls")
            if (limits := thresholds.get(rule)) and outcomes[rule].saving_ns
        }
    transfers = kernel.with_triggers(kernel.steps.is_transfer)
    verdict = [
        _limit(kernel, outcomes, collective_ns),
        _context(kernel, outcomes, is_whole, collective_ns),
    ]
    return Diagnosis(
        run,
        run.end - run.start if is_whole else kernel.length_ns,
        {r: replace(o, cause=replace(o.cause, change=None)) for r, o in outcomes.items()},
        frozenset(rule for rule, outcome in outcomes.items() if outcome.cause.change),
        *first_together(kernel, outcomes),
        " ".join(filter(None, verdict)),
        unknown_ns,
        unknown_ns / max(kernel.length_ns, 1),
        kernel.saving_ns(kernel.remove(transfers)) if _lacks_names(outcomes) else None,
    )


def runtime_share(kernel_ns: int, total_ns: int) -> str:
    """Say how much of the time is not the kernel's, unless that is next to none."""
    if kernel_ns >= total_ns or duration(kernel_ns) == duration(total_ns):
        return ""
    return (
        f"The kernel takes {duration(kernel_ns)} of {duration(total_ns)}; the runtime's "
        f"prologue and epilogue are the other {percent(1 - kernel_ns / total_ns)}."
    )


def _lacks_names(outcomes: Mapping[str, Outcome]) -> bool:
    return "spills" in outcomes and outcomes["spills"].cause.is_unknown


def _collective_ns(kernel: Kernel) -> float:
    """Return how much of the path's waiting of unknown cause is during a collective."""
    start, end = map(to_numpy, kernel.trace.rows(_COLLECTIVES).columns)
    if not len(start):
        return 0
    end = np.maximum.accumulate(end)
    start = np.maximum(start, np.append(start[0], end[:-1]))
    times = np.stack([start, end]).T.ravel()
    passed = np.cumsum(np.stack([np.zeros(len(start)), end - start]).T.ravel())
    path = kernel.recorded.path
    during = np.interp(path.end, times, passed) - np.interp(path.start, times, passed)
    return float(np.minimum(during, kernel.lengths)[path.is_unknown].sum())


def _beside_collectives(outcome: Outcome, left_ns: float, min_ns: float) -> Outcome:
    """Leave the waits for collectives to the rules that judge those."""
    if (outcome.saving_ns or 0) <= left_ns:
        return outcome
    evidence = f"Outside collectives, {duration(left_ns)} of the critical path have no known cause."
    cause = replace(outcome.cause, evidence=evidence, change=None)
    return Outcome(cause, round(left_ns) if left_ns > min_ns else None)


def _limit(kernel: Kernel, outcomes: Mapping[str, Outcome], collective_ns: float) -> str:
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
    if collective_ns >= _LIMITING_SHARE * whole:
        head = "Mostly waiting for collectives"
    elif kernel.path_ns.sum() + collective_ns < _LIMITING_SHARE * whole:
        head = "Mostly waiting, for something that the trace does not hold"
    elif unit_ns < _LIMITING_SHARE * whole:
        head = "No one unit limits it"
    elif unit == "DMA":
        head = f"Limited by DMA, which is {percent(unit_ns / whole)} of the critical path"
    else:
        is_bound = unit == "Tensor" and unit_ns >= _BOUND_SHARE * whole
        head = "Compute-bound" if is_bound else f"Mostly the {unit} engine"
        head = head if unit == "Tensor" else f"Limited by the {unit} engine"
    shown = [each for each in work[:_MAX_WORK] if each.ns >= _MIN_WORK_SHARE * whole] or work[:1]
    parts = ", ".join(f"{each.label} {percent(each.ns / whole)}" for each in shown)
    job = " Transposing is all that its matmuls do: that is the kernel's job." * only_transposes(
        kernel
    )
    path = "" if unit == "DMA" and head.startswith("Limited") else "on the critical path, "
    return f"{head}: {path}{parts}.{job}" if parts else f"{head}."


def _context(
    kernel: Kernel, outcomes: Mapping[str, Outcome], is_whole: bool, collective_ns: float
) -> str:
    run = kernel.steps.execution
    total = run.end - run.start
    parts = [runtime_share(kernel.length_ns, total)] if is_whole else []
    used = cores_in_use(kernel)
    is_half = len(used) == 1 and kernel.hardware.get("cores") == 2
    gains = [each.saving_ns or 0 for rule, each in outcomes.items() if rule != "core_balance"]
    best = max([*gains, round(collective_ns)])
    # Without names or sizes, any of the transfers may be needless.
    is_open = any(outcomes[rule].cause.is_unknown for rule in outcomes.keys() & _TRAFFIC_RULES)
    is_open &= kernel.share(kernel.steps.is_transfer) >= NOTABLE_SHARE
    # No change to the work before a wait of unknown cause shows a gain.
    is_open |= (
        kernel.lengths[kernel.recorded.path.is_unknown].sum() >= NOTABLE_SHARE * kernel.length_ns
    )
    if best < NOTABLE_SHARE * kernel.length_ns and not is_open:
        much = (
            "Little"
            if best >= _MINOR_SHARE * (total if is_whole else kernel.length_ns)
            else "Nothing"
        )
        parts.append(f"{much} to mend {'on this core' if is_half else 'in the kernel'}.")
    if is_half:
        parts.append(UNUSED_CORE)
    return " ".join(filter(None, parts))
