"""The change that fuses the loop that stores a scratch tensor with the one that loads it.

Removing the transfers alone leaves the loops one after the other. Fused, each tile goes straight
from the work that made it to the work that needs it, taken in the same order.
"""

import numpy as np

from explorer_db.analysis.causal.causes.buffers import held_instructions
from explorer_db.analysis.causal.kernel import Kernel
from explorer_db.computed.causal.edges import Kind, at, of_kind
from explorer_db.computed.causal.replay import Change
from explorer_db.computed.causal.steps import NONE, Flags, Integers, Steps


def fused(kernel: Kernel, transfers: Flags) -> Change:
    """Remove some round trips, so that a load's users wait only for what its store waited for."""
    graph, steps = kernel.graph, kernel.steps
    signals = np.flatnonzero(of_kind(graph.kind, Kind.SEMAPHORE, Kind.COMPLETION))
    started = at(steps.transfer, held_instructions(steps)[graph.target[signals]])
    is_own = (started != NONE) & transfers[started]
    signals, started = signals[is_own], started[is_own]
    is_store = steps.flags("is_store")
    made = np.stack([graph.source[signals], started])[:, is_store[started]]
    passed_on = _stores_of_loads(steps, transfers & is_store, transfers & ~is_store)

    is_transfer, is_paired = np.zeros((2, len(graph)), bool)
    is_transfer[np.flatnonzero(transfers)] = is_paired[passed_on[1]] = True
    loosened = is_paired[graph.target] | (graph.kind == Kind.SHARING)
    loosened |= is_transfer[graph.source] & (graph.kind == Kind.PACKETS)
    dropped = np.union1d(signals, np.flatnonzero(loosened))
    scale = kernel.remove(kernel.with_triggers(transfers)).scale
    return Change(scale, dropped, added=np.hstack([made, passed_on]))


def _stores_of_loads(steps: Steps, stores: Flags, loads: Flags) -> Integers:
    """Pair each load with the store that is as far through the tensor, or the last before it."""
    pairs, key = [np.empty((2, 0), np.int64)], steps.tensor.codes << 8 | steps.core
    for each in np.unique(key[loads]):
        stored, loaded = (np.flatnonzero(own & (key == each)) for own in (stores, loads))
        stored = stored[np.argsort(steps.end[stored], kind="stable")]
        as_far = (np.arange(1, len(loaded) + 1) * len(stored) - 1) // len(loaded)
        nth = np.minimum(as_far, np.searchsorted(steps.end[stored], steps.start[loaded]) - 1)
        pairs.append(np.stack([stored[nth[nth >= 0]], loaded[nth >= 0]]))
    return np.hstack(pairs)
