"""What a core's JSON files define: its variables, its queues and its static transfers."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from explorer_db.readers.neuron.isa.semaphores import ENGINE_SEMAPHORES

SBUF, SCRATCH = "SB", "VIRTUAL"
_PLACES = {
    "state-buffer": SBUF,
    "input": "INPUT",
    "output": "OUTPUT",
    "file": "WEIGHT",
    "tmp-buf": SCRATCH,
    "virtual": SCRATCH,
    "remote": "REMOTE",
}
_SHOWN_ENGINES = {"SP": "Sync", "Pool": "GpSimd", "Act": "Scalar", "DVE": "Vector", "PE": "Tensor"}
_MAX_BYTES = 1 << 48
"""More than any device holds, and little enough that sums fit in 64 bits."""


@dataclass(frozen=True)
class Variable:
    """Memory that a transfer can name. Every place but SBUF is in HBM."""

    name: str
    id: int
    place: str
    size: int | None
    file_name: str | None


@dataclass(frozen=True)
class Access:
    """One side of a descriptor. The first size is in bytes, the others are repeats."""

    variable: Variable
    offset: int
    sizes: tuple[int, ...]
    steps: tuple[int, ...]

    @property
    def size(self) -> int:
        """The bytes touched."""
        return math.prod(self.sizes)


@dataclass(frozen=True)
class StaticTransfer:
    """A transfer that the compiler laid out: descriptors, each with its sources and destination."""

    queue: str
    queue_type: str | None
    id: int
    semaphore: int | None
    ops: tuple[str, ...]
    descriptors: tuple[tuple[tuple[Access, ...], Access], ...]

    @property
    def reads(self) -> list[Access]:
        """The sources of all descriptors."""
        return [read for reads, _ in self.descriptors for read in reads]

    @property
    def writes(self) -> list[Access]:
        """The destinations of all descriptors."""
        return [write for _, write in self.descriptors]


def checked_count(value: Any) -> int:
    """Insist on a count, size or id."""
    if not isinstance(value, int) or not 0 <= value < _MAX_BYTES:
        raise ValueError(value)
    return value


def read_variables(definition: Any) -> dict[str, Variable]:
    """Return the variables by name."""
    return {
        name: Variable(
            name,
            checked_count(entry["var_id"]),
            _PLACES.get(entry["type"], "unknown"),
            checked_count(entry["size"]) if "size" in entry else None,
            str(entry["file_name"]) if "file_name" in entry else None,
        )
        for name, entry in definition["var"].items()
    }


def read_address_table(definition: Any) -> list[int]:
    """Return the variable ids that instructions name by position; none if that is ambiguous."""
    tables = [entry for entry in definition["var"].values() if entry["type"] == "dge-table"]
    return [checked_count(number) for number in tables[0]["list"]] if len(tables) == 1 else []


def read_semaphore_names(definition: Any) -> dict[int, str]:
    """Name semaphores after their engine or queue, as the vendor's profiler spells it."""
    names = dict(ENGINE_SEMAPHORES)
    for name, queue in definition.get("dma_queue", {}).items():
        shown = re.sub(
            f"^q({'|'.join(_SHOWN_ENGINES)})", lambda m: f"q{_SHOWN_ENGINES[m[1]]}", name
        )
        single = [queue["semaphore"]] if "semaphore" in queue else []
        names |= {checked_count(number): shown for number in queue.get("semaphore_set", single)}
    return names


def read_queue_types(definition: Any) -> dict[str, str]:
    """Return the type of each queue set, under its own name and those of its instances."""
    return {
        str(name): str(queue.get("type"))
        for set_name, queue in definition.get("dma_queue", {}).items()
        for name in (set_name, *queue.get("queue_instances", ()))
    }


def read_transfer(
    entry: Any, variables: Mapping[str, Variable], queue_types: Mapping[str, str]
) -> StaticTransfer:
    """Read one entry of an engine's `dma` list."""

    def access(fields: Any, side: str) -> Access:
        sizes = tuple(map(checked_count, fields[f"{side}_sizes"]))
        steps = tuple(map(int, fields[f"{side}_steps"]))
        if not 0 < len(sizes) == len(steps) <= 8:
            raise ValueError(sizes)
        return Access(
            variables[fields[side]], checked_count(fields.get(f"{side}_off", 0)), sizes, steps
        )

    queue = str(entry.get("instance_name") or entry["queue"])
    listed = entry["desc"] if isinstance(entry["desc"], list) else [entry["desc"]]
    transfer = StaticTransfer(
        queue,
        queue_types.get(queue),
        checked_count(entry["id"]),
        checked_count(entry["semaphore"]) if "semaphore" in entry else None,
        tuple(dict.fromkeys(str(fields.get("op", "copy")) for fields in listed)),
        tuple(
            (
                tuple(access(one, "from") for one in each.get("from_arr") or [each]),
                access(each, "to"),
            )
            for each in listed
        ),
    )
    checked_count(sum(side.size for side in (*transfer.reads, *transfer.writes)))
    return transfer
