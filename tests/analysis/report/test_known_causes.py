"""Real kernels whose cause is known (model-labelled, from their sources and later versions)."""

import json
import shutil
import warnings
from functools import cache

import pytest

import explorer_db
from explorer_db.errors import NotFoundError
from tests.captures import CAPTURES

pytestmark = pytest.mark.real

V5, V6 = CAPTURES / "device/trn2-v5", CAPTURES / "device/trn2-v6"
FUSED, DECODE = V6 / "fused_bf16_s512", V6 / "attention_decode"
MOE = CAPTURES / "system/trn2-moe/i-0af76a70a6d3864dd_pid_713479/profile_exec_2.ntff"
STREAMS = [V5 / "stream_256k_fd1k", CAPTURES / "device/trn1-v4/stream_256k_fd1k"]


@cache
def report(source):
    """Also check what holds for every report."""
    with warnings.catch_warnings(action="ignore"), explorer_db.open(source) as profile:
        made = profile.report(charts=False)
    assert not [each.evidence for each in made.findings if "The rule failed" in each.evidence]
    assert all(each.advice and each.effort and each.trade_off for each in made.fired)
    assert all((each.recoverable_ns or 0) <= figure(made, "device time") for each in made.fired)
    assert made.verdict.count("second core") <= 1 >= made.verdict.count("runtime's")
    return made


@pytest.fixture(scope="module")
def without_neff(tmp_path_factory):
    @cache
    def copied(source):
        trace = source if source.is_file() else next(source.glob("*.ntff"))
        return shutil.copy(trace, tmp_path_factory.mktemp("bare"))

    return copied


@pytest.fixture(params=["with its NEFF", "without"])
def either(request, without_neff):
    """Give the report of a capture, and then that of its NTFF alone."""
    return lambda path: report(without_neff(path) if request.param == "without" else path)


def figure(made, label):
    return next(each.value for each in made.figures if each.label == label)


def fired(made):
    return {each.rule: each for each in made.fired}


@pytest.mark.parametrize(
    ("name", "gain_ns"), [("bf16_s512", 17_930), ("fp32_s512", 20_620), ("bf16_s1024", 36_500)]
)
def test_the_spill_of_the_scores_is_worth_about_what_fusing_gained(name, gain_ns):
    first = report(V6 / f"baseline_{name}").fired[0]
    assert (first.rule, first.tensor, first.basis) == ("spills", "score_hbm", "replay")
    assert 0.4 * gain_ns <= first.recoverable_ns <= 1.1 * gain_ns


def test_an_export_without_names_bounds_the_needless_traffic():
    made = report(V6 / "baseline_bf16_s1024/vendor.json")
    assert (made.fired[0].rule, made.fired[0].basis) == ("excess_reads", "bound")
    assert made.fired[0].recoverable_ns < 50_000
    assert "to mend" not in made.verdict


@pytest.mark.parametrize("name", ["", "vendor.json"])
def test_the_fused_attention_multiplies_in_fp32(name):
    made = report(FUSED / name)
    first = made.fired[0]
    assert (first.rule, first.basis) == ("fp32_matmuls", "replay")
    assert first.figures["fp32_share"] == pytest.approx(0.71, abs=0.01)
    assert "core_balance" not in fired(made)
    assert "the other 42" in made.verdict
    assert "The second core is unused." in made.verdict


def test_fp32_does_not_raise_utilisation():
    wide, narrow = report(V6 / "baseline_fp32_s512"), report(V6 / "baseline_bf16_s512")
    assert figure(wide, "MFU") < figure(narrow, "MFU")


def test_the_experts_are_held_by_addresses(either):
    made = either(MOE)
    assert made.fired[0].rule == "gpsimd_overhead"
    assert made.fired[0].advice.startswith("Move more for each address")
    assert "Nothing to mend" not in made.verdict


def test_the_addresses_are_placed_on_their_lines():
    place = report(MOE).fired[0].place
    assert all(part in place for part in ("TENSOR_LOAD", "ALU_OP", ":194", ":259"))


def test_the_decoder_has_small_loads_a_broadcast_and_table_loads():
    made = report(DECODE)
    found = fired(made)
    assert (made.fired[0].tensor, made.fired[0].source_line[-4:]) == ("input9", ":273")
    assert any(line in found["round_trips"].place for line in (":413", ":416"))
    assert found["activation_tables"].figures["load_ns"] == pytest.approx(14_000, rel=0.05)


