"""The mcp command."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from explorer_db.cli import options
from explorer_db.cli.context import Shared
from explorer_db.common.names import numbered

if TYPE_CHECKING:
    from explorer_db.server.common.settings import Source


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
    from explorer_db.common.connection import budget_for, query_limit
    from explorer_db.definitions.saved import find_files
    from explorer_db.server.common.settings import Hosting

    shared = options.shared(ctx, workspace, memory_limit)
    options.check_time_limit(time_limit)
    settings = Hosting(
        workspace=shared.workspace,
        memory_limit=shared.memory_limit,
        queries=queries or (),
        seconds=time_limit,
    )
    # Refuse now what would fail every call later.
    budget_for(shared.memory_limit, query_limit())
    find_files(settings.queries)
    given = _named(shared, sources or ())

    from explorer_db.server.mcp.server import serve

    shared.terminal.mute()
    if sys.stdin.isatty():
        shared.terminal.say("This command is for an agent's client to start. Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        serve(settings, given)


def _named(shared: Shared, texts: Sequence[str]) -> "list[Source]":
    """A path is not loaded yet, since clients give a server little time to start."""
    from explorer_db.server.common.settings import Source
    from explorer_db.store import paths

    stored = paths.stored_profiles(paths.workspace_folder(shared.workspace))
    locations = []
    for text in dict.fromkeys(texts):
        if os.path.exists(os.path.expanduser(text)):  # noqa: PTH110, PTH111 (neither raises)
            locations.append(text)
        elif text not in stored:
            shared.open(text).close()  # A glob, a list or a mistake.
            locations.append(text)
    names = numbered([*stored, *(paths.default_name(Path(each)) for each in locations)])
    return [Source(n, [each]) for n, each in zip(names[len(stored) :], locations, strict=True)]
