"""The routes that read, on an export whose answers can be worked out by hand."""

import json
import shutil

import pytest

import explorer_db
from explorer_db.api import served_profiles
from explorer_db.api.sources import NamedSource
from explorer_db.server.http.routes import query
from tests.server.http.clients import TOTAL, ask, assert_refused, client_of, total
from tests.tiny import write_tiny

LONGER = [("Tensor", "MATMUL", 0, 900), ("Vector", "COPY", 1950, 50)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("routes")
    explorer_db.ingest(write_tiny(folder / "a.json"), "tiny", workspace=folder)
    explorer_db.ingest(write_tiny(folder / "b.json", LONGER), "longer", workspace=folder)
    return folder


@pytest.fixture(scope="module")
def client(folder):
    with client_of(workspace=folder, primary_group="nc_idx") as client:
        yield client


def test_what_there_is(client):
    assert client.get("/api/session").json()["groups"] == {"primary": "nc_idx", "secondary": None}
    listed = [(p["name"], p["traces"], p["removable"]) for p in client.get("/api/profiles").json()]
    assert listed == [("longer", 1, True), ("tiny", 1, True)]
    traces = client.get("/api/profiles/tiny/traces").json()
    assert {"name": "epoch_offset_ns", "type": "BIGINT", "unit": "ns"} in traces["columns"]
    assert traces["rows"][0][1:4] == ["tiny", "a", "device"]
    assert "Instruction" in [table["name"] for table in client.get("/api/schema").json()]
    [engines] = [each for each in client.get("/api/queries").json() if each["name"] == "engines"]
    assert engines["parameters"][0]["name"] == "start_ts"


def test_a_saved_query_has_parameters_units_and_warnings(client):
    body = {"profile": "tiny", "trace": "a", "query": "engines", "params": {"end_ts": "250"}}
    table = client.post("/api/run", json=body).json()
    at = table["columns"].index({"name": "active_ns", "type": "BIGINT", "unit": "ns"})
    assert [row[at] for row in table["rows"] if "Tensor" in row] == [150]
    empty = client.post("/api/run", json={"profile": "tiny", "query": "cpu"}).json()
    assert "no rows in CpuUsage" in empty["warnings"][0]


def test_values_reach_javascript_exactly(client):
    big = 2**53 + 1
    sql = f"""SELECT {big - 2}, -{big}, sum({big}), [{big}, 1], {{'n': {big}::HUGEINT << 40}},
        {big}::DECIMAL(38), 1.5, 'nan'::DOUBLE, ['inf'::DOUBLE], true, NULL, DATE '2026-01-02'"""
    assert ask(client, sql).json()["rows"] == [
        [
            *(big - 2, f"-{big}", f"{big}", [f"{big}", 1], {"n": f"{big << 40}"}, f"{big}"),
            *(1.5, None, [None], True, None, "2026-01-02"),
        ]
    ]


def test_pages(client):
    def page(**window):
        table = ask(client, "FROM range(1002) ORDER BY 1 DESC", **window).json()
        return table["rows"][0], len(table["rows"]), table["truncated"]

    assert page() == ([1001], 1000, True)
    assert page(offset=1000, limit=2) == ([1], 2, False)


def test_csv_is_whole_or_an_error(client, monkeypatch):
    reply = ask(client, "SELECT range AS n, '=x' AS t FROM range(120_000)", format="csv")
    assert reply.text == "n,t\n" + "".join(f"{n},'=x\n" for n in range(120_000))
    assert reply.headers["content-encoding"] == "gzip"
    late = "SELECT if(range < 300_000, range, error('late')) FROM range(400_000)"
    assert_refused(ask(client, late, format="csv"), 400, "late")
    monkeypatch.setattr(query, "MAX_CSV_BYTES", 1000)
    assert_refused(ask(client, "FROM range(1_000_000_000_000)", format="csv"), 400, "The CSV is")


def test_report_and_diff(client):
    report = client.post("/api/report", json={"profile": "tiny", "end_ts": "500"}).json()
    assert (report["source"], report["window"]["end_ts"]) == ("tiny", 500)
    assert "tables" not in report
    assert report["charts"][0]["figure"]["data"]
    diff = client.post("/api/diff", json={"before": "tiny", "after": "longer"}).json()
    assert diff["blocks"][0] == {"kind": "heading", "text": "Diff of tiny and longer", "level": 1}
    assert diff["pairs"] == [["a", "b"]]


def test_a_report_takes_thresholds_and_a_diff_a_trace(client):
    body = {"profile": "tiny", "params": {"spills.nothing": 1}}
    assert_refused(client.post("/api/report", json=body), 400, "no threshold spills.nothing")
    body = {"before": "tiny", "after": "longer", "trace": "a"}
    assert_refused(client.post("/api/diff", json=body), 404, "No trace is named a")


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        ({"sql": "FROM Instructions"}, 400, "Did you mean Instruction"),
        ({"sql": "DROP VIEW Trace"}, 400, "Only one SELECT"),
        ({"sql": None}, 400, "lacks `sql`"),
        ({"sql": 7}, 400, "must be text"),
        ({"sql": "SELECT '\ud800'"}, 400, "JSON object"),
        ({"sql": "x" * 2**20}, 413, "1 MiB"),
        ({"limit": 100_001}, 400, "100,000"),
        ({"limit": True}, 400, "whole number"),
        ({"offset": -1}, 400, "offset"),
        ({"params": [1]}, 400, "`params`"),
        ({"format": "parquet"}, 400, "json or csv"),
        ({"trace": "nothing"}, 404, "No trace"),
    ],
)
def test_a_bad_request_gets_a_sentence(client, fields, status, words):
    body = json.dumps({"profile": "tiny", "sql": TOTAL} | fields)
    assert_refused(client.post("/api/sql", content=body), status, words)


