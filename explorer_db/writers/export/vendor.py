"""Exports traces as the vendor's tools would have, and says what did not fit."""

from functools import partial
from pathlib import Path

import duckdb

from explorer_db.common.cancellation import CancellableCall
from explorer_db.common.progress import Progress
from explorer_db.errors import some, warn
from explorer_db.ingestion.dedupe.identity import carried_ids
from explorer_db.writers.export import output_views
from explorer_db.writers.export.destination import replacing
from explorer_db.writers.export.layouts import Layout
from explorer_db.writers.export.outputs import OutputPart, plan, read_traces
from explorer_db.writers.vendor import json, parquet


def export(
    cursor: duckdb.DuckDBPyConnection,
    output: Path,
    layout: Layout,
    progress: Progress,
    *,
    force: bool,
) -> None:
    """Write every trace that the cursor sees. It has every view, and is of no other use after."""
    traces = read_traces(cursor)
    parts = plan(traces)
    left_out: set[str] = set()
    incomplete = []
    with replacing(
        output, {Path(trace.path) for trace in traces if trace.path}, force=force
    ) as new:
        for done, part in enumerate(parts):
            progress(f"Writing {part.place or output}", done / len(parts) if parts[1:] else None)
            left_out |= CancellableCall(cursor, partial(_write, cursor, part, layout, new)).result()
            if output_views.losses(cursor, part):
                incomplete += [trace.name for trace in part.traces]
    if left_out:
        advice = " Parquet has them." if layout == Layout.JSON else ""
        warn(
            f"The vendor's {layout} layout has no place for {', '.join(sorted(left_out))}.{advice}"
        )
    if incomplete:
        warn(
            f"The export is as incomplete as its source, for {some(incomplete)}. "
            "Its warnings of category Incomplete say what is missing or in doubt."
        )
    for part in (part for part in parts if len(part.traces) > 1):
        warn(f"{len(part.traces)} system traces are merged into {part.place}, as the vendor does.")


def _write(
    cursor: duckdb.DuckDBPyConnection, part: OutputPart, layout: Layout, output: Path
) -> set[str]:
    """Write a part, and return the names of what it leaves out."""
    output_views.show(cursor, part)
    recordings = sorted({id for own in carried_ids(cursor).values() for id in own})
    path = output if part.place is None else output / part.place
    if layout == Layout.PARQUET:
        return parquet.export_parquet(cursor, path, part.kind, recordings)
    if part.place is not None:
        path = path.with_name(f"{path.name}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
    write = json.write_device_json if part.kind == "device" else json.write_system_json
    write(cursor, path, recordings)
    return json.left_out(cursor, part.kind)
