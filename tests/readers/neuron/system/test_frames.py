from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.codecs.protobuf.messages.system_pb2 import Event
from explorer_db.io.files import InputFile
from explorer_db.readers.neuron.system import frames as module
from explorer_db.readers.neuron.system.frames import Frames
from tests.readers.neuron.system.folders import T, framed

# Text that looks like lengths, and sizes at which a length has zero bytes of its own.
HINT = st.text("\0\1\2\5a", max_size=12) | st.integers(235, 250).map("x".__mul__)


def read(folder, data):
    path = folder / "ntrace.pb"
    path.write_bytes(data)
    frames = Frames(InputFile(path, str(path), PurePosixPath(path.name)), Event)
    hints = [hint for rows in frames for hint in rows["hint"].to_pylist()]
    return hints, [(issue.code, issue.count) for issue in frames.issues()]


def records(hints):
    return framed(Event(timestamp=T, hint=hint) for hint in hints)


@given(st.lists(HINT, max_size=20), st.integers(1, 900), st.integers(0, 300))
def test_whole_records_are_found_wherever_blocks_and_the_file_end(
    tmp_path_factory, hints, block, cut
):
    data = records(hints)
    data = data[: max(len(data) - cut, 0)]
    whole = [hint for n, hint in enumerate(hints) if len(records(hints[: n + 1])) <= len(data)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(module, "BLOCK_BYTES", block)
        found = read(tmp_path_factory.getbasetemp(), data)
    assert found == (whole, [] if records(whole) == data else [("cut_off", 1)])


def test_a_long_record(tmp_path):
    hints = ["a", "b" * 70_000, "c"]
    assert read(tmp_path, records(hints)) == (hints, [])


@pytest.mark.parametrize("length", [b"\0\0\0\0", b"\xff\xff\xff\x7f"])
def test_an_impossible_length_ends_the_file(tmp_path, length):
    assert read(tmp_path, records("ab") + length + records("c")) == (
        ["a", "b"],
        [("bad_length", 1)],
    )


def test_bad_records_are_skipped_up_to_a_limit(tmp_path):
    bad = b"\2\0\0\0\xff\xff"
    assert read(tmp_path, records("a") + bad + records("b")) == (["a", "b"], [("bad_record", 1)])
    assert read(tmp_path, records("a") + bad * 5000 + records("b")) == (
        ["a"],
        [("bad_record", 100), ("too_damaged", 1)],
    )
