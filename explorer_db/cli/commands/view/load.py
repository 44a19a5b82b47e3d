"""The part of `view` that loads its source, and writes what the vendor's flags ask for."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import explorer_db
from explorer_db.api.locations import Location
from explorer_db.api.output import check_export_path, check_output_path, write_text
from explorer_db.api.sources import (
    NamedSource,
    merged_source,
    profile_name,
    stored_names,
    unique_name,
)
from explorer_db.api.vendor_output import VendorOutput
from explorer_db.cli.context import Shared
from explorer_db.errors import StoreError, UsageError


@dataclass(frozen=True, kw_only=True)
class Order:
    """What `view` was asked for. `captures` are the paths of -d, -s and -n."""

    source: str | None
    captures: Sequence[Path]
    name: str | None
    filters: "explorer_db.Filters"
    output: VendorOutput
    serves: bool


def prepare(stack: ExitStack, shared: Shared, order: Order) -> NamedSource | None:
    """Do all that comes before serving, and return what the page is to open first."""
    if order.source is not None and order.captures:
        raise UsageError("Give either SOURCE, or -d, -n and -s, but not both.")
    if order.source is None and not order.captures:
        if not order.serves or order.output.path or order.name or order.filters:
            raise UsageError("Name what to read: a SOURCE, -d DIR, or -n NEFF and -s NTFF.")
        return None
    if order.output.path:
        check_export_path(order.output.path, *order.output.inputs)
    writes, force = order.output.is_requested, order.output.force
    paths = list(order.captures) or [Path(order.source or "")]
    name = profile_name(order.name, paths[0])
    stored = stored_names(shared.workspace)
    if not writes and (not order.serves or (order.name and order.captures)):
        if name in stored and not force:
            raise StoreError(f"A profile named {name} exists already. Replace it with --force.")
        shared.ingest(paths, name, force, filters=order.filters)
        shared.terminal.say(f"Stored {name}. For Parquet files, add --data-path or --output-file.")
        return NamedSource(name, [])

    if order.source is not None:
        source = NamedSource(name, [order.source], order.filters)
    else:
        source = stack.enter_context(
            merged_source(name, paths, order.filters, shared.memory_limit, shared.terminal.progress)
        )
    # The server opens it confined, so this fills the cache with all that it will need.
    with explorer_db.open(
        source.locations,
        filters=source.filters,
        workspace=shared.workspace,
        memory_limit=shared.memory_limit,
        progress=shared.terminal.progress,
        confined=not writes,
    ) as profile:
        for path in order.output.write(profile, name, shared.terminal.results) if writes else ():
            shared.terminal.say(f"Wrote {path}")
    if order.name:
        return source
    if order.source in stored and not paths[0].exists():
        return NamedSource(order.source, [])
    return replace(source, name=unique_name(name, stored))


@contextmanager
def status_in(
    path: Path | None, name: str | None, inputs: Sequence[Location | None]
) -> Iterator[None]:
    """Write how the block ended to the vendor's status file, if there is one."""
    if path is not None:
        check_output_path(path, *inputs)

    def write(code: int, status: str) -> None:
        fields = {"status_code": code, "profiles": [{"name": name, "status": status}]}
        if path is not None:
            write_text(json.dumps(fields) + "\n", path)

    try:
        yield
    except BaseException:
        write(1, "failed")
        raise
    write(0, "success")
