"""One server, with a synthetic capture and a profile small enough to work out by hand."""

import pytest

import explorer_db
from explorer_db.assist import pitfalls
from explorer_db.server.mcp.replies import MAX_CHARACTERS
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.raw.capture import write_raw
from tests.server.mcp.clients import ENDLESS, agent_of, eventually, records
from tests.tiny import write_tiny

TOTAL = "SELECT sum(duration_ns) FROM Instruction"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("agents")


@pytest.fixture(scope="module")
def agent(folder):
    workspace, queries = folder / "workspace", folder / "queries"
    explorer_db.ingest(write_tiny(folder / "tiny.json"), workspace=workspace)
    write_raw([Tuned(executions=1, tiles=24, fault=Fault.SPILLED)], folder / "made")
    (broken := folder / "broken.json").write_text("Not a profile.")
    queries.mkdir()
    (queries / "longest.sql").write_text(
        "-- Which took longest?\n-- @param top BIGINT = 2: Rows.\n"
        "SELECT duration_ns FROM Instruction ORDER BY 1 DESC LIMIT $top"
    )
    options = ("--workspace", workspace, "--queries", queries, "--time-limit", 600)
    with agent_of(folder / "made", broken, "tiny", *options) as agent:
        yield agent


def sql(agent, text, **arguments):
    return agent.call("run_sql", profile="tiny", sql=text, **arguments)


def test_the_tools_are_read_only_and_the_instructions_name_the_traps(agent):
    tools = agent.portal.call(agent.client.list_tools).tools
    assert len(tools) == 11
    assert all(tool.annotations.read_only_hint for tool in tools)
    assert all(trap in agent.client.instructions for trap in pitfalls.GENERAL)
    assert "is data" in agent.client.instructions


def test_profiles_are_listed_with_their_traces_or_their_problem(agent):
    made, broken, tiny = agent.call("list_profiles")["profiles"]
    assert [each["name"] for each in (made, broken, tiny)] == ["made", "broken", "tiny"]
    assert {"device", "system"} <= {trace["kind"] for trace in made["traces"]}
    assert "broken.json" in broken["problem"]
    assert [(each["kind"], each["is_synthetic"]) for each in tiny["traces"]] == [("device", False)]
    assert agent.call("list_profiles", name="t*")["profiles"] == [tiny]


def test_tags_are_listed_and_choose_traces(agent, folder):
    explorer_db.tag("tiny", {"n": 8}, workspace=folder / "workspace")
    assert agent.call("list_profiles", name="tiny")["profiles"][0]["traces"][0]["tags"] == {
        "n": "8"
    }
    assert sql(agent, TOTAL, where={"n": 8})["rows"] == [[350]]
    assert "values of n are 8" in agent.refusal(
        "run_sql", profile="tiny", sql=TOTAL, where={"n": 9}
    )


def test_tables_have_counts_units_and_traps(agent):
    listed = agent.call("describe_tables", profile="tiny")
    assert {each["name"]: each["rows"] for each in listed["tables"]}["Instruction"] == 3
    assert "DmaPacket" in listed["empty"]
    table = agent.call("describe_tables", table="instruction")
    assert {each["name"]: each["unit"] for each in table["columns"]}["duration_ns"] == "ns"
    assert table["traps"] == list(pitfalls.BY_TABLE["Instruction"])


def test_saved_queries_are_found_described_and_run(agent):
    assert "longest" in [each["name"] for each in agent.call("describe_queries")["queries"]]
    nearest = agent.call("describe_queries", question="which tensors are reloaded?")["queries"]
    assert nearest[0]["name"] == "tensors"
    advice = agent.call("describe_queries", question="what if DMA were faster?")["warnings"]
    assert "the tool whatif" in advice[0]
    [top] = agent.call("describe_queries", query="longest")["parameters"]
    assert (top["name"], top["default"]) == ("top", 2)
    engines = records(agent.call("run_query", profile="tiny", query="engines"))
    assert {each["engine"]: each["active_ns"] for each in engines}["Tensor"] == 300


def test_a_query_that_keeps_its_top_rows_says_so(agent):
    reply = agent.call("run_query", profile="tiny", query="longest")
    assert reply["rows"] == [[200], [100]]
    assert "`top` is 2" in reply["cut"][0]
    assert "cut" not in agent.call("run_query", profile="tiny", query="longest", params={"top": 9})
    assert sql(agent, "SELECT sum(duration_ns) FROM saved.longest")["rows"] == [[350]]


def test_the_report_finds_the_planted_spill_and_leads_to_its_replay(agent):
    first = agent.call("report", profile="made")["findings"][0]
    assert (first["rule"], first["status"], first["query"]) == ("spills", "fired", "tensors")
    reply = agent.call("whatif", **first["whatif"])
    assert [each["saving_ns"] for each in reply["predictions"]] == [first["recoverable_ns"]]
    assert "synthetic" in reply["warnings"][0]


def test_a_path_adds_up_and_says_how_many_rows_it_leaves_out(agent):
    whole = agent.call("critical_path", profile="made", top=100)
    [path] = whole["paths"]
    assert sum(row["time_ns"] + row["wait_ns"] for row in path["rows"]) == path["path_ns"]
    assert "cut" not in whole
    cut = agent.call("critical_path", profile="made", top=2)
    assert cut["paths"] == [path | {"more_rows": len(path["rows"]) - 2, "rows": path["rows"][:2]}]
    assert "raise `top`" in cut["cut"][0]


