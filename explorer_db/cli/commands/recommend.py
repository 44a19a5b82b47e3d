"""The recommend command."""

from pathlib import Path
from typing import Annotated

import typer

from explorer_db.api.assist import BUDGET, Model
from explorer_db.api.output import choose_document_format, one_line
from explorer_db.cli import model_options, options


@model_options.with_model
def recommend(
    ctx: typer.Context,
    source: options.Source,
    source_root: Annotated[
        Path | None,
        typer.Option(
            "--source-root", metavar="PATH", help="The source code, whose costly lines are sent."
        ),
    ] = None,
    start: options.Start = None,
    end: options.End = None,
    execution: options.Execution = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print what a model would be sent, and send nothing.")
    ] = False,
    budget: Annotated[
        int, typer.Option("--budget", metavar="N", help="The most characters in the prompt.")
    ] = BUDGET,
    model: Model | None = None,
    queries: options.Queries = None,
    trace: options.Trace = None,
    format: options.DocumentFormat = None,
    output: options.DocumentOutput = None,
    workspace: options.Workspace = None,
    memory_limit: options.MemoryLimit = None,
) -> None:
    """Give the two or three best optimisations, by the report or by a language model."""
    context = options.get_context(ctx, workspace, memory_limit)
    target = context.output(output, source, source_root, *queries or ())
    format = choose_document_format(target, format)
    with context.open(source, trace, queries) as profile:
        result = profile.recommend(
            model,
            source_root,
            budget=budget,
            dry_run=dry_run,
            start_ts=start,
            end_ts=end,
            execution=execution,
        )
    if not dry_run or result.prompt is not None or format != "text":
        result.write(target, format)
    for note in (result.notice, *result.left_out) if dry_run else ():
        context.terminal.log(one_line(note))
