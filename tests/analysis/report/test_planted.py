"""Each device rule against a raw synthetic capture with its fault planted, and a healthy twin."""

import json
import shlex
from unittest import mock

import pytest

import explorer_db
from explorer_db.analysis.report import build
from explorer_db.analysis.report.findings import ranked
from explorer_db.cli import main
from explorer_db.synth import tuned_kernel as blocked
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.program import INPUTS, SCRATCH, SOURCE_FILE
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session

TOLERANCE = 0.1
"""How far a prediction may be from the simulator's run without the fault, as a share of that."""
BOUND_TOLERANCE = 0.25

LOADS = f"tensor inputs at {SOURCE_FILE}:{blocked.LOAD_LINES[INPUTS]}"
WAITING_LOADS = f"loads of inputs wait for their buffer at {SOURCE_FILE}:13"
MATMULS = f"{SOURCE_FILE}:{blocked.MATMUL_LINE}"
PLANTED = {
    Fault.COLD_START: ("startup", "before the first compute instruction"),
    Fault.SPILLED: ("spills", f"tensor hidden at {SOURCE_FILE}:{blocked.LOAD_LINES[SCRATCH]}"),
    Fault.RELOADED: ("reloads", LOADS),
    Fault.SMALL_LOADS: ("small_dma", LOADS),
    Fault.STRIDED_LOADS: ("dma_efficiency", LOADS),
    Fault.SINGLE_BUFFER: ("dma_overlap", WAITING_LOADS),
    Fault.TRANSPOSED: ("transposes", f"{SOURCE_FILE}:{blocked.TRANSPOSE_LINE}"),
    Fault.SMALL_TILES: ("tensor_efficiency", f"matmuls of K=64 M=128 N=512 at {MATMULS}"),
    Fault.THROTTLED: ("throttling", "Tensor engine of physical core "),
    Fault.ONE_CORE: ("core_balance", "physical core 1"),
    Fault.BARRIERS: (
        "stalls",
        f"the Tensor engine resumes at {SOURCE_FILE}:{blocked.BARRIER_LINE}",
    ),
    Fault.ONE_BANK: ("saturation", f"the Tensor engine waits for Scalar at {MATMULS}"),
    Fault.NO_NKI: ("nki_coverage", "Tensor engine"),
    Fault.SLOW_ACTIVATION: ("hot_spot", f"Scalar ACTIVATE at {SOURCE_FILE}:18"),
    Fault.FP32: ("fp32_matmuls", f"Tensor MATMUL in fp32 at {MATMULS}"),
    Fault.COPIED: ("hot_spot", f"Scalar COPY at {SOURCE_FILE}:{blocked.SCALE_LINE}"),
    Fault.TINY_ACTIVATIONS: ("tiny_operations", f"Scalar ACTIVATE at {SOURCE_FILE}:18"),
    Fault.ADDRESSES: ("gpsimd_overhead", f"GpSimd TENSOR_LOAD and ALU_OP at {SOURCE_FILE}:13"),
    Fault.DESCRIPTORS: ("gpsimd_overhead", f"GpSimd DMA_DIRECT2D at {SOURCE_FILE}:13"),
    Fault.BROADCAST: ("round_trips", f"tensor scales at {SOURCE_FILE}:{blocked.SCALE_LINE}"),
    Fault.TWO_TABLES: ("activation_tables", f"Scalar ACT_TABLE_LOAD at {SOURCE_FILE}:18"),
    Fault.THIN_WEIGHTS: ("thin_strips", f"tensor weights at {SOURCE_FILE}:11"),
    Fault.FULL_SBUF: ("sbuf_full", WAITING_LOADS),
}
COSTLY = [fault for fault in Fault if fault is not Fault.NO_NKI]


def name(fault):
    return fault.name.lower() if fault else "healthy"


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """One profile of all the captures, and each execution's time as the simulation has it."""
    folder, times = tmp_path_factory.mktemp("planted"), {}
    # With one seed, a fault that changes no time would be taken for a copy of the twin.
    for seed, fault in enumerate([None, *Fault]):
        session = Session([Tuned(tiles=24, seed=seed, fault=fault)])
        [(model, chunk)] = session.chunks()
        times[fault] = int(chunk.executions.end[0] - chunk.executions.start[0]) / 1000
        write_ntff(session, folder / f"{name(fault)}.ntff")
        write_neff(model, folder / f"{name(fault)}.neff")
    workspace = tmp_path_factory.mktemp("planted_workspace")
    with explorer_db.open(explorer_db.ingest(folder, workspace=workspace).path) as profile:
        yield profile, times


