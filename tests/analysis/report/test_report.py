"""The report's machinery, with rules of the tests' own on traces small enough to work out."""

import json
import shlex
from dataclasses import replace

import pytest

import explorer_db
from explorer_db import ExplorerWarning, UsageError
from explorer_db.analysis.templates import fill, format_value
from explorer_db.cli import main
from explorer_db.synth import write_demo
from tests.tiny import HOSTILE, INSTRUCTIONS, write_tiny

RULES = {
    "long": """
        -- Is an engine active for long?
        -- @title Long work
        -- @query engines
        -- @param ns BIGINT = 100: [ns] The threshold.
        -- @column active_ns: [ns] Its time.
        -- @evidence {engine} is active for {active_ns}.
        -- @advice Shorten it.
        SELECT trace, engine, active_ns, active_ns > $ns AS fired, active_ns AS recoverable_ns,
            1000 AS time_ns, engine AS place
        FROM saved_engines WHERE engine = 'Tensor'
    """,
    "named": """
        -- @evidence It runs {opcode}.
        SELECT name AS trace, opcode, true AS fired, 5 AS recoverable_ns, 100 AS time_ns,
            opcode AS place
        FROM Instruction JOIN Trace USING (trace_id) WHERE engine = 'Scalar'
    """,
    "unsure": "SELECT name AS trace, NULL AS fired, 'The moon is new.' AS reason FROM Trace",
    "divided": """
        -- @evidence It saves {saved_ns}.
        SELECT name AS trace, true AS fired, 1 / 0 AS saved_ns, saved_ns AS recoverable_ns
        FROM Trace
    """,
    "elsewhere": "-- @kind monitor\nSELECT 1",
}