def test_the_decoder_is_not_blamed_for_its_last_store_or_more_than_its_transposes(either):
    made = either(DECODE)
    assert not [each.rule for each in made.fired if ":598" in (each.place or "")]
    assert all(each.recoverable_ns <= 11_090 for each in made.fired if each.rule == "transposes")
    assert "Nothing to mend" not in made.verdict


def test_the_convolution_has_nothing_to_mend_on_its_core(either):
    made = either(V5 / "conv_float16")
    assert made.verdict.startswith("Compute-bound")
    assert "Nothing to mend on this core. The second core is unused." in made.verdict
    assert (made.fired[0].rule, made.fired[0].basis) == ("core_balance", "bound")
    assert figure(made, "MFU") > 0.93


@pytest.mark.parametrize("source", STREAMS, ids=["trn2", "trn1"])
def test_the_vector_add_is_bound_by_dma(source, either):
    made = either(source)
    assert "DMA" in made.verdict
    assert figure(made, "kernel time") < figure(made, "device time") / 2
    assert "prologue and epilogue" in made.verdict
    assert not fired(made).keys() & {"stalls", "small_dma"}
    assert "Tensor" not in made.render()


def test_the_summary_of_the_vector_add_blames_neither_tensor_nor_the_runtime():
    made = report(STREAMS[0] / "vendor-summary.txt")
    assert not fired(made).keys() & {"stalls", "small_dma", "core_balance"}
    assert "Tensor" not in made.render()


@pytest.mark.parametrize("name", ["", "vendor-summary.txt"])
def test_transposing_is_the_job_of_the_transpose(name):
    made = report(V5 / "transpose_1024" / name)
    assert "that is the kernel's job" in made.verdict
    assert "transposes" not in fired(made)


@pytest.mark.parametrize("name", ["", "vendor.json"])
def test_the_matmul_on_inf2_waits_to_start(name):
    made = report(CAPTURES / "device/inf2-v5/128x128x1024" / name)
    first = made.fired[0]
    assert first.rule == "startup"
    assert first.recoverable_ns == pytest.approx(1_860_000, rel=0.05)
    assert "The work itself takes" in made.verdict


def test_a_summary_alone_shows_gpsimd_making_tiny_descriptors():
    path = CAPTURES / "summaries/trn3.json"
    [summary] = json.loads(path.read_text()).values()
    first = report(path).fired[0]
    assert (first.rule, first.basis) == ("gpsimd_overhead", "bound")
    assert first.recoverable_ns <= summary["gpsimd_engine_active_time"] * 1e9 + 1
    assert "dge_mode" in first.advice
    assert "gpsimd_overhead" not in fired(report(CAPTURES / "summaries/graphsage-nki.json"))


@pytest.mark.parametrize("format", ["text", "markdown", "html"])
def test_a_replayed_finding_shows_both_commands_and_a_bound_says_so(format):
    text = report(FUSED).render(format)
    assert all(part in text for part in ("fp32: about", "--mend fp32_matmuls", " critical_path "))
    assert "replayed together gain" in text
    assert "descriptors: at most" in report(CAPTURES / "summaries/trn3.json").render(format)


def test_a_joint_saving_says_so_when_it_passes_over_a_bound():
    made = report(V6 / "baseline_bf16_s512/vendor.json")
    assert made.fired[0].rule not in made.together.rules
    assert "Of the findings that can be replayed, the first three together" in made.verdict


def test_a_window_in_the_runtimes_prologue_has_no_finding():
    with explorer_db.open(FUSED) as profile:
        [start] = profile.sql("SELECT kernel_start_ts FROM ExecutionInfo").kernel_start_ts
        made = profile.report(charts=False, end_ts=int(start) - 1000)
        with pytest.raises(NotFoundError, match="no tensor kernel_out in that window"):
            profile.whatif(remove="tensor=kernel_out", end_ts=int(start) + 1)
    assert not made.fired
    assert "is outside the window" in made.cautions[0]
    assert {each.status for each in made.findings if each.rule == "saturation"} == {"unknown"}
