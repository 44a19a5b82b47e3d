"""What the JSON reader needs to know of a trace to recover from damage in it."""

import re
from collections import Counter

from explorer_db.codecs.json.repair import Landmarks
from explorer_db.codecs.json.stream import Recovery

EVENTS = "traceEvents"
LANDMARKS = Landmarks(
    record_start=rb'\{\s*+(?="args"\s*:|(?:"[^{}]{0,4096}?)??"ph"\s*:)',
    marker=b"ph",
    fields=[b"ph", b"pid", b"tid", b"ts", b"dur", b"cat", b"name", b"args"],
    required=[b"ph", b"ts", b"pid", b"tid"],
)

_NEEDED_KEY = re.compile(rb'"(?:traceEvents|baseTimeNanoseconds|distributedInfo)"\s*:')


def recovery(counts: Counter[str]) -> Recovery:
    """Have damage repaired or skipped, and added to `counts`."""
    return Recovery(EVENTS, _NEEDED_KEY, LANDMARKS, counts)
