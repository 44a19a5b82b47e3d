"""Linking and the tables, on small NEFFs whose figures can be worked out by hand."""

import pytest

from explorer_db.codecs.protobuf.messages.ntff_pb2 import Patch
from explorer_db.errors import InputError
from explorer_db.readers.neuron.neff import edges
from explorer_db.readers.neuron.neff.link import link
from tests.readers.neuron.neff.neffs import (
    SBUF,
    SCRATCH,
    X,
    as_loaded,
    copy,
    level,
    load,
    members,
    plain,
    ran,
    tables,
    trigger,
)

NOP, DRAIN, WRITE, LABEL = map(plain, (0xA4, 0xA2, 0xA5, 0xCC))


def linked(folder, program, **parts):
    return link(load(folder, members(program, **parts)), "sg00", [as_loaded(program)])


def column(compiled, name):
    return compiled.instructions[name].to_pylist()


def losses(compiled):
    return [(issue.code, issue.count) for issue in compiled.issues]


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_patches_are_undone(tmp_path):
    neff = load(tmp_path, members([NOP, LABEL, DRAIN]))
    patches = [
        Patch(count=2),
        Patch(offset=192, count=1, kind=2),
        Patch(offset=192, count=1, kind=1),
    ]
    compiled = link(neff, "sg00", [as_loaded([WRITE, WRITE, NOP, DRAIN], patches)])
    assert column(compiled, "compiler_pc") == [None, None, 0, 2]
    assert column(compiled, "bir_id") == [None, None, "sg0000:1", "sg0000:3"]


@pytest.mark.parametrize(
    ("core", "program"),
    [
        ("sg01", as_loaded([NOP, DRAIN])),
        ("sg00", as_loaded([NOP])),
        ("sg00", as_loaded([DRAIN, NOP])),
        ("sg00", as_loaded([NOP, DRAIN], [Patch(offset=64, count=2**32 - 1)])),
    ],
)
def test_another_model_is_refused(tmp_path, core, program):
    with pytest.raises(InputError, match="not this trace's NEFF"):
        link(load(tmp_path, members([NOP, DRAIN])), core, [program])


def test_function_sections_are_left_unlinked(tmp_path):
    programs = [as_loaded([NOP]), as_loaded([WRITE, NOP], is_function_section=True)]
    compiled = link(load(tmp_path, members([NOP])), "sg00", programs)
    assert column(compiled, "compiler_pc") == [0, None, None]
    assert column(compiled, "hbm_unknown") == [None, True, None]
    assert losses(compiled) == [("neff_program_unlinked", 2)]


def test_dynamic_bytes_and_unknowns(tmp_path):
    program = [copy(X, SBUF), copy(SBUF, SCRATCH), copy(SCRATCH, SBUF, run=0), copy(SBUF, SBUF)]
    program += [copy(0x80 << 56, SBUF), copy(X, SBUF, mode=1), trigger("qSPIO0", 7)]
    compiled = linked(tmp_path, program)
    assert column(compiled, "hbm_read_bytes") == [512, None, 8 << 16, None, None, None, None]
    assert column(compiled, "spill_save_bytes")[:4] == [None, 512, None, None]
    assert column(compiled, "spill_reload_bytes")[:4] == [None, None, 8 << 16, None]
    assert column(compiled, "hbm_unknown") == [False] * 4 + [True] * 3
    assert losses(compiled) == [("neff_transfer_unresolved", 3)]
    names = ("variable", "source", "dest", "transfer_bytes", "write_sbuf_partitions")
    assert pick(compiled.transfers.to_pylist(), *names) == [
        ("x", "[[INPUT]]", "[SB]", 512, "0-7"),
        ("scratch", "[[SB]]", "[VIRTUAL]", 512, None),
        ("scratch", "[[VIRTUAL]]", "[SB]", 8 << 16, "0-7"),
        ("SB", "[[SB]]", "[SB]", 512, "0-7"),
        (None, None, "[SB]", None, None),
        ("x", "[[INPUT]]", "[SB]", None, None),
    ]


