"""The mcp command."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from explorer_db.cli import options


def mcp(
    ctx: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SOURCE]...", help="What to offer besides the workspace."),
    ] = None,
    time_limit: options.TimeLimit = 30,
    queries: options.Queries = None,
    workspace: options.Workspace = None,
    memory_limit: options.MemoryLimit = None,
) -> None:
    """Serve profiles to an AI agent, by the Model Context Protocol on standard input and output."""
    from explorer_db.api.catalog import check_query_folders
    from explorer_db.api.limits import check_memory_limit
    from explorer_db.api.sources import name_sources
    from explorer_db.server.common.settings import BaseSettings

    context = options.get_context(ctx, workspace, memory_limit)
    options.check_time_limit(time_limit)
    settings = BaseSettings(
        workspace=context.workspace,
        memory_limit=context.memory_limit,
        queries=queries or (),
        time_limit=time_limit,
    )
    # Refuse now what would fail every call later.
    check_memory_limit(context.memory_limit)
    check_query_folders(settings.queries)
    # Clients give a server little time to start, so a capture is loaded on first use.
    given = name_sources(sources or (), context.workspace)

    from explorer_db.server.mcp.server import serve

    if sys.stdin.isatty():
        context.terminal.log("This command is for an agent's client to start. Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        serve(settings, given)
