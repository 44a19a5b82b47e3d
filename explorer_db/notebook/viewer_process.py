"""The viewer's servers that this kernel has started. Each ends when the kernel does."""

import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlsplit

from explorer_db.errors import ExplorerError

MAX_SERVERS = 4
_STOP_SECONDS = 5


class Server:
    """`explorer-db view --embed`, which serves until its standard input closes."""

    def __init__(self, arguments: Sequence[str], folder: Path | None) -> None:
        # -P keeps files in the notebook's folder from being imported in place of modules.
        command = [sys.executable, "-P", "-m", "explorer_db", "view", "--embed", *arguments]
        with tempfile.TemporaryFile() as log:
            # In a session of its own, so that an interrupt of the kernel does not reach it.
            self._process = subprocess.Popen(
                command,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )
            assert self._process.stdout
            try:
                self.address: str = self._process.stdout.readline().strip()
            except BaseException:
                self._process.terminate()
                self.stop()
                raise
            if not self.address:
                self.stop()
                log.seek(0)
                said = log.read().decode(errors="replace").strip()
                raise ExplorerError(f"The viewer did not start. {said}")
        self.port = urlsplit(self.address).port

    @property
    def is_running(self) -> bool:
        """Whether it still serves."""
        return self._process.poll() is None

    def stop(self) -> None:
        """Stop it and wait for that. Stopping twice does no harm."""
        if self.is_running:
            try:
                self._process.communicate(timeout=_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()
        with self._process:  # This closes the pipes.
            pass


_servers: dict[tuple[Path | None, int, tuple[str, ...]], Server] = {}
"""The one that was last asked for comes last."""
_lock = threading.Lock()


def server_for(arguments: Sequence[str], folder: Path | None, port: int) -> Server:
    """Return the running server that has these arguments, or start one.

    That stops one which has its port and, past `MAX_SERVERS`, the one asked for longest ago.
    """
    key = folder, port, tuple(arguments)
    with _lock:
        server = _servers.pop(key, None)
        if server is None or not server.is_running:
            for other in [k for k, old in _servers.items() if old.port == port]:
                _servers.pop(other).stop()
            server = Server([f"--port={port}", *arguments], folder)
        _servers[key] = server
        running = [each for each, old in _servers.items() if old.is_running]
        for oldest in running[:-MAX_SERVERS]:
            _servers.pop(oldest).stop()
    return server
