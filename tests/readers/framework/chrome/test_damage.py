"""Damaged Chrome traces: what is repaired, what is lost, and what is refused."""

import gzip
import io
import json

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

import explorer_db
from explorer_db.codecs.json import repair
from explorer_db.codecs.json.stream import Chunk, JsonReader
from explorer_db.errors import InputError
from explorer_db.readers.framework.chrome import events
from explorer_db.readers.framework.chrome.issues import IssueCounts
from explorer_db.readers.framework.chrome.recovery import LANDMARKS, recovery
from tests.readers.loaded import ask, losses

TEXT = st.text('a"\\{}[],: \né😀')


def span(name, ts=b"2", more=b""):
    return b'{"ph": "X", "name": "%s", "pid": 1, "tid": 1, "ts": %s, "dur": 1%s}' % (name, ts, more)


def trace(*records):
    return b'{"traceEvents": [\n%s\n], "baseTimeNanoseconds": 5}' % b",\n".join(records)


def around(record):
    return trace(span(b"a"), record, span(b"z"))


@pytest.fixture(scope="module")
def cursor():
    with duckdb.connect() as connection:
        yield connection


def read(text, cursor):
    """Return the spans of a text, and the counts of its repairs and losses."""
    counts, spans = IssueCounts(), []
    for part in JsonReader(io.BytesIO(text), "t.json", recovery(counts)):
        if isinstance(part, Chunk):
            parsed = events.parse(part, cursor)
            counts += parsed.counts
            spans += [row for row in parsed.events.to_pylist() if row["kind"] == "span"]
    return spans, dict(+counts)


@pytest.mark.parametrize(
    ("record", "name", "code"),
    [
        (span(b"b\x01\n\t"), "b\x01\n\t", "control_character"),
        (span(b"b\xff"), "b\ufffd", "invalid_utf8"),
        (span(rb"b\ud800"), "b\ufffd", "invalid_utf8"),
        (span(rb"C:\new\work.py"), r"C:\new\work.py", "lone_backslash"),
        (span(b"C:\\work\\"), "C:\\work\\", "lone_backslash"),
        (span(b'say "hi" twice'), 'say "hi" twice', "unescaped_quote"),
        (span(b'a 5" disk'), 'a 5" disk', "unescaped_quote"),
        (span(b'f({"k": "v", "l": "w"})'), 'f({"k": "v", "l": "w"})', "unescaped_quote"),
        (span(b"b", more=b', "args": {"x": -nan, "y": [Infinity]}'), "b", "not_a_number"),
        (span(b"b", more=b', "args": {"x": [1,],},'), "b", "stray_comma"),
        (span(b"b") + b",", "b", "stray_comma"),
        (span(b"b", b'"2"'), "b", "time_as_text"),
        (span(b"ratio: nan, [1,]"), "ratio: nan, [1,]", None),
        (span(rb"\"}, {\\"), '"}, {\\', None),
        (b'{"ph": "X", "name": "b", "ts": 2, "du', None, "bad_record"),
        (b'{"ph": "X", "name": "b", "args": {"x": 1', None, "bad_record"),
        (b'{"ph": "X", "ts": @}', None, "bad_record"),
        (b"\0" * 50, None, "bad_record"),
        (b"null", None, "bad_record"),
    ],
)
def test_one_damaged_record_spares_its_neighbours(cursor, record, name, code):
    spans, counts = read(around(record), cursor)
    assert [row["name"] for row in spans] == ["a", *([name] if name else []), "z"]
    assert {(row["start_ts"], row["duration_ns"]) for row in spans} == {(2000, 1000)}
    assert counts == ({code: 1} if code else {})


@pytest.mark.parametrize("name", [b"tab\t", b'one " quote', b"\xff"])
def test_only_the_damaged_record_takes_the_slow_path(cursor, monkeypatch, name):
    repaired, original = [], repair.repair
    monkeypatch.setattr(repair, "repair", lambda *given: repaired.append(1) or original(*given))
    intact = [span(b"a")] * 1000
    spans, _ = read(trace(*intact, span(name), *intact), cursor)
    assert len(spans) == 2001
    assert 0 < len(repaired) < 10


