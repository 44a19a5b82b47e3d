"""The graphs of real captures, with their NEFFs, without them, and from the vendor's exports."""

import shutil
from functools import cache

import numpy as np
import pytest

from benchmarks.replay_accuracy import graph_of, modelled_error
from explorer_db.computed.causal import dma
from explorer_db.computed.causal.replay import Change, Replay
from tests.captures import CAPTURES, each_capture
from tests.computed.causal.worked import saving

pytestmark = [pytest.mark.real, pytest.mark.filterwarnings("ignore")]
NEFFS = "[ds]*/**/*.neff"


def raw_files(folder):
    return sorted([*folder.glob("*.ntff"), *folder.glob("*.neff")])


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    @cache
    def of(*files):
        folder = tmp_path_factory.mktemp("capture")
        for file in files:
            shutil.copy(file, folder)
        return graph_of(str(folder))

    return of


@each_capture(NEFFS)
def test_nearly_all_waiting_has_a_cause(path, graph):
    found = graph(*raw_files(path.parent))
    assert found.shortfall is None
    assert found.unknown_share <= 0.05
    assert Replay(found, Change.none(found)).saving_ns == 0


def test_one_latency_for_each_class_of_edge_gives_the_measured_time(graph):
    errors = [modelled_error(graph(*raw_files(path.parent))) for path in CAPTURES.glob(NEFFS)]
    assert np.mean(np.abs(errors) <= 0.05) >= 0.9


@each_capture("device/trn2-v6/*/vendor.json")
def test_an_export_has_the_graph_of_its_raw_capture(path, graph):
    export, raw = graph(path), graph(*raw_files(path.parent))
    assert export.shortfall is None
    for column in ("transfer_bytes", "read_bytes", "run_bytes", "is_load", "is_store"):
        ours, theirs = (g.steps.numbers(column)[g.steps.is_transfer] for g in (export, raw))
        assert ours.tolist() == theirs.tolist()
    assert saving(export, "DMA") == pytest.approx(saving(raw, "DMA"), rel=0.01)
    for engine in ("DMA", "Tensor", "Vector", "Scalar"):
        ours, theirs = (
            Replay(g).path_ns()[g.steps.unit.among([engine])].sum() for g in (export, raw)
        )
        assert ours == pytest.approx(theirs, abs=0.01 * Replay(raw).kernel_ns)


@each_capture("device/trn?-v[45]/*/*.ntff")
def test_static_transfers_end_the_same_waits_without_the_neff(path, graph):
    bare, whole = graph(path), graph(*raw_files(path.parent))
    assert bare.shortfall is None
    assert bare.semaphores.signaller.tolist() == whole.semaphores.signaller.tolist()
    assert saving(bare, "DMA") == pytest.approx(saving(whole, "DMA"), rel=0.01)


@each_capture("device/trn2-v6/attention_decode/*.ntff")
def test_a_stream_that_lacks_some_transfers_is_refused_without_the_neff(path, graph):
    assert "cannot be tied" in graph(path).shortfall


@each_capture("device/trn2-v[56]/*1024/*.ntff")
def test_two_dma_engines_predict_nearly_what_all_do(path, graph, monkeypatch):
    whole = graph(*raw_files(path.parent))
    monkeypatch.setattr(dma, "MAX_SHARES", 1)
    few = graph(*reversed(raw_files(path.parent)))
    assert len(few.dma_engine) < len(whole.dma_engine) / 4
    for change in (("DMA",), ("DMA", 2), ("Tensor",)):
        margin = 0.03 * Replay(whole).kernel_ns
        assert saving(few, *change) == pytest.approx(saving(whole, *change), abs=margin)


@each_capture("device/trn2-v6/fused_bf16_s512/*.neff")
def test_a_core_that_waits_at_a_barrier_is_held_by_the_other(path, graph):
    """The runtime's prologue has one. Core 1 is there first, and waits on semaphore 1."""
    found = graph(*raw_files(path.parent))
    steps, waits = found.steps, found.semaphores.waits
    [waiter] = waits.step[(waits.number == 1) & (steps.core[waits.step] == 1)]
    blocker = found.source[found.blocker[waiter]]
    assert (steps.core[blocker], steps.opcode.names[steps.opcode.codes[blocker]]) == (0, "WRITE")
    assert found.waiting[waiter] > 4000
    assert found.unknown[waiter] == 0
