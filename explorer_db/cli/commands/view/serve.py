"""The part of `view` that serves: its ports, what it prints, and the browser."""

import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from explorer_db.cli.commands.view.vendor_flags import PAGE_PORT
from explorer_db.cli.commands.workspace import command_line
from explorer_db.cli.context import Context
from explorer_db.cli.terminal.console import Terminal
from explorer_db.errors import ExplorerError, UsageError
from explorer_db.server.http.guard import is_loopback
from explorer_db.server.http.server import listen, page_url, serving, token_for, url_at, url_of
from explorer_db.server.http.settings import Settings

API_PORT = 3002


def listening(
    stack: ExitStack,
    terminal: Terminal,
    host: str,
    page_port: int | None,
    api_port: int | None,
    *,
    is_embedded: bool = False,
) -> list[socket.socket]:
    """Listen on the page's port, then on the API's. The API's default port is skipped if taken."""
    if is_embedded and (page_port is None or api_port is not None or not is_loopback(host)):
        raise UsageError("--embed serves the page on one port of loopback. Give it only --port.")
    sockets = [] if page_port is None else [stack.enter_context(listen(host, page_port))]
    port = API_PORT if api_port is None else api_port
    if not is_embedded and (port == 0 or port != page_port):
        try:
            sockets.append(stack.enter_context(listen(host, port, "--api-server-port")))
        except UsageError:
            if api_port is not None or not sockets:
                raise
            terminal.log(f"warning: Port {port} is in use, so the API is on the page's port only.")
    return sockets


def serve(
    terminal: Terminal, settings: Settings, sockets: Sequence[socket.socket], *, opens_browser: bool
) -> None:
    """Serve until Ctrl-C. The address is the one line of standard output."""
    host = sockets[0].getsockname()[0]
    token = token_for(host)
    settings = replace(settings, token=token)
    address = page_url(sockets[0], settings)
    terminal.hide_progress()
    with suppress(KeyboardInterrupt), serving(settings, sockets) as thread:
        terminal.stdout.write(f"{address}\n")
        if settings.embedding:
            sys.stdin.buffer.read()  # It ends with the parent, however that ends.
            return
        for other in sockets[1:]:
            terminal.log(f"The API is also at {url_of(other)}")
        if not is_loopback(host):
            terminal.log("Other machines can connect, without encryption. Keep the token private.")
        terminal.log("Press Ctrl-C to stop.")
        # Other users could read a token in the browser's command line.
        if opens_browser and settings.has_page and not token and is_desktop():
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
        while thread.is_alive():
            thread.join(0.5)
        raise ExplorerError("The server stopped unexpectedly.")
    terminal.log("Stopped.")


def show_link(context: Context, host: str, port: int, name: str, data_path: Path | None) -> None:
    """Print where a viewer on that port shows a profile that was just stored."""
    address = url_at("localhost" if host == "127.0.0.1" else host, port)
    context.terminal.stdout.write(f"View profile at {address}profile/{quote(name, safe='')}\n")
    flags = ["--port", str(port)] * (port != PAGE_PORT)
    flags += ["--data-path", str(data_path)] if data_path else []
    context.terminal.log(f"If no viewer is running: {command_line(context, 'view', *flags)}")


def is_desktop() -> bool:
    """Tell whether a person is at this machine's screen, and not in a script or over SSH."""
    has_screen = sys.platform in ("darwin", "win32") or any(
        os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY")
    )
    return has_screen and sys.stdout.isatty() and not os.environ.get("SSH_CONNECTION")
