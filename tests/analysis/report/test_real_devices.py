"""Reports of real device captures, against what their vendor's exports and their authors say."""

import json
import warnings
from functools import cache

import pytest

import explorer_db
from tests.captures import CAPTURES

pytestmark = pytest.mark.real

BASELINE = CAPTURES / "device/trn2-v6/baseline_bf16_s512"
FUSED = CAPTURES / "device/trn2-v6/fused_bf16_s512"
MATMULS = CAPTURES / "device/inf2-v5"


@cache
def report(source):
    with warnings.catch_warnings(action="ignore"), explorer_db.open(source) as profile:
        return profile.report(charts=False)


def outcomes(source):
    return {finding.rule: finding for finding in reversed(report(source).findings)}


@pytest.mark.filterwarnings("ignore::explorer_db.ExplorerWarning")
def test_the_inf2_matmuls_are_dominated_by_start_up():
    matmuls = report(explorer_db.ingest(sorted(MATMULS.glob("*/*.n?ff")), "raw").path)
    assert "Dominated by start-up" in matmuls.verdict
    [major] = [
        finding for finding in matmuls.fired if finding.recoverable_ns and not finding.is_minor
    ]
    assert (major.rule, len(major.traces)) == ("startup", 10)
    assert major.share > 0.99
    after = [each.value for each in matmuls.figures if each.label == "after start-up"]
    assert len(after) == 10
    assert max(after) < 20_000


def test_the_unfused_attention_spills_its_scores():
    first = report(BASELINE).fired[0]
    assert (first.rule, first.place) == ("spills", "tensor score_hbm")
    assert first.figures["spill_save_bytes"] == first.figures["spill_reload_bytes"] == 2 << 20
    assert outcomes(FUSED)["spills"].status == "passed"


def test_spills_are_unknown_from_an_export_without_their_figures():
    assert outcomes(BASELINE / "vendor.json")["spills"].status == "unknown"


@pytest.mark.parametrize("folder", [BASELINE, MATMULS / "128x128x280"], ids=["v6", "v5"])
def test_a_raw_capture_and_its_export_get_the_same_report(folder):
    export = folder / "vendor.json"
    raw, exported = outcomes(folder), outcomes(export)
    told = [rule for rule in raw if "unknown" not in (raw[rule].status, exported[rule].status)]
    assert len(told) >= 7
    # Without the names of tensors, what `spills` finds is put down to `excess_reads`.
    assert exported["excess_reads"].status in (raw["spills"].status, "unknown")
    for rule in {*told} - {"excess_reads"}:
        assert raw[rule].status == exported[rule].status, rule
    ours, theirs = ({f.label: f.value for f in report(s).figures} for s in (folder, export))
    shared = ours.keys() & theirs.keys()
    assert len(shared) >= 4
    # An export cuts each time to whole nanoseconds.
    for label in shared:
        value = theirs[label]
        assert ours[label] == (value if isinstance(value, str) else pytest.approx(value, rel=0.005))
    [summary] = json.loads(export.read_text())["summary"]
    assert ours["device time"] == pytest.approx(summary["total_time"] * 1e9, abs=1)


def test_a_lone_summary_gets_a_verdict_from_its_own_figures():
    path = CAPTURES / "summaries/graphsage-torch.json"
    [summary] = json.loads(path.read_text()).values()
    figures = {figure.label: figure.value for figure in report(path).figures}
    assert figures["device time"] == pytest.approx(summary["total_time"] * 1e9, abs=1)
    assert figures["MBU"] == pytest.approx(summary["mbu_estimated_percent"], rel=1e-4)
    assert outcomes(path)["saturation"].status != "unknown"
    assert outcomes(path)["startup"].status == "unknown"
