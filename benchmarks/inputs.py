"""Makes an input: `python -m benchmarks.inputs MAKER PATH MEGABYTES [ARGUMENT...]`."""

import json
import random
import sys
from pathlib import Path
from typing import Any

from benchmarks import ntff_inputs, pytorch_inputs
from benchmarks.harness import MB
from explorer_db.synth.workload import Workload
from tests.simulation.exports import write_device_json

_TIMES = ("timestamp", "start_ts", "end_ts", "trigger", "completion")
_IDS = ("id", "packet_aggregation_id")
_compact = json.JSONEncoder(separators=(",", ":")).encode


def synthetic(path: Path, size: float) -> None:
    """Write a device JSON with as many executions as fill the size."""
    probe = Workload(executions=4)
    write_device_json(probe, path)
    executions = round(probe.executions * size / path.stat().st_size)
    write_device_json(Workload(executions=max(1, executions)), path)


def real(path: Path, size: float, original: str) -> None:
    """Write a real device JSON with its timeline repeated: later, and under fresh ids."""
    export = json.loads(Path(original).read_bytes())
    copies = max(1, round(size / len(_compact(export))))
    period = export["metadata"][0]["last_hw_timestamp"] + 1
    with path.open("w", encoding="utf-8") as file:
        for position, (key, records) in enumerate(export.items()):
            file.write(f"{',' if position else '{'}{_compact(key)}:[")
            is_timeline = bool(records) and any(name in records[0] for name in _TIMES)
            for copy in range(copies if is_timeline else 1):
                mask = random.Random(copy).getrandbits(63)
                moved = [_moved(record, copy * period, mask) for record in records]
                file.write(("," if copy else "") + _compact(moved)[1:-1])
            file.write("]")
        file.write("}")


def _moved(record: dict[str, Any], shift: int, mask: int) -> dict[str, Any]:
    moved = record | {name: record[name] + shift for name in _TIMES if name in record}
    moved |= {name: record[name] ^ mask for name in _IDS if isinstance(record.get(name), int)}
    if record.get("predecessors"):
        moved["predecessors"] = [_moved(edge, shift, mask) for edge in record["predecessors"]]
    return moved


if __name__ == "__main__":
    maker, output, megabytes, *arguments = sys.argv[1:]
    makers: dict[str, Any] = {
        "synthetic": synthetic,
        "real": real,
        "pytorch": pytorch_inputs.repeated,
        "one-execution": ntff_inputs.one_execution,
        "real-ntff": ntff_inputs.real,
        "ranks": ntff_inputs.ranks,
    }
    makers[maker](Path(output), float(megabytes) * MB, *arguments)
