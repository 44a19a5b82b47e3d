"""The message and severity of each issue in a trace."""

from collections import Counter
from collections.abc import Iterator

from explorer_db.codecs.json.repair import REPAIRS
from explorer_db.common.issues import Issue

IssueCounts = Counter[str]
"""How often each code occurred."""

_REPAIRS = REPAIRS | {
    "time_as_text": "Times that were written as text were read as numbers.",
    "bad_value": "Top-level values that could not be read were skipped.",
    "bad_duration": "Spans with a negative or unreadable duration have no end.",
    "unclosed_span": "Spans that were never closed have no end.",
}
_UNFINISHED = "The file is cut off after its events, so a time base there may be lost."
_LOSSES = {
    "bad_record": "Records that could not be repaired were skipped.",
    "bad_time": "Events without a readable time are kept in ExtraRecord only.",
    "no_phase": "Records without a phase are kept in ExtraRecord only.",
    "unmatched_end": "End events without a beginning were skipped.",
    "cut_off": "The file is cut off. The whole events before the cut were kept.",
    "event_cap": "JAX's limit of 1,000,000 events was reached. Load the .xplane.pb instead.",
    "dropped_events": "The profiler says that it dropped device events. Capture fewer steps.",
}
_NOTES = {
    "unknown_phase": "Records of a phase that has no table are kept in ExtraRecord.",
    "empty_record": "Empty records were skipped.",
    "whole_trace_span": "The span that covers the whole trace is not work, and was left out.",
    "unlinked_flow": "Flow events without a partner, or outside any span, link nothing.",
}


def issues(counts: IssueCounts) -> Iterator[Issue]:
    """Yield an issue for each code that occurred."""
    for code, count in (+counts).items():
        if code in _NOTES:
            yield Issue(code, "info", _NOTES[code], count)
        elif code in _REPAIRS:
            yield Issue(code, "warning", _REPAIRS[code], count)
        elif code == "unfinished_file":
            yield Issue(code, "error", _UNFINISHED, count)
        else:
            yield Issue(code, "error", _LOSSES[code], count, loses_events=True)
