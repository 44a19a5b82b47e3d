"""Compares what we decode from a raw trace with the vendor's export of it.

`python -m tests.readers.neuron.ntff.comparison` writes the table in docs/formats/device.md.
"""

import math
import re
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import explorer_db
from explorer_db.definitions.operand_text.accesses import OPERAND_COLUMNS
from tests.captures import CAPTURES

PAGE = Path(__file__).resolve().parents[4] / "docs/formats/device.md"
KEYS = {
    "Instruction": "engine, pcore_idx, pc, opcode, start_ts, duration_ns",
    "DmaPacket": "pcore_idx, engine_idx, queue_idx, start_ts, duration_ns, transfer_bytes",
    "DmaPacketAggregated": "pcore_idx, queue_name, start_ts, duration_ns, transfer_bytes",
    "SemaphoreUpdate": r"pcore_idx, timestamp, value, regexp_extract(id, '\d+')",
    "Throttle": "pcore_idx, timestamp, k, n, type",
    "ActiveTime": "engine, pcore_idx, start_ts, end_ts, duration_ns",
    "DmaQueuesInfo": "pcore_idx, name",
    "HbmUsageSummaryByType": "neuroncore_idx, usage_type",
    "Metadata": "1",
    "Summary": "1",
    "NeffHeader": "1",
    "TensorInfo": "variable_name, type",
}
_NOT_COMPARED = (
    "trace_id",
    *("static_id", "is_runtime", "adjusted_flops"),  # We work these out for an export.
    *OPERAND_COLUMNS,
    "extra_attributes_json",
    "packet_aggregation_id",
    "is_cc_dma",
    "is_duplicate",
)
_EDGES = """
    SELECT a.engine, a.pcore_idx, a.pc, b.engine, b.pcore_idx, b.pc, dependency_type
    FROM Flow JOIN Instruction a ON a.id = in_id JOIN Instruction b ON b.id = out_id
"""
SOUNDNESS = """SELECT
    (SELECT count(*) FROM IngestIssue WHERE severity <> 'info') AS losses,
    (SELECT count(*) FROM Trace WHERE kind = 'device') AS traces,
    count(*) > 0 AS has_packets,
    count(*) FILTER (queue_type <> 'instruction' AND packet_aggregation_id IS NULL) AS loose
FROM DmaPacket"""
# What the vendor writes where it knows nothing.
_BLANK = (None, "unknown", "[unknown]", "[[unknown]]")


@dataclass
class Comparison:
    """Pairs of our row and the vendor's, by table; the rows that only one of us has; the edges."""

    has_neff: bool
    pairs: dict = field(default_factory=lambda: defaultdict(list))
    missing: Counter = field(default_factory=Counter)
    extra: dict = field(default_factory=dict)
    soundness: dict = field(default_factory=dict)
    edges: tuple = ()

    def differing(self, table, columns):
        """Return the values of these columns where the vendor has one and ours is another."""
        return [
            (name, ours[name], theirs[name])
            for ours, theirs in self.pairs[table]
            for name in columns
            if theirs[name] not in _BLANK and not agree(ours[name], theirs[name])
        ]


def agree(ours, theirs):
    """Some of the vendor's figures pass through 32-bit floats."""
    if isinstance(theirs, float) and ours is not None:
        return math.isclose(ours, theirs, rel_tol=2e-7)
    return ours == theirs


@cache
def compare(export):
    """Compare an export with the raw files beside it."""
    raw = sorted(export.parent.glob("*.n?ff"))
    result = Comparison(has_neff=len(raw) > 1)
    with _ingested(raw) as ours, explorer_db.open(export) as theirs:
        for table, key in KEYS.items():
            sql = f"SELECT ({key},)::VARCHAR AS key, * FROM {table}"
            unmatched = defaultdict(list)
            for row in _rows(ours, sql):
                unmatched[row["key"]].append(row)
            for row in _rows(theirs, sql):
                if unmatched[row["key"]]:
                    result.pairs[table].append((unmatched[row["key"]].pop(0), row))
                else:
                    result.missing[table] += 1
            result.extra[table] = [row for rows in unmatched.values() for row in rows]
        [result.soundness] = _rows(ours, SOUNDNESS)
        edges = f"SELECT e::VARCHAR AS edge FROM ({_EDGES}) e"
        result.edges = tuple(Counter(r["edge"] for r in _rows(p, edges)) for p in (ours, theirs))
    return result


def _ingested(raw):
    with tempfile.TemporaryDirectory() as workspace:  # The open file outlives its name.
        return explorer_db.open(explorer_db.ingest(raw, workspace=workspace).path)


def _rows(profile, sql):
    return profile.arrow(sql).read_all().to_pylist()


def table():
    """Return Markdown. A column that needs the NEFF is judged on the captures that have one."""
    results = [compare(path) for path in sorted(CAPTURES.glob("device/*/*/vendor.json"))]
    lines = [
        "| Table | Rows found | Equal on every row | Equal on some | Left NULL |",
        "|---|--:|--:|--:|--:|",
    ]
    exceptions = []
    for name in KEYS:
        judged = [r for r in results if r.has_neff or name not in ("NeffHeader", "TensorInfo")]
        pairs = [(r.has_neff, *pair) for r in judged for pair in r.pairs[name]]
        equal, partly, null = [], defaultdict(list), []
        for column in pairs[0][2]:
            if column in (*_NOT_COMPARED, "key") or (column == "id" and name != "SemaphoreUpdate"):
                continue
            given = [
                (neff, a[column], b[column]) for neff, a, b in pairs if b[column] not in _BLANK
            ]
            with_neff = [(a, b) for neff, a, b in given if neff]
            values = [(a, b) for _, a, b in given]
            if (
                with_neff
                and all(agree(*v) for v in with_neff)
                and not all(agree(*v) for v in values)
            ):
                lacking = all(a is None or isinstance(a, str) for a, b in values if not agree(a, b))
                values = with_neff if lacking else values
            same = sum(agree(*value) for value in values)
            if values and same == len(values):
                equal.append(column)
            elif any(a is not None for a, _ in values):
                partly[100 * same // len(values)].append(column)
            elif values:
                null.append(column if with_neff else f"{column}‡")
        total = len(pairs) + sum(r.missing[name] for r in judged)
        counts = f"{len(equal)} | {sum(map(len, partly.values()))} | {len(null)}"
        lines.append(f"| {name} | {len(pairs):,} of {total:,} | {counts} |")
        groups = {f"Equal on {n}% of rows": partly[n] for n in sorted(partly, reverse=True)}
        groups |= {"NULL": null} if null else {}
        exceptions += [f"- {name}"] if groups else []
        exceptions += [f"  - {label}: {', '.join(names)}" for label, names in groups.items()]
    found = sum((r.edges[0] & r.edges[1]).total() for r in results if r.has_neff)
    total = sum(r.edges[1].total() for r in results if r.has_neff)
    lines.append(f"| Flow (both ends and type) | {found:,} of {total:,} | 3 | 0 | 0 |")
    return "\n".join([*lines, "", *exceptions])


def page():
    """Return the page with its table up to date."""
    markers = r"(?s)(<!-- comparison -->\n).*?(<!-- end -->)"
    return re.sub(markers, lambda found: f"{found[1]}{table()}\n{found[2]}", PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(page())
