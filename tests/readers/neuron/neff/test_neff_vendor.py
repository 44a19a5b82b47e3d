"""Real NEFFs, against what the vendor's profiler printed for the same captures."""

import json
import re
from itertools import accumulate

import pytest

from explorer_db.definitions.tables import all_tables
from explorer_db.readers.neuron.neff.model import load_neff
from explorer_db.readers.neuron.neff.tables import tensor_sizes
from explorer_db.readers.neuron.neff.transfers import BYTE_COLUMNS
from explorer_db.readers.neuron.programs import EDGE_KINDS
from tests.captures import each_capture
from tests.readers.neuron.neff.neffs import as_input, link_real, ran, tables

pytestmark = pytest.mark.real
EXPORTS = "device/trn2-v6/*/vendor.json"
TEXTS = ("bir_id", "bir_instruction_name", "penguin_id", "layer", "hlo_name", "hlo_attrs")


def paired(path):
    """Return the export, with our slot on each instruction, the NEFF and its linked cores."""
    export = json.loads(path.read_text())
    neff, cores = link_real(path.parent)
    for row in export["instruction"]:
        programs, _ = cores[row["subgraph"]]
        starts = accumulate((len(program.code) for program in programs), initial=0)
        first = dict(zip((program.engine for program in programs), starts, strict=False))
        row["slot"] = first[row["subgroup"]] + int(row["pc"])
    return export, neff, cores


def as_exported(export, cores):
    """Pair each core with the vendor's account of when its instructions ran."""
    for number, (name, (programs, compiled)) in enumerate(cores.items()):
        rows = [row for row in export["instruction"] if row["subgraph"] == name]
        events = [(r["slot"], r["timestamp"], r["timestamp"] + r["duration"]) for r in rows]
        yield compiled, ran(programs, compiled, events, number)


def once(cores):
    """Pair each core with a run of every slot, one after the other."""
    for number, (programs, compiled) in enumerate(cores.values()):
        events = [(slot, slot, slot + 1) for slot in range(len(compiled.instructions))]
        yield compiled, ran(programs, compiled, events, number)


@each_capture(EXPORTS)
def test_every_instruction_matches(path):
    export, _, cores = paired(path)
    slots = {name: compiled.instructions.to_pylist() for name, (_, compiled) in cores.items()}
    for row in export["instruction"]:
        ours = slots[row["subgraph"]][row["slot"]]
        for name in (*TEXTS, "compiler_opcode", "compiler_operands"):
            assert ours[name] == (row.get(name) or None), name
        assert ours["tensor_instruction_type"] == (row["instruction_type"] or None)
        for name in ("raw_bir_id", "raw_penguin_id"):
            assert (ours[name] or 0) == int(row[name])
        is_dma = row["opcode"] == "DMA_DIRECT2D"
        for name in ("compiler_pc", *BYTE_COLUMNS[: 4 if is_dma else 2]):
            assert ours[name] == (int(row[name]) if name in row else None), name
        assert ours["hbm_unknown"] is (False if is_dma else None)


@each_capture(EXPORTS)
def test_edges_match(path):
    export, _, cores = paired(path)
    ids = {(row["subgraph"], row["slot"]): row["id"] for row in export["instruction"]}
    ours = [
        (ids[name, edge["before"]], ids[name, edge["after"]], EDGE_KINDS[edge["kind"]])
        for name, (_, compiled) in cores.items()
        for edge in compiled.edges.to_pylist()
    ]
    theirs = [
        (earlier["id"], row["id"], earlier["type"])
        for row in export["instruction"]
        for earlier in row.get("predecessors") or ()
    ]
    assert theirs
    assert sorted(ours) == sorted(theirs)


@each_capture(EXPORTS)
def test_header_and_tensors_match(path):
    export, neff, _ = paired(path)
    rows = tables(neff)
    (header,), (theirs,) = rows["NeffHeader"], export["neff_header"]
    theirs["logical_neuroncore_count"] = theirs.pop("number_of_logical_neuroncores")
    theirs["pcore_count_per_lnc"] = theirs.pop("number_of_neuroncores_per_lnc")
    assert {name: "" if value is None else str(value) for name, value in header.items()} == theirs

    def tensors(listed):
        names = ("variable_name", "type", "format", "shape", "size")
        return sorted([str(row[name]) for name in names] for row in listed if row["variable_name"])

    assert tensors(rows["TensorInfo"]) == tensors(export["neff_node"])
    sizes = tensor_sizes(neff)
    assert sizes == {name: export["summary"][0][name] for name in sizes}


