import pytest
from prompt_toolkit.application import create_app_session
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput

import explorer_db
from explorer_db.cli.shell import Shell
from explorer_db.cli.terminal.console import Terminal
from explorer_db.cli.terminal.line_editor import SqlCompleter
from explorer_db.writers.formats import RowFormat


def test_a_piped_script(cli, export):
    script = """-- a comment
    .format csv
    SET VARIABLE n = 2;
    SELECT ';' AS a,
        getvariable('n') AS b; SELECT 3 AS c;
    .run engines end_ts=250
    SELECT 4 AS d"""
    result = cli("shell", export, stdin=script)
    assert result.code == 0
    assert result.out.startswith("a,b\n;,2\nc\n3\n")
    assert ",Tensor,150," in result.out
    assert result.out.endswith("d\n4\n")


def test_dot_commands(cli, export):
    script = ".help\n.tables\n.schema Trace\n.queries\n.rows 1\nFROM range(5);\n.quit\nnot run;"
    result = cli("shell", export, stdin=script)
    assert result.code == 0
    assert all(text in result.out for text in (".format", "Instruction", "is_sampled", "opcodes"))
    assert "Only the first 1 " in result.err


@pytest.mark.parametrize(
    ("line", "expected"),
    [(".tabels", "Did you mean .tables"), (".run", "Usage: .run QUERY"), ("FROM x;", "no table")],
)
def test_a_script_stops_at_its_first_error(cli, export, line, expected):
    result = cli("shell", export, stdin=f"{line}\nSELECT 1;")
    assert (result.code, result.out) == (2, "")
    assert expected in result.err


def test_the_prompt_survives_errors_and_remembers_between_runs(export, capsys):
    up = "\x1b[A"
    for keys in ("FROM nowhere;\rSELECT\r6 * 7 AS n;\r\x04", f"{up}\r\x04"):
        with (
            create_pipe_input() as keyboard,
            create_app_session(keyboard, DummyOutput()),
            explorer_db.open(export) as profile,
        ):
            keyboard.send_text(keys)
            Shell(profile, Terminal(), [], RowFormat.CSV, 0).run_interactive()
        assert capsys.readouterr().out == "n\n42\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT * FROM instr|", ["Instruction", "InstructionAccess", "InstructionSemaphore"]),
        ("SELECT i.opc| FROM Instruction i", ["opcode", "OpcodeSummary"]),
        (".ru|", [".run"]),
        (".run en|", ["engines"]),
    ],
)
def test_completion(text, expected):
    document = Document(text.replace("|", ""), text.index("|"))
    offered = SqlCompleter([".run"], ["engines", "dma"]).get_completions(document, None)
    assert [completion.text for completion in offered] == expected
