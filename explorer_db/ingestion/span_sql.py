"""SQL over host spans, shared by correlation and deduplication."""

from collections.abc import Iterable, Sequence

from explorer_db.ingestion.loaded_trace import SPANS, LoadedTrace

UNIX_NS = 10**18
"""As in the Event view: no clock but Unix time reaches this."""

PROCESS_KEY = "hash(trace_id, instance_id, process_id)"
"""SQL for a key of a span's process, which joins faster than its parts and is never NULL."""


def with_spans(traces: Iterable[LoadedTrace], kind: str) -> list[LoadedTrace]:
    """Return the traces of a kind that have rows in SystemProfileEvents."""
    return [trace for trace in traces if trace.info.kind == kind and SPANS in trace.tables]


def spans_of(traces: Sequence[LoadedTrace]) -> str:
    """Return SQL for the traces' spans."""
    ids = ", ".join(str(trace.id) for trace in traces) or "NULL"
    columns = "*"
    if any(trace.traits.has_sequence_in_attributes for trace in traces):
        columns = """* REPLACE (coalesce(sequence_id,
            CASE WHEN contains(extra_attributes_json, '_seq') THEN TRY(coalesce(
                extra_attributes_json ->> 'nrta_seq_id', extra_attributes_json ->> 'nrt_sequence_id'
            )) END) AS sequence_id)"""
    return f"(SELECT {columns} FROM {SPANS} WHERE trace_id IN ({ids}))"


def only(value: str) -> str:
    """Return SQL for the value that a group agrees on. Where there are several, it is NULL."""
    return f"CASE WHEN min({value}) = max({value}) THEN min({value}) END"
