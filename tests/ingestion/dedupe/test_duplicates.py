import gzip
import json

import pytest

import explorer_db
from explorer_db.common.cancellation import fetch_all
from explorer_db.ingestion.dedupe import containment
from tests.readers.loaded import ask, losses
from tests.store.exports import TOTAL, export, saved

SUMMARY = {"total_time": 2e-7, "tensor_engine_instruction_time": 7.123e-9}
SKIPPED = "SELECT parse_filename(path) FROM IngestIssue WHERE code = 'same_recording' ORDER BY 1"


def test_one_recording_in_four_forms_is_loaded_once(tmp_path):
    saved(tmp_path / "ntff.json", 3, 4, summary=SUMMARY)
    (tmp_path / "ntff.json.gz").write_bytes(gzip.compress(export(3, 4, summary=SUMMARY).encode()))
    (tmp_path / "a-summary.json").write_text(json.dumps({"n_0a1b": SUMMARY}))
    (tmp_path / "Instruction.csv").write_text(
        "timeline_track,start_ts,end_ts,duration_ns,engine,opcode,pc\n"
        "Tensor,100,104,4,Tensor,MATMUL,1\n"
    )
    assert ask(tmp_path, "SELECT format FROM Trace") == [("device-json",)]
    assert ask(tmp_path, TOTAL) == [(7,)]
    assert ask(tmp_path, SKIPPED) == [("Instruction.csv",), ("a-summary.json",), ("ntff.json.gz",)]


def test_two_runs_of_equal_length_are_both_loaded(tmp_path):
    saved(tmp_path / "a.json", 3, 4, summary=SUMMARY)
    saved(tmp_path / "b.json", 3, 4, summary=SUMMARY | {"tensor_engine_instruction_time": 7.124e-9})
    saved(tmp_path / "c.json", 3, 5)
    assert ask(tmp_path, TOTAL) == [(22,)]


def test_only_the_repeated_summary_of_a_file_is_left_out(tmp_path):
    saved(tmp_path / "ntff.json", 3, 4, summary=SUMMARY)
    both = {"n_0a1b": SUMMARY, "n_0c2d": SUMMARY | {"total_time": 9.0}}
    (tmp_path / "all.json").write_text(json.dumps(both))
    assert ask(
        tmp_path, "SELECT name, total_time FROM Summary JOIN Trace USING (trace_id) ORDER BY 1"
    ) == [
        ("all:n_0c2d", 9.0),
        ("ntff", 2e-7),
    ]
    assert ask(tmp_path, "SELECT count(*) FROM Summary") == [(2,)]


@pytest.mark.parametrize("cut", ["a", "z"])
@pytest.mark.parametrize("base", [{}, {"baseTimeNanoseconds": 1_790_000_000 * 10**9}])
def test_a_cut_off_copy_is_left_out_whichever_is_read_first(tmp_path, cut, base):
    events = [{"ph": "X", "name": "f", "pid": 1, "tid": 1, "ts": n, "dur": 1} for n in range(3)]
    events[1:1] = [{"ph": "B", "name": "g", "pid": 1, "tid": 2, "ts": 0}]
    events += [{"ph": "E", "pid": 1, "tid": 2, "ts": 9}]
    text = json.dumps({"traceEvents": events} | base)
    (tmp_path / "m.json").write_text(text)
    (tmp_path / f"{cut}.json").write_text(text[: text.index('"ts": 2')])
    spans = "SELECT count(*), sum(duration_ns)::INTEGER FROM SystemProfileEvents"
    assert ask(tmp_path, spans) == [(4, 12_000)]
    assert ask(tmp_path, "SELECT name FROM Trace") == [("m",)]
    assert losses(tmp_path) == []


def test_a_summary_that_comes_first_does_not_displace_the_events(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"summary": [SUMMARY]}))
    saved(tmp_path / "b.json", 3, 4, summary=SUMMARY)
    assert ask(tmp_path, "SELECT count(*) FROM Trace") == [(1,)]
    assert ask(tmp_path, TOTAL) == [(7,)]


def test_the_work_of_comparing_traces_does_not_grow_with_their_pairs(tmp_path, monkeypatch):
    statements = []

    def counted(connection, query):
        statements.append(query)
        return fetch_all(connection, query)

    monkeypatch.setattr(containment, "fetch_all", counted)
    for run in range(1, 13):
        events = [{"ph": "X", "name": "f", "pid": 1, "ts": n * run, "dur": 1} for n in range(3)]
        (tmp_path / f"{run}.json").write_text(json.dumps(events))
    assert ask(tmp_path, "SELECT count(*) FROM Trace") == [(12,)]
    assert len(statements) == 2  # The lengths of all traces, and one look-up of all probes.


@pytest.mark.parametrize("named", [str, lambda glob: sorted(glob.parent.glob("*"))])
def test_forms_that_are_named_together_are_read_once(tmp_path, named):
    saved(tmp_path / "ntff.json", 3, 4, summary=SUMMARY)
    saved(tmp_path / "other.json", 5)
    (tmp_path / "a-summary.json").write_text(json.dumps({"n_0a1b": SUMMARY}))
    (tmp_path / "notes.md").write_text("Second try.")
    source = named(tmp_path / "*")
    assert ask(source, TOTAL) == [(12,)]
    assert ask(source, "SELECT profile FROM Trace ORDER BY 1") == [("ntff",), ("other",)]


def test_our_export_gives_way_to_its_source_though_it_is_read_first(tmp_path):
    with explorer_db.open(saved(tmp_path / "kernel.json", 3, 4, summary=SUMMARY)) as profile:
        profile.export(tmp_path / "a.json", to="json")
    assert ask(tmp_path, "SELECT name FROM Trace") == [("kernel",)]


def test_a_glob_passes_over_notes_and_logs_beside_runs(tmp_path):
    saved(tmp_path / "a/ntff.json", 3)
    saved(tmp_path / "b/ntff.json", 4)
    (tmp_path / "logs").mkdir()
    for name in ("README.md", "logs/run.txt"):
        (tmp_path / name).write_text("Second try.")
    assert ask(str(tmp_path / "*"), TOTAL) == [(7,)]
