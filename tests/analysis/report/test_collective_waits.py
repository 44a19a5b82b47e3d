"""A wait for a collective is one finding, and not a stall as well."""

import duckdb
import pytest

import explorer_db
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session
from explorer_db.synth.tuned_kernel import BARRIER_PS

WAIT_NS = BARRIER_PS // 1000


def outcomes(source):
    with explorer_db.open(source) as profile:
        return {each.rule: each for each in profile.report(charts=False).findings}


def test_waits_during_collectives_are_left_to_their_rule(tmp_path):
    raw, export = tmp_path / "raw", tmp_path / "export"
    raw.mkdir()
    session = Session([Tuned(tiles=24, fault=Fault.BARRIERS)])
    write_ntff(session, raw / "a.ntff")
    write_neff(next(iter(session.chunks()))[0], raw / "a.neff")
    with explorer_db.open(raw) as profile:
        profile.export(export, to="parquet")
    stalls = outcomes(export)["stalls"]
    assert stalls.status == "fired"
    assert stalls.whatif

    [instructions] = export.rglob("Instruction.parquet")
    waits = duckdb.read_parquet(str(instructions)).filter(
        f"engine = 'Tensor' AND pcore_idx = 0 AND end_ts - start_ts >= {WAIT_NS}"
    )
    collectives = waits.select("start_ts, end_ts, 'AllReduce' AS operation")
    collectives.write_parquet(str(instructions.with_name("CcOp.parquet")))
    found = outcomes(export)
    assert found["stalls"].status == "passed"
    assert found["exposed_collectives"].recoverable_ns == pytest.approx(2 * WAIT_NS, rel=0.25)
