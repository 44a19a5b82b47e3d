"""The Source page gets no text for a file that cannot be what ran."""

import json

import explorer_db
from tests.server.http.clients import client_of


def test_a_file_too_short_for_its_lines_gives_no_text(tmp_path):
    record = {"id": 1, "subgroup": "Vector", "label": "Vector", "opcode": "COPY", "timestamp": 0}
    record |= {"duration": 5, "nki_source_location": "/u/k.py:9"}
    (tmp_path / "t.json").write_text(json.dumps({"instruction": [record], "dma": []}))
    (tmp_path / "src").mkdir()
    (tmp_path / "src/k.py").write_text("pass\n")
    explorer_db.ingest(tmp_path / "t.json", name="t", workspace=tmp_path / "w")
    with client_of(workspace=tmp_path / "w", source_roots=[tmp_path / "src"]) as client:
        reply = client.post("/api/source", json={"profile": "t", "file": "/u/k.py"}).json()
    assert reply["lines"] == []
    assert "has 1 line and the trace names line 9" in reply["problem"]
