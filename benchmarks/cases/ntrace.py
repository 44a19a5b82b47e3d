"""4 million events of ntrace.pb: an ingest against a protobuf loop that only makes rows of them."""

import sys
from collections.abc import Iterator, MutableMapping
from pathlib import Path

from benchmarks.harness import MB, PYTHON, Bench, measure
from benchmarks.table import Row, memory_under, time_at_most
from tests.captures import CAPTURES

_EVENTS = 4_000_000  # Four cores with full buffers.
_REAL = CAPTURES / "system/trn2-moe"
_SECOND_CORE_BYTES = 2_000_000  # In this trace, only second physical cores hold less.
_LOOP = """
import gc, os, struct, sys
from explorer_db.codecs.protobuf.messages.system_pb2 import Event
gc.disable()  # It would only look through the rows again and again.
with open(sys.argv[1], "rb") as file:
    data = file.read()
rows, at = [], 0
while at < len(data):
    (length,) = struct.unpack_from("<I", data, at)
    at += 4 + length
    event = Event.FromString(data[at - length : at])
    rows.append({
        "timestamp": event.timestamp, "event_type": event.event_type, "id": event.id,
        "thread_id": event.thread_id, "phase": event.phase, "tracking_id": event.tracking_id,
        "attributes": dict(event.attributes),
    })
os._exit(0)  # Freeing millions of objects is no part of making them.
"""


def run(bench: Bench) -> Iterator[Row]:
    """Measure both on a real trace that is repeated."""
    if not _REAL.exists():
        print("No real captures (set REFERENCE_DATA): ntrace is left out.", file=sys.stderr)
        return
    events = round(_EVENTS * bench.scale)
    folder = bench.work / f"ntrace-{events}"
    if not (folder / "trace_info.pb").exists():
        print(f"Making {folder}", file=sys.stderr)
        measure([PYTHON, "-m", "benchmarks.cases.ntrace", folder, str(events)])
    path = folder / "ntrace.pb"
    label = f"real, repeated, {events:,} events, {path.stat().st_size / MB:.0f} MB"
    baseline = measure([PYTHON, "-c", _LOOP, path])
    yield Row(label, "protobuf loop", baseline)
    ours = bench.ingest(folder)
    targets = time_at_most(0.5, ours, baseline), memory_under(800, ours)
    yield Row(label, "explorer-db ingest", ours, targets)


class _Held:
    """Keeps the running totals of HBM growing from one copy to the next."""

    def __init__(self) -> None:
        self._totals: dict[tuple[object, ...], int] = {}
        self._call: dict[str, str] = {}

    def carry_on(self, values: MutableMapping[str, str]) -> None:
        if "usage_type" in values:
            self._call = dict(values)
        elif "total_bytes" in values and self._call["is_nc_hbm"] == "1":
            change = int(values.get("allocated_bytes", 0)) - int(values.get("freed_bytes", 0))
            core = (values["nc_idx"], int(values["total_bytes"]) < _SECOND_CORE_BYTES)
            category = (*core, self._call["usage_type"])
            for name, key in (("total_bytes", core), ("usage_type_total_bytes", category)):
                self._totals[key] = self._totals.get(key, int(values[name]) - change) + change
                values[name] = str(self._totals[key])


def _write(folder: Path, count: int) -> None:
    """Repeat the real events: later and slower or faster, with fresh ids, sizes and addresses."""
    import random

    from explorer_db.codecs.protobuf.messages.system_pb2 import Event, TraceInfo
    from explorer_db.readers.neuron.system.frames import first_records

    [original] = _REAL.iterdir()
    records = list(first_records((original / "ntrace.pb").read_bytes()))
    times = [Event.FromString(record).timestamp for record in records]
    copies, start, period = max(1, count // len(records)), min(times), 2 * (max(times) - min(times))
    held = _Held()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "ntrace.pb").open("wb") as file:
        for copy in range(copies):
            chance = random.Random(copy)
            pace, step = chance.uniform(0.8, 1.8), chance.randrange(1 << 24) * 64
            for event in map(Event.FromString, records):
                event.timestamp = start + copy * period + round((event.timestamp - start) * pace)
                event.id += copy * len(records)
                event.tracking_id += copy * len(records)
                values = event.attributes
                for name in values.keys() & {"mem_handle", "nc_timestamp_ns"}:
                    values[name] = str(int(values[name]) + step)
                if "physical_address" in values:
                    values["physical_address"] = hex(int(values["physical_address"], 16) + step)
                held.carry_on(values)
                if "exec_id" in values:
                    values["exec_id"] = str(copy + 1)
                file.write(event.ByteSize().to_bytes(4, "little") + event.SerializeToString())
    info = TraceInfo.FromString((original / "trace_info.pb").read_bytes())
    info.ntrace_events.count = info.system_trace_total_event_count = copies * len(records)
    (folder / "trace_info.pb").write_bytes(info.SerializeToString())


if __name__ == "__main__":
    _write(Path(sys.argv[1]), int(sys.argv[2]))
