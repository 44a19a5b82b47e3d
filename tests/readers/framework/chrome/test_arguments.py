"""One bad argument never costs an event, and whatever does cost one is an error."""

import json

import pytest

from tests.readers.framework.chrome.test_damage import around, cursor, read, span, trace  # noqa: F401
from tests.readers.framework.xplane.spaces import event, field, line, plane, stat
from tests.readers.framework.xplane.test_xplane import DATE
from tests.readers.loaded import ask, losses


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (b" ", None),
        (b"0x262ca50", "0x262ca50"),
        (b"ncclFloat32", "ncclFloat32"),
        (b"True", "True"),
        (b"1.2.3", "1.2.3"),
        (b"<tensor at 0x7f>", "<tensor at 0x7f>"),
        (b"(2, 3)", "(2, 3)"),
        (b"[0, 1, ..., 7]", "[0, 1, ..., 7]"),
        (b"[[1, 2], [3", "[[1, 2], [3"),
        (b"[1]]", "[1]]"),
        (b"'single'", "'single'"),
        (b'{"inner": }', {"inner": None}),
    ],
)
@pytest.mark.parametrize("form", [b'"bad": %s, "correlation": 7', b'"correlation": 7, "bad": %s'])
def test_a_bad_argument_is_kept_as_text_beside_the_others(cursor, form, text, kept):  # noqa: F811
    spans, tally = read(around(span(b"b", more=b', "args": {%s}' % (form % text))), cursor)
    assert [row["name"] for row in spans] == ["a", "b", "z"]
    assert json.loads(spans[1]["extra_attributes_json"]) == {"bad": kept, "correlation": 7}
    assert tally == {"bad_argument": 1}


@pytest.mark.parametrize(
    "more",
    [
        b', "args": ',
        b', "args": {"a": 1 "b": 2}',
        b', "args": {"a": 1, 5, "b": 2}',
        b', "args": {a: 1}',
        b', "args": {"a": "open, "b": 2}',
        b', "args": {"a": "open}',
        b', "args": {"correlation": [1], "a": 1e999, "a": 2}',
        b', "id": 0x1f',
    ],
)
def test_other_damage_to_arguments_keeps_the_event(cursor, more):  # noqa: F811
    spans, tally = read(around(span(b"b", more=more)), cursor)
    assert [(row["name"], row["duration_ns"]) for row in spans] == [(n, 1000) for n in "abz"]
    assert "bad_record" not in tally


def test_a_bad_value_beside_the_rank_keeps_the_rank(tmp_path):
    info = b'{"distributedInfo": {"rank": 3, "pg_config": [{"pg_desc": , "pg_size": 4}]}, '
    (tmp_path / "t.json").write_bytes(info + trace(span(b"a"))[1:])
    assert ask(tmp_path, "SELECT rank, is_sampled FROM Trace") == [(3, False)]


def test_each_cut_and_each_loss_is_an_error(tmp_path):
    whole = trace(span(b"a"), span(b"b"))
    full = b'{"WARNING": ["Exceeded max GPU buffer count (34 > 33) - terminating tracing"], '
    host = plane("/host:CPU", line(1, "t", 5, event(1, 2000, 0)), events="u")
    dropped = plane("/device:GPU:0", field(6, stat(1, 3, 9)), stats=["dropped_traces"])
    files = {
        "within_event.json": (whole[: whole.index(b'"b"')], "cut_off"),
        "between_events.json": (whole[: whole.index(b"\n]")], "cut_off"),
        "after_events.json": (whole[:-5], "unfinished_file"),
        "bare.json": (b"[" + span(b"c") + b"," + span(b"d")[:20], "cut_off"),
        "garbage.json": (around(b"\0" * 9), "bad_record"),
        "end.json": (around(b'{"ph": "E", "pid": 1, "tid": 1, "ts": 9}'), "unmatched_end"),
        "full.json": (full + trace(span(b"e"))[1:], "dropped_events"),
        "between_planes.xplane.pb": (host, "cut_off"),
        "told.xplane.pb": (host + DATE + field(3, "5 events dropped"), "profiler_notice"),
        "counted.xplane.pb": (host + dropped + DATE, "dropped_events"),
    }
    for name, (data, code) in files.items():
        (tmp_path / name).write_bytes(data)
        assert [row[:2] for row in losses(tmp_path / name)] == [(code, "error")], name
