"""No output replaces an input, a capture or a profile, and earlier results are still replaced."""

import gzip
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import explorer_db
from explorer_db.errors import UsageError
from explorer_db.store.output_guard import Inputs, check_output
from explorer_db.store.paths import PARTS_MARKER
from tests.captures import CAPTURES
from tests.tiny import write_tiny

pytestmark = pytest.mark.usefixtures("without_summary", "without_series")

TRACE = json.dumps({"traceEvents": [{"ph": "X", "name": "a", "ts": 1, "dur": 2}]}).encode()
ONE = "SELECT 1 AS one"


@pytest.fixture
def capture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "cap").mkdir()
    path = write_tiny(folder / "kernel.json")
    summary = {
        "total_time": 1e-6,
        "event_count": 3,
        "trace_count": 3,
        "neuroncore_cycle_count": 1400,
    }
    path.write_text(json.dumps(json.loads(path.read_text()) | {"summary": [summary]}))
    return folder


def assert_spared(cli, path, *arguments):
    before = path.read_bytes()
    done = cli(*arguments)
    assert (done.code, path.read_bytes()) == (2, before)
    assert "will not be replaced" in done.err


@pytest.mark.parametrize(
    "command",
    [
        ["sql", "cap", ONE, "-f", "csv", "-o"],
        ["run", "cap", "engines", "-f", "parquet", "-o"],
        ["tables", "cap", "-f", "csv", "-o"],
        ["ask", "cap", "How busy was each engine?", "-f", "csv", "-o"],
        ["report", "cap", "-f", "json", "-o"],
        ["recommend", "cap", "-f", "json", "-o"],
        ["diff", "cap", "cap", "-f", "json", "-o"],
        ["export", "cap", "--to", "json", "--force", "-o"],
        ["view", "cap", "--output-format", "summary-json", "-f", "--output-file"],
        ["view", "-d", "cap", "--output-format", "json", "-f", "--output-file"],
        ["view", "cap", "--ingest-only", "--processing-status-file"],
        *([name, "-f", "csv", "-o"] for name in ("schema", "queries", "rules", "profiles")),
    ],
    ids=" ".join,
)
def test_every_command_refuses_before_it_opens_anything(cli, capture, monkeypatch, command):
    monkeypatch.setattr("explorer_db.api.open.open_source", None)
    (capture / "x.ntff").write_bytes(b"\x06 a trace")
    for name in ("x.ntff", "kernel.json"):
        assert_spared(cli, capture / name, *command, f"cap/{name}")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("idle.ntff", b""),
        ("cut.NEFF", b"\x02"),
        ("ntrace.pb", b"\x00"),
        ("rank0.json", TRACE),
        ("cut.json", TRACE[:30]),
        ("rank0.json.gz", gzip.compress(TRACE, mtime=0)),
        ("renamed.db", b"12345678DUCK" + bytes(100)),
    ],
)
def test_a_capture_that_is_no_input_is_spared_through_links_too(cli, capture, name, content):
    (path := capture.parent / name).write_bytes(content)
    (capture.parent / "soft.csv").symlink_to(path)
    (capture.parent / "hard.csv").hardlink_to(path)
    for output in (name, "soft.csv", *(["hard.csv"] if len(content) > 1 else [])):
        assert_spared(cli, path, "sql", "cap", ONE, "-f", "csv", "-o", output)


def test_code_and_results_that_are_read_are_spared(cli, capture, tmp_path):
    (sql := tmp_path / "mine.txt").write_text(ONE)
    (tmp_path / "link.txt").hardlink_to(sql)
    assert_spared(cli, sql, "sql", "cap", "--file", sql, "-o", "link.txt")
    (code := tmp_path / "kernel.py").write_text("pass")
    assert_spared(cli, code, "report", "cap", "--source-root", ".", "-f", "text", "-o", code)
    (query := tmp_path / "mine.sql").write_text(ONE)
    assert_spared(cli, query, "run", "cap", "mine", "--queries", ".", "-f", "csv", "-o", query)
    assert cli("export", "cap", "--to", "json", "-o", "own.json").code == 0
    assert_spared(cli, tmp_path / "own.json", "sql", "cap,own.json", ONE, "-o", "own.json")
    assert cli("export", "cap", "--to", "parquet", "-o", "own").code == 0
    table = tmp_path / "own/Instruction.parquet"
    assert_spared(cli, table, "sql", "own", "FROM Instruction", "-o", table)