def test_static_transfer(tmp_path):
    def cast(source, partition):
        read = {"from": source, "from_off": 16, "from_sizes": [8, 2], "from_steps": [1, 8]}
        write = {
            "to": "SB",
            "to_off": partition << 18,
            "to_sizes": [32, 2],
            "to_steps": [1, 1 << 18],
        }
        return read | write | {"op": "cast"}

    dma = [
        {"id": 7, "queue": "qSPIO0", "semaphore": 8, "desc": [cast("x", 0), cast("scratch", 64)]}
    ]
    compiled = linked(tmp_path, [NOP, trigger("qSPIO0", 7)], dma=dma)
    names = ("hbm_read_bytes", "sbuf_write_bytes", "spill_reload_bytes", "input_queue_bytes")
    assert pick(compiled.instructions.to_pylist(), *names) == [(None,) * 4, (32, 128, 16, 128)]
    expected = {
        "slot": 1,
        "queue": "qSPIO0",
        "block_id": 7,
        "op": "cast",
        "variable": "x,scratch",
        "source": "[[INPUT, VIRTUAL]]",
        "semaphore_id": "S[8] (qSyncIO0)",
        "read_shape": "[[8, 2], [8, 2]]",
        "write_offset": "[0x0, 0x1000000]",
        "write_sbuf_partitions": "0-1,64-65",
        "write_num_sbuf_partitions": 4,
    }
    assert compiled.transfers.select(list(expected)).to_pylist() == [expected]


def test_edges_join_every_pair_up_to_the_limit(tmp_path, monkeypatch):
    backend = [
        {"id": 1},
        {"id": 2, "data_predecessors": [1, 1, 99], "data_kinds": [4, 4, 4]},
        {"id": 3, "order_predecessors": [2]},
    ]
    parts = {"backend": backend, "owners": [1, 1, 2, 2, 3]}
    found = pick(linked(tmp_path, [NOP] * 5, **parts).edges.to_pylist(), "before", "after", "kind")
    assert sorted(found) == [(0, 2, 4), (0, 3, 4), (1, 2, 4), (1, 3, 4), (2, 4, 0), (3, 4, 0)]
    monkeypatch.setattr(edges, "MAX_FAN_OUT", 3)
    capped = linked(tmp_path, [NOP] * 5, **parts)
    assert (len(capped.edges), losses(capped)) == (2, [("neff_edges_capped", 4)])


@pytest.fixture
def model(tmp_path):
    """Two loads of x in `net/a`, and a spill and a gather in `net/b`."""
    program = [copy(X, SBUF), copy(X, SBUF, rows=4), copy(SBUF, SCRATCH), copy(X, SBUF, mode=1)]
    backend = [{"id": n, "parents": [parent]} for n, parent in enumerate((10, 10, 11, 11), 1)]
    upper = {
        "penguin": [{"id": 10, "parents": [20, 21]}, {"id": 11, "parents": [21]}],
        "hlo": [
            {"id": 20, "name": b"dot", "parents": [30], "stack_frame": 2},
            {"id": 21, "name": b"add\xff", "parents": [31], "stack_frame": 3},
        ],
        "pttf": [{"id": 30, "name": b"net/a"}, {"id": 31, "name": b"net/b"}],
    }
    files = {f"debug_info/debug_info_{k}.dbg_sg000000": level(*v) for k, v in upper.items()}
    neff, programs = load(tmp_path, members(program, backend) | files), [as_loaded(program)]
    compiled = link(neff, "sg00", programs)

    def run(*cores, **options):
        runs = [ran(programs, compiled, events, n, **options) for n, events in enumerate(cores)]
        return tables(neff, [(compiled, each) for each in runs])

    return compiled, run