@each_capture(EXPORTS)
def test_layers_match(path):
    export, neff, cores = paired(path)
    rows = tables(neff, list(as_exported(export, cores)))
    nodes = {row["node_name"]: row for row in rows["FrameworkNode"]}
    assert set(nodes) == {layer["name"] for layer in export["layer_summary"]}
    for layer in export["layer_summary"]:
        node = nodes[layer["name"]]
        assert node["start_ts"] == layer["start"]
        assert layer["end"] - node["end_ts"] in (0, 1)  # The vendor rounds starts and durations.
        for name in (name for name in node if name.endswith("_instruction_count")):
            assert node[name] == layer[name]
    for table in ("BirInstruction", "PenguinInstruction"):
        for name in ("hbm_read_bytes", "hbm_write_bytes"):
            assert sum(row[name] for row in rows[table]) == export["summary"][0][name]
            assert nodes["/sg00"][name] == export["summary"][0][name]


@each_capture("device/trn2-v5/*/vendor-summary.txt")
def test_byte_totals_match(path):
    theirs = dict(re.findall(r"^\s*(\w+_bytes)\s+(\d+)\s*$", path.read_text(), re.MULTILINE))
    _, cores = link_real(path.parent)
    for name in (name for name in BYTE_COLUMNS if not name.startswith("sbuf")):
        values = [
            value for _, core in cores.values() for value in core.instructions[name].to_pylist()
        ]
        assert sum(filter(None, values)) == int(theirs[name]), name


@each_capture("device/trn2-v6/baseline_bf16_s512")
def test_scratch_tensor_makes_round_trips(path):
    _, cores = link_real(path)
    moved = {}
    for row in cores["sg00"][1].transfers.to_pylist():
        if row["variable"].startswith("score_hbm"):
            way = row["source"], row["dest"]
            moved[way] = moved.get(way, 0) + row["transfer_bytes"]
    scores = 2 * 512 * 512 * 4  # Before and after the softmax, in float32.
    assert moved == {("[[SB]]", "[VIRTUAL]"): scores, ("[[VIRTUAL]]", "[SB]"): scores}


@each_capture("**/*.neff")
def test_every_neff_loads_whole(path):
    neff = load_neff(as_input(path))
    assert neff.issues == []
    assert re.match(r"2\.\d+\.", neff.compiler_version)
    rows = tables(neff)
    assert {"IN", "OUT"} <= {row["type"] for row in rows["TensorInfo"]}
    assert all(row["shape"] and row["size"] for row in rows["TensorInfo"])
    if not list(path.parent.glob("*.ntff")):
        return
    neff, cores = link_real(path.parent)
    assert [issue for _, compiled in cores.values() for issue in compiled.issues] == []
    for table, listed in tables(neff, list(once(cores))).items():
        assert set(listed[0]) <= {column.name for column in all_tables()[table].columns}


@each_capture("system/trn2-moe/*/*.neff")
def test_two_accounts_of_the_source_agree(path):
    """The kernel's own tree and the backend's attributes both give a line."""
    neff, cores = link_real(path.parent)
    rows = tables(neff, list(once(cores)))
    lines = {
        row["kernel_instruction_name"]: f"{row['file_path']}:{row['line_number']}"
        for row in rows["KernelInstructions"]
    }
    named = [r for r in cores["sg00"][1].instructions.to_pylist() if r["kernel_instruction_name"]]
    assert len(named) > 1000
    assert all(row["nki_source_location"] == lines[row["kernel_instruction_name"]] for row in named)

    (hlo,) = {(row["hlo_attrs"], row["stack_frame_ids"]) for row in named}
    (attributes,), (frame,) = map(json.loads, hlo)
    place = rows["StackFrameFileLocation"][rows["StackFrame"][frame - 1]["file_location_id"] - 1]
    assert (
        rows["StackFrameFileName"][place["file_name_id"] - 1]["name"] == attributes["source_file"]
    )
    assert str(place["line_number"]) == attributes["source_line"]
