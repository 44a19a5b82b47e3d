"""The part of `view` that loads its source, and writes what the vendor's flags ask for."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import explorer_db
from explorer_db.cli.commands.view.vendor_flags import OutputFormat
from explorer_db.cli.context import Shared
from explorer_db.common.escape import printable
from explorer_db.common.names import numbered
from explorer_db.errors import NotFoundError, StoreError, UsageError, collected_warnings
from explorer_db.io.temporary import staging
from explorer_db.server.common.settings import Source
from explorer_db.store import paths as places
from explorer_db.store.output_guard import Inputs, check_output
from explorer_db.writers.export import vendor_paths
from explorer_db.writers.export.destination import replacing
from explorer_db.writers.rows import check_writable, write_text


@dataclass(frozen=True, kw_only=True)
class Order:
    """What `view` was asked for. `captures` are the paths of -d, -s and -n."""

    source: str | None
    captures: Sequence[Path]
    name: str | None
    filters: "explorer_db.Filters"
    format: OutputFormat
    output: Path | None
    data_path: Path | None
    serves: bool
    force: bool
    pretty: bool
    inputs: Inputs

    @property
    def writes(self) -> bool:
        """Whether there is an output other than a profile in the workspace."""
        return self.format != OutputFormat.PARQUET or bool(self.output or self.data_path)


def prepare(stack: ExitStack, shared: Shared, order: Order) -> Source | None:
    """Do all that comes before serving, and return what the page is to open first."""
    if order.source is not None and order.captures:
        raise UsageError("Give either SOURCE, or -d, -n and -s, but not both.")
    if order.source is None and not order.captures:
        if not order.serves or order.output or order.name or order.filters:
            raise UsageError("Name what to read: a SOURCE, -d DIR, or -n NEFF and -s NTFF.")
        return None
    if order.output:
        check_output(order.output, order.inputs, is_export=True)
    paths = list(order.captures) or [Path(order.source or "")]
    name = places.default_name(paths[0]) if order.name is None else places.checked_name(order.name)
    stored = places.stored_profiles(places.workspace_folder(shared.workspace))
    if not order.writes and (not order.serves or (order.name and order.captures)):
        if name in stored and not order.force:
            raise StoreError(f"A profile named {name} exists already. Replace it with --force.")
        shared.ingest(paths, name, order.force, filters=order.filters)
        shared.terminal.say(f"Stored {name}. For Parquet files, add --data-path or --output-file.")
        return Source(name, [])

    source = _as_one(stack, shared, order, name)
    # The server opens it confined, so this fills the cache with all that it will need.
    with explorer_db.open(
        source.locations,
        filters=source.filters,
        workspace=shared.workspace,
        memory_limit=shared.memory_limit,
        progress=shared.terminal.progress,
        confined=not order.writes,
    ) as profile:
        for path in _write(profile, shared, order, name) if order.writes else ():
            shared.terminal.say(f"Wrote {path}")
    if order.name:
        return source
    if order.source in stored and not paths[0].exists():
        return Source(order.source, [])
    return replace(source, name=numbered([*stored, name])[-1])


@contextmanager
def status_in(path: Path | None, name: str | None, inputs: Inputs) -> Iterator[None]:
    """Write how the block ended to the vendor's status file, if there is one."""
    if path is not None:
        check_writable(path, inputs)

    def write(code: int, status: str) -> None:
        fields = {"status_code": code, "profiles": [{"name": name, "status": status}]}
        if path is not None:
            write_text([json.dumps(fields), "\n"], path)

    try:
        yield
    except BaseException:
        write(1, "failed")
        raise
    write(0, "success")


def _as_one(stack: ExitStack, shared: Shared, order: Order, name: str) -> Source:
    """`open` would keep an NTFF and its NEFF apart, so those are loaded together, for this run."""
    if order.source is not None:
        return Source(name, [order.source], order.filters)
    first, *others = (path.expanduser().absolute() for path in order.captures)
    if not first.exists():
        raise NotFoundError(f"{order.captures[0]} does not exist.")
    if not others:
        return Source(name, [str(first)], order.filters)
    scratch = stack.enter_context(staging(places.cache_folder()))
    with collected_warnings():  # Opening it gives them again.
        made = replace(shared, workspace=scratch).ingest(
            order.captures, name, replace=False, filters=order.filters
        )
    return Source(name, [str(made.path)])


def _write(profile: "explorer_db.Profile", shared: Shared, order: Order, name: str) -> list[Path]:
    kinds = profile.page_sql("SELECT DISTINCT kind FROM Trace").rows
    is_device = kinds == [["device"]]
    export, force = partial(profile.export, to=order.format), order.force
    inputs = profile._export_inputs().plus(*order.inputs.named)
    match order.format:
        case OutputFormat.SUMMARY_JSON | OutputFormat.SUMMARY_TEXT:
            return _write_summary(profile, shared, order, inputs)
        case OutputFormat.JSON:
            is_one = is_device and len(profile.page_sql("SELECT 1 FROM Trace").rows) == 1
            return vendor_paths.place_json(
                export, order.output, inputs, is_device=is_one, force=force
            )
        case OutputFormat.PERFETTO:
            output = order.output or Path(f"{'ntff' if is_device else 'system_profile'}.pftrace")
        case _ if order.output is None and order.data_path is not None:
            return vendor_paths.place_parquet(export, order.data_path, name, inputs, force=force)
        case _:
            output = order.output or Path()
    export(output, force=force)
    return [output]


def _write_summary(
    profile: "explorer_db.Profile", shared: Shared, order: Order, inputs: Inputs
) -> list[Path]:
    from explorer_db.writers.export.summaries import as_text

    if not (records := profile.summaries()):
        raise UsageError("The profile has no device or system trace to summarise.")
    if order.format == OutputFormat.SUMMARY_TEXT:
        text = "".join(as_text(records))
    else:
        text = printable(json.dumps(records, indent=2 if order.pretty else None)) + "\n"
    if order.output is None:
        shared.terminal.results.write(text)
        return []
    check_output(order.output, inputs, is_export=True)
    with replacing(order.output, (), force=order.force) as path:
        path.write_text(text, encoding="utf-8")
    return [order.output]