EVENTS = [(0, 0, 100), (1, 10, 20), (2, 50, 60), (1, 100, 110), (0, 200, 210)]


def test_fused_operations(model):
    assert pick(model[0].instructions.to_pylist()[1:3], "layer", "hlo_name", "stack_frame_ids") == [
        ("net/a", "dot", "[2, 3]"),
        ("net/b", "add\ufffd", "[3]"),
    ]


def test_hierarchy(model):
    rows = model[1](EVENTS)
    names = ("hbm_read_bytes", "time_intervals", "hbm_transfer_size_per_interval")
    assert pick(rows["FrameworkInstruction"], "framework_name", *names) == [
        ("net/a", 1536, "[[0, 110], [200, 210]]", [1024, 512]),
        ("net/b", 0, "[[50, 60]]", [512]),
    ]
    names = ("node_name", "parent_name", "children_names", "children_ids", "total_time_sync")
    assert pick(rows["FrameworkNode"], *names, "hbm_transfer_size_per_interval") == [
        ("/sg00", None, "[/sg00/net]", "[]", "[0, 210]", "[1536, 512]"),
        ("/sg00/net", "/sg00", "[/sg00/net/a, /sg00/net/b]", "[]", "[0, 210]", "[1536, 512]"),
        ("/sg00/net/a", "/sg00/net", "[]", "[30]", "[0, 210]", "[1024, 512]"),
        ("/sg00/net/b", "/sg00/net", "[]", "[31]", "[50, 60]", "[512]"),
    ]


def test_cores_share_the_levels_above_the_backend(model):
    rows = model[1]([(0, 0, 10)], [(0, 5, 30)], keep_events=False)
    assert pick(rows["BirInstruction"], "pcore_idx", "end_ts") == [(0, 10), (1, 30)]
    assert pick(rows["HloInstruction"], "start_ts", "end_ts", "hbm_read_bytes") == [(0, 30, 1024)]
    assert "time_intervals" not in rows["HloInstruction"][0]


def test_loads_and_what_a_gather_leaves_unknown(model):
    names = [f"load_to_sbuf_{n}" for n in ("dma_count", "total_size_bytes", "repeat_factor")]
    assert pick(model[1](EVENTS)["TensorInfo"], "shape", *names) == [("[16 16]", 4, 1536, 1.5)]
    assert pick(model[1]()["TensorInfo"], *names) == [(None, None, None)]
    rows = model[1]([*EVENTS, (3, 300, 310)])
    assert pick(rows["TensorInfo"], *names) == [(5, None, None)]
    assert pick(rows["PenguinInstruction"], "hbm_read_bytes") == [(1536,), (None,)]


def test_kernel_tree(tmp_path):
    loop = {"var": "i", "val": "3", "line": 6, "children": [{"inst": {"name": "b", "line": 7}}]}
    inner = {"name": "helper", "file": "lib.py", "line": 5, "children": [{"iter": loop}]}
    children = [{"func": inner}, {"inst": {"name": "a", "line": 2}}]
    outer = {"name": "kernel", "file": "main.py", "line": 1, "children": children}
    files = {
        "kernel_debug_info.json": {
            "debug_info_files": [{"file_name": "k.json", "parent_tensorizer_id": 8}]
        },
        "k.json": [{"lnc": 1, "info": [{"func": outer}]}],
    }
    rows = tables(load(tmp_path, members([NOP]) | files))
    assert [tuple(row.values()) for row in rows["KernelInstructions"]] == [
        ("b:8", 2, 2, 1, 1, 0, "lib.py", 7),
        ("a:8", 1, 1, None, 0, 0, "main.py", 2),
    ]
    frames = pick(rows["KernelStackFrames"], "parent_stack_frame_id", "function_line_number")
    assert frames == [(None, 1), (1, 5)]
    assert pick(rows["KernelIterationVariables"], "variable_name", "variable_value") == [("i", 3)]
