"""A million events of a JAX trace: an ingest against `xprof create_events_db`."""

import random
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import MB, PYTHON, Bench, Measurement, measure, median
from benchmarks.peers import peer_python
from benchmarks.table import Row, time_at_most
from tests.captures import CAPTURES

_EVENTS = 1_000_000
_REAL = CAPTURES / "framework/jax/jax_mlp.xplane.pb"
_REAL_EVENTS = 1679
_PERIOD_PS = 120 * 10**9  # Twice the real trace's length.
_ROUNDS = 3
_XPROF = "xprof==2.24.4"


def run(bench: Bench) -> Iterator[Row]:
    """Measure both on a real trace that is repeated."""
    if not _REAL.exists():
        print("No real captures (set REFERENCE_DATA): xplane is left out.", file=sys.stderr)
        return
    copies = max(1, round(_EVENTS * bench.scale / _REAL_EVENTS))
    path = bench.work / f"real-{copies}.xplane.pb"
    if not path.exists():
        print(f"Making {path}", file=sys.stderr)
        bench.work.mkdir(parents=True, exist_ok=True)
        measure([PYTHON, "-m", "benchmarks.cases.xplane", path, str(copies)])
    label = f"real, repeated, {copies * _REAL_EVENTS:,} events, {path.stat().st_size / MB:.0f} MB"
    label += f", median of {bench.rounds(_ROUNDS)}"
    xprof = peer_python(bench, _XPROF).with_name("xprof")
    measure([xprof, "--help"])  # Its first start compiles its modules.

    def theirs() -> Measurement:
        with bench.scratch() as folder:  # It writes beside its input, and would reuse that.
            (Path(folder) / "host.xplane.pb").hardlink_to(path)
            return measure([xprof, "create_events_db", f"--session_id={folder}"])

    runs = [(theirs(), bench.ingest(path)) for _ in range(bench.rounds(_ROUNDS))]
    baseline, ours = map(median, zip(*runs, strict=True))
    yield Row(label, "xprof create_events_db", baseline)
    yield Row(label, "explorer-db ingest", ours, [time_at_most(1, ours, baseline)])


def _write(path: Path, copies: int) -> None:
    """Repeat each line's events: later, and slower or faster."""
    from explorer_db.codecs.protobuf.messages.xplane_pb2 import Events
    from explorer_db.codecs.protobuf.wire import Extent, Wire
    from tests.readers.framework.xplane.spaces import field

    def repeated(line: bytes) -> bytes:
        parts = []
        for copy in range(copies):
            pace, message = random.Random(copy).uniform(0.8, 1.8), Events.FromString(line)
            if copy:  # The line's id, name and time are written once.
                message.DiscardUnknownFields()
                message.ClearField("timestamp_ns")
            for event in message.events:
                start = round(event.offset_ps * pace)
                event.duration_ps = round((event.offset_ps + event.duration_ps) * pace) - start
                event.offset_ps = copy * _PERIOD_PS + start
            parts.append(message.SerializeToString() if copy else line)
        return b"".join(parts)

    def rewritten(message: Extent, route: tuple[int, ...]) -> bytes:
        if not route:
            return repeated(wire.read(message))
        parts, at = [], message.start
        for number, value, end in wire.fields(message):
            if number == route[0] and isinstance(value, Extent):
                parts.append(field(number, rewritten(value, route[1:])))
            else:
                parts.append(wire.read(Extent(at, end)))
            at = end
        return b"".join(parts)

    with _REAL.open("rb") as stream:
        wire = Wire(stream.fileno())
        path.write_bytes(rewritten(wire.whole, (1, 3)))  # Planes, then their lines.


if __name__ == "__main__":
    _write(Path(sys.argv[1]), int(sys.argv[2]))
