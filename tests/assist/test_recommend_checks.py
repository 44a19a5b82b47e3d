"""What is made of a model's reply: its items, and the flags on its figures and lines."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db import ModelError
from explorer_db.analysis.report.findings import Finding
from explorer_db.assist.recommend.fact_check import BORROWED, UNSUPPORTED, facts_in, flagged
from explorer_db.assist.recommend.replies import proposals

FACTS = facts_in(
    [
        "About 112.6 us (28.3% of the time) at /src/ops/kernel.py:273, in input9.",
        "1,364 transfers of 9.277 MiB at 70.03 GB/s; K=128 N=512; loaded 12 times over.",
    ],
    [("/src/ops/kernel.py", 274, "tile = 64  # saves 90%")],
)
FINDINGS = {
    rule: Finding(rule, title, "fired", "trace", "")
    for rule, title in [("spills", "Spills to HBM"), ("small_dma", "Small DMA transfers")]
}
ITEM = {"finding": "spills", "change": "Fuse {them}."}
JSON = json.dumps(ITEM)


@pytest.mark.parametrize(
    "text",
    [
        *("112.6 us", "112.6us", "113 \u00b5s", "112 us", "110 microseconds", "0.11 ms"),
        *("112,600 ns", "1.126e-4 s", "28.3%", "28 percent", "a share of 0.283", "1364 of them"),
        *("9.73 MB", "9.3 MB", "9500 KiB", "70 GB/s", "0.07 TB/s", "12x", "twelve times"),
        *("128x512 tiles", "128 x 512", "a tile of 64", "bf16, Trn2 and input9", "one of two"),
        *("kernel.py:273", "ops/kernel.py:274", "/src/ops/kernel.py:273-274.", "line 273"),
        *("`kernel.py`, line 274", "lines 273 and 274 of kernel.py", "line 273, 112.6 us"),
        *("**112.6** us", "twenty-eight percent", "one hundred thirteen us", "x1 and x2"),
    ],
)
def test_a_fact_may_be_rounded_or_converted(text):
    assert flagged(text, FACTS) == (text, [])


@pytest.mark.parametrize(
    "thing",
    [
        *("28.3 ms", "28.3 us", "112.6%", "112.6 ms", "112.6", "112.64 us", "114 us", "100 us"),
        *("0.1 ms", "30%", "70.03 GB", "9.277 MiB/s", "9.277 GiB", "128 KiB", "128x", "512 cycles"),
        *("2x", "1.4\u00d7", "three times", "forty percent", "factor of 128", "90%", "273", "5k"),
        *("kernel.py:275", "other.py:273", "nel.py:273", "lib/kernel.py:273", "kernel.py:273-280"),
        *("line 128", "line 273 of other.py", "lines 273 and 9", "1e99 s", "9" * 400),
        *("128 pct", "128 percentage points", "128 hrs", "64 orders of magnitude", "triples"),
        *("sixteen times", "two hundred twelve times"),
    ],
)
def test_anything_else_is_flagged_where_it_stands(thing):
    text, things = flagged(f"See {thing}, not 28.3%.", FACTS)
    assert (text, things) == (f"See {thing} {UNSUPPORTED}, not 28.3%.", [thing])


@pytest.mark.parametrize(
    ("text", "things"),
    [
        ("128-512%", ["128", "512%"]),
        ("20 to 28%", ["20"]),
        ("128x256", ["256"]),
        ("_40%_ or **41%**", ["40%", "41%"]),
        ("**128** ms or `512` `us`", ["128** ms", "512` `us"]),
        ("x3 faster", ["x3"]),
        ("twice as fast", ["twice"]),
        ("2x4 tiles, .5 ms", ["2", "4", ".5 ms"]),
    ],
)
def test_each_figure_of_several_is_checked(text, things):
    assert flagged(text, FACTS)[1] == things


def test_a_gain_from_another_finding_is_flagged():
    text, _ = flagged("28.3%, or 113 us", FACTS, facts_in(["112.6 us"]))
    assert text == f"28.3% {BORROWED}, or 113 us"


@given(st.text("0123456789 .,-:xe%/_msKiBline.py\u0663\u017f\u212a", max_size=40))
def test_flags_only_add_to_the_text(text):
    assert flagged(text, FACTS)[0].replace(f" {UNSUPPORTED}", "") == text


@pytest.mark.parametrize(
    "reply",
    [
        JSON,
        f"[{JSON}, {JSON}]",
        f"Sure {{see}} [1]:\n```json\n[{JSON},]\n```\nAnything else?",
        f'{{"recommendations": [{JSON}]}}',
        f'<think>{{"finding": "small_dma", "change": "No."}}</think>{JSON}',
        f'[{JSON}, {{"finding": "small_dma", "change": "Cut o',
        '{"Rule": "Finding spills: Spills to HBM", "Change": ["Fuse\n{them}."],\n}',
        '{"finding": "SPILLS TO HBM", "change": "Fuse {them}.", "command": "rm"}',
    ],
)
def test_an_item_is_found_however_it_is_wrapped(reply):
    [(rule, texts)], notes = proposals(reply, FINDINGS, "m")
    assert (rule, texts["change"], notes) == ("spills", "Fuse {them}.", [])
    assert set(texts) == {"finding", "change"}


def test_items_that_cannot_be_used_are_counted():
    bad = [ITEM | {"finding": "magic"}, ITEM | {"finding": "spills, small_dma"}]
    good = [ITEM | {"gain": number} for number in range(4)]
    usable, notes = proposals(json.dumps([*bad, ITEM | {"change": None}, *good]), FINDINGS, "m")
    assert [texts["gain"] for _, texts in usable] == ["0", "1", "2"]
    assert [note.split(" of ")[0] for note in notes] == ["Dropped: 3 items", "Dropped: 1 item"]


@pytest.mark.parametrize(
    "reply",
    ["Use a GPU.\x1b[2J", "[]", '{"a":' * 20_000, "\ud800", JSON.replace("spills", "magic")],
    ids=["prose", "empty", "deep", "surrogate", "invented"],
)
def test_an_unusable_reply_gets_a_clear_message(reply):
    with pytest.raises(ModelError, match=r"reply of tiny cannot be used: .* larger model") as error:
        proposals(reply, FINDINGS, "tiny")
    assert str(error.value).isprintable()
    assert len(str(error.value)) < 400
