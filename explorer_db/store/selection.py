"""One or more profiles, open for reading as a single set of tables."""

import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path

import duckdb

from explorer_db.errors import NotFoundError, StoreError, did_you_mean
from explorer_db.sqltext import literal
from explorer_db.store import layout
from explorer_db.store.engine import Budget, connect
from explorer_db.store.parts import Member, read_contents
from explorer_db.store.places import cache_folder
from explorer_db.store.views import Part, Views


@dataclass(frozen=True)
class ProfileFile:
    """A profile's file or folder, and what to call it. Only the cache's files may have links.

    `whole` makes or finds the entry that also has the roll-ups which this one postponed.
    """

    name: str
    path: Path
    cached: bool = False
    whole: Callable[[], Path] | None = None


@dataclass(frozen=True)
class TraceRef:
    """A trace, under its id and name in a selection."""

    trace_id: int
    profile: str
    name: str
    kind: str


@dataclass(frozen=True)
class Piece:
    """One file of a selection, with all that another process needs to show the same rows of it."""

    path: Path
    stamp: tuple[int, int] | None
    part: Part
    traces: Sequence[TraceRef]


class Selection:
    """Profiles attached read-only to a private database, which a later replace does not disturb.

    `created` has the time at which each profile was made.
    """

    def __init__(
        self, files: Sequence[ProfileFile] | Piece, traces: Sequence[str], budget: Budget
    ) -> None:
        self.connection = connect(budget, cache_folder() / f".spill-{uuid.uuid4().hex}")
        self.traces: list[TraceRef] = []
        self.pieces: list[Piece] = []
        self.created: list[str] = []
        self._postponed: set[str] = set()
        self._unfinished: dict[str, Callable[[], Path]] = {}
        self._lock = threading.Lock()
        try:
            if isinstance(files, Piece):
                layout.attach(self.connection, files.path, files.part.alias)
                self.pieces, self.traces = [files], list(files.traces)
            else:
                for file in files:
                    self._add(file, f"{file.name}/" if len(files) > 1 else "")
            if traces:
                self._narrow(traces)
        except BaseException:
            self.close()
            raise
        self._views = Views(self.connection, [piece.part for piece in self.pieces])

    def expose(self, names: Iterable[str] | None) -> None:
        """Make the views that have these names, in any case; None means all."""
        wanted = None if names is None else {name.lower() for name in names}
        if wanted is None or wanted & self._postponed:
            self.whole_pieces()
        self._views.expose(wanted)

    def whole_pieces(self) -> list[Piece]:
        """Return the pieces, after computing any roll-ups that the cache has postponed."""
        with self._lock:
            for place, piece in enumerate(self.pieces):
                if whole := self._unfinished.get(piece.part.alias):
                    path, alias = whole(), f"_profile_{len(self.pieces) + place}"
                    with self.connection.cursor() as cursor:
                        links = layout.attach(cursor, path, alias).links
                    if links != piece.part.links:
                        raise StoreError(f"The files of {piece.traces[0].profile} have changed.")
                    part = replace(piece.part, alias=alias)
                    self.pieces[place] = replace(piece, path=path, part=part)
                    self._views = Views(self.connection, [each.part for each in self.pieces])
        return self.pieces

    def close(self) -> None:
        """Let go of the files."""
        self.connection.close()

    def _add(self, file: ProfileFile, prefix: str) -> None:
        offset = self.traces[-1].trace_id if self.traces else 0
        if not file.path.is_dir():
            manifest, piece = self._attach(file, prefix, offset, None)
            self.created.append(manifest.created)
            self.traces += piece.traces
            return
        contents = read_contents(file.path)
        self.created.append(contents.created)
        first = len(self.pieces)
        for member in contents.members:
            self._attach(replace(file, path=member.path(file.path)), prefix, offset, member)
        pieces = self.pieces[first:]
        self.traces += sorted((t for p in pieces for t in p.traces), key=lambda t: t.trace_id)
        issues = [
            issue | {"trace_id": issue["trace_id"] and issue["trace_id"] + offset}
            for issue in contents.issues
        ]
        self.pieces[first] = replace(pieces[0], part=replace(pieces[0].part, issues=issues))

    def _attach(
        self, file: ProfileFile, prefix: str, offset: int, member: Member | None
    ) -> tuple[layout.Manifest, Piece]:
        alias = f"_profile_{len(self.pieces)}"
        _allow_open_files(len(self.pieces))
        stamp = None if file.cached else stamp_of(file.path)  # The cache touches its entries.
        manifest = layout.attach(self.connection, file.path, alias)
        if manifest.links and not file.cached:
            raise StoreError(f"{file.path} is an entry of a cache, not a profile. Use `ingest`.")
        if manifest.postponed and file.whole:
            self._postponed |= {table.lower() for table in manifest.postponed}
            self._unfinished[alias] = file.whole
        try:
            query = f"SELECT trace_id, name, kind FROM {alias}.main.Trace ORDER BY trace_id"
            rows = self.connection.execute(query).fetchall()
        except duckdb.Error as error:
            raise StoreError(f"{file.path} is damaged: {error}") from None
        known = member.traces if member else [(id, id, name) for id, name, _ in rows]
        if [own for own, *_ in known] != [own for own, *_ in rows]:
            raise StoreError(f"{file.path} is not the part that its manifest describes.")
        traces = [
            TraceRef(id + offset, file.name, prefix + name, kind)
            for (_, id, name), (*_, kind) in zip(known, rows, strict=True)
        ]
        names = " ".join(f"WHEN {own} THEN {literal(name)}" for own, _, name in known)
        stored = f"CASE Trace.trace_id {names} END" if member else "name"
        labels = {"profile": literal(file.name), "name": f"{literal(prefix)} || {stored}"}
        ids = {own: id + offset for own, id, _ in known}
        part = Part(alias, manifest.columns, manifest.links, ids, labels=labels)
        self.pieces.append(Piece(file.path, stamp, part, traces))
        return manifest, self.pieces[-1]

    def _narrow(self, patterns: Sequence[str]) -> None:
        chosen = {trace for pattern in patterns for trace in matching(self.traces, pattern)}
        self.traces = [trace for trace in self.traces if trace in chosen]
        ids = {trace.trace_id for trace in chosen}
        profiles = {trace.profile for trace in chosen}
        narrowed = []
        for piece in self.pieces:
            kept = [own for own, id in piece.part.ids.items() if id in ids]
            issues = [each for each in piece.part.issues if each["trace_id"] in (None, *ids)]
            if kept or (issues and piece.traces[0].profile in profiles):
                part = replace(piece.part, kept=kept, issues=issues)
                traces = [trace for trace in piece.traces if trace in chosen]
                narrowed.append(replace(piece, part=part, traces=traces))
        self.pieces = narrowed


def matching(traces: Sequence[TraceRef], pattern: str) -> list[TraceRef]:
    """Match a whole name, else a glob of the name or its last parts, else a list of those."""
    found = [trace for trace in traces if trace.name == pattern] or [
        trace
        for trace in traces
        if fnmatchcase(trace.name, pattern) or fnmatchcase(trace.name, f"*/{pattern}")
    ]
    if not found and "," in pattern:
        found = [trace for part in pattern.split(",") for trace in matching(traces, part.strip())]
    if not found:
        names = [trace.name for trace in traces]
        listing = f" The traces are {', '.join(names[:5])}{', ...' if names[5:] else '.'}"
        raise NotFoundError(
            f"No trace is named {pattern}.{did_you_mean(pattern, names) or listing}"
        )
    return found


def stamp_of(path: Path) -> tuple[int, int] | None:
    """Return a file's size and time, which machines that share it agree on; None if it is gone."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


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
