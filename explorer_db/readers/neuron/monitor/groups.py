"""Splits a report into its groups of metrics, and works out when it was made."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median_low
from typing import Any

from explorer_db.readers.neuron.monitor.reports import Report

DESCRIPTIONS = ("instance_info", "neuron_hardware_info", "neuron_k8s_info")
"""Parts of a report that describe the machine, and are no samples."""

_MAX_PERIOD_S = 10**7
_MAX_TIME_NS = 2**62
_NUMBER = re.compile(r"[0-9]{1,19}(\.[0-9]+)?([eE][-+]?[0-9]+)?")
# A list's items change places between reports, so they are keyed by these fields.
_LISTS = {
    "neuron_hw_counters": ("neuron_devices", "neuron_device_index"),
    "memory_used": ("loaded_models", "model_id"),
}


@dataclass(frozen=True)
class Group:
    """Metrics gathered together. `owner` names their process; it is empty for the host."""

    name: str
    values: dict[str, Any]
    owner: str = ""
    pid: int | None = None
    period_ns: int | None = None
    error: str | None = None
    numbers_as_text: int = 0  # Of its period and its pid.


def groups_of(report: Report) -> Iterator[Group]:
    """Yield the groups of the host and of each process, known or not."""
    runtimes = report.get("neuron_runtime_data")
    for index, runtime in enumerate(runtimes if isinstance(runtimes, list) else ()):
        if isinstance(runtime, dict):
            pid, is_text = _number(runtime.get("pid"))
            pid = pid if isinstance(pid, int) and 0 <= pid < 2**63 else None
            owner = f"runtime {index}" if pid is None else f"pid {pid}"
            yield from _groups_in(runtime.get("report"), "report", owner, pid)
            rest = {key: value for key, value in runtime.items() if key not in ("pid", "report")}
            yield replace(_group("neuron_runtime_data", rest, owner, pid), numbers_as_text=is_text)
    yield from _groups_in(report.get("system_data"), "system_data")
    known = ("neuron_runtime_data", "system_data", *DESCRIPTIONS)
    yield from _groups_in(
        {key: value for key, value in report.items() if key not in known}, "report"
    )


def _groups_in(part: Any, name: str, owner: str = "", pid: int | None = None) -> Iterator[Group]:
    if not isinstance(part, dict):
        return
    for key, values in part.items():
        if isinstance(values, dict):
            yield _group(key, values, owner, pid)
    if ungrouped := {key: value for key, value in part.items() if not isinstance(value, dict)}:
        yield _group(name, ungrouped, owner, pid)


def _group(name: str, values: dict[str, Any], owner: str, pid: int | None) -> Group:
    (period, is_text), error = _number(values.pop("period", None)), values.pop("error", None)
    is_period = isinstance(period, int | float) and 0 <= period < _MAX_PERIOD_S
    if name in _LISTS:
        field, key = _LISTS[name]
        items = values.get(field)
        if isinstance(items, list) and all(isinstance(item, dict) for item in items):
            values[field] = {
                str(item.pop(key, at)).removesuffix(".0"): item for at, item in enumerate(items)
            }
    period_ns = round(period * 1e9) if is_period else None
    return Group(name, values, owner, pid, period_ns, str(error) if error else None, is_text)


def _number(value: Any) -> tuple[Any, bool]:
    """Read a number that was saved as text, and say whether it was."""
    if isinstance(value, str) and (found := _NUMBER.fullmatch(value)):
        return float(value) if found[1] or found[2] else int(value), True
    return value, False


class Clock:
    """Counts from the log's start.

    A group's period is the time since that group was last gathered, which need not be the report
    before. A process's first period says nothing of the time between reports.
    """

    def __init__(self) -> None:
        self._now = 0
        self._last: dict[tuple[str, str], int] = {}

    def time_of(self, groups: list[Group]) -> int | None:
        """Return the time of the next report; None if it has no period."""
        periods = {(g.owner, g.name): g.period_ns for g in groups if g.period_ns and not g.error}
        if not periods:
            return None
        times = [self._last[key] + period for key, period in periods.items() if key in self._last]
        time = median_low(times) if times else self._now + max(periods.values())
        self._now = min(max(self._now, time), _MAX_TIME_NS)
        self._last |= dict.fromkeys(periods, self._now)
        return self._now
