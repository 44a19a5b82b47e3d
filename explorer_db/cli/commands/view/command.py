"""The view command, which also takes the flags of Neuron Explorer's."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

import explorer_db
from explorer_db.api.assist import Model
from explorer_db.api.locations import as_path
from explorer_db.cli import filter_options, model_options, options
from explorer_db.cli.commands.view import vendor_flags as vendor
from explorer_db.cli.commands.view.vendor_flags import OutputFormat
from explorer_db.errors import UsageError


@model_options.with_model
def view(
    ctx: typer.Context,
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="What to open first; without it, the workspace."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            *("--port", "-p"),
            metavar="PORT",
            min=0,
            max=65535,
            help=f"0 for any free one. By default {vendor.PAGE_PORT}, or 0 with --embed.",
        ),
    ] = None,
    host: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", help="Any but loopback needs a token.")
    ] = "127.0.0.1",
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Open no browser.")] = False,
    base_path: Annotated[
        str,
        typer.Option(
            "--base-path", metavar="PATH", help="The prefix that a proxy leaves on paths."
        ),
    ] = "",
    embed: Annotated[
        bool,
        typer.Option(
            "--embed",
            help="Serve an editor or a notebook, at a secret address, until standard input closes.",
        ),
    ] = False,
    source_roots: Annotated[
        list[Path] | None,
        typer.Option(
            *(
                "--source-root",
                "--source-code-root",
                "--nki-source-root",
                "--framework-source-root",
            ),
            metavar="PATH",
            help="A folder or archive of the source code to show. Repeatable.",
        ),
    ] = None,
    time_limit: options.TimeLimit = 30,
    max_upload: Annotated[
        str, typer.Option("--max-upload", metavar="SIZE", help="The largest upload.")
    ] = "20GB",
    model: Model | None = None,
    queries: options.Queries = None,
    session_dir: vendor.SessionDir = None,
    neff_path: vendor.NeffPath = None,
    session_file: vendor.SessionFile = None,
    display_name: vendor.DisplayName = None,
    ingest_only: vendor.IngestOnly = False,
    data_path: vendor.DataPath = None,
    force: vendor.Force = False,
    disable_ui: vendor.DisableUi = False,
    api_port: vendor.ApiPort = None,
    output_file: vendor.OutputFile = None,
    output_format: vendor.Format = OutputFormat.PARQUET,
    pretty: vendor.PrettyPrint = False,
    status_file: vendor.StatusFile = None,
    primary_group: vendor.PrimaryGroup = None,
    secondary_group: vendor.SecondaryGroup = None,
    cores: vendor.FilterCores = None,
    event_types: vendor.FilterEventTypes = None,
    instances: vendor.FilterInstances = None,
    ignore_cpu: vendor.IgnoreCpu = False,
    ignore_memory: vendor.IgnoreMemory = False,
    ignore_device_profile: filter_options.IgnoreDevice = False,
    ignore_system_profile: filter_options.IgnoreSystem = False,
    ignore_dma_trace: filter_options.IgnoreDma = False,
    ignore_instruction_trace: filter_options.IgnoreInstructions = False,
    ignore_events: vendor.IgnoreEvents = False,
    ignore_buffers: vendor.IgnoreBuffers = False,
    ignore_hierarchy: vendor.IgnoreHierarchy = False,
    show_schema: vendor.ShowSchema = False,
    workspace: options.Workspace = None,
    memory_limit: options.MemoryLimit = None,
) -> None:
    """Look at profiles in a browser. It takes the flags of `neuron-explorer view` too.

    `-F NAME=VALUE` stands for the flag --NAME, with true or false for one that takes no value.
    """
    from explorer_db.api.catalog import check_query_folders
    from explorer_db.api.limits import check_memory_limit, parse_size
    from explorer_db.api.source_code import check_source_roots
    from explorer_db.api.vendor_output import VendorOutput
    from explorer_db.cli.commands.view import load, serve
    from explorer_db.server.http.embedding import Embedding
    from explorer_db.server.http.server import checked_base_path
    from explorer_db.server.http.settings import Settings

    context = options.get_context(ctx, workspace, memory_limit)
    format = OutputFormat.PARQUET if output_format == OutputFormat.DB else output_format
    serves = format == OutputFormat.PARQUET and not ingest_only
    warnings = {
        "--json-pretty-print indents only summary-json.": pretty
        and format != OutputFormat.SUMMARY_JSON,
        "The --system-trace-*-group flags arrange only the browser's timeline.": not serves
        and (primary_group or secondary_group),
        "Nothing is written under --data-path: only Parquet without --output-file is.": data_path
        and (output_file or format != OutputFormat.PARQUET),
        "--output-format db is taken as parquet.": output_format == OutputFormat.DB,
    }
    for warning in (warning for warning, applies in warnings.items() if applies):
        context.terminal.log(f"warning: {warning}")
    skipped = {
        ("SemaphoreUpdate",): ignore_events,
        ("SbufUsage", "PsumUsage", "SbufAllocation"): ignore_buffers,
        tuple(t.name for t in explorer_db.schema() if t.kind == "hierarchy"): ignore_hierarchy,
        ("CpuUsage",): ignore_cpu,
        ("HostMemUsage",): ignore_memory,
    }
    if not all(core.isdecimal() for core in _split_list(cores)):
        raise UsageError(f"--system-trace-filter-neuron-core takes numbers, not {cores}.")
    core_numbers = [int(core) for core in _split_list(cores)]
    filters = explorer_db.Filters(
        instances=_split_list(instances),
        cores=core_numbers,
        event_cores=core_numbers,
        event_types=_split_list(event_types),
        skip_tables=[name for names, is_set in skipped.items() if is_set for name in names],
        ignore_device_profile=ignore_device_profile,
        ignore_system_profile=ignore_system_profile,
        ignore_dma_trace=ignore_dma_trace,
        ignore_instruction_trace=ignore_instruction_trace,
    )
    options.check_time_limit(time_limit)
    base_path = checked_base_path(base_path)
    if port is None:
        port = 0 if embed else vendor.PAGE_PORT
    max_upload_bytes = parse_size(max_upload, "--max-upload")
    roots = [root.expanduser() for root in source_roots or ()]
    # Refuse now what would fail every request, and before the load, which may take long.
    check_memory_limit(context.memory_limit)
    check_source_roots(roots)
    check_query_folders(queries or ())
    request = load.LoadRequest(
        source=source,
        captures=[as_path(path) for path in (session_dir, session_file, neff_path) if path],
        name=display_name,
        filters=filters,
        output=VendorOutput(
            format=format,
            path=as_path(output_file) if output_file else None,
            data_path=data_path,
            force=force,
            pretty=pretty,
            inputs=[source, session_dir, session_file, neff_path, *roots, *(queries or ())],
        ),
        serves=serves,
    )
    with ExitStack() as stack:
        ports = (None if disable_ui else port, api_port)
        sockets = (
            serve.listening(stack, context.terminal, host, *ports, is_embedded=embed)
            if serves
            else []
        )
        with load.status_file_writer(status_file, display_name, request.output.inputs):
            given = load.prepare(stack, context, request)
        if not serves:
            if port and format == OutputFormat.PARQUET and not output_file:
                serve.show_link(context, host, port, request.profile_name, data_path)
            return
        settings = Settings(
            given=given,
            workspace=context.workspace,
            data_path=data_path,
            memory_limit=context.memory_limit,
            queries=queries or (),
            source_roots=roots,
            primary_group=primary_group,
            secondary_group=secondary_group,
            time_limit=time_limit,
            max_upload_bytes=max_upload_bytes,
            embedding=Embedding() if embed else None,
            base_path=base_path,
            has_page=not disable_ui,
            model=model,
        )
        serve.serve(context.terminal, settings, sockets, opens_browser=not no_browser)


def _split_list(text: str | None) -> list[str]:
    return [word for word in map(str.strip, (text or "").split(",")) if word]
