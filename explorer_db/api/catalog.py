"""Describes what needs no profile: tables, saved queries and rules."""

from explorer_db.api.locations import Locations, as_paths
from explorer_db.definitions.rules import Rule, load_rules
from explorer_db.definitions.saved import SavedQuery, find_query, load_queries
from explorer_db.definitions.tables import Table, all_tables, find_table


def schema(table: str | None = None) -> list[Table]:
    """Describe every table and view, or the one named: columns, types, units and meanings."""
    return list(all_tables().values()) if table is None else [find_table(table)]


def queries(name: str | None = None, *, queries: Locations = ()) -> list[SavedQuery]:
    """Describe every saved query, or the one named, those in the folders `queries` included."""
    paths = as_paths(queries)
    return list(load_queries(paths).values()) if name is None else [find_query(name, paths)]


def rules(*, queries: Locations = ()) -> list[Rule]:
    """Describe every rule of the report, those in `rules` under the folders `queries` included."""
    return list(load_rules(as_paths(queries)).values())
