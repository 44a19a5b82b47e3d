"""Makes a folder with a large device trace and its NEFF."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from explorer_db.codecs.protobuf.messages import ntff_pb2 as pb
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import preamble, write_ntff
from explorer_db.synth.raw.records import RECORD
from explorer_db.synth.session import Session
from explorer_db.synth.workload import Workload

_HEADER_BYTES = 128
_TILE_BYTES = 116_000
_KNOTS = 2000
_JITTER = 0.05
_GAP_PS = 50_000_000


def one_execution(folder: Path, size: float) -> None:
    """Write one execution that fills the size."""
    folder.mkdir(exist_ok=True)
    workload = Workload(tiles=max(1, round(size / _TILE_BYTES)), steps=16)
    session = Session([workload])
    write_ntff(session, folder / "profile.ntff")
    write_neff(session.models[workload.uuid], folder / "model.neff")


def real(folder: Path, size: float, original: str, seed: int = 0) -> None:
    """Repeat the one execution of a version 6 trace, with all the records around it."""
    folder.mkdir(exist_ok=True)
    [trace], [model] = (Path(original).glob(f"*.{suffix}") for suffix in ("ntff", "neff"))
    shutil.copyfile(model, folder / "model.neff")
    content = trace.read_bytes()
    data_at = _HEADER_BYTES + int.from_bytes(content[1:9], "little")
    root, data = pb.Root.FromString(content[_HEADER_BYTES:data_at]), content[data_at:]
    streams = [
        np.frombuffer(data, RECORD, s.size // RECORD.itemsize, s.offset) for s in root.streams
    ]
    code = data[: min(stream.offset for stream in root.streams)]
    copies = max(1, round(size / sum(stream.nbytes for stream in streams)))
    times = np.concatenate(streams)["time"]
    clock = _Clock(int(times.min()), int(times.max()), copies, seed)

    first = root.executions.pop()
    for start, end in clock.copies(np.array([first.start_ps, first.end_ps], np.uint64)):
        root.executions.add(uuid=first.uuid, start_ps=start, end_ps=end)
    offset = len(code)
    for stream in root.streams:
        stream.offset, stream.size = offset, stream.size * copies
        offset += stream.size
    with (folder / "profile.ntff").open("wb") as file:
        file.write(preamble(root) + code)
        for records in filter(len, streams):
            moved = records.copy()
            for moved["time"] in clock.copies(records["time"]):
                file.write(moved.tobytes())


def ranks(folder: Path, size: float, original: str, count: str) -> None:
    """Write a trace for each rank, eight to a process's folder, where the NEFF lies too."""
    for rank in range(int(count)):
        process = folder / f"i-0{rank // 64:016x}_pid_{1000 + rank // 8}"
        process.mkdir(parents=True, exist_ok=True)
        real(process, size / int(count), original, seed=rank)
        (process / "profile.ntff").rename(process / f"model_vnc_{rank % 8}.ntff")


class _Clock:
    """Runs at an uneven pace in each copy, so that times vary and their order does not."""

    def __init__(self, first: int, last: int, copies: int, seed: int) -> None:
        self._seed = seed
        self._first, self._length, self._copies = first, last - first, copies

    def copies(self, times: NDArray[Any]) -> Iterator[NDArray[np.uint64]]:
        """Yield the times of each copy."""
        since = times.astype(np.int64) - self._first
        knots = np.linspace(0, self._length, _KNOTS)
        period = int(self._length * (1 + _JITTER)) + _GAP_PS
        for copy in range(self._copies):
            pace = np.random.default_rng(copy + self._seed * self._copies).uniform(
                1 - _JITTER, 1 + _JITTER, _KNOTS
            )
            warped = np.interp(since, knots, pace.cumsum() * knots[1]).astype(np.uint64)
            yield warped + np.uint64(self._first + copy * period)