def write_rules(folder, rules):
    (folder / "rules").mkdir(parents=True)
    for name, text in rules.items():
        lines = (line.strip() for line in text.strip().splitlines())
        (folder / "rules" / f"{name}.sql").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Traces a and b keep Tensor active for 300 and 400 ns, and c for 60."""
    folder = write_rules(tmp_path_factory.mktemp("own rules"), RULES)
    (folder / "job").mkdir()
    write_tiny(folder / "job/a.json", [*INSTRUCTIONS, ("Scalar", f"<b>{HOSTILE}|{{x}}", 0, 1)])
    write_tiny(folder / "job/b.json", [("Tensor", "MATMUL", 0, 400)])
    write_tiny(folder / "job/c.json", [("Tensor", "MATMUL", 0, 60)])
    return folder


@pytest.fixture(scope="module")
def report(folder):
    with explorer_db.open(folder / "job", queries=folder) as profile:
        return profile.report()


@pytest.fixture
def own_rules_only(monkeypatch):
    """Spare the time that the built-in rules take."""
    from explorer_db.analysis.report import build

    load = build.load_rules

    def own(folders):
        return {n: r for n, r in load(folders).items() if folders[0] in r.definition.path.parents}

    monkeypatch.setattr(build, "load_rules", own)


def of(report, rule):
    return [finding for finding in report.findings if finding.rule == rule]


def test_a_finding_on_several_traces_is_one_with_the_figures_of_the_worst(report):
    fired, passed = of(report, "long")
    assert (fired.status, fired.trace, fired.traces) == ("fired", "b", ("b", "a"))
    assert (fired.recoverable_ns, fired.share, fired.place) == (400, 0.4, "Tensor")
    assert (fired.evidence, fired.advice) == ("Tensor is active for 400 ns.", "Shorten it.")
    assert (passed.status, passed.traces, passed.recoverable_ns) == ("passed", ("c",), None)


def test_findings_are_ranked_by_saving_and_savings_are_not_added(report):
    savings = [finding.recoverable_ns or 0 for finding in report.fired]
    assert savings == sorted(savings, reverse=True)
    assert report.verdict.endswith("Most at stake: Long work, about 400 ns (40%).")


def test_every_rule_has_an_outcome_and_an_unknown_has_a_reason(report, folder):
    assert {f.rule for f in report.findings} == {r.name for r in explorer_db.rules(queries=folder)}
    assert all(finding.evidence for finding in report.findings if finding.status == "unknown")
    assert [(f.status, f.evidence) for f in of(report, "unsure")] == [
        ("unknown", "The moon is new.")
    ]
    assert of(report, "elsewhere")[0].evidence == "There is no monitor trace."


def test_a_rule_may_divide_by_zero_and_name_a_column_like_a_saved_query(report):
    [found] = of(report, "divided")
    assert (found.status, found.evidence) == ("fired", "It saves unknown.")
    assert found.recoverable_ns is None


def test_a_figure_that_rounds_to_a_thousand_has_no_exponent():
    assert (format_value(9.996, "fraction"), format_value(999.6, "ratio")) == ("1,000%", "1,000")


def test_what_was_not_recorded_is_unknown_and_not_passed(report):
    for rule in ("spills", "reloads", "small_dma", "transposes", "startup", "straggler"):
        assert {finding.status for finding in of(report, rule)} == {"unknown"}, rule


def test_the_command_of_a_finding_shows_its_evidence(report, capsys):
    _, *arguments = shlex.split(of(report, "long")[0].command)
    assert main([*arguments, "--format", "json"]) == 0
    [row] = json.loads(capsys.readouterr().out)
    assert (row["trace"], row["active_ns"]) == ("b", 400)


def test_json_has_the_promised_fields(report):
    promised = {"rule", "trace", "status", "recoverable_ns", "evidence", "advice", "query"}
    assert all(promised <= found.keys() for found in json.loads(report.render("json"))["findings"])


@pytest.mark.parametrize("format", ["text", "markdown", "json", "html"])
def test_text_from_a_trace_stays_text(report, format):
    text = report.render(format)
    assert "=cmd" in text
    assert not set(text) & set("\x1b\x9b\u202e")
    if format in ("markdown", "html"):
        assert "<b>" not in text.replace("\\<", "").partition("<script")[0]


def test_text_fits_its_width_but_for_commands(report):
    lines = replace(report, source="job").render(width=72).splitlines()
    assert max(len(line) for line in lines if "explorer-db run" not in line) <= 72


@pytest.mark.usefixtures("own_rules_only")
def test_the_command_takes_a_threshold_a_window_and_an_output(folder, tmp_path):
    output = tmp_path / "report.json"
    options = ["--queries", folder, "-p", "long.ns=200", "--end", 250, "--output", output]
    assert main(list(map(str, ["report", folder / "job", *options]))) == 0
    first = json.loads(output.read_text())["findings"][0]
    assert (first["traces"], first["recoverable_ns"]) == (["b"], 250)
    assert "-p end_ts=250" in first["command"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"params": {"long.n": 1}}, "no threshold long.n.*long.ns"),
        ({"params": {"long.ns": "many"}}, "many"),
        ({"execution": 3}, "when its executions ran"),
    ],
)
def test_bad_usage_is_refused(folder, arguments, message):
    profile = explorer_db.open(folder / "job", queries=folder)
    with profile, pytest.raises(UsageError, match=message):
        profile.report(**arguments)


@pytest.mark.usefixtures("own_rules_only")
def test_a_broken_rule_is_named_and_spares_the_others(folder, tmp_path):
    broken = {"typo": "SELECT nothing FROM Trace", "bare": "SELECT name AS trace FROM Trace"}
    write_rules(tmp_path, broken | {"odd": "-- @kind moon\nSELECT 1", "long": RULES["long"]})
    profile = explorer_db.open(folder / "job", queries=tmp_path)
    with profile, pytest.warns(ExplorerWarning) as caught:
        report = profile.report(charts=False)
    told = " ".join(str(warning.message) for warning in caught)
    assert all(f"{name}.sql" in told for name in ("typo", "bare", "odd"))
    statuses = {finding.rule: finding.status for finding in reversed(report.findings)}
    assert statuses == {"long": "fired", "typo": "unknown", "bare": "unknown"}


@pytest.mark.usefixtures("own_rules_only")
def test_a_saving_counts_for_every_execution_only_without_a_window(tmp_path):
    rule = "SELECT name AS trace, true AS fired, 10 AS recoverable_ns FROM Trace"
    rules = write_rules(tmp_path / "own", {"ten": rule})
    with explorer_db.open(write_demo(tmp_path / "run"), queries=rules) as profile:
        whole, first = (profile.report(execution=n, charts=False) for n in (None, 0))
    # The demo traces one execution of 100.
    assert (whole.fired[0].recoverable_ns, first.fired[0].recoverable_ns) == (1000, 10)


def test_a_template_leaves_out_parts_that_are_not_known():
    row = {"a": 2048, "b": None, "yes": True, "no": False, "name": "{a}"}
    text = fill("{name}: {a}[, {b}].[{yes} So.][{no} Not so.] {b}", row, {"a": "bytes"})
    assert text == "{a}: 2 KiB. So. unknown"


@pytest.mark.parametrize(
    ("share", "text"), [(0.2567, "25.7%"), (0.99981, "99.981%"), (1, "100%"), (1e-6, "under 0.01%")]
)
def test_a_share_is_never_rounded_to_all_or_nothing(share, text):
    assert format_value(share, "fraction") == text
