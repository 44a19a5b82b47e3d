"""HbmAllocation, and the saved queries on it."""

import json
from collections import Counter

import pytest

import explorer_db
from explorer_db.codecs.protobuf.messages import system_pb2 as pb
from tests.captures import CAPTURES
from tests.queries.database import records, run
from tests.readers.neuron.system.folders import START, TYPES, T, saved, span

PLACE = {"is_nc_hbm": 1, "mla_idx": 0, "hbm_idx": 1, "usage_type": "weight"}


def alloc(time, address, size, code=0, **place):
    result = {"allocated_bytes": size, "physical_address": hex(address), "return_code": code}
    return span("nrt_dma_mem_alloc", time, time + 1, time, result, **PLACE | place)


def free(time, address, lasts=1, **place):
    place = PLACE | {"physical_address": hex(address)} | place
    return span("nrt_dma_mem_dealloc", time, time + lasts, time, **place)


EVENTS = [
    *free(1, 0x10),  # Of an allocation before the trace.
    *alloc(10, 0x10, 5),
    *alloc(12, 0x10, 7, hbm_idx=2, code=2),
    *alloc(14, 0x10, 99, code=12),
    *alloc(16, 0x20, 99, is_nc_hbm=0),
    *free(20, 0x10, lasts=9),
    *alloc(22, 0x10, 6, usage_type="new kind"),  # Before that release has returned.
    *span("nrt_execute", 30, 50, 30),
]


def as_pb(folder):
    return saved(folder, EVENTS)


def as_runtime_json(folder):
    events = [
        {"event_type": TYPES[each.event_type], "phase": "start" if each.phase == START else "stop"}
        | {"timestamp_ns": each.timestamp, "tracking_id": each.tracking_id}
        | {"data": {k: int(v) if v.isdecimal() else v for k, v in each.attributes.items()}}
        for each in EVENTS
    ]
    (folder / "events.json").write_text(json.dumps({"events": events}))
    return folder


def as_system_json(folder):
    events = [
        {"name": TYPES[start.event_type], "timestamp": start.timestamp}
        | {"duration": stop.timestamp - start.timestamp, **start.attributes, **stop.attributes}
        for start, stop in zip(EVENTS[::2], EVENTS[1::2], strict=True)
    ]
    (folder / "system_profile.json").write_text(json.dumps({"trace_event": events}))
    return folder


@pytest.mark.parametrize("write", [as_pb, as_runtime_json, as_system_json])
def test_an_allocation_lasts_until_its_address_is_released(tmp_path, write):
    with explorer_db.open(write(tmp_path)) as profile:
        assert profile.page_sql(
            f"SELECT start_ts - {T}, end_ts - {T}, start_address, end_address, hbm_idx, "
            "usage_type, never_freed FROM HbmAllocation ORDER BY 1"
        ).rows == [
            [11, 29, 16, 21, 1, "Weights", False],
            [13, 50, 16, 23, 2, "Weights", True],
            [23, 50, 16, 22, 1, "new kind", True],
        ]


# As the vendor writes it, without never_freed. 1,000 bytes are from before the trace, until 25.
EXPORTED = {
    "Trace": ("trace_id name kind instance_id", (1, "a", "system", "i")),
    "SystemProfileEvents": ("trace_id start_ts end_ts", (1, 0, 50)),
    "HbmAllocation": (
        "trace_id device_idx hbm_idx start_ts end_ts start_address end_address usage_type",
        (1, 0, 0, 10, 20, 0, 100, "Tensors"),
        (1, 0, 0, 20, 50, 0, 60, "Weights"),
        (1, 0, 0, 30, 50, 60, 130, "Weights"),
    ),
}
TOTALS = (
    "trace_id instance_id device_idx hbm_idx timestamp total_bytes",
    *((1, "i", 0, 0, *each) for each in ((10, 1100), (20, 1060), (25, 60), (30, 130))),
)


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, [("Weights", 2, 130, 30)]),
        (
            {"SystemProfileHbmUsage": TOTALS},
            [("Not traced", None, 1000, 10), ("Tensors", 1, 100, 10)],
        ),
    ],
)
def test_the_peak_is_that_of_the_runtimes_totals_where_there_are_any(more, expected):
    columns = ("category", "allocations", "held_bytes", "peak_ts")
    found = records(run("memory_holders", EXPORTED | more))
    assert [tuple(map(row.get, columns)) for row in found] == expected


def test_what_an_export_holds_to_its_end_is_never_freed():
    assert run("memory_unfreed", EXPORTED).fetchall() == [
        ("a", "hbm", "i device 0 hbm 0", "Weights", None, 2, 130, 0, 20, 30, True)
    ]


@pytest.mark.real
def test_real_allocations_are_the_runtimes_and_follow_its_totals():
    folder = CAPTURES / "system/trn2-moe"
    data, at, calls = next(folder.rglob("ntrace.pb")).read_bytes(), 0, {}
    while at < len(data):
        start, at = at + 4, at + 4 + int.from_bytes(data[at : at + 4], "little")
        event = pb.Event.FromString(data[start:at])
        calls.setdefault(event.tracking_id, {}).update(event.attributes)
    made, freed = (
        Counter(
            (int(call["physical_address"], 16), int(call[size]))
            for call in calls.values()
            if size in call and call["is_nc_hbm"] == "1"
        )
        for size in ("allocated_bytes", "freed_bytes")
    )
    filters = explorer_db.Filters(ignore_device_profile=True)
    with explorer_db.open(folder, filters=filters) as profile:
        ranges = "SELECT start_address, end_address - start_address FROM HbmAllocation WHERE "
        for condition, expected in (("true", made), ("NOT never_freed", freed)):
            assert Counter(map(tuple, profile.page_sql(ranges + condition).rows)) == expected
        assert profile.page_sql("""
            SELECT count(*) FROM HbmAllocation a JOIN HbmAllocation b
            ON a.start_address <= b.start_address AND b.start_address < a.end_address
                AND a.start_ts < b.end_ts AND b.start_ts < a.end_ts AND a.start_ts <> b.start_ts
        """).rows == [[0]]
        # On each stack, what the runtime's total holds beyond these rows never changes.
        assert profile.page_sql("""
            SELECT hbm_idx, count(DISTINCT total_bytes - (
                SELECT sum(end_address - start_address) FROM HbmAllocation a
                WHERE a.hbm_idx = u.hbm_idx AND start_ts <= u.timestamp
                    AND (never_freed OR u.timestamp < end_ts)
            )) FROM SystemProfileHbmUsage u GROUP BY 1 ORDER BY 1
        """).rows == [[stack, 1] for stack in range(4)]