@pytest.mark.parametrize("name", ["{}/a.json", "{}/tiny.duckdb", "*", "tiny,longer", ".", "~"])
def test_a_profile_is_never_a_path_a_glob_or_a_list(client, folder, name):
    assert_refused(ask(client, TOTAL, name.format(folder)), 404, "no profile named")


def test_a_file_in_the_working_folder_does_not_stand_in_for_a_profile(
    folder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_tiny(tmp_path / "tiny", LONGER)
    with client_of(workspace=folder) as client:
        assert total(client) == 350


def test_profiles_that_come_change_and_go_are_noticed(folder, workspace):
    with client_of() as client:
        assert client.get("/api/profiles").json() == []
        for name, expected in (("tiny", 350), ("longer", 950)):
            shutil.copy(folder / f"{name}.duckdb", workspace / "new")
            (workspace / "new").replace(workspace / "run.duckdb")
            assert total(client, "run") == expected
        assert [each["name"] for each in client.get("/api/profiles").json()] == ["run"]
        assert client.delete("/api/profiles/run").status_code == 200
        assert_refused(ask(client, TOTAL, "run"), 404, "no profile")
        (workspace / "bad.duckdb").write_text("Not a profile.")
        assert_refused(ask(client, TOTAL, "bad"), 409, "cannot be opened")


def test_the_given_capture_is_followed_and_cannot_be_deleted(tmp_path, monkeypatch):
    monkeypatch.setattr(served_profiles, "SCAN_SECONDS", 0)
    capture = write_tiny(tmp_path / "ntff.json")
    with client_of(given=NamedSource("tiny", [str(capture)])) as client:
        assert total(client) == 350
        write_tiny(capture, LONGER)
        assert total(client) == 950
        [listed] = client.get("/api/profiles").json()
        assert (listed["size_bytes"], listed["removable"]) == (capture.stat().st_size, False)
        assert_refused(client.delete("/api/profiles/tiny"), 400, "cannot be deleted")


def test_source_comes_only_from_the_root(folder, tmp_path):
    (root := tmp_path / "code").mkdir()
    (root / "kernel.py").write_text("one\ntwo\n")
    (secret := tmp_path / "secret.py").write_text("hidden\n")
    (root / "link.py").symlink_to(secret)
    with client_of(workspace=folder, source_roots=[root]) as client:
        replies = [
            client.post("/api/source", json={"profile": "tiny", "file": file}).json()
            for file in ("/home/me/kernel.py", str(secret), "../secret.py", "link.py")
        ]
    assert [reply["lines"] for reply in replies] == [["one", "two"], [], [], []]


def test_the_vendors_requests(client):
    def search(**body):
        return client.post("/api/v1/db/tiny/_search", content=json.dumps(body))

    assert "healthy" in client.get("/api/v1/health").text
    sql = 'SELECT sum(duration_ns) AS total FROM "Instruction"'
    found = search(type="databaseExplorerQuery", tableName="Instruction", query=sql).json()
    assert (found["count"], found["data"]) == (1, [{"total": 350}])
    fields = search(type="tableSchema", tableName="Instruction").json()["data"]
    assert ("duration_ns", "ns") in [(field["name"], field["unit"]) for field in fields]
    tables = search(type="listDbFiles").json()["data"]
    assert {"name": "Instruction", "kind": "timeline", "rows": 3} in tables
    assert_refused(search(type="drop"), 400, "listDbFiles")
