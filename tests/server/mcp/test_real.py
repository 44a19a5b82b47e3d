"""The server reads the raw captures, and the vendor's export of them has the right answers."""

import json
from collections import Counter

import pytest

from explorer_db.cli import main
from tests.captures import CAPTURES
from tests.server.mcp.clients import agent_of, records

pytestmark = pytest.mark.real

BASELINE, FUSED = "baseline_bf16_s512", "fused_bf16_s512"
FOLDER = CAPTURES / "device/trn2-v6"


@pytest.fixture(scope="module")
def agent():
    # The other tests speak the newest protocol; this is the handshake that older clients make.
    with agent_of(FOLDER / BASELINE, FOLDER / FUSED, "--time-limit", 600, mode="legacy") as agent:
        yield agent


def vendor(name):
    return json.loads((FOLDER / name / "vendor.json").read_text())


def test_sql_counts_the_vendors_instructions(agent):
    sql = "SELECT opcode, count(*) FROM Instruction GROUP BY ALL"
    counts = Counter(each["opcode"] for each in vendor(BASELINE)["instruction"])
    assert dict(agent.call("run_sql", profile=BASELINE, sql=sql)["rows"]) == counts


def test_a_saved_query_gives_the_vendors_traffic(agent):
    [ours] = records(agent.call("run_query", profile=BASELINE, query="summary"))
    [theirs] = vendor(BASELINE)["summary"]
    for name in ("hbm_read_bytes", "hbm_write_bytes"):
        assert ours[name] == theirs[name]


def test_the_diff_has_the_vendors_times_and_says_what_it_leaves_out(agent):
    diff = agent.call("diff", before=BASELINE, after=FUSED)
    [timing] = diff["timings"]
    for side, name in (("before", BASELINE), ("after", FUSED)):
        seconds = vendor(name)["summary"][0]["total_time"]
        assert timing[side]["median_ns"] == pytest.approx(seconds * 1e9, abs=1)
    assert "opcodes" in diff["cut"][0]
    whole = agent.call("diff", before=BASELINE, after=FUSED, section="opcodes")["changes"]
    shown = [change for change in diff["changes"] if change["section"] == "opcodes"]
    assert whole[: len(shown)] == shown != whole


def printed(capsys, *words):
    assert main([*map(str, words), "--format", "json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_prediction_and_a_comparison_are_those_of_the_commands(agent, capsys):
    changes = {"remove": ["tensor=score_hbm"], "speed_up": ["engine=Tensor:2"]}
    options = ("--remove", "tensor=score_hbm", "--speed-up", "engine=Tensor:2")
    predictions = agent.call("whatif", profile=BASELINE, **changes)["predictions"]
    assert predictions == printed(capsys, "whatif", FOLDER / BASELINE, *options)
    rows = agent.call("compare", profiles="*_bf16_s512", findings=False, baseline=BASELINE)["rows"]
    source, options = f"{FOLDER / BASELINE},{FOLDER / FUSED}", ("--baseline", BASELINE)
    assert rows == printed(capsys, "compare", source, "--no-findings", *options)
    before, after = (vendor(name)["summary"][0]["total_time"] for name in (BASELINE, FUSED))
    assert [row["ratio"] for row in rows] == pytest.approx([1, after / before], abs=1e-4)


def test_memory_names_the_spilled_tensor_with_the_vendors_bytes(agent):
    memory, [theirs] = agent.call("memory", profile=BASELINE), vendor(BASELINE)["summary"]
    [traffic] = memory["traffic"]["groups"][0]["rows"]
    spilled = memory["tensors"]["groups"][0]["rows"][0]
    assert (spilled["tensor"], spilled["type"]) == ("score_hbm", "SPILL")
    beyond_output = theirs["hbm_write_bytes"] - 512 * 128 * 2
    assert traffic["spill_save_bytes"] == spilled["stored_bytes"] == beyond_output
    [peak] = agent.call("memory", profile=BASELINE, section="sbuf_peak", top=100)["groups"]
    assert sum(row["bytes"] for row in peak["rows"]) == peak["used_bytes"]
    assert peak["used_bytes"] + peak["free_bytes"] == 224 * 1024  # A partition of Trn2.
    assert list(memory["memory_holders"]) == ["unknown"]
