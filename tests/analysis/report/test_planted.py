"""Each device rule against a raw synthetic capture with its fault planted, and a healthy twin."""

import json
from unittest import mock

import pytest

import explorer_db
from explorer_db.analysis.report import build
from explorer_db.analysis.report.findings import ranked
from explorer_db.synth import tuned_kernel as blocked
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.program import INPUTS, SCRATCH, SOURCE_FILE
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session

TOLERANCE = 0.25
"""How far a claimed saving may be from the time that the fault really adds, as a share of that."""

LOADS = f"tensor inputs at {SOURCE_FILE}:{blocked.LOAD_LINES[INPUTS]}"
MATMULS = f"{SOURCE_FILE}:{blocked.MATMUL_LINE}"
PLANTED = {
    Fault.COLD_START: ("startup", "before the first compute instruction"),
    Fault.SPILLED: ("spills", f"tensor hidden at {SOURCE_FILE}:{blocked.STORE_LINES[SCRATCH]}"),
    Fault.RELOADED: ("reloads", LOADS),
    Fault.SMALL_LOADS: ("small_dma", LOADS),
    Fault.STRIDED_LOADS: ("dma_efficiency", LOADS),
    Fault.SINGLE_BUFFER: ("dma_overlap", f"the Tensor engine waits for inputs at {MATMULS}"),
    Fault.TRANSPOSED: ("transposes", f"{SOURCE_FILE}:{blocked.TRANSPOSE_LINE}"),
    Fault.SMALL_TILES: ("tensor_efficiency", f"matmuls of K=64 M=128 N=512 at {MATMULS}"),
    Fault.THROTTLED: ("throttling", "Tensor engine of physical core "),
    Fault.ONE_CORE: ("core_balance", "physical core 1"),
    Fault.BARRIERS: ("stalls", f"the Tensor engine resumes at {MATMULS}"),
    Fault.ONE_BANK: ("saturation", f"the Tensor engine waits for Scalar at {MATMULS}"),
    Fault.NO_NKI: ("nki_coverage", "Tensor engine"),
    Fault.SLOW_ACTIVATION: ("hot_spot", f"{SOURCE_FILE}:18"),
}
NO_ESTIMATE = {Fault.NO_NKI, Fault.SLOW_ACTIVATION}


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


@pytest.mark.parametrize(
    "fault", [each for each in Fault if each not in {*NO_ESTIMATE, Fault.SINGLE_BUFFER}], ids=name
)
def test_the_saving_is_near_what_the_fault_adds_and_is_claimed_once(planted, findings, fault):
    claimed, real = savings(findings[fault]), added_ns(planted, fault)
    assert claimed.pop(PLANTED[fault][0]) == pytest.approx(real, rel=TOLERANCE)
    assert {rule: ns for rule, ns in claimed.items() if ns and ns > TOLERANCE * real} == {}


def test_a_single_buffer_costs_three_kinds_of_time_that_add_up(planted, findings):
    """Each tile also pays the latency of its DMA, and the turns of Vector and Scalar."""
    claimed = savings(findings[Fault.SINGLE_BUFFER])
    total = claimed["dma_overlap"] + claimed["stalls"] + claimed["saturation"]
    assert total == pytest.approx(added_ns(planted, Fault.SINGLE_BUFFER), rel=TOLERANCE)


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
    assert first.recoverable_ns == pytest.approx(added_ns(planted, Fault.RELOADED), rel=TOLERANCE)