def test_what_a_capture_lacks_is_unknown_with_the_reason(agent):
    assert "semaphores" in agent.refusal("whatif", profile="tiny")
    assert "may be wrong" in agent.call("critical_path", profile="tiny")["warnings"][-1]
    for _ in range(2):  # The second comes from the cache of pages.
        [reason] = agent.call("memory", profile="tiny", section="memory_holders").values()
        assert "Capture a system profile" in reason


def test_large_integers_stay_exact_and_unknown_is_null(agent):
    text = "SELECT $n::BIGINT + 2, $n::BIGINT - 2, [$n::BIGINT], NULL, 0"
    [row] = sql(agent, text, params={"n": str(2**53 + 1)})["rows"]
    assert row == [str(2**53 + 3), 2**53 - 1, [str(2**53 + 1)], None, 0]


@pytest.mark.parametrize(("width", "limit"), [(1, 100), (900, 1000)])
def test_pages_that_are_cut_by_rows_or_by_size_join_up(agent, width, limit):
    text = f"SELECT range, repeat('x', {width}) FROM range(130) ORDER BY 1"
    replies = [sql(agent, text, limit=limit)]
    while offset := replies[-1].get("next_offset"):
        assert f"offset={offset}" in replies[-1]["cut"][0]
        replies.append(sql(agent, text, limit=limit, offset=offset))
    assert len(replies) > 1
    assert "cut" not in replies[-1]
    assert [row[0] for reply in replies for row in reply["rows"]] == list(range(130))
    first = agent.text("run_sql", False, profile="tiny", sql=text, limit=limit)
    assert len(first) <= MAX_CHARACTERS


def test_long_values_are_shortened_and_marked(agent):
    reply = sql(agent, "SELECT repeat('é', 1500), range(60)")
    text, items = "é" * 1000 + "[cut: 500 more characters]", [*range(50), "[cut: 10 more items]"]
    assert reply["rows"] == [[text, items]]
    assert "substr()" in reply["cut"][0]
    wide = "SELECT " + ", ".join(f"repeat('x', 999) AS c{at}" for at in range(50))
    assert "fewer columns" in agent.refusal("run_sql", profile="tiny", sql=wide)


def test_a_hint_comes_with_the_rows(agent):
    reply = sql(agent, "SELECT count(*) FROM Instruction WHERE engine = 'tensor'")
    assert reply["rows"] == [[0]]
    assert "'Tensor'" in reply["warnings"][0]


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("run_sql", {"sql": "SELECT duration FROM Instruction"}, "Did you mean duration_ns?"),
        ("run_sql", {"sql": "SELECT $n"}, "Give it in `params`."),
        ("run_sql", {"sql": "FROM zzz"}, "describe_tables lists"),
        ("run_sql", {"sql": TOTAL, "traces": "a"}, "Did you mean trace?"),
        ("run_sql", {"sql": TOTAL, "limit": 1001}, "from 1 to 1,000"),
        ("run_sql", {"sql": TOTAL, "offset": -1}, "0 or more"),
        ("run_sql", {"sql": 5}, "`sql` must be text"),
        ("run_sql", {}, "lacks `sql`"),
        ("run_query", {"query": "zzz"}, "describe_queries lists"),
        ("whatif", {"remove": ["scores"]}, "Write KIND=NAME"),
        ("memory", {"section": "tensor"}, "Did you mean tensors?"),
        ("memory", {"top": 50}, "need a `section`"),
        ("reprot", {}, "Did you mean report?"),
    ],
)
def test_a_mistake_is_a_tool_error_with_its_remedy(agent, tool, arguments, message):
    assert message in agent.refusal(tool, profile="tiny", **arguments)


def test_a_path_or_a_glob_opens_nothing(agent, folder):
    for name in (folder / "tiny.json", folder / "workspace/tiny.duckdb", "../workspace/tiny", "*"):
        assert "no profile named" in agent.refusal("run_sql", profile=str(name), sql=TOTAL)
        assert "no profile named" in agent.refusal("diff", before="tiny", after=str(name))
    assert "no profile named" in agent.refusal("compare", profiles=f"tiny,{folder}/*.json")


def test_sql_cannot_write_attach_or_read_a_file(agent, folder):
    (private := folder / "private.csv").write_text("word\nmarmalade\n")
    for text in (
        "DELETE FROM Instruction",
        "SELECT 1; CREATE TABLE mine AS SELECT 1",
        f"COPY Instruction TO '{folder}/out.csv'",
        f"ATTACH '{folder}/out.duckdb'",
        f"FROM read_csv('{private}')",
        f"FROM '{private}'",
    ):
        refusal = agent.refusal("run_sql", profile="tiny", sql=text)
        assert "Only one SELECT" in refusal or "only the profile" in refusal
    assert not list(folder.glob("out.*"))
    assert sql(agent, TOTAL)["rows"] == [[350]]


def test_an_endless_query_shows_progress_blocks_no_other_and_ends_when_it_is_cancelled(agent):
    sql(agent, TOTAL)
    idle = {child: child.cpu_times().user for child in agent.process.children()}
    endless = agent.begin("run_sql", notes := [], profile="tiny", sql=ENDLESS)

    def busy():
        return [child for child, before in idle.items() if child.cpu_times().user > before + 0.1]

    eventually(busy)
    [child] = busy()
    assert agent.call("run_query", profile="tiny", query="longest")["rows"] == [[200], [100]]
    assert eventually(lambda: notes)[0][:2] == (1, None)
    assert not endless.done()
    endless.cancel()
    eventually(lambda: not child.is_running())
    assert sql(agent, TOTAL)["rows"] == [[350]]