def test_a_cut_anywhere_keeps_the_whole_events_and_is_counted():
    records = [span(b"a"), span(b"b", more=b', "args": {"x": [{"y": "}"}]}'), span(b"c")]
    text = trace(*records)
    for size in range(text.index(b"[") + 1, len(text)):
        counts = IssueCounts()
        parts = JsonReader(io.BytesIO(text[:size]), "t.json", recovery(counts))
        kept = sum(len(part) for part in parts if isinstance(part, Chunk))
        assert kept == sum(record in text[:size] for record in records), size
        assert counts["cut_off"] + counts["unfinished_file"] + counts["bad_record"], size


@given(
    st.recursive(
        st.none() | st.integers() | TEXT,
        lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
        max_leaves=8,
    )
)
def test_repair_leaves_valid_json_as_it_is(value):
    repaired = repair.repair(json.dumps({"args": value}).encode(), 0, LANDMARKS)
    assert (json.loads(repaired.text), repaired.repairs) == ({"args": value}, set())


def test_times_and_arguments_keep_every_digit(cursor):
    record = span(b"a", b"1712184698123456.789", b', "args": {"queued": 1712184698123456.789}')
    [long, exponent], _ = read(trace(record, span(b"b", b"1.5e3")), cursor)
    assert (long["start_ts"], exponent["start_ts"]) == (1712184698123456789, 1_500_000)
    assert long["extra_attributes_json"] == '{"queued":1712184698123456.789}'


def test_unreadable_times_are_never_guessed(tmp_path):
    path = tmp_path / "t.json"
    backwards = span(b"backwards").replace(b'"dur": 1', b'"dur": -1')
    path.write_bytes(
        trace(span(b"a"), span(b"b", b"null"), span(b"c", b"1e30"), backwards, b'{"ts": 1}')
    )
    spans = ask(path, "SELECT name, start_ts, end_ts FROM SystemProfileEvents ORDER BY id")
    assert spans == [("a", 2005, 3005), ("backwards", 2005, None)]
    assert losses(path) == [
        ("bad_duration", "warning", 1),
        ("bad_time", "error", 2),
        ("no_phase", "error", 1),
    ]


@pytest.mark.parametrize("kept", [3, 1100, 5000])
def test_a_cut_gzip_stream_gives_what_precedes_the_cut(tmp_path, kept):
    path = tmp_path / "t.json.gz"
    text = trace(*(span(b"a", b"%d" % ts) for ts in range(6000)))
    packed = gzip.compress(text, compresslevel=0)
    path.write_bytes(packed[: packed.index(span(b"a", b"%d" % kept)) + 9])
    assert ask(path, "SELECT count(*) FROM SystemProfileEvents") == [(kept,)]
    assert losses(path) == [("cut_off", "error", 1)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (gzip.compress(trace(span(b"a")), compresslevel=0, mtime=0)[:20], "data ends early"),
        (b'{"schema": "1.0.1", "nodes": [{"name": "a", "id": 1}]}', "none of the formats"),
        (b'[{"name": "a", "ts": 1}]', "none of the formats"),
        (b'{"traceEvents": []}', "holds no events"),
        (b'{"traceEvents": [{"name": "a"}, {"b": 1}]}', "holds no events"),
        (b'{"traceEvents": [{"ph": "X", "na', "cut off before its first event"),
        (trace(span(b"a")).replace(b": 5}", b": 1.7e18}"), "baseTimeNanoseconds"),
        (trace(span(b"a")) + b"\n" + trace(span(b"b")), "second JSON document"),
    ],
)
def test_what_is_no_trace_is_refused_by_name(tmp_path, text, cause):
    path = tmp_path / "odd.json"
    path.write_bytes(text)
    with pytest.raises(InputError, match=rf"odd\.json.*{cause}"):
        explorer_db.ingest(path)
