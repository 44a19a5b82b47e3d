"""Debug records that share an id: what they agree on is kept."""

import pytest

from explorer_db.readers.neuron.neff.link import link
from tests.readers.neuron.neff.neffs import as_loaded, level, load, members, plain

PROGRAM = [plain(0xA4)]
LEVELS = {
    "backend": [{"id": 1, "parents": [10]}],
    "penguin": [{"id": 10, "name": b"matmul", "parents": [20]}],
    "hlo": [{"id": 20, "name": b"dot", "parents": [30]}, {"id": 21, "parents": [31]}],
    "pttf": [{"id": 30, "name": b"net/a"}, {"id": 31, "name": b"net/b"}],
}


@pytest.mark.parametrize(
    ("kind", "change", "hlo_name", "layer", "reported"),
    [
        *((kind, {}, "dot", "net/a", 0) for kind in LEVELS),
        ("penguin", {"name": b"other"}, "dot", "net/a", 0),
        ("hlo", {"name": b"other", "stack_frame": 4}, None, "net/a", 0),
        ("penguin", {"parents": [21]}, None, "Unknown", 2),
        ("pttf", {"name": b"net/c"}, "dot", "Unknown", 2),
    ],
)
def test_a_repeated_record(tmp_path, kind, change, hlo_name, layer, reported):
    levels = LEVELS | {kind: [*LEVELS[kind], LEVELS[kind][0] | change]}
    backend = levels.pop("backend")
    files = {f"debug_info/debug_info_{k}.dbg_sg000000": level(*v) for k, v in levels.items()}
    neff = load(tmp_path, members(PROGRAM, backend) | files)
    [row] = link(neff, "sg00", [as_loaded(PROGRAM)]).instructions.to_pylist()
    assert (row["hlo_name"], row["layer"]) == (hlo_name, layer)
    assert sum(i.count for i in neff.issues if i.code == "neff_debug_ambiguous") == reported
