"""Puts neuron-monitor's logs, which hold no date, on the Unix clock."""

from collections.abc import Sequence

from explorer_db.common.issues import Issue
from explorer_db.errors import warn
from explorer_db.ingestion.loaded_trace import LoadedTrace


def date_logs(traces: Sequence[LoadedTrace], start_ns: int | None) -> None:
    """Give each log the start that the user gave, or note that it has none."""
    logs = [trace for trace in traces if trace.info.kind == "monitor"]
    if start_ns is not None and not logs:
        warn("The monitor's start was not used, as no log of neuron-monitor was loaded.")
    for log in logs:
        log.epoch_offset_ns = start_ns
        if start_ns is None:
            message = "Times count from the log's start. Ingest it with --monitor-start to date it."
            log.report(Issue("no_epoch", "info", message))
