"""The recommend command."""

from pathlib import Path
from typing import Annotated

import typer

from explorer_db.api.assist import BUDGET, Model
from explorer_db.api.locations import as_path
from explorer_db.api.output import choose_document_format, one_line
from explorer_db.cli import model_options, options
from explorer_db.cli.commands.view import vendor_flags as vendor
from explorer_db.errors import UsageError


@model_options.with_model
def recommend(
    ctx: typer.Context,
    source: Annotated[
        str | None,
        typer.Argument(metavar="[SOURCE]", help="A capture or a profile. Or give -n and -s."),
    ] = None,
    neff_path: vendor.NeffPath = None,
    session_file: vendor.SessionFile = None,
    source_root: Annotated[
        Path | None,
        typer.Option(
            "--source-root",
            "--nki-source-root",
            metavar="PATH",
            help="The source code, for the lines that findings name.",
        ),
    ] = None,
    start: options.Start = None,
    end: options.End = None,
    execution: options.Execution = None,
    kernel: options.Kernel = False,
    nki_region: Annotated[
        str | None,
        typer.Option(
            "--nki-region", metavar="NAME", help="Only this NKI region, kernel or call site."
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what a model would be sent, and send nothing.")
    ] = False,
    budget: Annotated[
        int, typer.Option("--budget", metavar="N", help="The most characters in the prompt.")
    ] = BUDGET,
    model: Model | None = None,
    queries: options.Queries = None,
    trace: options.Trace = None,
    where: options.Where = None,
    format: options.DocumentFormat = None,
    output: options.DocumentOutput = None,
    workspace: options.Workspace = None,
    memory_limit: options.MemoryLimit = None,
) -> None:
    """Give the two or three best optimisations, by the report or by a language model."""
    from explorer_db.api.sources import lasting_source

    captures = [as_path(path) for path in (session_file, neff_path) if path]
    if (source is None) != bool(captures):
        raise UsageError("Give either SOURCE, or -n NEFF and -s NTFF.")
    context = options.get_context(ctx, workspace, memory_limit)
    target = context.output(output, source, *captures, source_root, *queries or ())
    if captures and format is None and target is context.terminal.stdout:
        format = "markdown"  # As the vendor's command prints it.
    format = choose_document_format(target, format)
    if source is None:
        source = lasting_source(captures, context.memory_limit, context.terminal.progress)
    with context.open(source, trace, queries, where=where) as profile:
        result = profile.recommend(
            model,
            source_root,
            budget=budget,
            dry_run=dry_run,
            start_ts=start,
            end_ts=end,
            execution=execution,
            kernel=kernel,
            region=nki_region,
        )
    if not dry_run or result.prompt is not None or format != "text":
        result.write(target, format)
    for note in (result.notice, *result.left_out) if dry_run else ():
        context.terminal.log(one_line(note))
