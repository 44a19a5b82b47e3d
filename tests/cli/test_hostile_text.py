"""Follows text that could act on a terminal, a page or a spreadsheet through the commands."""

import csv
import io
import json
import os
import re
import shutil
import subprocess
import unicodedata

import pytest

import explorer_db
from explorer_db.common.escape import printable, shell_command
from explorer_db.render.blocks import Bullets, Paragraph, markdown

CONTROLS = "\x1b[2J\x07\x9b1m\u202e\u2066\r\n"
TEXT = f"=1+1{CONTROLS}<img src=x>![a](b)|`'\""
FILE = f"=1{CONTROLS}<img src=x>"


def assert_inert(text):
    acting = {c for c in text if unicodedata.category(c) in ("Cc", "Cf", "Cs", "Zl", "Zp")}
    assert acting <= {"\n", "\t"}


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    """A device trace, a framework trace, a broken file and source code, all named to do harm."""
    folder = tmp_path_factory.mktemp("hostile") / FILE
    folder.mkdir()
    (folder / f"{FILE}.py").write_text(f"# {TEXT}".replace("\r\n", "") + "\n")
    named = dict.fromkeys(("layer", "hlo_name", "operands", "bir_instruction_name", TEXT), TEXT)
    named |= {"nki_source_location": f"{FILE}.py:1", "subgroup": "Vector", "label": "Vector"}
    moved = {"variable": TEXT, "queue_name": TEXT, "transfer_size": 64, "read_size": 64}
    device = {
        "instruction": [
            named | {"id": at, "opcode": TEXT, "timestamp": 900 * at, "duration": 800}
            for at in range(4)
        ],
        "dma": [moved | {"id": 9, "timestamp": 0, "duration": 50, "dma_engine": "0"}],
        TEXT: [{TEXT: 1}],
    }
    span = {"ph": "X", "cat": "cpu_op", "name": TEXT, "pid": TEXT, "tid": TEXT, "ts": 1, "dur": 9}
    (folder / f"{FILE}.json").write_text(json.dumps(device))
    (folder / f"{FILE}.host.json").write_text(json.dumps({"traceEvents": [span]}))
    (folder / f"{FILE}.cut.json").write_text('{"instruction": [{"id')
    return folder


@pytest.fixture(scope="module")
def profile(capture):
    with pytest.warns(explorer_db.ExplorerWarning), explorer_db.open(capture) as opened:
        yield opened


@pytest.fixture(scope="module")
def documents(profile, capture):
    report = profile.report(source_root=capture)
    return [report, explorer_db.diff(profile, profile)]


@pytest.mark.parametrize("format", ["text", "markdown", "json", "html"])
def test_documents(documents, format):
    assert "\\u202e" in documents[0].render(format)
    for document in documents:
        shown = re.sub(r"(?s)<script>.*?</script>", "", document.render(format))
        assert_inert(shown)
        if format == "markdown":
            prose = re.sub(r"(?ms)^(```+)\w*$.*?^\1$", "", shown)
            assert not re.search(r"(?<!\\)<img|!\[a\]", prose)
        assert format != "html" or "<img src=x" not in shown


def test_notebooks(profile):
    for shown in (profile._repr_html_(), profile.plot.timeline().to_json(), repr(profile)):
        assert_inert(shown)
    assert "<img" not in profile._repr_html_()


@pytest.mark.parametrize("format", ["table", "csv", "tsv", "json", "jsonl", "markdown"])
@pytest.mark.parametrize("confined", [False, True], ids=["command", "viewer"])
@pytest.mark.filterwarnings("ignore::explorer_db.ExplorerWarning")
def test_rows(capture, format, confined):
    heading = TEXT.replace('"', '""')
    sql = f"""SELECT opcode AS "{heading}", -5 AS n, '-5' AS s, chr(65309) || 1 AS wide,
        [layer], Trace.* FROM Instruction JOIN Trace USING (trace_id) LIMIT 1"""
    with explorer_db.open(capture, confined=confined) as opened:
        opened.write_sql(sql, output=(out := io.StringIO()), format=format)
    assert_inert(shown := out.getvalue())
    if format in ("csv", "tsv"):
        head, row = csv.reader(io.StringIO(shown), delimiter="," if format == "csv" else "\t")
        assert row[1:4] == ["-5", "-5", "'\uff1d1"]
        assert [cell for cell in head + row if cell.startswith(tuple("=+-@"))] == ["-5", "-5"]
    if format == "json":
        assert json.loads(shown)[0][TEXT] == TEXT


def test_commands_and_their_complaints(cli, capture, tmp_path):
    for code, *arguments in (
        (0, "ingest", capture),
        (0, "profiles"),
        (0, "tables", capture),
        (0, "run", capture, "source_lines"),
        (0, "ask", capture, "How busy was each compute engine?"),
        (0, "view", capture, "--output-format", "summary-text"),
        (0, "export", capture, "--to", "json", "-o", tmp_path / FILE),
        (2, "sql", capture, "SELECT opcode::INT FROM Instruction"),
        (2, "tables", capture, "--trace", TEXT),
        (2, "tables", TEXT),
        (2, "remove", TEXT),
        (2, "schema", TEXT),
        (2, "queries", TEXT),
        (2, "profiles", TEXT),
        (2, "profiles", f"--{TEXT}"),
        (2, f"--{TEXT}"),
        (2, TEXT),
    ):
        done = cli(*arguments)
        assert done.code == code, done.err
        assert_inert(done.out + done.err)
    done = cli("shell", capture, stdin="SELECT opcode FROM Instruction;\n.tables\n.\x1b\n")
    assert "\\u001b[2J" in done.out
    assert_inert(done.out + done.err)


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_a_shell_reads_a_printed_command_back():
    words = [TEXT, "a b", "\x1b7", "\udcff", "$(x)!\\\t"]
    line = shell_command(["printf", r"%s\0", *words])
    assert line.isprintable()
    printed = subprocess.run(["bash", "-c", line], capture_output=True, check=True).stdout
    assert printed.split(b"\0")[:-1] == list(map(os.fsencode, words))


def test_a_name_that_is_not_utf_8_can_be_written():
    assert printable(os.fsdecode(b"a\xff")).encode() == b"a\\udcff"


def test_text_starts_no_markdown_block():
    blocks = [Paragraph("# a"), Paragraph("1. b"), Bullets(["- c", "1.5 ms"])]
    assert markdown(blocks) == "\\# a\n\n1\\. b\n\n- \\- c\n- 1.5 ms\n"
