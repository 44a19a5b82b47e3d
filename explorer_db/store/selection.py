"""One or more profiles, open for reading as a single set of tables."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import duckdb

from explorer_db.errors import NotFoundError, StoreError, did_you_mean
from explorer_db.sqltext import literal
from explorer_db.store import layout
from explorer_db.store.engine import Budget, connect
from explorer_db.store.places import cache_folder
from explorer_db.store.views import Part, Views


@dataclass(frozen=True)
class ProfileFile:
    """A profile's file, and what to call it. Only the cache's own files may link to others."""

    name: str
    path: Path
    cached: bool = False


@dataclass(frozen=True)
class TraceRef:
    """A trace, under its id and name in a selection."""

    trace_id: int
    profile: str
    name: str
    kind: str


class Selection:
    """Profiles attached read-only to a private database, which a later replace does not disturb."""

    def __init__(self, files: Sequence[ProfileFile], traces: Sequence[str], budget: Budget) -> None:
        _allow_open_files(len(files))
        self.connection = connect(budget, cache_folder() / f".spill-{uuid.uuid4().hex}")
        self.traces: list[TraceRef] = []
        self.manifests: list[layout.Manifest] = []
        try:
            parts = [self._attach(file, prefixed=len(files) > 1) for file in files]
            if traces:
                parts = self._narrow(files, parts, traces)
        except BaseException:
            self.close()
            raise
        self._views = Views(self.connection, parts)

    def expose(self, names: Iterable[str] | None) -> None:
        """Make the views that have these names, in any case; None means all."""
        self._views.expose(names)

    def close(self) -> None:
        """Let go of the files."""
        self.connection.close()

    def _attach(self, file: ProfileFile, *, prefixed: bool) -> Part:
        alias = f"_profile_{len(self.manifests)}"
        manifest = layout.attach(self.connection, file.path, alias)
        if manifest.links and not file.cached:
            raise StoreError(f"{file.path} is an entry of a cache, not a profile. Use `ingest`.")
        self.manifests.append(manifest)
        offset = self.traces[-1].trace_id if self.traces else 0
        prefix = f"{file.name}/" if prefixed else ""
        try:
            query = f"SELECT trace_id, name, kind FROM {alias}.main.Trace ORDER BY trace_id"
            rows = self.connection.execute(query).fetchall()
        except duckdb.Error as error:
            raise StoreError(f"{file.path} is damaged: {error}") from None
        self.traces += [TraceRef(id + offset, file.name, prefix + n, kind) for id, n, kind in rows]
        labels = {"profile": literal(file.name), "name": f"{literal(prefix)} || name"}
        return Part(alias, manifest.columns, manifest.links, offset, labels=labels)

    def _narrow(
        self, files: Sequence[ProfileFile], parts: Sequence[Part], patterns: Sequence[str]
    ) -> list[Part]:
        chosen = {trace for pattern in patterns for trace in self._matching(pattern)}
        self.traces = [trace for trace in self.traces if trace in chosen]
        narrowed = []
        for file, part in zip(files, parts, strict=True):
            kept = [t.trace_id - part.offset for t in self.traces if t.profile == file.name]
            if kept:
                narrowed.append(replace(part, kept=kept))
        return narrowed

    def _matching(self, pattern: str) -> list[TraceRef]:
        """Match a whole name, else a glob of the name or its last parts, else a list of those."""
        found = [trace for trace in self.traces if trace.name == pattern] or [
            trace
            for trace in self.traces
            if fnmatchcase(trace.name, pattern) or fnmatchcase(trace.name, f"*/{pattern}")
        ]
        if not found and "," in pattern:
            found = [trace for part in pattern.split(",") for trace in self._matching(part.strip())]
        if not found:
            names = [trace.name for trace in self.traces]
            listing = f" The traces are {', '.join(names[:5])}{', ...' if names[5:] else '.'}"
            raise NotFoundError(
                f"No trace is named {pattern}.{did_you_mean(pattern, names) or listing}"
            )
        return found


def _allow_open_files(count: int) -> None:
    """macOS starts a process with room for 256 open files, but lets it ask for more."""
    try:
        import resource
    except ImportError:  # Windows.
        return
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = count + 200
    if 0 <= soft < wanted:
        resource.setrlimit(
            resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard)
        )
