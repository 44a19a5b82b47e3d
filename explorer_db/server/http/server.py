"""Listens on sockets, and runs the application on a thread of its own."""

import errno
import os
import re
import secrets
import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import uvicorn

from explorer_db.errors import UsageError
from explorer_db.server.http.app import create_app
from explorer_db.server.http.guard import is_loopback
from explorer_db.server.http.services import Services
from explorer_db.server.http.settings import Settings

_MAX_CONNECTIONS = 500
_GRACE_SECONDS = 2


def token_for(address: str) -> str | None:
    """Return the token for listening there: EXPLORER_DB_TOKEN, or a new one if need be."""
    if chosen := os.environ.get("EXPLORER_DB_TOKEN"):
        if not re.fullmatch(r"[\w.~-]{16,}", chosen, re.ASCII):
            raise UsageError("EXPLORER_DB_TOKEN must be 16 or more letters, digits, - . _ or ~.")
        return chosen
    return None if is_loopback(address) else secrets.token_urlsafe(24)


def listen(host: str, port: int, flag: str = "--port") -> socket.socket:
    """Return a listening socket. Port 0 is any that is free."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, UnicodeError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UsageError(
                f"Port {port} is in use, perhaps by another viewer. Choose another with {flag}."
            ) from None
        raise UsageError(f"Cannot listen on {host} port {port}: {error}.") from None
    # Connections inherit this. Without it a small reply waits 40 ms behind its own headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def checked_base_path(path: str) -> str:
    """Return a path prefix with one slash before it and none after, or "" for none."""
    parts = [part for part in path.split("/") if part]
    if not all(re.fullmatch(r"[\w.~@+-]+", part) and part.strip(".") for part in parts):
        raise UsageError(f"--base-path takes the path of a URL, such as /viewer/, not {path}.")
    return "".join(f"/{part}" for part in parts)


def url_of(listener: socket.socket) -> str:
    """Return the address of the server that has this socket."""
    return url_at(*listener.getsockname()[:2])


def page_url(listener: socket.socket, settings: Settings) -> str:
    """Return the address to give a browser, with its secret."""
    if settings.embedding:
        return url_of(listener) + settings.embedding.path
    query = f"?token={settings.token}" if settings.token else ""
    return f"{url_of(listener).removesuffix('/')}{settings.base_path}/{query}"


def url_at(host: str, port: int) -> str:
    """Return the address of a server that listens there."""
    host = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


@contextmanager
def serving(settings: Settings, sockets: Sequence[socket.socket]) -> Iterator[threading.Thread]:
    """Serve until the block ends, then cancel what is under way. Signals stay with the caller."""
    if not settings.token and not all(is_loopback(each.getsockname()[0]) for each in sockets):
        raise UsageError("A server that other machines can reach needs a token.")
    services = Services(settings)
    config = uvicorn.Config(
        create_app(services),
        lifespan="off",
        ws="none",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        limit_concurrency=_MAX_CONNECTIONS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=(list(sockets),), daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        services.close()
        thread.join(_GRACE_SECONDS + 1)
        services.close()  # A request may have arrived meanwhile.
