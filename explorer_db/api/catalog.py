"""Describes what needs no profile: tables, macros, saved queries and rules."""

from explorer_db.api.locations import Location, Locations, as_paths
from explorer_db.common.sql import words
from explorer_db.definitions.macros import all_macros
from explorer_db.definitions.rules import Rule, load_rules
from explorer_db.definitions.saved import SavedQuery, find_files, find_query, load_queries
from explorer_db.definitions.tables import Table, all_tables, find_table
from explorer_db.store.paths import named_queries_folder

__all__ = [
    "SavedQuery",
    "Table",
    "check_query_folders",
    "macro_names",
    "queries",
    "rules",
    "schema",
    "search_queries",
    "tables_in",
]


def schema(table: str | None = None) -> list[Table]:
    """Describe every table and view, or the one named: columns, types, units and meanings."""
    return list(all_tables().values()) if table is None else [find_table(table)]


def queries(
    name: str | None = None, *, queries: Locations = (), workspace: Location | None = None
) -> list[SavedQuery]:
    """Describe every saved query, or the one named: the workspace's and those in `queries` too."""
    paths = [*as_paths(queries), named_queries_folder(workspace)]
    return list(load_queries(paths).values()) if name is None else [find_query(name, paths)]


def rules(*, queries: Locations = ()) -> list[Rule]:
    """Describe every rule of the report, those in `rules` under the folders `queries` included."""
    return list(load_rules(as_paths(queries)).values())


def search_queries(
    question: str | None, folders: Locations = (), workspace: Location | None = None
) -> list[SavedQuery]:
    """Return the saved queries nearest to a question, or all but the viewer's own."""
    from explorer_db.assist.query_search import VIEWER_SUBJECT, match

    every = queries(queries=folders, workspace=workspace)
    if question:
        return list(match(question, every).nearest)
    return [query for query in every if query.subject != VIEWER_SUBJECT]


def check_query_folders(folders: Locations) -> None:
    """Refuse a folder of saved queries that cannot be listed."""
    find_files(as_paths(folders))


def tables_in(sql: str) -> list[Table]:
    """Return the tables that a statement names. It may be unfinished."""
    named = words(sql)
    return [table for table in schema() if table.name.lower() in named]


def macro_names() -> list[str]:
    """Return the names of the public SQL macros."""
    return [macro.name for macro in all_macros() if not macro.name.startswith("_")]
