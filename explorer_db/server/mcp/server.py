"""Serves the protocol on standard input and output, through the official SDK."""

import asyncio
import threading
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import closing
from typing import Any

from explorer_db import __version__
from explorer_db.api.sources import NamedSource
from explorer_db.errors import UsageError
from explorer_db.server.common.settings import BaseSettings
from explorer_db.server.mcp.dispatch import INSTRUCTIONS, TOOLS, Dispatcher
from explorer_db.server.mcp.progress import notifying

try:
    import mcp_types as types
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server
except ImportError:
    raise UsageError(
        "mcp needs the Model Context Protocol's SDK. "
        "In the project's folder, run: pip install '.[assist]'"
    ) from None

_POLL_SECONDS = 0.5


def serve(settings: BaseSettings, given: Sequence[NamedSource]) -> None:
    """Serve until the input ends, or this thread is interrupted.

    The SDK cannot be cancelled while it waits for a line, so it runs on a daemon thread.
    """
    future: Future[None] = Future()

    def run() -> None:
        try:
            try:
                asyncio.run(_serve_stdio(dispatcher))
            except* BrokenPipeError:  # The client has gone.
                pass
            future.set_result(None)
        except BaseException as error:
            future.set_exception(error)

    with closing(Dispatcher(settings, given)) as dispatcher:
        threading.Thread(target=run, daemon=True).start()
        while not future.done():
            wait([future], _POLL_SECONDS)
        future.result()


def make_server(dispatcher: Dispatcher) -> Any:
    """Return the SDK's server for these tools."""

    async def call_tool(context: Any, request: Any) -> Any:
        # The SDK sends nothing unless the request has a progress token.
        async with notifying(context.session.report_progress) as status:
            text, is_error = await dispatcher.call(request.name, request.arguments or {}, status)
        content = [types.TextContent(type="text", text=text)]
        return types.CallToolResult(content=content, is_error=is_error)

    return Server(
        "explorer-db",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=call_tool,
    )


async def _serve_stdio(dispatcher: Dispatcher) -> None:
    server = make_server(dispatcher)
    # While this is open, whatever else is written to standard output goes to standard error.
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


async def _list_tools(context: object, request: object) -> Any:
    hints = types.ToolAnnotations(
        read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
    )
    tools = [
        types.Tool(name=t.name, description=t.description, input_schema=t.schema, annotations=hints)
        for t in TOOLS.values()
    ]
    return types.ListToolsResult(tools=tools)
