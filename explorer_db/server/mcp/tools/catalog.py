"""Tools that list profiles, tables and saved queries."""

from collections.abc import Mapping
from dataclasses import asdict
from fnmatch import fnmatchcase
from typing import Any

from pydantic import Field, PrivateAttr

import explorer_db
from explorer_db.api.assist import command_for, pitfalls
from explorer_db.api.catalog import SavedQuery, Table, search_queries
from explorer_db.api.served_profiles import Registry
from explorer_db.api.sql import row_counts_sql
from explorer_db.errors import ExplorerError, StoppedError, warn
from explorer_db.server.common.services import BaseServices
from explorer_db.server.common.validation import (
    Text,
    missing_field,
)
from explorer_db.server.mcp.replies import MAX_ROWS, Reply
from explorer_db.server.mcp.tools.base import PROFILE_HELP, Arguments, TagFilter, Tool, TraceName

_MAX_OPENED = 10
_MAX_TRACES = 20
_TRACES = "SELECT name, kind, rank, is_synthetic, is_sampled FROM Trace ORDER BY trace_id"
_COUNTS = """SELECT (SELECT count(*) FROM Trace),
    (SELECT count(*) FROM IngestIssue WHERE severity <> 'info')"""


class ProfilesArguments(Arguments):
    name: Text = Field("*", description="Only this name or glob.")
    _problems: dict[str, dict[str, str]] = PrivateAttr()

    def matching(self, registry: Registry) -> list[dict[str, Any]]:
        return [
            {"name": each["name"], "created": each["created"]}
            for each in registry.describe()
            if each["name"] == self.name or fnmatchcase(each["name"], self.name)
        ]

    def to_load(self, registry: Registry) -> list[str]:
        """Stored profiles come first, so that a large capture does not hold them up."""
        names = [each["name"] for each in self.matching(registry)[self.offset :][:_MAX_OPENED]]
        return sorted(names, key=lambda name: not registry.is_stored(name))

    def accept(self, errors: Mapping[str, ExplorerError]) -> None:
        self._problems = {name: {"problem": str(error)} for name, error in errors.items()}


class TablesArguments(Arguments):
    profile: Text | None = Field(None, description=PROFILE_HELP)
    table: Text | None = Field(None, description="The table to describe.")
    trace: TraceName = None
    where: TagFilter = None


class QueriesArguments(Arguments):
    query: Text | None = Field(None, description="The saved query to describe.")
    question: Text | None = Field(None, description="What you want to know, in plain words.")


def _profiles(services: BaseServices, args: ProfilesArguments) -> Reply:
    reply, offset, found = Reply(), args.offset, args.matching(services.registry)
    if not found and services.registry.describe():
        warn(f"No profile's name matches {args.name}.")
    elif not found:
        warn("There are no profiles. The user can store one with `explorer-db ingest PATH`.")
    for each in found[offset : offset + _MAX_OPENED]:
        problem = reply.shorten(args._problems.get(each["name"]))
        each |= problem or _contents(services, each["name"], reply)
    if found[offset + _MAX_OPENED :]:
        reply.cut.append(
            f"Only the first {_MAX_OPENED} profiles show their traces. For another, give `name`."
        )
    return reply.with_list("profiles", found, offset)


def _contents(services: BaseServices, name: str, reply: Reply) -> dict[str, Any]:
    try:
        with services.pool.acquire(name) as profile:
            [[count, issues]] = profile.page_sql(_COUNTS).rows
            page = profile.page_sql(_TRACES, limit=_MAX_TRACES)
            tags = profile.tags()
    except StoppedError:
        raise
    except ExplorerError as error:
        return {"problem": reply.shorten(str(error))}
    if page.truncated:
        reply.cut.append(f"A profile shows {_MAX_TRACES} traces. run_sql has all: FROM Trace.")
    if issues:
        warn(f"Some of {name} was lost or is in doubt. Read IngestIssue before trusting a total.")
    traces = reply.records(page)
    for trace in (trace for trace in traces if tags.get(trace["name"])):
        trace["tags"] = tags[trace["name"]]
    return {"trace_count": count, "traces": reply.shorten(traces)}


def _tables(services: BaseServices, args: TablesArguments) -> Reply:
    counts: dict[str, int | None] | None = None
    if (args.trace or args.where) and not args.profile:
        raise missing_field("profile")
    if args.profile:
        with services.pool.acquire(args.profile, args.trace, args.where) as profile:
            page = profile.page_sql(row_counts_sql(), limit=MAX_ROWS)
        counts = {name: rows for name, _, rows in page.rows}

    def heading(table: Table, description: str) -> dict[str, Any]:
        rows = {} if counts is None else {"rows": counts[table.name]}
        return {"name": table.name, **rows, "description": description}

    if name := args.table:
        [table] = explorer_db.schema(name)
        reply = Reply(
            **heading(table, table.description), traps=pitfalls.BY_TABLE.get(table.name, ())
        )
        return reply.with_list("columns", [asdict(each) for each in table.columns], args.offset)
    tables = explorer_db.schema()
    empty = [table.name for table in tables if counts and counts[table.name] == 0]
    filled = [
        heading(table, table.description.partition(". ")[0].rstrip(".") + ".")
        for table in tables
        if table.name not in empty
    ]
    return (Reply(empty=empty) if counts else Reply()).with_list("tables", filled, args.offset)


def _queries(services: BaseServices, args: QueriesArguments) -> Reply:
    folders, workspace = services.settings.queries, services.settings.workspace
    if name := args.query:
        [query] = explorer_db.queries(name, queries=folders, workspace=workspace)
        reply = Reply(
            name=query.name,
            question=query.question,
            notes=query.notes,
            needs=query.needs,
            parameters=[asdict(each) for each in query.parameters],
        )
        return reply.with_list("columns", [asdict(each) for each in query.columns], args.offset)
    found = search_queries(args.question, folders, workspace)
    if tool := command_for(args.question or ""):
        warn(f"That is a question for the tool {tool}.")
    elif args.question and not found:
        warn("No saved query is near that question. Without `question`, all are listed.")
    return Reply().with_list("queries", [_outline(query) for query in found], args.offset)


def _outline(query: SavedQuery) -> dict[str, Any]:
    return {"name": query.name, "subject": query.subject, "question": query.question}


TOOLS: tuple[Tool[Any], ...] = (
    Tool(
        name="list_profiles",
        description="List the profiles that can be read, with their traces and tags. A profile is "
        "one run, and a trace one recording in it, such as a core's device trace. Start here.",
        arguments=ProfilesArguments,
        handler=_profiles,
        is_long=True,
    ),
    Tool(
        name="describe_tables",
        description="List the tables, with their row counts in `profile`. With `table`, give its "
        "columns with type, unit and meaning: read them before writing SQL on it.",
        arguments=TablesArguments,
        handler=_tables,
    ),
    Tool(
        name="describe_queries",
        description="List the saved queries, or those nearest to `question`. With `query`, give "
        "its notes, parameters and columns.",
        arguments=QueriesArguments,
        handler=_queries,
    ),
)
