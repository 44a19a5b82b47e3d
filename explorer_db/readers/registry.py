"""Every format that can be read."""

from dataclasses import replace

from explorer_db.readers.framework.chrome import reader as chrome_trace
from explorer_db.readers.framework.perfetto import reader as perfetto
from explorer_db.readers.framework.xplane import reader as xplane
from explorer_db.readers.neuron.monitor import reader as monitor
from explorer_db.readers.neuron.ntff import reader as ntff
from explorer_db.readers.neuron.system import reader as system_profile
from explorer_db.readers.neuron.system import runtime_json
from explorer_db.readers.traits import Traits
from explorer_db.readers.vendor.csv import reader as csv
from explorer_db.readers.vendor.json import device, system
from explorer_db.readers.vendor.parquet import reader as vendor_parquet
from explorer_db.readers.vendor.query_results import is_csv_result, is_json_result, is_text_result
from explorer_db.readers.vendor.summary import json, text

FORMATS = (
    vendor_parquet.FORMAT,
    replace(device.FORMAT, export_pattern=rb'"summary_group_order":\[\],"terminology":\[\]'),
    ntff.FORMAT,
    xplane.FORMAT,
    replace(monitor.FORMAT, traits=Traits(is_undated=True)),
    replace(
        system.FORMAT, export_pattern=rb'"system_profile_metadata":\[.*\],"device_profile_list":\['
    ),
    system_profile.FORMAT,
    runtime_json.FORMAT,
    chrome_trace.FORMAT,
    replace(csv.FORMAT, traits=Traits(needs_whole_folder=True), is_query_result=is_csv_result),
    replace(
        perfetto.FORMAT,
        traits=Traits(is_timeline=True, needs_whole_folder=True),
        export_pattern=rb"P\x01\xe2\x03.{1,2}\x08\x01\x12",  # Sequence 1 describes track 1.
    ),
    replace(json.FORMAT, is_query_result=is_json_result),
    replace(text.FORMAT, is_query_result=is_text_result),
)
"""Fullest first: of one recording in two forms, the earlier is kept."""
