"""A core's DMA queues."""

import re
from dataclasses import dataclass, field

import numpy as np

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Queue
from explorer_db.readers.neuron.ntff.cores import PhysicalCore
from explorer_db.readers.neuron.programs import ENGINES, Integers

LANES = 32 * 16
"""A lane is one DMA engine's share of one queue: 16 times the engine modulo 32, plus the queue."""
NAMELESS = 16
"""The first so many queue sets stand for packets on no listed queue, by its number."""
KIND_NAMES = {1: "instructions", 2: "weights", 3: "input", 4: "output", 6: "host_to_device"}

_CODE_QUEUE = 14
_TYPES = {1: "instruction", 2: "data", 3: "input", 4: "output"}
_OWNERS = dict(zip(("PE", "Act", "Pool", "DVE", "SP"), ENGINES, strict=True))
_OWNER = re.compile(rf"q({'|'.join(_OWNERS)})(?!Table)|qAct")


def display_name(name: str) -> str:
    """Spell the engine in a queue's name as the vendor does: qSPIO0 is qSyncIO0."""
    match = _OWNER.match(name)
    return f"q{_OWNERS[match[0][1:]]}{name[match.end() :]}" if match else name


@dataclass
class QueueSet:
    """A queue across its DMA engines. `owner` is the number of the engine that triggers it."""

    model: int
    idx: int
    name: str | None
    type: str | None
    owner: int | None = None
    shares: list[Queue] = field(default_factory=list)

    @property
    def is_dynamic(self) -> bool:
        """Whether its descriptors are made at run time."""
        return self.type in ("software_dynamic", "hardware_dynamic")


class Queues:
    """Finds a packet's queue."""

    def __init__(self, core: PhysicalCore) -> None:
        self.sets = [
            QueueSet(-1, idx, None, "instruction" if idx == _CODE_QUEUE else None)
            for idx in range(NAMELESS)
        ]
        self._rows = np.zeros(max(core.parts) + 2, np.int64)
        self._rows[list(core.parts)] = np.arange(len(core.parts)) + 1
        self._by_lane = np.tile(np.arange(LANES) % 16, (len(core.parts) + 1, 1))
        known: dict[tuple[int, int, str], int] = {}
        for model, part in core.parts.items():
            # The entries for queue 14 name tables loaded at set-up, not the code that it fetches.
            for share in (q for q in part.queues if q.idx < 16 and q.idx != _CODE_QUEUE):
                index = known.setdefault((model, share.idx, share.name), len(self.sets))
                if index == len(self.sets):
                    self.sets.append(_queue_set(model, share))
                self.sets[index].shares.append(share)
                self._by_lane[self._rows[model], lane_of(share)] = index
        self.is_dynamic = np.array([queue.is_dynamic for queue in self.sets])
        engines = [queue.engine_idx for part in core.parts.values() for queue in part.queues]
        self.first_engine = engines[0] // 32 * 32 if engines else None

    def find(self, model: Integers, lane: Integers) -> Integers:
        """Return indexes into `sets`."""
        found: Integers = self._by_lane[self._rows[np.minimum(model, len(self._rows) - 1)], lane]
        return found


def lane_of(share: Queue) -> int:
    """Return the lane that a listed share of a queue has."""
    return share.engine_idx % 32 * 16 + share.idx


def _queue_set(model: int, share: Queue) -> QueueSet:
    kind = _TYPES.get(share.kind)
    if dynamic := re.search(r"Dynamic(HW)?\d*$", share.name):
        kind = "hardware_dynamic" if dynamic[1] else "software_dynamic"
    owner = _OWNER.match(share.name)
    engine = list(_OWNERS).index(owner[0][1:]) if owner else None
    return QueueSet(model, share.idx, share.name, kind, engine)
