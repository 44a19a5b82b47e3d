"""The manual's examples run, on synthetic captures. docs/dev/development.md explains the marks."""

import ast
import json
import re
import shutil
import sys
from pathlib import Path

import pytest
import typer

import explorer_db
from explorer_db.cli import main
from explorer_db.cli.app import app
from explorer_db.readers import registry
from explorer_db.synth import host
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.kernel_source import write_source
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.workload import Workload
from tests import manual
from tests.simulation.exports import write_device_json

RUN = {"sh", "python", "sql"}
SHOWN = {"", "text", "json", "csv", "diff", "yaml"}
FROM_NOTHING = {"guide/tutorial", "dev/extending"}
"""Pages that a reader follows word for word: they are given no files, and output is checked."""

BLOCKS = {manual.name(page): manual.blocks(page) for page in manual.PAGES}
RUNNABLE = {
    page: [block for block in blocks if "not run" not in block.marks]
    for page, blocks in BLOCKS.items()
    if any(block.language in RUN and "not run" not in block.marks for block in blocks)
}


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """A folder with the files that examples name, and a workspace with the profiles.

    The profiles have only a device trace, which makes their reports and diffs cheaper.
    """
    files, stored = tmp_path_factory.mktemp("files"), tmp_path_factory.mktemp("stored")
    raw = write_raw([Tuned(executions=4, tiles=4, fault=Fault.SPILLED)], files / "profile_output")
    fused = write_raw([Tuned(executions=4, tiles=4)], tmp_path_factory.mktemp("fused"))
    for name, folder in {"baseline": raw, "fused": fused}.items():
        explorer_db.ingest(sorted(folder.glob("*.n?ff")), name, workspace=stored)
    shutil.copy(stored / "fused.duckdb", stored / "nightly-1.duckdb")
    shutil.copy(next(raw.glob("*.ntff")), files / "profile.ntff")
    shutil.copy(next(raw.glob("*.neff")), files / "model.neff")
    write_source(files / "src")
    for name in ("output", "before"):
        (files / name).symlink_to("profile_output")
    (files / "after").symlink_to(fused)
    write_device_json(Workload(tiles=1), files / "ntff.json")
    memory = {"period": 5.0, "memory_used_bytes": 1, "memory_total_bytes": 2, "error": ""}
    report = {"neuron_runtime_data": [], "system_data": {"memory_info": memory}}
    (files / "monitor.log").write_text(json.dumps(report))
    return files, stored


@pytest.fixture(scope="module")
def already_run():
    """Commands that several pages show, and that leave nothing behind, need run only once."""
    return set()


class Reader:
    """Follows one page from top to bottom, in the current folder."""

    def __init__(self, capsys, already_run):
        self.capsys, self.already_run = capsys, already_run
        self.names = {"explorer_db": explorer_db}
        self.output = ""

    def sh(self, block):
        self.output = ""
        for words, code in manual.commands(block):
            assert words[0] == "explorer-db", f"Line {block.line} needs a `not run` mark."
            if tuple(words) in self.already_run:
                continue
            actual = main([word.replace("i-0abc", host.INSTANCE_ID) for word in words[1:]])
            out, err = self.capsys.readouterr()
            assert actual == code, f"{words}\n{err}"
            self.output += out + err
            if words[1] in {"report", "sql", "diff"} and "--output" not in words:
                self.already_run.add(tuple(words))

    def python(self, block):
        exec(block.text, self.names)

    def sql(self, block):
        assert len(self.names["profile"].sql(block.text)), f"Line {block.line} gives no rows."

    def text(self, block):
        parts = (" ".join(part.split()) for part in block.text.split("...\n"))
        shown = re.search(".*".join(map(re.escape, parts)), " ".join(self.output.split()))
        assert shown, f"Line {block.line} is not in the output:\n{self.output}"


@pytest.fixture
def reader(capsys, already_run, tmp_path_factory, monkeypatch):
    home = tmp_path_factory.getbasetemp() / "reader"  # One path, so that pages share the cache.
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    monkeypatch.chdir(home)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr(registry, "FORMATS", registry.FORMATS)  # An example adds to it.
    monkeypatch.setattr("explorer_db.cli.commands.view.serve.listening", lambda *_, **__: [])
    monkeypatch.setattr("explorer_db.cli.commands.view.serve.serve", lambda *_, **__: None)
    return Reader(capsys, already_run)


