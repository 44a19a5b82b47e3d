"""A confined profile in a worker process, for SQL that clients write.

DuckDB's memory limit does not count a single huge value, and an interrupt does not stop the
function that makes it. Ending a process does, and the server carries on.
"""

import io
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TextIO

import explorer_db
from explorer_db.errors import ExplorerError, QueryError, collected_warnings, warn
from explorer_db.io.temporary import delete_process_folders, sweep
from explorer_db.query.limits import POLL_SECONDS, Cancellation, Deadline
from explorer_db.query.pages import Page, PageCache, is_volatile
from explorer_db.query.result_prefix import ResultPrefix
from explorer_db.store.paths import cache_folder
from explorer_db.store.selection import AttachedFile

_HEADROOM_BYTES = 400_000_000  # What the process may grow by, beyond its memory limit.
_GRACE_SECONDS = 2.0
_OUT_OF_MEMORY = 86


class WorkerProcess:
    """Takes the keywords of `explorer_db.open`, and runs one statement at a time.

    Paths that are relative start from `cwd`, if it is given and is still there. The processes of
    one profile share `pages`, under its `key`, since any of them may be asked for the next page.
    """

    def __init__(
        self,
        cwd: Path | None = None,
        pages: PageCache | None = None,
        key: Hashable = None,
        **options: Any,
    ) -> None:
        self._pages, self._key = pages or PageCache(), key
        self._seconds = options["confined"].time_limit
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            cwd=cwd if cwd and cwd.is_dir() else None,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,  # Ctrl-C is for the server, which then closes this.
        )
        self._replies: queue.SimpleQueue[tuple[str, Any]] = queue.SimpleQueue()
        self._on_text: Callable[[str], object] = len
        threading.Thread(target=self._listen, daemon=True).start()
        self._send(options)

    @property
    def is_alive(self) -> bool:
        """Whether it can take another statement."""
        return self._process.poll() is None

    def page_sql(
        self, sql: str, params: Mapping[str, object], *, offset: int = 0, limit: int = 1000
    ) -> Page:
        """Do what `Profile.page_sql` does."""

        def fetch(before: int, wanted: int) -> ResultPrefix:
            prefix: ResultPrefix = self._call("_prefix", (sql, params, before, wanted), {})
            return prefix

        key = self._key, sql, repr(sorted(params.items()))
        return self._pages.page(key, fetch, offset, limit, renews=is_volatile(sql))

    def arrow(self, sql: str) -> Any:
        """Return the whole result as an Arrow table."""
        return self._call("arrow", (sql,), {})

    def files(self) -> list[AttachedFile]:
        """Return the files that it found for the source, which may since have been replaced."""
        files: list[AttachedFile] = self._call("_files", (), {})
        return files

    def write_sql(
        self, sql: str, params: Mapping[str, object], *, output: TextIO, format: str
    ) -> None:
        """Do what `Profile.write_sql` does."""
        self._on_text = output.write
        self._call("write_sql", (sql, params), {"format": format})

    def close(self) -> None:
        """End the process, and delete what it spilled."""
        with suppress(OSError, subprocess.TimeoutExpired):
            assert self._process.stdin
            self._process.stdin.close()
            self._process.wait(_GRACE_SECONDS)
        self._process.kill()
        self._process.wait()
        _delete_spill()

    def _call(self, method: str, arguments: object, keywords: object) -> Any:
        watch, kind = Deadline(self._seconds), None
        watch.check()
        self._send((method, arguments, keywords))
        try:
            while kind is None:
                watch.check()
                with suppress(queue.Empty):
                    kind, value = self._replies.get(timeout=POLL_SECONDS)
            if kind == "ended":
                raise value
        except BaseException:
            self.close()
            raise
        if kind == "error":
            raise value
        result, warnings = value
        for warning in warnings:
            warn(warning)
        return result

    def _send(self, message: object) -> None:
        with suppress(OSError):  # The listener reports that the process has ended.
            assert self._process.stdin
            _write(self._process.stdin, message)

    def _listen(self) -> None:
        assert self._process.stdout
        try:
            with self._process.stdout as stream:
                while True:
                    kind, value = pickle.load(stream)
                    if kind == "text":
                        self._on_text(value)
                    else:
                        self._replies.put((kind, value))
        except (EOFError, pickle.UnpicklingError):
            is_full = self._process.wait() in (_OUT_OF_MEMORY, -9)
            _delete_spill()
            cause = "ran out of memory. Narrow it" if is_full else "ended the process that ran it"
            self._replies.put(("ended", QueryError(f"The query {cause}.")))
        except Exception as error:  # Writing to the output failed.
            self._replies.put(("ended", error))


class _PipeWriter(io.TextIOBase):
    def write(self, text: str) -> int:
        _write(sys.stdout.buffer, ("text", text))
        return len(text)


def _write(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def _delete_spill() -> None:
    """A killed process cannot delete its own."""
    with suppress(ExplorerError):
        sweep(cache_folder())


def _serve() -> None:
    """Answer calls until the input closes, which also cancels the one that is running."""
    options, cancellation = pickle.load(sys.stdin.buffer), Cancellation()
    calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
    is_busy = threading.Event()

    def listen() -> None:
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                calls.put(pickle.load(sys.stdin.buffer))
        cancellation.cancel()
        calls.put(None)
        time.sleep(_GRACE_SECONDS)
        delete_process_folders()  # The parent may be gone.
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    max_bytes = options["memory_limit"] + _HEADROOM_BYTES
    threading.Thread(target=_watch_memory, args=(max_bytes, is_busy), daemon=True).start()
    profile = None
    for method, arguments, keywords in iter(calls.get, None):
        is_busy.set()
        try:
            with collected_warnings():
                profile = profile or explorer_db.open(**options)
            keywords |= {"output": _PipeWriter()} if method == "write_sql" else {}
            with cancellation, collected_warnings() as warnings:
                result = getattr(profile, method)(*arguments, **keywords)
                result = result.read_all() if method == "arrow" else result
            reply: object = "done", (result, warnings)
        except ExplorerError as error:
            reply = "error", error
        except BrokenPipeError:
            break
        is_busy.clear()
        with suppress(BrokenPipeError):
            _write(sys.stdout.buffer, reply)
    if profile:
        profile.close()
    delete_process_folders()
    os._exit(0)


def _watch_memory(max_bytes: int, is_busy: threading.Event) -> None:
    if sys.platform == "win32":
        return
    import resource

    def peak() -> int:
        # On Linux, getrusage begins a process with its parent's peak.
        with suppress(OSError, IndexError):
            return 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit

    max_bytes += peak()
    while is_busy.wait() and peak() <= max_bytes:
        time.sleep(POLL_SECONDS / 2)
    os._exit(_OUT_OF_MEMORY)


if __name__ == "__main__":
    _serve()
