"""The parameters that choose a part of each device trace, which `@window` declares."""

from collections.abc import Mapping

from explorer_db.definitions.parameters import Parameter

Window = Mapping[str, int | str | None]

PARAMETERS = {
    name: Parameter(name, type, default, False, description, unit)
    for name, type, default, unit, description in (
        ("start_ts", "BIGINT", None, "ns", "Where the window starts, on each trace's own clock."),
        ("end_ts", "BIGINT", None, "ns", "Where it ends; this instant is outside it."),
        (
            "execution",
            "BIGINT",
            None,
            None,
            "Only this execution of each device trace, counted from 0.",
        ),
        (
            "kernel",
            "BOOLEAN",
            False,
            None,
            "Only the kernel of each execution, without the runtime's set-up and wind-down.",
        ),
        ("region", "VARCHAR", None, None, "Only while this NKI region, kernel or call site ran."),
    )
}

ARGUMENTS = ", ".join(f"${name}" for name in PARAMETERS)
"""What `$window` stands for."""

TIMES = ("start_ts", "end_ts", "execution")
"""These mean the window in any query. `kernel` and `region` may be a query's own parameters."""


def given(window: Window) -> dict[str, int | str]:
    """Return the parts of a window that are set, if only to 0."""
    return {k: value for k, value in window.items() if value is not None and value is not False}


def describe_span(window: Window) -> str:
    """Say what the figures of device traces cover."""
    parts = given(window)
    if "region" in parts:
        span = f"the region {parts['region']}"
    elif "kernel" in parts:
        span = "the kernel alone"
    else:
        span = "the kernel and the runtime around it"
    bounds = [f"{name} {parts[name]}" for name in TIMES if name in parts]
    return span + (f", within {', '.join(bounds)}" if bounds else "")
