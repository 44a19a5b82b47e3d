"""The reader of plain pickles, against Python's own pickler."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.codecs import pickle as plain
from explorer_db.codecs.pickle import PickleError, load_plain

PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@given(PLAIN, st.integers(2, 5))
def test_plain_data_comes_back(value, protocol):
    assert load_plain(pickle.dumps([value, value], protocol)) == [value, value]


@pytest.mark.parametrize("protocol", [2, 4])
def test_long_forms(protocol):
    names = [str(number) * 100 for number in range(3000)]
    assert load_plain(pickle.dumps([names, names[::-1]], protocol)) == [names, names[::-1]]


def test_tuples_and_sets_become_lists():
    value = [(), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4), {1}, frozenset([2])]
    assert load_plain(pickle.dumps(value, 4)) == [list(each) for each in value]


@pytest.mark.parametrize("protocol", range(2, 6))
def test_a_global_is_refused_and_not_called(protocol, tmp_path):
    class Writes:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    with pytest.raises(PickleError, match=r"global '_?io\.open'"):
        load_plain(pickle.dumps({"a": [Writes()]}, protocol))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("opcodes", [b"\x82\x01", b"]Q", b"])R", b"]}b", b"(ia\nb\n"])
def test_other_ways_to_an_object_are_refused(opcodes):
    with pytest.raises(PickleError, match=r"global|not plain data"):
        load_plain(b"\x80\x04" + opcodes + b".")


@pytest.mark.parametrize("opcodes", [b"Nr\xff\xff\xff\x7f", b"\x8d" + b"\xff" * 8, b"h\x00", b"e"])
def test_false_sizes_and_references_allocate_nothing(opcodes):
    with pytest.raises(PickleError, match="damaged"):
        load_plain(b"\x80\x04" + opcodes + b".")


@pytest.mark.parametrize(
    "key", [b")" + b"\x85" * 100_000, b")" + b"q\x00h\x00\x86" * 100], ids=["deep", "doubling"]
)
def test_a_key_that_could_not_be_hashed_is_dropped(key):
    assert load_plain(b"\x80\x04}" + key + b"Ns.") == {}


@pytest.mark.parametrize("limit", ["MAX_OPCODES", "MAX_CONTAINERS"])
def test_limits(monkeypatch, limit):
    monkeypatch.setattr(plain, limit, 10)
    with pytest.raises(PickleError, match="more than 10"):
        load_plain(pickle.dumps([[] for _ in range(11)]))
