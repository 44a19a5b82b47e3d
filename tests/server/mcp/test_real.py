"""The server reads the raw captures, and the vendor's export of them has the right answers."""

import json
from collections import Counter

import pytest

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
