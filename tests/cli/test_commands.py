import json
import re
from pathlib import Path

import pytest
import typer

import explorer_db
from explorer_db.cli.app import app
from explorer_db.cli.shell import DOT_COMMANDS
from explorer_db.synth.job import Job
from explorer_db.synth.job_files import write_job
from explorer_db.writers.formats import RowFormat

TOTAL = "SELECT sum(duration_ns) AS n FROM Instruction"
DOCS = Path(__file__).parents[2] / "docs/reference"


def test_sql_from_an_argument_a_file_or_standard_input(cli, export, tmp_path):
    (script := tmp_path / "q.sql").write_text(f"{TOTAL};\r\n", encoding="utf-16")
    for result in (
        cli("sql", export, TOTAL, "-f", "csv"),
        cli("sql", export, "--file", script, "-f", "csv"),
        cli("sql", export, "-f", "csv", stdin=f"\ufeff{TOTAL}"),
    ):
        assert (result.code, result.out, result.err) == (0, "n\n350\n", "")


def test_parameters_are_numbers_only_if_they_look_it(cli, export):
    pairs = ["a=-5", "b=1.5", "c=007", "d='5'", "e=x=y"]
    sql = "SELECT $a AS a, $b AS b, $c AS c, $d AS d, $e AS e"
    result = cli("sql", export, sql, "-f", "json", *(f"--param={pair}" for pair in pairs))
    assert json.loads(result.out) == [{"a": -5, "b": 1.5, "c": "007", "d": "5", "e": "x=y"}]


def test_output_takes_its_format_from_the_suffix(cli, export, tmp_path):
    assert cli("sql", export, TOTAL, "--output", tmp_path / "out.jsonl").out == ""
    assert (tmp_path / "out.jsonl").read_text() == '{"n":350}\n'


def test_hints_stay_off_standard_output(cli, export):
    result = cli("sql", export, "FROM Instruction WHERE engine = 'tensor'", "-f", "json")
    assert (result.code, result.out) == (0, "[]\n")
    assert result.err.startswith("warning: 'tensor' matches no Instruction.engine")


def test_only_the_table_scales_units(cli, export):
    assert re.search(r"Tensor +300 ns", cli("run", export, "engines").out)
    assert json.loads(cli("run", export, "engines", "-f", "json").out)[0]["active_ns"] == 300


@pytest.mark.usefixtures("without_summary")
def test_the_workspace_can_be_named_before_or_after_the_command(cli, export, tmp_path):
    assert cli("--workspace", tmp_path, "ingest", export, "--name", "a").code == 0
    assert cli("ingest", export, "--name", "a", "--workspace", tmp_path).code == 2
    assert cli("ingest", export, "--name", "a", "--workspace", tmp_path, "--replace").code == 0
    listed = json.loads(cli("profiles", "--workspace", tmp_path, "-f", "json").out)
    assert [(row["name"], row["traces"]) for row in listed] == [("a", 1)]
    assert cli("profiles", "-f", "json").out == "[]\n"
    assert cli("--workspace", tmp_path, "remove", "a").code == 0
    assert explorer_db.profiles(workspace=tmp_path) == []


def test_the_memory_limit_can_too(cli, export):
    sql = ("sql", export, "SELECT 1")
    assert "too small" in cli("--memory-limit", "1MB", *sql).err
    assert cli("--memory-limit", "1MB", *sql, "--memory-limit", "1GB").code == 0


def test_tables_hides_the_empty_ones_from_people_only(cli, export):
    shown = cli("tables", export).out
    assert re.search(r"Instruction +timeline +3\n", shown)
    assert "DmaPacket" not in shown
    assert "DmaPacket,timeline,0\n" in cli("tables", export, "-f", "csv").out


def test_schema(cli):
    assert "DmaPacket" in cli("schema").out
    assert re.search(r"duration_ns +BIGINT +ns ", cli("schema", "instruction").out)
    first = json.loads(cli("schema", "Instruction", "-f", "json").out)[0]
    assert (first["name"], first["unit"]) == ("start_ts", "ns")


def test_queries(cli, export, tmp_path):
    (tmp_path / "mine.sql").write_text("-- Mine?\n-- @param n BIGINT = 2: Some.\nSELECT $n AS n")
    assert re.search(r"mine +user +Mine\?", cli("queries", "--queries", tmp_path).out)
    page = cli("queries", "mine", "--queries", tmp_path).out
    assert "n (BIGINT, default 2): Some." in page
    assert "SELECT $n AS n" in page
    [record] = json.loads(cli("queries", "mine", "--queries", tmp_path, "-f", "json").out)
    assert record["parameters"][0]["default"] == "2"
    result = cli("run", export, "mine", "--queries", tmp_path, "--param", "n=7", "-f", "csv")
    assert result.out == "n\n7\n"