def provide(stand_ins, workspace, blocks):
    """Give a page every file and profile but those that it makes itself."""
    files, stored = stand_ins
    code = "".join(block.text for block in blocks)
    for file in files.iterdir():
        if f"--output {file.name}" not in code:
            Path(file.name).symlink_to(file)
    for file in stored.glob("*.duckdb"):
        if not re.search(f'name[ ="]+{file.stem}', code):
            shutil.copy(file, workspace)
    Path(".local/share/neuron-explorer").mkdir(parents=True)


def follow(reader, blocks, languages):
    for block in blocks:
        if path := block.marks.get("file"):
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            Path(path).write_text(block.text)
        elif block.language in languages:
            getattr(reader, block.language)(block)


@pytest.mark.parametrize("page", sorted(FROM_NOTHING))
def test_a_walk_through_works_word_for_word(page, reader):
    reader.already_run = set()
    follow(reader, BLOCKS[page], {*RUN, "text"})


@pytest.mark.parametrize("page", sorted(RUNNABLE.keys() - FROM_NOTHING - {"guide/python"}))
def test_examples_run(page, reader, stand_ins, workspace):
    provide(stand_ins, workspace, RUNNABLE[page])
    with explorer_db.open("profile_output/") as reader.names["profile"]:
        follow(reader, RUNNABLE[page], RUN)


def test_python_and_notebook_cells_run(reader, stand_ins, workspace, monkeypatch):
    from IPython.core.interactiveshell import InteractiveShell

    provide(stand_ins, workspace, RUNNABLE["guide/python"])
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])  # IPython replaces it.
    with explorer_db.open("profile_output/") as profile:
        [[start]] = profile.page_sql("SELECT min(start_ts) FROM Execution").rows
    shell = InteractiveShell.instance(user_ns={"least": 100, "start": start})
    try:
        for block in RUNNABLE["guide/python"]:
            shell.run_cell(block.text, silent=True).raise_error()
        assert len(shell.user_ns["slow"])
        shell.user_ns["profile"].close()
    finally:
        InteractiveShell.clear_instance()


@pytest.mark.parametrize("page", BLOCKS)
def test_every_block_is_of_a_known_language_and_those_not_run_parse(page):
    commands = typer.main.get_command(app).commands
    for block in BLOCKS[page]:
        assert block.language in RUN | SHOWN, f"Line {block.line} would not be run."
        if "not run" in block.marks and block.language == "python":
            ast.parse(block.text)
        if "not run" in block.marks and block.language == "sh":
            for (program, *words), _ in manual.commands(block):
                if program == "explorer-db":
                    commands[words[0]].make_context(words[0], words[1:])


def test_the_tutorials_fix_is_the_change_in_the_demos_source(tmp_path):
    def lines(fixed):
        write_source(tmp_path, fixed=fixed)
        return next(tmp_path.rglob("*.py")).read_text().splitlines()

    before, after = lines(fixed=False), lines(fixed=True)
    change = [f"-{line}" for line in before if line not in after]
    change += [f"+{line}" for line in after if line not in before]
    [shown] = (block for block in BLOCKS["guide/tutorial"] if block.language == "diff")
    assert shown.text.splitlines() == change


def test_the_readmes_walk_through_is_part_of_the_tutorial():
    tutorial = "".join(block.text for block in BLOCKS["guide/tutorial"]).splitlines()
    same = {"not run": "the tutorial has the same"}
    blocks = [each for each in BLOCKS["README"] if each.marks == same or each.language == "text"]
    texts = [each.text for each in blocks if not each.text.startswith("$ ")]  # That one is real.
    lines = [line for text in texts for line in text.splitlines() if line != "..."]
    assert [line.split()[1] for line in lines if line.startswith("explorer-db")] == [
        *("demo", "report", "whatif", "demo", "diff")
    ]
    assert [line for line in tutorial if line in lines] == lines
