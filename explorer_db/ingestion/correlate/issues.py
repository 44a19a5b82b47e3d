"""Says why a trace was not joined to a system trace, alike on one machine and on a cluster."""

from explorer_db.common.issues import Issue

NO_PROCESS = "neither it nor its name tells its host and process"


def no_executions_reason(process_id: int, nc_idx: int | None) -> str:
    """Return the reason for a device trace whose process no system trace recorded."""
    core = "" if nc_idx is None else f"core {nc_idx} of "
    return f"no system trace has executions of {core}its process, {process_id}"


def not_aligned(reason: str) -> Issue:
    """Return the issue of a device trace."""
    return Issue("not_aligned", "info", f"The device trace keeps its own clock: {reason}.")


def not_linked(*, is_ambiguous: bool = False) -> Issue:
    """Return the issue of a framework trace."""
    fits = "Several system traces fit" if is_ambiguous else "No system trace fits"
    message = f"{fits} its process and time, so its operators are not linked to executions."
    return Issue("not_linked", "info", message)
