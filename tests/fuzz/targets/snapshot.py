"""PyTorch's memory snapshot, changed as bytes or as values."""

import pickle

from tests.fuzz import mutators
from tests.fuzz.harness import Mutant, Target, any_bytes
from tests.readers.framework.snapshot.snapshots import example

_NAME = "memory_snapshot_rank0.pickle"


def _samples(folder):
    return [{_NAME: pickle.dumps(example(), protocol)} for protocol in (2, 4)]


def _places(value):
    """Yield each container, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _places(value[key])


def _mutate(rng, files):
    if rng.random() < 0.4:
        return any_bytes(rng, files)
    snapshot = example()
    places = list(_places(snapshot))
    for container, key in rng.sample(places, rng.randint(1, 6)):
        other, other_key = rng.choice(places)
        number = mutators.integer(rng, bits=rng.choice([53, 63, 70]), signed=True)
        odd = [None, True, 1.5, "", "\ud800\0", b"\xff", (), {}, range(1), "free", "alloc"]
        container[key] = rng.choice([number, other, other[other_key], rng.choice(odd)])
    return Mutant({_NAME: pickle.dumps(snapshot, rng.randint(2, 5))})


TARGETS = [Target("memory-snapshot", _samples, _mutate, quick=100, quick_whole=2)]
