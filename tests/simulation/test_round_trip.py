"""Writing what was read gives the vendor's records back."""

import json
from collections import Counter
from contextlib import closing

import pytest

from explorer_db.store.sources import open_source
from explorer_db.writers.vendor.json import write_device_json, write_system_json
from tests.captures import each_capture

DISPLAY_TEXT = {"summary_groups", "summary_group_order", "terminology"}


def rewritten(path, write, output):
    with closing(open_source(path)) as selection:
        selection.expose(None)
        write(selection.connection, output)
    return json.loads(output.read_bytes(), object_pairs_hook=without_repeats)


def without_repeats(pairs):
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs)


def comparable(value):
    """Forget the order of records, fields and predecessors, none of which means anything."""
    if isinstance(value, dict):
        return frozenset((name, comparable(field)) for name, field in value.items())
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return frozenset(Counter(map(comparable, value)).items())
    return tuple(map(comparable, value)) if isinstance(value, list) else value


@pytest.mark.real
@each_capture("device/*/*/vendor.json")
def test_a_real_device_export(path, tmp_path):
    original = json.loads(path.read_bytes())
    ours = rewritten(path, write_device_json, tmp_path / "out.json")
    keys = sorted(original.keys() - DISPLAY_TEXT)
    assert [key for key in keys if comparable(ours[key]) != comparable(original[key])] == []


def test_unknown_fields_and_keys_and_values_that_do_not_fit(tmp_path):
    always = {"variable": "x", "source": [["SB"]], "dest": ["SB"], "packet_aggregation_id": 1}
    always |= {"duplicate": "no", "is_cc_dma": "no", "aggregated": "no", "op": ""}
    original = {
        "warnings": [{"message": 'it\'s "quoted"\n\u00e9', "new": {"big": 2**63 - 1}}],
        "dma": [always | {"semaphore_id": "-1", "subgroup": "Q0", "crc": "n/a"}],
        "it's new": [{"a": 1}, {"b": [2]}],
    }
    (tmp_path / "in.json").write_text(json.dumps(original))
    with pytest.warns(UserWarning, match="in.json"):
        ours = rewritten(tmp_path / "in.json", write_device_json, tmp_path / "out.json")
    assert {key: records for key, records in ours.items() if records} == original


def test_a_system_export_keeps_every_digit(tmp_path):
    when = {"timestamp": 1760000000000000123, "duration": 1, "instance_id": "i-0a"}
    call = {"name": "nrt_execute", "id": 5, "process_id": "41", "thread_id": 43, "nc_idx": 2}
    original = {
        "trace_event": [when | call | {"model_id": "14000000000000000001", "exec_id": 7}],
        "cpu_util": [when | {"cpu_id": "0", "util": 37.5}],
        "mem_usage": [when | {"usage": 2**40 + 1, "percent_usage": 12.5}],
    }
    (tmp_path / "in.json").write_text(json.dumps(original))
    ours = rewritten(tmp_path / "in.json", write_system_json, tmp_path / "out.json")
    assert {key: records for key, records in ours.items() if records} == original
