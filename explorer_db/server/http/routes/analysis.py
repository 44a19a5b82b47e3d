"""Routes for the report, the diff and source code."""

from dataclasses import asdict, replace
from pathlib import Path
from weakref import WeakKeyDictionary

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

import explorer_db
from explorer_db.analysis.report.data import worst_first
from explorer_db.analysis.report.source_files import (
    RECORDED_FUNCTIONS,
    SourceFile,
    SourceRoot,
    checked,
)
from explorer_db.errors import collected_warnings
from explorer_db.render.charts.gallery import charts
from explorer_db.render.diff_blocks import outline
from explorer_db.server.common.executor import Lane
from explorer_db.server.http.messages import Body, reply
from explorer_db.server.http.services import services_of

_NO_ROOT = "there is no source code: upload it with the profile, or give `view` --source-root"
_MAX_LINES = 1_000_000

_recorded: WeakKeyDictionary[explorer_db.Profile, dict[str, set[int]]] = WeakKeyDictionary()


async def _report(request: Request) -> Response:
    services, body = services_of(request), await Body.of(request)
    name, trace = body.text("profile"), body.optional("trace")
    start, end, execution = map(body.whole, ("start_ts", "end_ts", "execution"))
    params = body.values("params")

    def call() -> Response:
        with services.pool.lend(name, trace) as profile, collected_warnings():
            report = profile.report(params, start_ts=start, end_ts=end, execution=execution)
        drawn = charts(report.tables, worst_first(report.traces, report.findings))
        fields = replace(report, source=name, tables={}).to_dict()
        del fields["tables"]
        return reply(fields | {"charts": [vars(chart) for chart in drawn]})

    return await services.workers.perform(request, Lane.LONG, call, body.optional("id"))


async def _diff(request: Request) -> Response:
    services, body = services_of(request), await Body.of(request)
    names = body.text("before"), body.text("after")
    trace = body.optional("trace")

    def call() -> Response:
        lend = services.pool.lend
        with lend(names[0], trace) as before, lend(names[1], trace) as after, collected_warnings():
            diff = replace(explorer_db.diff(before, after), before=names[0], after=names[1])
        blocks = [{"kind": type(each).__name__.lower(), **asdict(each)} for each in outline(diff)]
        return reply(diff.to_dict() | {"blocks": blocks})

    return await services.workers.perform(request, Lane.LONG, call, body.optional("id"))


async def _source(request: Request) -> Response:
    services, body = services_of(request), await Body.of(request)
    name, path = body.text("profile"), body.text("file")

    def call() -> Response:
        with services.pool.lend(name) as profile:
            roots = services.library.source_roots(name)
            # A file of the root that fits another of the trace's paths better is not this one.
            lines = _recorded_lines(profile) if roots else {}
            with collected_warnings():
                frames = profile.page_sql(RECORDED_FUNCTIONS, limit=_MAX_LINES).rows
        functions = [function for _, file, function in frames if file == path]
        found = [
            checked(_find(root, {path, *lines}, path), lines.get(path, ()), functions)
            for root in roots
        ]
        best = min(found, key=lambda file: file.name is None, default=SourceFile(problem=_NO_ROOT))
        return reply(vars(best))

    return await services.workers.perform(request, Lane.LONG, call, body.optional("id"))


def _find(root: Path, paths: set[str], path: str) -> SourceFile:
    """A damaged archive must not hide what the other roots have."""
    try:
        return SourceRoot(root).find(paths)[path]
    except explorer_db.InputError as error:
        return SourceFile(problem=str(error))


def _recorded_lines(profile: explorer_db.Profile) -> dict[str, set[int]]:
    if profile not in _recorded:
        with collected_warnings():
            page = profile.page_run("source_lines", {"top": _MAX_LINES}, limit=_MAX_LINES)
        at = [column.name for column in page.columns].index("source_line")
        lines: dict[str, set[int]] = {}
        for file, _, number in (row[at].rpartition(":") for row in page.rows if row[at]):
            lines.setdefault(file, set()).add(int(number) if number.isdecimal() else 0)
        _recorded[profile] = lines
    return _recorded[profile]


ROUTES = [
    Route("/api/report", _report, methods=["POST"]),
    Route("/api/diff", _diff, methods=["POST"]),
    Route("/api/source", _source, methods=["POST"]),
]
