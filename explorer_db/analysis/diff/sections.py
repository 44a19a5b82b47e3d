"""What a diff breaks a run down by: for each section, its saved query and its stable keys."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from explorer_db.analysis.results import Row
from explorer_db.analysis.templates import format_value

PATH = "critical_path"
"""The section that comes before all of `SECTIONS`. `paths` makes it."""
LINES = "source_lines"
NO_LINE = "(no source line)"
FLOPS = "FLOPs"
HBM_TRAFFIC = "HBM traffic"

# With more of the traffic unnamed than this, the figures of named tensors are lower bounds.
_MAX_UNNAMED_SHARE = 0.05
_NUMBER = re.compile(r"(?<=[_.])\d+(?=( \(spill\))?$)")
_ACTIVITIES = {
    "tensor": "Tensor engine",
    "other_compute": "other compute, without Tensor",
    "collective": "collectives, without compute",
    "dma": "DMA alone",
    "unknown": "not recorded",
}


class Metric(NamedTuple):
    """A figure under a stable key. A run that has others of its `family` and lacks it has none."""

    key: str
    value: float | None
    unit: str = "ns"
    family: str | None = ""
    may_wait: bool = False
    parent: str | None = None


@dataclass(frozen=True)
class Section:
    """`read` takes a trace's rows of the `queries`. `kinds` are those of traces, or `summary`.

    `fallback_key` is less specific, for keys that only one run has. `is_level` marks a peak.
    `whole` is the key, if there is one, that already holds all the others.
    """

    name: str
    title: str
    kinds: Sequence[str]
    queries: Sequence[str]
    read: Callable[[Sequence[Row]], Iterable[Metric]]
    fallback_key: Callable[[str], str] = str
    is_level: bool = False
    whole: str | None = None

    def total(self, metrics: Mapping[str, Metric]) -> float:
        """Return the sum of a run's figures, counting nothing twice."""
        if self.whole and self.whole in metrics:
            return metrics[self.whole].value or 0
        return sum(metric.value or 0 for metric in metrics.values() if not metric.parent)


def _totals(rows: Sequence[Row]) -> Iterator[Metric]:
    row = {name: value for each in rows for name, value in each.items()}
    for key, column, unit in (
        (FLOPS, "raw_flops", "FLOPs"),
        ("transpose FLOPs", "raw_transpose_flops", "FLOPs"),
        (HBM_TRAFFIC, "hbm_bytes", "bytes"),
        ("HBM reads", "hbm_read_bytes", "bytes"),
        ("HBM writes", "hbm_write_bytes", "bytes"),
        ("spill saves", "spill_save_bytes", "bytes"),
        ("spill reloads", "spill_reload_bytes", "bytes"),
    ):
        yield Metric(key, row.get(column), unit, None)
    # A summary gives only the sum of the two, as `dma_ns`.
    data, code = row.get("dma_ns"), row.get("code_fetch_ns")
    yield Metric("DMA moving data", None if code is None else data, "ns", None)
    yield Metric("DMA active, with code fetches", data and data + (code or 0), "ns", None)


def _budget(rows: Sequence[Row]) -> Iterator[Metric]:
    for row in rows:
        key = _ACTIVITIES.get(row["activity"]) or row["activity"]
        yield Metric(key, row["time_ns"], family=None, may_wait=row["activity"] == "collective")


def _engines(rows: Sequence[Row]) -> Iterator[Metric]:
    return (Metric(row["engine"], row["active_ns"], family=None) for row in rows)


def _opcodes(rows: Sequence[Row]) -> Iterator[Metric]:
    for row in rows:
        if row["engine"] and row["opcode"] not in (None, "EVENT_SEMAPHORE"):
            yield Metric(f"{row['engine']} {row['opcode']}", row["active_ns"])


def _tensors(rows: Sequence[Row]) -> Iterator[Metric]:
    unnamed = sum(row["moved_bytes"] or 0 for row in rows if row["tensor"] is None)
    if unnamed <= _MAX_UNNAMED_SHARE * sum(row["moved_bytes"] or 0 for row in rows):
        for row in rows:
            if row["tensor"] is not None and row["moved_bytes"] is not None:
                key = row["tensor"] + (" (spill)" if row["type"] == "SPILL" else "")
                yield Metric(key, row["moved_bytes"], "bytes")


def _places(
    column: str, rest: str, stable: Callable[[str], str] = str
) -> Callable[[Sequence[Row]], Iterator[Metric]]:
    def read(rows: Sequence[Row]) -> Iterator[Metric]:
        if any(row[column] for row in rows):
            for row in rows:
                key = stable(row[column]) if row[column] else rest
                yield Metric(key, row["time_ns"], parent=row.get("parent"))

    return read


def _collectives(rows: Sequence[Row]) -> Iterator[Metric]:
    for row in rows:
        size = "unknown size" if row["size_bytes"] is None else f"{row['size_bytes']:,} B"
        yield Metric(
            f"{format_value(row['operation'], None)} of {size}", row["time_ns"], may_wait=True
        )


def _spans(side: str) -> Callable[[Sequence[Row]], Iterator[Metric]]:
    return lambda rows: (
        Metric(
            row["name"] or "(no name)", row["self_ns"], "ns", row["category"] or "", row["may_wait"]
        )
        for row in rows
        if row["side"] == side
    )


def _memory(rows: Sequence[Row]) -> Iterator[Metric]:
    for row in rows:
        if row["memory"] == "hbm":
            yield Metric(row["category"], row["used_bytes"], "bytes")


def unnumbered(key: str) -> str:
    """Put `*` for the closing number of a name, which compiling changes."""
    return _NUMBER.sub("*", key)


def without_folders(key: str) -> str:
    """Shorten a path or a source line to its file's name."""
    return key.rpartition("/")[2]


_DEVICE, _ANY_DEVICE = ("device",), ("device", "summary")
_HOST = ("framework", "system")

SECTIONS = (
    Section("totals", "Work", _ANY_DEVICE, ("roofline", "traffic"), _totals),
    Section("tensors", "Bytes moved by tensor", _DEVICE, ("tensors",), _tensors, unnumbered),
    Section("time_budget", "Time by activity", _DEVICE, ("time_budget",), _budget),
    Section("engines", "Active time by engine", _ANY_DEVICE, ("engines",), _engines),
    Section(
        LINES,
        "Engine time by source line",
        _DEVICE,
        ("source_lines",),
        _places("source_line", NO_LINE),
        without_folders,
    ),
    Section("layers", "Active time by layer", _DEVICE, ("layers",), _places("layer", "(no layer)")),
    Section(
        "hlo_ops",
        "Summed time by kind of HLO operation",
        _DEVICE,
        ("hlo_ops",),
        _places("hlo_op", "(no operation)", unnumbered),
    ),
    Section("opcodes", "Active time by opcode", _DEVICE, ("opcodes",), _opcodes),
    Section("collectives", "Time by collective", _DEVICE, ("collective_times",), _collectives),
    Section("operators", "Self time by operator", _HOST, ("span_times",), _spans("host")),
    Section("kernels", "Time by device kernel", _HOST, ("span_times",), _spans("device")),
    Section("runtime", "Self time by runtime call", _HOST, ("span_times",), _spans("runtime")),
    Section(
        "memory",
        "HBM in use at its peak",
        ("system",),
        ("memory",),
        _memory,
        is_level=True,
        whole="total",
    ),
)
