import gzip
import json
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.codecs.json import buffer, stream
from explorer_db.codecs.json.stream import Chunk, CutOffError, find_integer, read_json
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile

TEXT = st.text('"\\{}[],: a|é\n', max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
RECORDS = st.lists(st.dictionaries(TEXT, VALUES, max_size=4), min_size=1, max_size=12)
OTHERS = VALUES.filter(lambda value: not (isinstance(value, list) and value))


def file_of(folder, data):
    (folder / "f").write_bytes(data)
    return InputFile(folder / "f", "f.json", PurePosixPath("f.json"))


def rebuilt(file):
    document = {}
    for part in read_json(file):
        if isinstance(part, Chunk):
            records = [json.loads(part.record(index)) for index in range(len(part))]
            document.setdefault(part.key, []).extend(records)
        else:
            document[part.key] = json.loads(part.text)
    return document


@given(st.dictionaries(TEXT, RECORDS | OTHERS, max_size=4), st.integers(1, 90), st.booleans())
def test_chunks_of_any_size_add_up_to_the_document(tmp_path, document, size, indented):
    text = json.dumps(document, indent=2 if indented else None, ensure_ascii=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "CHUNK_BYTES", size)
        assert rebuilt(file_of(tmp_path, text.encode())) == document


def test_every_cut_is_noticed(tmp_path):
    text = (
        b'{"a": [{"x": "},{\\"", "y": [1, {"z": 2}]}, {"x": 1}], "n": 12, "s": "t", "o": {"p": 1}}'
    )
    for length in range(1, len(text)):
        with pytest.raises(CutOffError, match=r"f\.json is cut off"):
            rebuilt(file_of(tmp_path, text[:length]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encodings_and_log_lines(tmp_path, encoding, pack):
    text = '[INFO] begun\r\n{"a": [{"x": "é"}]}\r\nINFO[0001] done\r\n'
    assert rebuilt(file_of(tmp_path, pack(text.encode(encoding)))) == {"a": [{"x": "é"}]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": [{"x": 1} {"x": 2}]}', "at byte 16, ',' or ']' is missing"),
        ('{"a": [{"x": 1}, 7, {"x": 2}]}', "at byte 17, a record of 'a' was expected"),
        ('{"a": [{"x": 1}, [2]]}', "at byte 17, a record of 'a' was expected"),
        ('{"a": [{"x": 1}, null]}', "a record of 'a' was expected"),
        ('{"a": [{"x": 1}]}\n{"a": [{"x": 2}]}', "a second JSON document"),
        ('{"a": ' + "[" * 100 + "]" * 100 + "}", "nest more than 64 deep"),
        ('{"a" 1}', "at byte 1, a key and ':' were expected"),
        ('{"a": [{"x": 1},]}', "at byte 16, a comma is out of place"),
        ('{"a": 1,, "b": 2}', "at byte 10, a comma is out of place"),
    ],
)
def test_broken_structure_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        rebuilt(file_of(tmp_path, text.encode()))


def test_an_endless_record_is_refused_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(buffer, "MAX_VALUE_BYTES", 1 << 20)
    with pytest.raises(InputError, match="over 1 MB or is never closed"):
        rebuilt(file_of(tmp_path, b'{"a": [{"x": "' + b"y" * (2 << 20) + b'"}]}'))


@pytest.mark.parametrize("padding", [0, (1 << 20) - 30, (1 << 20) - 22])
def test_look_ahead_passes_over_strings_and_block_ends(tmp_path, padding):
    text = json.dumps({"s": '"n": 1,' + " " * padding, "n": 12345})
    assert find_integer(file_of(tmp_path, text.encode()), "n") == 12345
