"""Refuses a window that no trace has, which would only give no rows."""

from collections.abc import Callable, Mapping
from typing import Any

from explorer_db.errors import NotFoundError, UsageError, did_you_mean, some

Fetch = Callable[[str, Mapping[str, object]], list[tuple[Any, ...]]]

_UNKNOWN_KERNEL = (
    "It takes every instruction of an execution, from a raw trace or from an export that was made "
    "with the NEFF."
)


def check_window(fetch: Fetch, window: Mapping[str, object]) -> list[str]:
    """Raise if no trace has the window. Return a notice if only some do."""
    execution, region = window.get("execution"), window.get("region")
    if isinstance(execution, int):
        _check_execution(fetch, execution)
    if region is None and not window.get("kernel"):
        return []
    traces = fetch(
        "SELECT name, trace_id IN (SELECT trace_id FROM _windows(NULL, NULL, $run, true, $region)) "
        "FROM Trace WHERE kind = 'device' ORDER BY name",
        {"run": execution, "region": region},
    )
    lacking = [name for name, has_window in traces if not has_window]
    if not traces:
        raise UsageError("Only a device trace has a kernel or regions, and none is open.")
    if region is not None and len(lacking) == len(traces):
        raise NotFoundError(_no_region(fetch, str(region), execution))
    if len(lacking) == len(traces):
        raise UsageError(f"The kernel's window is unknown in {some(lacking)}. {_UNKNOWN_KERNEL}")
    what = "The kernel's window is unknown" if region is None else f"There is no region {region}"
    return [f"{what} in {some(lacking)}, for which there are no figures."] if lacking else []


def _check_execution(fetch: Fetch, wanted: int) -> None:
    [(last,)] = fetch(
        "SELECT max(execution_index) FROM ExecutionInfo "
        "WHERE execution_end_ts > execution_start_ts",
        {},
    )
    if last is None:
        raise UsageError(
            "No open trace says when its executions ran. Give a window of time instead."
        )
    if not 0 <= wanted <= last:
        raise UsageError(f"There is no execution {wanted}. They are numbered 0 to {last}.")


def _no_region(fetch: Fetch, region: str, execution: object) -> str:
    rows = fetch("SELECT DISTINCT unnest(names) FROM _region_spans() ORDER BY ALL", {})
    names = [name for (name,) in rows if name is not None]
    if region in names:
        return f"The region {region} did not run in execution {execution}."
    if not names:
        return (
            "No open trace has NKI regions or call sites. Compile with NKI_DEBUG_INFO=True and "
            "keep the NEFF. The labels of regions come only from the vendor's export."
        )
    advice = did_you_mean(region, names) or " The queries `regions` and `call_sites` list them."
    return f"There is no region, kernel or call site named {region}.{advice}"
