"""Builds the folder of a system profile by hand."""

from explorer_db.codecs.protobuf.messages import system_pb2 as pb

T = 1_760_000_000_000_000_001
START, STOP, INSTANT = 1, 2, 3
TYPES = [
    *("generic", "nrt_execute", "kbl_exec_pre", "nc_exec_running", "timestamp_sync_point"),
    *("nrt_dma_mem_alloc", "nrt_dma_mem_dealloc", "nc_model_switch", "nrt_tensor_allocate"),
]


def framed(messages):
    records = (message.SerializeToString() for message in messages)
    return b"".join(len(record).to_bytes(4, "little") + record for record in records)


def half(name, phase, time, tracking=0, fields=None, **attributes):
    return pb.Event(
        event_type=TYPES.index(name),
        phase=phase,
        timestamp=T + time,
        tracking_id=tracking,
        id=tracking if phase != STOP else 0,
        thread_id=5,
        attributes={key: str(value) for key, value in ({"nc_idx": 0} | attributes).items()},
        **(fields or {}),
    )


def span(name, start, end, tracking, stop=None, **attributes):
    core = {"nc_idx": attributes.get("nc_idx", 0)}
    return [
        half(name, START, start, tracking, **attributes),
        half(name, STOP, end, tracking, **core | (stop or {})),
    ]


def saved(folder, events, *, models=None, **fields):
    """Write trace_info.pb and ntrace.pb, and return the folder."""
    tables = {"ntrace_inspect_type": dict(enumerate(TYPES)), "system_trace": models or {}}
    defaults = {
        "arch": 2,
        "pid": 7,
        "instance_id": "i-1",
        "logical_nc_size": 2,
        "ntrace_events": {"count": len(events), "path": b"/elsewhere/ntrace.pb"},
        "system_trace_total_event_count": len(events),
        "interned_data": [
            {"category": name, "entries": {id: text.encode() for id, text in table.items()}}
            for name, table in tables.items()
        ],
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "trace_info.pb").write_bytes(pb.TraceInfo(**defaults | fields).SerializeToString())
    (folder / "ntrace.pb").write_bytes(framed(events))
    return folder
