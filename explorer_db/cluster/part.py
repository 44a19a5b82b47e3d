"""A worker's task in an ingest: one part, written by the same code as any profile."""

import json
import os
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from explorer_db.cluster.part_summary import Facts, known_facts, learn
from explorer_db.cluster.workers import memory_share
from explorer_db.common.connection import Budget, budget_for, connect, ingest_limit
from explorer_db.common.issues import Issue
from explorer_db.errors import ClusterError
from explorer_db.ingestion.loaded_trace import LoadedTrace
from explorer_db.readers.base import Recording, TraceInfo
from explorer_db.readers.detection import Findings
from explorer_db.readers.registry import FORMATS
from explorer_db.store import layout
from explorer_db.store.build import Options, ingest
from explorer_db.store.paths import SUFFIX
from explorer_db.store.publish import publish
from explorer_db.store.selection import stamp_of

_SHARE = "The workers need the same files under the same paths, on a shared file system."

_LOOK_SECONDS = 1


@dataclass(frozen=True)
class Order:
    """Recordings, with the names of their formats, to be stored as the part `key` of `folder`.

    `run` is the client's hidden folder. It is deleted when the client stops, which ends the task.
    """

    key: str
    recordings: Sequence[tuple[str, Recording]]
    sizes: dict[Path, int]
    folder: Path
    run: Path
    options: Options

    def __call__(self) -> Facts:
        """Write the part and then its facts, unless a worker did so before it was lost."""
        self._check()
        facts = known_facts(self.folder, self.key)
        if facts and not facts.lacks_file(self.folder, self.key):
            return facts
        try:
            # In a folder of its own, no task can take another machine's for an abandoned one.
            with tempfile.TemporaryDirectory(dir=self.run, ignore_cleanup_errors=True) as room:
                return self._write(Path(room))
        except OSError as error:
            raise ClusterError(f"{self.folder} cannot be written: {error.strerror}.") from None

    def _check(self) -> None:
        """A file that only this machine cannot read must not be taken for a bad one."""
        if not os.access(self.run, os.W_OK):
            raise ClusterError(f"{self.folder} cannot be seen, or cannot be written. {_SHARE}")
        for path, size in self.sizes.items():
            if (stamp := stamp_of(path)) is None or not os.access(path, os.R_OK):
                raise ClusterError(f"{path} cannot be read. {_SHARE}")
            if stamp[0] != size:
                raise ClusterError(f"{path} has changed since the ingest began.")

    def _write(self, room: Path) -> Facts:
        formats = {format.name: format for format in FORMATS}
        share = _Share(Findings([(formats[name], files) for name, files in self.recordings]))
        limit = self.options.memory_limit or memory_share(ingest_limit())
        options = replace(self.options, memory_limit=limit, progress=_Watch(self.run), share=share)
        path = room / f"{self.key}{SUFFIX}"
        with suppress(_NoTracesError):
            ingest([], [file for _, files in self.recordings for file in files], path, options)
        self._check()
        if share.traces:
            share.learn_from(path, budget_for(limit, 0))
            publish(path, self.folder / path.name, replace=True)
        note = path.with_suffix(".json")
        note.write_text(json.dumps(asdict(share.facts)), encoding="utf-8")
        publish(note, self.folder / note.name, replace=True)
        return share.facts


class _NoTracesError(Exception):
    """Every recording of a part was refused, which does not end the ingest of the others."""


class _Share:
    """Gives `ingest` its recordings, and keeps what it loaded."""

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.facts = Facts()
        self.traces: Sequence[LoadedTrace] = ()
        self._as_read: dict[int, TraceInfo] = {}

    def take(self, traces: Sequence[LoadedTrace], issues: list[Issue]) -> None:
        self.traces = traces
        self._as_read = {trace.id: trace.info for trace in traces}
        self.facts.issues = [asdict(issue) for issue in issues]
        issues.clear()
        if not traces:
            raise _NoTracesError

    def learn_from(self, path: Path, budget: Budget) -> None:
        with closing(connect(budget, path.with_name("spill"))) as connection:
            layout.attach(connection, path, "part")
            learn(self.facts, connection.execute("USE part"), self.traces, self._as_read)


class _Watch:
    """Stands in for a progress display, and stops the task once the client has gone."""

    def __init__(self, run: Path) -> None:
        self._run = run
        self._next_look = 0.0

    def __call__(self, activity: str, fraction: float | None) -> None:
        if time.monotonic() > self._next_look:
            if not self._run.exists():
                raise ClusterError("The ingest was cancelled.")
            self._next_look = time.monotonic() + _LOOK_SECONDS
