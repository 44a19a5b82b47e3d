"""Makes the manifest, so that the parts show the names, ids and issues of a local ingest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from explorer_db.cluster.part_summary import Facts
from explorer_db.cluster.partition import Group
from explorer_db.common.issues import Issue
from explorer_db.common.names import short_names
from explorer_db.ingestion.correlate.issues import NO_PROCESS, not_aligned, not_linked, unseen
from explorer_db.readers.base import Recording
from explorer_db.readers.detection import Findings
from explorer_db.store.parts import Contents, Member

Trace = Mapping[str, Any]


def joined(findings: Findings, parts: Mapping[Group, tuple[str, Facts]]) -> Contents:
    """Describe the parts, each given with its key, as one profile."""
    recordings = [files for _, files in findings.recordings]
    placed = sorted(
        (position, trace["id"], group, trace)
        for group, (_, facts) in parts.items()
        for position, trace in _positions(group, facts, recordings)
    )
    names = short_names([trace["name"] for *_, trace in placed])
    everywhere = _systems([facts for _, facts in parts.values()])
    issues = [issue for _, facts in parts.values() for issue in facts.issues]
    issues += map(asdict, findings.issues)
    members: dict[Group, Member] = {}
    for id, (_, own, group, trace) in enumerate(placed, start=1):
        key, facts = parts[group]
        members.setdefault(group, Member(key, [])).traces.append((own, id, names[id - 1]))
        found = _unlinked(trace, everywhere - _systems([facts]))
        issues += [asdict(issue) | {"trace_id": id, "path": trace["path"]} for issue in found]
    created = datetime.now(UTC).isoformat(timespec="seconds")
    return Contents(created, list(members.values()), issues)


def _positions(
    group: Group, facts: Facts, recordings: Sequence[Recording]
) -> Iterator[tuple[int, Trace]]:
    """Find each trace's recording by its path. They were loaded in order."""
    left = list(group)
    for trace in facts.traces:
        for skipped, position in enumerate(left):
            files = recordings[position]
            if trace["path"] in (files[0].folder.rstrip("/"), *(file.shown for file in files)):
                left = left[skipped:]
                break
        yield left[0], trace


def _systems(parts: Sequence[Facts]) -> set[str]:
    """Say which of "spans" and "executions" the parts' system traces have."""
    spans = any(t["kind"] == "system" and t["has_spans"] for facts in parts for t in facts.traces)
    held = {"spans": spans, "executions": any(facts.has_executions for facts in parts)}
    return {name for name, is_held in held.items() if is_held}


def _unlinked(trace: Trace, elsewhere: set[str]) -> Iterator[Issue]:
    """Say what the joins would have, had they seen the system traces of other processes."""
    if trace["kind"] == "framework" and trace["has_spans"] and "spans" in elsewhere:
        yield not_linked()
    if trace["kind"] == "device" and "executions" in elsewhere:
        is_known = trace["instance_id"] is not None and trace["process_id"] is not None
        yield not_aligned(unseen(trace["process_id"], trace["nc_idx"]) if is_known else NO_PROCESS)