def test_demo_replaces_only_an_earlier_demo(cli, export, tmp_path):
    explorer_db.ingest(export, name="demo")
    write_job(Job(ranks=2, steps=1), tmp_path / "job")  # Its first host is that of the demo.
    explorer_db.ingest(min(tmp_path.glob("job/*/system_profile.json")), name="demo-2")
    result = cli("demo", "--output", tmp_path / "files")
    assert result.code == 0
    assert "Stored demo-2. It is synthetic" in result.out
    assert "1. Spills to HBM" in result.out
    assert "warning" not in result.err
    found = {profile.name: profile.synthetic for profile in explorer_db.profiles()}
    assert found == {"demo": False, "demo-2": True}
    assert cli("demo", "--output", tmp_path / "files").code == 2


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["sql", "{}", "SELECT error(chr(27) || '[2J')", "-f", "csv"], r"\u001b[2J"),
        (["sql", "{}", "FROM Instrution", "-f", "json"], "Did you mean Instruction"),
        (["sql", "{}"], "no SQL statement"),
        (["sql", "{}", "--file", "missing.sql"], "Cannot read missing.sql"),
        (["sql", "{}", "SELECT 1", "--param", "n"], "NAME=VALUE"),
        (["sql", "{}", "SELECT 1", "-f", "parquet"], "--output"),
        (["sql", "{}", "SELECT 1", "-o", "missing/a.csv"], "Cannot write missing/a.csv"),
        (["sql", "{}", "SELECT 1", "--trace", "elsewhere"], "elsewhere"),
        (["sql", "nowhere", "SELECT 1"], "nowhere"),
        (["run", "{}", "engine"], "Did you mean engines"),
        (["schema", "Dmapaket"], "Did you mean DmaPacket"),
        (["remove", "nothing"], "nothing"),
    ],
)
def test_a_mistake_exits_2_with_a_line_or_two(cli, export, arguments, expected):
    result = cli(*(argument.format(export) for argument in arguments))
    assert (result.code, result.out) == (2, "")
    assert expected in result.err
    assert len(result.err.splitlines()) <= 2


def test_bad_usage_and_version(cli):
    assert cli("sql").code == cli("sqll").code == cli("schema", "-f", "xml").code == 2
    assert cli("--version").out == f"explorer-db {explorer_db.__version__}\n"


def test_every_command_flag_and_public_name_is_documented():
    group = typer.main.get_command(app)
    flags = {
        flag
        for command in (group, *group.commands.values())
        for parameter in command.params
        for flag in parameter.opts
        if flag.startswith("-")
    }
    pages = {
        "command-line.md": [*group.commands, *flags, *DOT_COMMANDS, *RowFormat],
        "python.md": [*explorer_db.__all__, *(n for n in vars(explorer_db.Profile) if n[0] != "_")],
    }
    for page, names in pages.items():
        text = (DOCS / page).read_text()
        assert [name for name in names if not re.search(rf"`{re.escape(name)}\b", text)] == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["sql", "{}", TOTAL],
        ["sql", "-f", "json", "{}", "FROM nowhere"],
        ["run", "{}", "cpu", "--format", "tsv"],
        ["--workspace", "nowhere", "sql", "a", TOTAL],
        ["-f", "csv", "sql", "{}", TOTAL],
        ["sql", "{}", TOTAL, "--workspace"],
        ["report", "{}", "-f", "json"],
        ["report", "{}", "--format", "csv"],
        ["report", "{}", "--execution", "7"],
        ["report", "{}", "--execution", "seven"],
    ],
)
def test_the_shortcut_does_what_the_full_parser_does(cli, export, monkeypatch, arguments):
    arguments = [argument.format(export) for argument in arguments]
    short = cli(*arguments)
    monkeypatch.setattr("explorer_db.cli.fast_path.try_fast_path", lambda arguments: False)
    assert cli(*arguments) == short


def test_the_hint_after_ingesting_a_folder_opens_the_profile(cli, export, monkeypatch, workspace):
    monkeypatch.chdir(export.parents[1])
    name = export.parent.name
    assert f"tables {workspace / name}.duckdb" in cli("ingest", name).err