@pytest.fixture(scope="module")
def findings(planted):
    """Each trace's findings in the order of its own report, for the price of one report on all."""
    with mock.patch.object(build, "ranked", wraps=ranked) as ranking:
        planted[0].report(charts=False)
    [unfolded] = ranking.call_args.args
    return {
        fault: ranked(each for each in unfolded if each.trace == name(fault))
        for fault in (None, *Fault)
    }


def added_ns(planted, fault):
    _, times = planted
    return times[fault] - times[None]


def savings(findings):
    return {each.rule: each.recoverable_ns for each in findings if each.status == "fired"}


@pytest.mark.parametrize("fault", Fault, ids=name)
def test_the_fault_ranks_first_with_its_place(findings, fault):
    rule, place = PLANTED[fault]
    first = findings[fault][0]
    assert (first.status, first.rule) == ("fired", rule)
    assert first.place in ({place + "0", place + "1"} if fault is Fault.THROTTLED else {place})


def test_the_healthy_twin_passes_every_rule(findings):
    passed = {each.rule for each in findings[None] if each.status == "passed"}
    assert passed >= {rule for rule, _ in PLANTED.values()} | {"excess_reads"}
    assert savings(findings[None]) == {}
    assert "Nothing to mend in the kernel." in findings[None][0].verdict


@pytest.mark.parametrize("fault", COSTLY, ids=name)
def test_the_prediction_is_near_the_run_without_the_fault(planted, findings, fault):
    _, times = planted
    saving = savings(findings[fault])[PLANTED[fault][0]]
    assert times[fault] - saving == pytest.approx(times[None], rel=TOLERANCE)


@pytest.mark.parametrize("fault", COSTLY, ids=name)
def test_the_fault_is_claimed_once(findings, fault):
    assert list(savings(findings[fault])) == [PLANTED[fault][0]]


@pytest.mark.parametrize(
    "fault", [Fault.SPILLED, Fault.COLD_START, Fault.COPIED, Fault.FULL_SBUF], ids=name
)
def test_the_findings_whatif_gives_its_saving(findings, fault, capsys):
    first = findings[fault][0]
    assert main([*shlex.split(first.whatif)[1:], "--format", "json"]) == 0
    [row] = json.loads(capsys.readouterr().out)
    assert (row["trace"], row["saving_ns"]) == (name(fault), first.recoverable_ns)


def test_reloads_without_names_are_found_as_excess_reads(planted, tmp_path):
    profile, _ = planted
    summary = profile.sql(
        "SELECT Summary.* EXCLUDE (trace_id) FROM Summary JOIN Trace USING (trace_id) "
        "WHERE name = 'reloaded'"
    )
    [record] = json.loads(summary.dropna(axis=1).to_json(orient="records", double_precision=15))
    path = tmp_path / "summary.json"
    path.write_text(json.dumps({"n_synthetic": record}))
    with explorer_db.open(path) as nameless:
        first = nameless.report(charts=False).fired[0]
    assert first.rule == "excess_reads"
    assert first.recoverable_ns == pytest.approx(
        added_ns(planted, Fault.RELOADED), rel=BOUND_TOLERANCE
    )


def test_reloads_are_unknown_where_two_models_give_a_name_different_sizes(tmp_path):
    models = [Tuned(executions=1, tiles=2), Tuned(executions=1, tiles=8, fault=Fault.RELOADED)]
    with explorer_db.open(sorted(write_raw(models, tmp_path).glob("*.n?ff"))) as profile:
        report = profile.report(charts=False)
    [reloads] = (finding for finding in report.findings if finding.rule == "reloads")
    assert (reloads.status, "size of inputs differs" in reloads.evidence) == ("unknown", True)
    assert "to mend" not in report.verdict
