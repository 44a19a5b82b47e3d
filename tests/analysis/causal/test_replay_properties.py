"""What holds of every prediction, for seeded changes to simulated and real kernels."""

import numpy as np
import pytest

import explorer_db
from explorer_db.analysis.causal.diagnosis import diagnose
from explorer_db.analysis.causal.kernel import Kernel
from explorer_db.analysis.report.diagnoses import causal_thresholds
from explorer_db.computed.causal.replay import Change, Replay
from explorer_db.definitions.rules import load_rules
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.raw.capture import write_raw
from tests.captures import CAPTURES

CHANGES = 25
REAL = ["trn2-v6/baseline_bf16_s512", "trn2-v6/attention_decode", "trn2-v5/conv_float16"]
REAL += ["trn2-v5/stream_256k_fd1k", "trn2-v5/transpose_1024", "trn1-v4/stream_256k_fd1k"]


@pytest.fixture(
    scope="module",
    params=[
        *(Fault.SPILLED, Fault.SINGLE_BUFFER),
        *(pytest.param(name, marks=pytest.mark.real) for name in REAL),
    ],
    ids=str,
)
def kernel(request, tmp_path_factory):
    if isinstance(request.param, Fault):
        folder = write_raw([Tuned(tiles=6, fault=request.param)], tmp_path_factory.mktemp("raw"))
        source = sorted(folder.glob("*.n?ff"))
    else:
        source = CAPTURES / "device" / request.param
    with explorer_db.open(source) as profile:
        [trace] = profile._session.traces
        with profile._session.one_trace(trace, {}) as tables:
            yield Kernel.of(tables)


def changes(kernel, seed):
    """Speed up or remove some engines, opcodes or tensors, or steps at random."""
    steps, random = kernel.steps, np.random.default_rng(seed)
    for _ in range(CHANGES):
        codes = [steps.unit.codes, steps.opcode.codes, steps.tensor.codes, np.arange(len(steps))]
        own = codes[random.integers(len(codes))]
        chosen = (random.random(own.max() + 1) < random.random())[own]
        yield kernel.speed_up(chosen, random.choice([1.1, 2, 10, np.inf]))


def least_ns(kernel, change):
    """The time that the work which keeps its speed takes at the published peaks."""
    steps, peaks = kernel.steps, kernel.hardware
    kept = (change.scale == 1) & steps.is_kernel
    return max(
        np.bincount(steps.core, steps.numbers(work).clip(0) * kept).max() / peaks[peak] * 1e9
        for work, peak in (("transfer_bytes", "dma_peak"), ("adjusted_flops", "core_peak"))
    )


def test_a_factor_of_one_changes_nothing(kernel):
    replay = Replay(kernel.graph, kernel.speed_up(kernel.focus, 1))
    assert replay.saving_ns == 0
    assert (replay.time == kernel.graph.time).all()


def test_faster_work_never_predicts_a_longer_time(kernel):
    for one, more in zip(changes(kernel, 1), changes(kernel, 2), strict=True):
        saving = Replay(kernel.graph, one).saving_ns
        assert 0 <= saving <= Replay(kernel.graph, one & more).saving_ns <= kernel.length_ns


def test_slower_work_never_predicts_a_shorter_time(kernel):
    for change in changes(kernel, 3):
        assert Replay(kernel.graph, Change(np.where(change.scale < 1, 2.0, 1))).saving_ns <= 0


def test_removing_everything_saves_no_more_than_the_window(kernel):
    saving = Replay(kernel.graph, kernel.remove(kernel.focus)).saving_ns
    assert 0.8 * kernel.length_ns < saving <= kernel.length_ns


def test_no_prediction_beats_the_peaks(kernel):
    outcomes = diagnose(kernel, causal_thresholds(load_rules(()), {})).values()
    mends = [each.cause.change for each in outcomes if each.cause.change]
    steps = kernel.steps
    all_but = [kernel.remove(~steps.unit.among([unit])) for unit in ("DMA", "Tensor")]
    for change in (*changes(kernel, 4), *mends, *all_but):
        assert Replay(kernel.graph, change).kernel_ns >= least_ns(kernel, change)
