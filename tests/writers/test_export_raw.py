"""A raw capture's JSON export serves a script that was written for the vendor's."""

import json
from collections import Counter

import pytest

import explorer_db
from explorer_db.errors import ExplorerWarning
from explorer_db.synth.raw.capture import write_raw
from explorer_db.synth.workload import Workload
from tests.captures import each_capture
from tests.readers.loaded import ask
from tests.writers.test_export import export, names, rows

FROM_THE_TRACE = {
    "instruction": "subgroup label fully_qualified_subgraph pc opcode timestamp duration",
    "dma": "subgraph subgroup dma_engine dma_queue queue_type timestamp duration transfer_size "
    "crc duplicate is_cc_dma",
    "semaphore_update": "subgraph timestamp value",
    "ham": "subgraph timestamp k n type",
    "nc_mem_usage": "nd nc usage_type amount_bytes",
    "model_info": "sg_name nc_idx nd_idx tensor_engine_instruction_count",
    "metadata": "ntff_version num_subgraphs pe_clock_freq first_ts",
}
FROM_THE_MODEL = "compiler_pc bir_id bir_instruction_name instruction_type elements hbm_read_bytes"


def common_fields(records):
    """The vendor's mean limit for a whole core is misleading, and is not reproduced."""
    fields = set.intersection(*map(set, packets(records)))
    return {name for name in fields if not name.startswith("throttle_avg_util_limit")}


def packets(records):
    return [record for record in records if record.get("aggregated") != "yes"]


def values(records, fields):
    return Counter(
        tuple(record.get(name) for name in fields.split()) for record in packets(records)
    )


@pytest.mark.real
@each_capture("device/*/[1f]*[17][26]/vendor.json")
def test_it_agrees_with_the_vendors_json(path, tmp_path):
    files = sorted(path.parent.glob("*.n[et]ff"))
    output = export(explorer_db.ingest(files, "raw").path, tmp_path / "ntff.json", "json")
    ours, theirs = (json.loads(file.read_bytes()) for file in (output, path))
    assert theirs.keys() <= ours.keys()

    compared = dict(FROM_THE_TRACE)
    if any(file.suffix == ".neff" for file in files):
        compared["instruction"] += f" {FROM_THE_MODEL}"
    missing = {
        key: values(theirs[key], each) - values(ours[key], each) for key, each in compared.items()
    }
    assert {key: each for key, each in missing.items() if each} == {}

    filled = [key for key in theirs if theirs[key] and ours[key]]
    lacking = {key: common_fields(theirs[key]) - common_fields(ours[key]) for key in filled}
    assert {key: each for key, each in lacking.items() if each} == {}


def test_a_raw_capture_gets_the_vendors_names_and_reads_back(tmp_path):
    source = write_raw([Workload(executions=2, tiles=1, steps=1)], tmp_path / "raw")
    with pytest.warns(ExplorerWarning) as caught:
        output = export(source, tmp_path / "parquet", "parquet")
    told = " ".join(str(warning.message) for warning in caught)
    assert "no place for Flow" in told
    assert "2 system traces are merged" in told
    device = "i-00000000000000000_pid_4242_nc_0_session_0"
    assert names(output) == [device, "system_profile"]
    assert ask(output, "SELECT device_profile_name FROM DeviceProfileList") == [(device,)]
    assert ask(output, "SELECT kind FROM Trace ORDER BY 1") == [("device",), ("system",)]
    remade = [
        *("DeviceProfileList", "SystemProfileEvents", "SystemProfileMetadata"),
        *("Execution", "Flow"),
    ]
    assert rows(output, remade) == rows(source, remade)
    on_device = "SELECT * EXCLUDE trace_id FROM Flow WHERE in_table <> 'SystemProfileEvents'"
    assert Counter(ask(output, on_device)) == Counter(ask(source, on_device))

    with pytest.warns(ExplorerWarning, match="no place for|are merged"):
        as_json = export(source, tmp_path / "json", "json")
    for sql in (
        "SELECT name, start_ts, end_ts, depth, self_ns, model_id, exec_id FROM SystemProfileEvents",
        "SELECT exec_id, start_ts, end_ts, submit_ts FROM Execution",
        "SELECT id, queue_name, queue_idx, engine_idx, start_ts, transfer_bytes FROM DmaPacket",
        "SELECT id, opcode, start_ts, end_ts, raw_flops, adjusted_flops FROM Instruction",
    ):
        assert Counter(ask(output, sql)) == Counter(ask(as_json, sql)) == Counter(ask(source, sql))
