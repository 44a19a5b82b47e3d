"""Decoded instructions against what the vendor's tools report for the same bytes."""

import json
import re
from collections import Counter

import numpy as np
import pytest

from explorer_db.readers.neuron.isa.dma import DIRECT, side_bytes
from explorer_db.readers.neuron.isa.instructions import describe
from explorer_db.readers.neuron.isa.pseudo import compiler_text
from explorer_db.readers.neuron.isa.semaphores import ENGINE_SEMAPHORES
from tests.captures import CAPTURES, each_capture
from tests.readers.neuron.isa.assembly import compiled_programs, loaded_programs

pytestmark = pytest.mark.real

BYTES = [f"{memory}_{verb}_bytes" for memory in ("sbuf", "psum") for verb in ("read", "write")]
BYTES.append("psum_read_sbuf_write_bytes")
VENDOR_NAMES = {
    "opcode": "opcode",
    "operands": "operands",
    "timeline_track": "label",
    "tensor_elements": "elements",
    "scalar_activation_fn": "activation_fn",
}


def vendor_rows(path):
    """Return the vendor's instructions, each with its program, and its names for semaphores."""
    rows = json.loads(path.read_text())["instruction"]
    queues = {
        int(number): name
        for row in rows
        for number, name in re.findall(r"S\[(\d+)\] \((q\w+)\)", row["operands"])
    }
    placed = [((row.get("subgraph", "sg00"), row["subgroup"]), row) for row in rows]
    return placed, ENGINE_SEMAPHORES | queues


def executed(path):
    """Yield each vendor row with our description of its instruction, and the bytes of that."""
    rows, names = vendor_rows(path)
    arch, programs = loaded_programs(next(path.parent.glob("*.ntff")))
    ours = {key: describe(code, key[1], arch, names).to_pylist() for key, code in programs.items()}
    assert rows
    for key, row in rows:
        pc = row.get("pc", 0)
        yield row, ours[key][pc], programs[key][pc : pc + 1]


@each_capture("device/*/*/vendor.json")
def test_every_vendor_row_is_reproduced(path):
    for row, ours, code in executed(path):
        for column, name in VENDOR_NAMES.items():
            assert ours[column] == (row.get(name) or None), row
        assert not ours["flops_unknown"]
        assert ours["sram_unknown"] == ours["hbm_unknown"] == (code[0, 0] == DIRECT)
        if code[0, 0] == DIRECT:
            moved = [
                row.get(f"hbm_{verb}_bytes", 0) + row.get(f"sbuf_{verb}_bytes", 0)
                for verb in ("read", "write")
            ]
            assert [side[0] for side in side_bytes(code)] == moved
        elif row.get("compiler_opcode") != "PSEUDO_DMA_TRIGGER":  # Its bytes are in the NEFF.
            assert [ours[name] for name in BYTES] == [row.get(name) for name in BYTES], row


@each_capture("device/trn2-v6/*/vendor.json")
def test_compiler_text_is_the_vendors(path):
    rows, names = vendor_rows(path)
    programs = compiled_programs(next(path.parent.glob("*.neff")))
    ours = {key: compiler_text(code, names).to_pylist() for key, code in programs.items()}
    compiled = [(key, row) for key, row in rows if "compiler_pc" in row]
    assert any("compiler_opcode" in row for _, row in compiled)
    for key, row in compiled:
        text = ours[key][row["compiler_pc"]]
        assert text == {name: row.get(name) for name in text}


@each_capture("device/trn2-v6/*/vendor.json")
def test_adjusted_flops_fit_in_the_time_that_matmuls_took(path):
    flops, busy = Counter(), {}
    for row, ours, _ in executed(path):
        if ours["adjusted_flops"]:
            core = row.get("subgraph")
            flops[core] += ours["adjusted_flops"]
            span = range(row["timestamp"], row["timestamp"] + row["duration"])
            busy.setdefault(core, set()).update(span)
    assert flops
    for core, total in flops.items():
        assert total / 78_643.2 <= len(busy[core])  # A Trn2 core's peak, in FLOPs a nanosecond.


@each_capture("**/*.ntff")
def test_only_transfers_are_flagged_in_real_programs(path):
    arch, programs = loaded_programs(path)
    table = describe(np.concatenate(list(programs.values())), "Tensor", arch, {})
    flags = ("flops_unknown", "sram_unknown", "hbm_unknown")
    flagged = {row["opcode"] for row in table.to_pylist() if any(row[flag] for flag in flags)}
    assert flagged <= {"DMA_DIRECT2D"}


@each_capture("models/trn3.neff")
def test_trn3_totals_are_those_of_the_vendors_summary(path):
    (summary,) = json.loads((CAPTURES / "summaries/trn3.json").read_text()).values()
    code = np.concatenate(list(compiled_programs(path).values()))
    totals = Counter()
    for row in describe(code, "Tensor", 3, {}).to_pylist():
        totals["adjusted"] += row["adjusted_flops"] or 0
        # These later tools count every partition. A matmul reads by rows and writes by columns.
        if span := re.search(r"channels=(\d+)|(\d+)\*(\d+)", row["operands"]):
            for name in BYTES:
                partitions = span[1] or span[2 if name.startswith("sbuf") else 3]
                totals[name] += (row[name] or 0) * int(partitions)
    # Every transfer of this model runs between HBM and SBUF.
    totals["sbuf_read_bytes"] += summary["hbm_write_bytes"]
    totals["sbuf_write_bytes"] += summary["hbm_read_bytes"]
    assert totals.pop("adjusted") == summary["adjusted_hardware_flops"]
    assert dict(totals) == {name: summary[name] for name in BYTES}
