"""Predictions on real kernels, against what their authors measured after the change."""

import json
import re
import shlex

import pytest

import explorer_db
from explorer_db.cli import main
from explorer_db.errors import NotFoundError
from tests import manual
from tests.captures import CAPTURES, each_capture

pytestmark = pytest.mark.real

FUSING_SAVED_NS = {
    "baseline_bf16_s512": 17_930,
    "baseline_fp32_s512": 20_620,
    "baseline_bf16_s1024": 36_500,
}


def predicted(folder, *remove):
    with explorer_db.open(folder) as profile:
        [row] = profile.whatif(remove).itertuples()
    return row


@each_capture("device/trn*/*")
def test_the_unchanged_replay_takes_the_measured_time(path):
    row = predicted(path)
    assert row.replayed_ns == pytest.approx(row.measured_ns, rel=0.02)


@pytest.mark.parametrize(("name", "gain_ns"), FUSING_SAVED_NS.items())
def test_removing_the_spill_predicts_much_of_what_fusing_saved(name, gain_ns):
    row = predicted(CAPTURES / "device/trn2-v6" / name, "tensor=score_hbm")
    assert 0.4 * gain_ns <= row.saving_ns <= 1.1 * gain_ns


@each_capture("device/*/stream_*")
def test_a_streaming_kernel_without_dma_loses_much_of_its_window(path):
    row = predicted(path, "engine=DMA")
    assert 0.4 * row.kernel_ns <= row.saving_ns <= row.kernel_ns


def test_a_region_has_its_instructions_and_their_transfers():
    with explorer_db.open(CAPTURES / "system/trn2-moe") as profile:
        [row] = profile.whatif("region=nki_moe_v5").itertuples()  # It is the whole kernel.
        with pytest.raises(NotFoundError, match="Did you mean nki_moe_v5"):
            profile.whatif("region=nki_moe")
    assert 0.9 * row.kernel_ns < row.saving_ns <= row.kernel_ns


@pytest.mark.parametrize(
    "name",
    ["device/trn2-v6/baseline_bf16_s512", "device/trn2-v6/attention_decode", "system/trn2-moe"],
)
def test_each_findings_whatif_gives_its_saving(name, capsys):
    with explorer_db.open(CAPTURES / name) as profile:
        findings = [each for each in profile.report(charts=False).fired if each.whatif]
    assert findings
    for finding in findings:
        assert main([*shlex.split(finding.whatif)[1:], "--format", "json"]) == 0
        [row] = json.loads(capsys.readouterr().out)
        assert row["saving_ns"] == finding.recoverable_ns


def test_the_readme_shows_what_is_printed(capsys, monkeypatch):
    monkeypatch.chdir(CAPTURES / "device/trn2-v6")
    blocks = [b for b in manual.blocks(manual.ROOT / "README.md") if b.text.startswith("$ ")]
    examples = [each for block in blocks for each in re.split(r"(?m)^\$ ", block.text)[1:]]
    assert len(examples) == 2
    for example in examples:
        command, _, shown = example.partition("\n")
        assert main(shlex.split(command)[1:]) == 0
        printed = " ".join(capsys.readouterr().out.split())
        for part in shown.split("...\n"):
            assert " ".join(part.split()) in printed
