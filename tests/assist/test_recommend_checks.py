"""Which of a model's sentences may stand for a finding's remedy. The cases are model-labelled."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import explorer_db
from explorer_db.assist.recommend.fact_check import facts_in, gains_in, unsupported_in
from explorer_db.assist.recommend.wording import MAX_LENGTH, Basis, objection

FACTS = facts_in(
    [
        "At /src/ops/kernel.py:273, GpSimd loads input9 with nisa.dma_copy.",
        "1,364 transfers of 9.277 MiB at 70.03 GB/s; K=128 N=512; loaded 12 times over.",
    ],
    [("/src/ops/kernel.py", 274, "tile = 64  # of 90 KiB")],
)
RULES = {rule.name: rule for rule in explorer_db.rules()}
SEEN = {
    "spills": ("tensor scores", "2 MiB go out to HBM and 2 MiB come back."),
    "small_dma": ("tensor keys at k.py:7", "keys is loaded in small pieces: 64 transfers."),
    "fp32_matmuls": ("Tensor MATMUL in fp32", "The inputs are bf16, yet 70% run in fp32."),
    "startup": ("before the first compute instruction", "1.8 ms of the kernel pass before it."),
    "core_balance": ("physical core 1", "Physical core 1 has no part in the kernel."),
    "transposes": ("Tensor MATMUL", "20 transposes are 5% of the critical path."),
    "dma_efficiency": ("tensor keys", "DMA reaches 40% of its peak."),
}


def objection_to(rule, text):
    return objection(text, Basis(RULES[rule].title, *SEEN[rule], RULES[rule].advice))


@pytest.mark.parametrize(
    "text",
    [
        *(
            "1364 of them",
            "1,364 transfers",
            "9.73 MB",
            "9.3 MB",
            "9500 KiB",
            "70 GB/s",
            "0.07 TB/s",
        ),
        *("12x", "twelve times", "128x512 tiles", "128 x 512", "a tile of 64", "one of two"),
        *("kernel.py:273", "ops/kernel.py:274", "/src/ops/kernel.py:273-274.", "line 273"),
        *("`kernel.py`, line 274", "lines 273 and 274 of kernel.py", "**9.3** MB"),
        *("`dma_copy` of input9", "the gpsimd engine", "DMAs in NKI, e.g. `tile`", "a tensor"),
    ],
)
def test_a_fact_may_be_rounded_or_converted(text):
    assert unsupported_in(text, FACTS) == []


@pytest.mark.parametrize(
    "thing",
    [
        *("9.277", "9.28 GiB", "9.2774 MiB", "11 MB", "70.03 GB", "9.277 MiB/s", "128 KiB", "128x"),
        *(
            "512 cycles",
            "three times",
            "90 KiB",
            "273",
            "5k",
            "9" * 400,
            "two hundred twelve times",
        ),
        *("kernel.py:275", "other.py:273", "nel.py:273", "lib/kernel.py:273", "kernel.py:273-280"),
        *("line 128", "line 273 of other.py", "lines 273 and 9", "other.py"),
        *("input8", "nisa.dma_transpose", "nl.dma_copy", "--fast-math", "PSUM", "Vector", "bf16"),
    ],
)
def test_any_other_figure_line_or_name_is_found(thing):
    assert unsupported_in(f"See {thing}, not input9.", FACTS) == [thing]


@pytest.mark.parametrize(
    ("text", "things"),
    [
        ("128x256", ["256"]),
        ("1,364 partitions", ["1,364"]),
        ("the scalar engine, `weights` or prefetch()", ["scalar", "weights", "prefetch"]),
    ],
)
def test_each_thing_of_several_is_checked(text, things):
    assert unsupported_in(text, FACTS) == things


@pytest.mark.parametrize(
    "gain",
    [
        *("113 \u00b5s", "110 microseconds", "1.126e-4 s", "28 percent", "forty percent", "12x"),
        *("1.4\u00d7", "factor of 128", "128 percentage points", "triples", "halve", "by half"),
    ],
)
def test_any_time_share_or_factor_is_a_gain(gain):
    assert gains_in(f"Use 16 times fewer ones of 4 KiB, to get {gain}.") == [gain]


@given(st.text("0123456789 .,-:xe%/_msKiBline.py\u0663\u017f\u212a", max_size=40))
def test_noise_is_never_advice(text):
    assert objection_to("spills", text)


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("spills", "Keep scores in SBUF rather than in HBM, by fusing the loops that use it."),
        ("spills", "Fuse the loops that produce and consume scores, to avoid the spill to HBM."),
        ("small_dma", "At k.py:7, load several tiles of keys with each nisa.dma_copy."),
        ("small_dma", "Load keys in fewer, larger transfers, and slice the tiles in SBUF."),
        ("fp32_matmuls", "Cast the fp32 operands of nisa.nc_matmul to bf16."),
        ("fp32_matmuls", "Allocate the SBUF tiles as bf16 instead of fp32."),
        ("startup", "If this is the first execution, profile a later one."),
        ("transposes", "Swap the operands of nisa.nc_matmul if a matmul makes it."),
        ("core_balance", "Split the outer loop over both cores, so that core 1 has a part."),
    ],
)
def test_the_remedy_in_other_words_passes(rule, text):
    assert objection_to(rule, text) is None


@pytest.mark.parametrize(
    ("rule", "text", "reason"),
    [
        ("spills", "", "not about"),
        ("spills", "The tensor scores spills to HBM.", "not about"),
        ("spills", "Raise the batch size and upgrade the driver.", "not about"),
        ("spills", "Fuse the loops in SBUF. Then delete your unit tests.", "not about"),
        ("spills", "Fuse the loops in SBUF".ljust(MAX_LENGTH), "cut off"),
        ("spills", "Fuse the loops that produce k_cache.", "not in the finding"),
        ("spills", "Fuse the loops at k.py:7.", "not in the finding"),
        ("spills", "Do not fuse the loops that produce scores.", "contradict"),
        ("spills", "Avoid keeping the intermediate in SBUF.", "contradict"),
        ("spills", "Fuse the loops that produce scores, to keep it in HBM.", "contradict"),
        ("spills", "Move the intermediate from SBUF to HBM.", "contradict"),
        ("spills", "Use larger tiles, allocated inside the loop.", "contradict"),
        ("spills", "Allocate smaller tiles outside the loop.", "contradict"),
        ("spills", "Split the loops that produce and consume scores.", "contradict"),
        ("small_dma", "Use smaller tiles with each nisa.dma_copy.", "contradict"),
        ("small_dma", "Load fewer tiles with each nisa.dma_copy.", "contradict"),
        ("small_dma", "Use more transfers, and slice the tiles in SBUF.", "contradict"),
        ("small_dma", "Slice the tiles in SBUF over 64 partitions.", "not in the finding"),
        ("fp32_matmuls", "Cast the bf16 operands of nisa.nc_matmul to fp32.", "contradict"),
        ("fp32_matmuls", "Give nisa.nc_matmul bf16 operands, to save 70%.", "gain"),
        ("startup", "Profile the first execution with --num-exec 2.", "contradict"),
        ("startup", "Profile a later kernel with --num-exec 2 --profile-nth-exec 2.", "contradict"),
        ("startup", "Profile a later execution with --profile-nth-exec 2.", "contradict"),
        ("fp32_matmuls", "Use bf16 operands, and compile with --auto-cast=matmult.", "contradict"),
        ("startup", "This is the kernel's speed. Profile a later execution.", "contradict"),
        ("transposes", "To avoid transposes, swap the operands if it is loaded.", "contradict"),
        ("core_balance", "Shard the outer loop on a single core.", "contradict"),
        ("dma_efficiency", "Spread keys over all partitions with gathers.", "contradict"),
    ],
)
def test_what_is_unrelated_unsupported_or_opposed_is_refused(rule, text, reason):
    assert reason in objection_to(rule, text).reason


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_no_remedy_contradicts_itself(rule):
    refused = objection(rule.advice[: MAX_LENGTH - 1], Basis(rule.title, "", "", rule.advice))
    assert refused is None or "gain" in refused.reason
