"""The client's side of an ingest in parts."""

import hashlib
import os
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import duckdb

from explorer_db.cluster.code_version import release
from explorer_db.cluster.manifest import joined
from explorer_db.cluster.part import Order
from explorer_db.cluster.part_summary import Facts, known_facts
from explorer_db.cluster.partition import Group, by_name, tied
from explorer_db.cluster.workers import Scheduler, Task, Workers
from explorer_db.common.connection import budget_for, ingest_limit
from explorer_db.common.progress import silent
from explorer_db.errors import InputError, StoreError
from explorer_db.ingestion.losses import losses, summarised
from explorer_db.ingestion.monitor_clock import date_logs
from explorer_db.io.errors import cause_of
from explorer_db.io.files import InputFile
from explorer_db.io.temporary import staging
from explorer_db.readers.detection import Findings, discover
from explorer_db.store.build import Options, nothing_loaded
from explorer_db.store.parts import Contents, claimed, delete_parts, write_contents
from explorer_db.store.paths import MANIFEST, PARTS_SUFFIX, SUFFIX, name_taken
from explorer_db.store.publish import delete
from explorer_db.store.views import given_rows


def ingest_in_parts(
    scheduler: Scheduler,
    captures: Sequence[Path],
    files: Sequence[InputFile],
    target: Path,
    options: Options,
) -> list[str]:
    """Do as `ingest` does, but write a folder of parts in place of the file `target`."""
    budget_for(options.memory_limit, ingest_limit())  # Refuse a bad limit here, once.
    folder = target.with_suffix(PARTS_SUFFIX)
    _check_free(target, options)
    with closing(Workers(scheduler, options.progress)) as workers:
        try:
            with claimed(folder), staging(folder) as run:
                options.progress("Looking at the files", None)
                job = _Job(workers, files, discover(files, run), folder, run, options)
                contents, lost = job.load(captures)
                _check_free(target, options)
                write_contents(contents, folder, run)
                delete(target)
                job.prune(contents)
        except InputError:  # A rerun would end the same way, so there is nothing to resume.
            if not (folder / MANIFEST).exists():
                delete_parts(folder)
            raise
        except OSError as error:
            raise StoreError(f"The ingest into {folder} stopped: {cause_of(error)}.") from None
    return lost


def _check_free(target: Path, options: Options) -> None:
    whole = (target, target.with_suffix(PARTS_SUFFIX) / MANIFEST)
    if not options.replace and any(map(os.path.exists, whole)):
        raise name_taken(options.name)


class _Job:
    """One run of an ingest. A part's key says what it was made from, so a rerun can reuse it."""

    def __init__(
        self,
        workers: Workers,
        files: Sequence[InputFile],
        findings: Findings,
        folder: Path,
        run: Path,
        options: Options,
    ) -> None:
        self._workers = workers
        self._stamps = {file.shown: _stamp(file.path) for file in files}
        self._findings = findings
        self._folder = folder
        self._run = run
        self._options = options
        self._known: dict[Group, tuple[str, Facts]] = {}

    def load(self, captures: Sequence[Path]) -> tuple[Contents, list[str]]:
        """Write the parts that are missing, and return the manifest and the losses."""
        parts = {group: self._known[group] for group in self._settled()}
        contents = joined(self._findings, parts)
        if not contents.members:
            raise nothing_loaded(captures, [issue["message"] for issue in contents.issues])
        found = [facts for _, facts in parts.values()]
        lost = _losses(contents, found)
        if not any(trace["has_records"] for facts in found for trace in facts.traces):
            issues = [*contents.issues, *(row for facts in found for row in facts.losses)]
            if errors := [each["message"] for each in issues if each["severity"] == "error"]:
                raise nothing_loaded(captures, errors)
        if lost and self._options.strict:
            raise InputError(f"Nothing was stored, because of --strict:\n{summarised(lost)}")
        if not any(trace["kind"] == "monitor" for facts in found for trace in facts.traces):
            date_logs([], self._options.monitor_start_ns)
        return contents, lost

    def prune(self, contents: Contents) -> None:
        """Delete stale parts. The facts of one that was merged stay, to spare a rerun its load."""
        self._prune(SUFFIX, {member.key for member in contents.members})
        self._prune(".json", {Path(MANIFEST).stem, *(key for key, _ in self._known.values())})

    def _settled(self) -> list[Group]:
        """Load the groups, and load again as one those that turn out to belong together."""
        groups = by_name(self._findings.recordings)
        while True:
            self._load([group for group in groups if not self._recall(group)])
            facts = [self._known[group][1] for group in groups]
            merged = tied(groups, [each.offers for each in facts], [each.wants for each in facts])
            if len(merged) == len(groups):
                break
            groups = merged
        known = self._known
        self._load(
            [each for each in groups if known[each][1].lacks_file(self._folder, known[each][0])]
        )
        return groups

    def _recall(self, group: Group) -> bool:
        if group not in self._known:
            key = self._order(group).key
            if facts := known_facts(self._folder, key):
                self._known[group] = key, facts
        return group in self._known

    def _load(self, groups: Sequence[Group]) -> None:
        orders = [self._order(group) for group in groups]
        tasks = [
            Task(order, order.recordings[0][1][0].shown, sum(order.sizes.values()))
            for order in orders
        ]
        results = self._workers.run("Loading", tasks)
        for group, order, facts in zip(groups, orders, results, strict=True):
            self._known[group] = order.key, facts

    def _order(self, group: Group) -> Order:
        found = self._findings.recordings
        recordings = [(found[index][0].name, found[index][1]) for index in group]
        files = [file for _, recording in recordings for file in recording]
        options = replace(self._options, progress=silent, replace=False, strict=False)
        if all(name != "neuron-monitor" for name, _ in recordings):
            options = replace(options, monitor_start_ns=None)
        made_from = (
            release(),
            options.monitor_start_ns,
            options.filters.arguments(),
            [
                (name, [(file.shown, file.relative, self._stamp_of(file)) for file in recording])
                for name, recording in recordings
            ],
        )
        key = hashlib.sha256(repr(made_from).encode(errors="replace")).hexdigest()[:32]
        sizes = {file.path: file.size for file in files if os.access(file.path, os.R_OK)}
        return Order(key, recordings, sizes, self._folder, self._run, options)

    def _stamp_of(self, file: InputFile) -> object:
        """A member of an archive has the archive's stamp."""
        shown = file.shown
        while shown and shown not in self._stamps:
            shown = shown.rpartition("/")[0]
        return self._stamps[shown]

    def _prune(self, suffix: str, kept: Collection[str]) -> None:
        for path in self._folder.glob(f"*{suffix}"):
            if path.stem not in kept:
                with suppress(OSError):  # The profile is whole, and the next ingest tries again.
                    delete(path)


def _stamp(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def _losses(contents: Contents, parts: Sequence[Facts]) -> list[str]:
    rows = [*contents.issues, *(row for facts in parts for row in facts.losses)]
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute(f"CREATE VIEW IngestIssue AS {given_rows('IngestIssue', rows)}")
        return losses(connection)
