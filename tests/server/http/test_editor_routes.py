"""What an editor asks for: captures by their paths, and the figures of source lines."""

import json
import os

import pytest

import explorer_db
from explorer_db.api.served_profiles import Registry
from explorer_db.api.source_code import find_in_folders
from explorer_db.server.http.embedding import Embedding
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.kernel_source import write_source
from explorer_db.synth.raw.capture import write_raw
from tests.server.http.clients import assert_refused, client_of

TOKEN = "0123456789abcdef"
CAPTURED = 1_700_000_000
WORK = [("Vector", 1, 0, 250), ("Vector", 2, 250, 750), ("Scalar", 3, 0, 100)]
CODE = "first()\nsecond()\nbeside()\n"


def write(path, text, modified=CAPTURED):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    os.utime(path, (modified, modified))
    return path


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("editor")
    records = [
        {"id": line, "subgroup": engine, "label": engine, "opcode": "COPY", "timestamp": start}
        | {"duration": ns, "nki_source_location": f"/u/k.py:{line}"}
        for engine, line, start, ns in WORK
    ]
    write(home / "t.json", json.dumps({"instruction": records, "dma": []}))
    (home / "src").mkdir()
    return home


@pytest.fixture(scope="module")
def client(home):
    settings = {"workspace": home / "workspace", "source_roots": [home / "src"]}
    with client_of(embedding=Embedding(), token=TOKEN, **settings) as client:
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        assert (
            client.post("/api/captures", json={"path": str(home / "t.json")}).json()["name"] == "t"
        )
        yield client


def annotated(client, profile="t"):
    reply = client.post("/api/annotations", json={"profile": profile})
    assert reply.status_code == 200, reply.text
    [file] = reply.json()["files"]
    return file


def test_without_semaphores_a_line_has_its_time_and_an_unknown_share(client, home):
    source = write(home / "src/k.py", CODE, CAPTURED - 60)
    file = annotated(client)
    assert (file["state"], file["local_path"]) == ("unchanged", str(source))
    assert file["text"] == CODE.splitlines()
    assert [(line["number"], line["time_ns"], line["path_share"]) for line in file["lines"]] == [
        (1, 250, None),
        (2, 750, None),
        (3, 100, None),
    ]


def test_the_lines_of_a_kernel_make_up_its_critical_path(client, home):
    capture = write_raw([Tuned(executions=1, tiles=4, fault=Fault.SPILLED)], home / "src/a")
    for copy in (capture, home / "src/b"):
        write_source(copy / "code")
    name = client.post("/api/captures", json={"path": str(capture)}).json()
    reply = client.post("/api/annotations", json={"profile": name["name"]}).json()
    [file] = reply["files"]
    assert file["local_path"] == str(capture / "code" / file["path"])
    shown = client.post("/api/source", json={"profile": name["name"], "file": file["path"]}).json()
    assert shown == {"name": f"code/{file['path']}", "lines": file["text"], "problem": None}
    assert sum(line["path_share"] for line in file["lines"]) == pytest.approx(1, abs=0.01)
    [spills] = (each for each in reply["findings"] if each["rule"] == "spills")
    assert spills["source_lines"][0] in (f"{file['path']}:20", f"{file['path']}:22")


def test_an_edit_of_the_source_in_a_capture_is_no_new_recording(tmp_path):
    write(tmp_path / "capture/t.json", "{}")
    seen = set()
    for saved in (CAPTURED - 60, CAPTURED + 60):
        write(tmp_path / "capture/k.py", CODE, saved)
        registry = Registry(tmp_path / "workspace")
        name = registry.add(str(tmp_path / "capture"))
        seen.add((registry.version(name), registry.recorded_by(name)))
    assert [recorded_by for _, recorded_by in seen] == [CAPTURED]


def test_source_that_changed_since_the_capture_is_marked(client, home):
    source = write(home / "src/k.py", CODE, CAPTURED + 60)
    # It is the capture's date that counts, and not that of the ingest.
    explorer_db.ingest(home / "t.json", name="stored", workspace=home / "workspace")
    assert annotated(client, "stored")["state"] == "newer"

    write(source, "pass\n", CAPTURED - 60)
    file = annotated(client)
    assert (file["state"], file["text"], file["local_path"]) == ("different", None, str(source))
    page = client.post("/api/source", json={"profile": "t", "file": "/u/k.py"}).json()
    assert page["lines"] == []
    assert "has 1 line and the trace names line 3" in page["problem"] == file["reason"]

    source.unlink()
    assert annotated(client)["state"] == "missing"


@pytest.mark.parametrize(
    ("copies", "taken"),
    [
        (["one/k.py", "two/u/k.py"], "two/u/k.py"),
        (["one/k.py", "two/k.py"], None),
        (["one/k.py", "two/capture/k.py"], "two/capture/k.py"),
        (["one/a/u/k.py", "one/b/u/k.py", "two/capture/k.py"], None),
    ],
)
def test_a_path_has_its_best_match_in_all_the_folders_or_none(tmp_path, copies, taken):
    for copy in copies:
        write(tmp_path / copy, CODE)
    folders = [tmp_path / "one", tmp_path / "two"]
    [file] = find_in_folders(["/u/k.py"], folders, [tmp_path / "two/capture"]).values()
    assert file.name == (taken and str(tmp_path / taken))
    assert taken or "equally well" in file.problem


def test_a_capture_is_listed_once_under_a_free_name_until_it_is_closed(client, home):
    def names():
        return {each["name"] for each in client.get("/api/profiles").json()}

    other, before = write(home / "other/t.json", "{}"), names()
    opened = {client.post("/api/captures", json={"path": str(other)}).json()["name"] for _ in "12"}
    assert len(opened) == 1
    assert names() - before == opened
    client.delete(f"/api/captures/{opened.pop()}")
    assert (names(), other.exists()) == (before, True)
    for path, why in (("t.json", "whole path"), (str(home / "gone"), "does not exist")):
        assert_refused(client.post("/api/captures", json={"path": path}), 404, why)


def test_only_the_editor_may_give_a_path(home):
    body, embedding = {"path": str(home)}, Embedding()
    with client_of(embedding=embedding, token=TOKEN) as page:
        assert_refused(page.post(f"/{embedding.path}api/captures", json=body), 403, "the editor")
    with client_of(token=TOKEN) as remote:
        reply = remote.post(
            "/api/captures", json=body, headers={"Authorization": f"Bearer {TOKEN}"}
        )
        assert_refused(reply, 403, "the editor")