def test_a_profile_in_parts_and_another_tools_table_are_spared(tmp_path):
    (parts := tmp_path / "run.parts").mkdir()
    (parts / PARTS_MARKER).touch()
    pq.write_table(pa.table({"trace_id": [1]}), tmp_path / "Instruction.parquet")
    for output in (parts, parts / "manifest.json", tmp_path / "Instruction.parquet"):
        with pytest.raises(UsageError, match="will not be replaced"):
            check_output(output)


def test_python_and_copy_refuse_too(capture, tmp_path):
    own, raw = tmp_path / "own.json", capture / "kernel.json"
    with explorer_db.open(capture) as profile:
        profile.export(own, to="json")
    before = own.read_bytes(), raw.read_bytes()
    with explorer_db.open("own.json") as profile:
        writes = [
            lambda path: profile.write_sql(ONE, output=path),
            lambda path: profile.write_run("engines", output=path),
            lambda path: profile.export(path, to="perfetto", force=True),
            profile.report(charts=False).write,
            profile.ask("How busy was each compute engine?").write,
            lambda path: profile.sql(f"COPY (SELECT 'to' AS \"to\") /* to */ TO '{path}' (HEADER)"),
            lambda path: profile.sql(f'EXPLAIN ANALYZE COPY Trace TO "{path}"'),
            lambda path: profile.sql("COPY Trace TO $path", {"path": str(path)}),
            lambda path: profile.sql(f"COPY Trace TO ('{path.parent}' || '/{path.name}');"),
            lambda path: profile.sql(
                f"COPY Trace TO '{path.parent}' (PARTITION_BY (kind), OVERWRITE)"
            ),
        ]
        for write in writes:
            for path in (own, raw):
                with pytest.raises(UsageError, match="will not be replaced"):
                    write(path)
        for number in (1, 2):
            profile.sql(f"COPY (SELECT {number} AS n) TO 'cap/n.csv'")
    assert (own.read_bytes(), raw.read_bytes()) == before
    assert (capture / "n.csv").read_text() == "n\n2\n"


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("out.csv", ["sql", "cap", "SELECT engine, start_ts, duration_ns FROM Instruction"]),
        ("rows.parquet", ["sql", "cap", "FROM Instruction"]),
        ("summary.txt", ["run", "cap", "summary"]),
        ("summary.json", ["sql", "cap", "FROM Summary"]),
        ("report.html", ["report", "cap"]),
        ("out.json", ["export", "cap", "--to", "json", "--force"]),
        ("out.pftrace", ["export", "cap", "--to", "perfetto", "--force"]),
        ("out", ["export", "cap", "--to", "parquet", "--force"]),
    ],
)
def test_an_earlier_result_in_the_captures_folder_is_replaced(cli, capture, name, command):
    files = []
    for _ in range(2):
        done = cli(*command, "-o", capture / name)
        assert done.code == 0, done.err
        files.append((capture / name).stat().st_ino)
    assert files[0] != files[1]
    check_output(capture / name, Inputs().plus("cap/*"), is_export=command[0] == "export")


def test_an_export_that_is_the_only_copy_in_a_source_is_spared(cli, capture):
    (own := capture.with_name("own")).mkdir()
    assert cli("export", "cap", "--to", "json", "-o", "own/a.json").code == 0
    for command in (["export", "own", "--to", "perfetto", "--force"], ["sql", "own", ONE]):
        assert_spared(cli, own / "a.json", *command, "-o", "own/a.json")


@pytest.mark.real
def test_every_real_capture_is_spared_under_any_name(tmp_path):
    paths = [path for path in CAPTURES.rglob("*") if path.is_file() and path.stat().st_size]
    notes = ("MANIFEST.tsv", ".truth.json", "-results.json")
    for path in (path for path in paths if not path.name.endswith(notes)):
        with pytest.raises(UsageError):
            check_output(path, is_export=True)
        if path.suffix in (".ntff", ".neff", ".pb") and path.stat().st_size < 1 << 20:
            with pytest.raises(UsageError):
                check_output(shutil.copyfile(path, tmp_path / "out.csv"), Inputs())


@pytest.mark.real
@pytest.mark.filterwarnings("ignore::explorer_db.ExplorerWarning")
def test_an_export_of_a_system_trace_is_known_for_ours(tmp_path):
    with explorer_db.open(CAPTURES / "system/trn2-moe") as profile:
        profile.export(tmp_path / "out", to="json")
    files = list((tmp_path / "out").rglob("*.json"))
    assert len(files) == 2
    for path in files:
        check_output(path, is_export=True)
