"""Reads a log of neuron-monitor: one JSON report for each period."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from explorer_db.common.issues import Issue
from explorer_db.errors import InputError
from explorer_db.io.files import InputFile
from explorer_db.readers.base import Context, Format, Item, Recording
from explorer_db.readers.common.trace_info import trace_of
from explorer_db.readers.neuron.monitor.groups import DESCRIPTIONS, Clock, groups_of
from explorer_db.readers.neuron.monitor.reports import Report, Reports
from explorer_db.readers.neuron.monitor.samples import Samples, as_text_issue
from explorer_db.readers.traits import Traits

_SIGNATURE = re.compile(
    r'"neuron_runtime_data"\s*:\s*(\[|null)|"neuron_hardware_info"\s*:\s*\{'
    r'|"system_data"\s*:\s*\{\s*"(vcpu_usage|memory_info|neuron_hw_counters)"'
)


def _recognises(file: InputFile) -> bool:
    """A script or a page of notes may quote a report."""
    is_prose = file.name.endswith((".py", ".md", ".rst", ".ipynb", ".sh"))
    return not is_prose and bool(_SIGNATURE.search(file.text_head))


def _read(recording: Recording, context: Context) -> Iterator[Item]:
    [file] = recording
    log = Reports(file)
    reports = iter(log)
    first = next(reports, None)
    if first is None:
        parse_error = log.first_error
        cause = f" ({parse_error.cause} at {parse_error.place})" if parse_error else ""
        raise InputError(f"{file.shown} is cut off or damaged: it has no whole report{cause}.")
    trace, host = trace_of(file, "monitor"), _host(first)
    described = {key: first[key] for key in DESCRIPTIONS if key in first}
    yield replace(
        trace, instance_id=host or trace.instance_id, extra_attributes_json=json.dumps(described)
    )
    for key, part in described.items():
        if error := _text(part, "error"):
            yield Issue("monitor_error", "info", f"neuron-monitor reported: {error}", location=key)

    clock, samples = Clock(), Samples(context.cursor, file.shown)
    for report in chain([first], reports):
        host = host or _host(report)
        if _host(report) not in (None, host):
            raise InputError(f"{file.shown} holds reports of several hosts. Split it by host.")
        groups = list(groups_of(report))
        time = clock.time_of(groups)
        if time is None and groups:
            yield Issue("no_period", "warning", "Reports without a period have an unknown time.")
        for group in groups:
            if group.numbers_as_text:
                yield as_text_issue(group.numbers_as_text)
            if group.error:  # Its numbers are zeros that were never measured.
                message = f"A group has no samples, as neuron-monitor reported: {group.error[:500]}"
                yield Issue("monitor_error", "warning", message, location=group.name)
            else:
                yield from samples.add(time, group)
    yield from samples.flush()
    yield from log.issues()


def _host(report: Report) -> str | None:
    return _text(report.get("instance_info"), "instance_id")


def _text(part: Any, key: str) -> str | None:
    value = part.get(key) if isinstance(part, dict) else None
    return str(value) if value else None


FORMAT = Format("neuron-monitor", _read, _recognises, traits=Traits(is_undated=True))
