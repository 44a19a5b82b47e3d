"""Makes a long PyTorch trace of a real one."""

import gzip
import json
import random
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

_IDS = ("External id", "correlation", "Ev Idx", "Sequence number")
_ID_STRIDE = 10**7
_QUOTED_TIME = re.compile(r'"(ts|dur)": "([\d.]+)"')


def repeated(path: Path, size: float, original: str) -> None:
    """Repeat the events, each time later, at another pace and under fresh ids."""
    trace = json.loads(gzip.decompress(Path(original).read_bytes()), parse_float=Decimal)
    events = trace.pop("traceEvents")
    work = [event for event in events if event["ph"] != "M" and isinstance(event["pid"], int)]
    first = min(event["ts"] for event in work)
    period = 2 * (max(event["ts"] + event.get("dur", 0) for event in work) - first)
    with path.open("w", encoding="utf-8") as file:
        file.write(json.dumps(trace, default=float)[:-1] + ', "traceEvents": [\n')
        file.write(",\n".join(map(_text, events)))
        copy = 0
        while file.tell() < size:
            copy += 1
            pace = Decimal(random.Random(copy).randrange(900_000, 1_100_000)) / 10**6
            moved = (_moved(event, copy, first, period, pace) for event in work)
            file.write(",\n" + ",\n".join(map(_text, moved)))
        file.write("\n]}")


def _moved(
    event: dict[str, Any], copy: int, first: Decimal, period: Decimal, pace: Decimal
) -> dict[str, Any]:
    def later(time: Decimal) -> Decimal:
        return round(first + copy * period + (time - first) * pace, 3)

    moved = event | {"ts": later(event["ts"])}
    if "dur" in event:
        moved["dur"] = later(event["ts"] + event["dur"]) - moved["ts"]
    if "id" in event:
        moved["id"] += copy * _ID_STRIDE
    if args := event.get("args"):
        moved["args"] = args | {key: args[key] + copy * _ID_STRIDE for key in _IDS if key in args}
    if event["name"].startswith("ProfilerStep#"):
        moved["name"] = f"ProfilerStep#{int(event['name'].partition('#')[2]) + copy * 1000}"
    return moved


def _text(event: dict[str, Any]) -> str:
    times = {key: str(event[key]) for key in ("ts", "dur") if key in event}
    return _QUOTED_TIME.sub(r'"\1": \2', json.dumps(event | times, default=float))
