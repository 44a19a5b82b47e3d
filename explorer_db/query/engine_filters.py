"""Finds what `engine` is compared with, and which table it comes from, by parsing the SQL."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, traverse_scope

from explorer_db.definitions.tables import find_table
from explorer_db.query.engine_names import ENGINE_NAMES, corrected_case

# Without a handler, its warnings about syntax that it does not know would reach standard error.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())

_BINARY = (exp.EQ, exp.NEQ, exp.Like, exp.NullSafeEQ, exp.NullSafeNEQ)
Bound = Mapping[str, list[str]]


def wrong_case(sql: str, bound: Bound) -> Iterator[str]:
    """Describe each comparison that its case keeps from matching. `bound` has parameters' text."""
    # DuckDB alone decides what is valid: SQL that sqlglot cannot follow merely gets no hint.
    with suppress(SqlglotError, RecursionError):
        for tree in filter(None, sqlglot.parse(_numbered(sql), dialect="duckdb")):
            for scope in traverse_scope(tree):
                for node in scope.walk():
                    if _is_engine(node):
                        yield from _check(node, scope, bound)


def _numbered(sql: str) -> str:
    """Write each `?` as `$1`, `$2` and so on, as the tree does not keep their order."""
    chunks, start, numbers = [], 0, count(1)
    for token in sqlglot.tokenize(sql, dialect="duckdb"):
        if token.token_type == TokenType.PLACEHOLDER:
            chunks.append(f"{sql[start : token.start]}${next(numbers)}")
            start = token.end + 1
    return "".join(chunks) + sql[start:]


def _check(column: exp.Expr, scope: Scope, bound: Bound) -> Iterator[str]:
    table = _origin(column, scope)
    if table is None:
        return
    for other in _compared_with(column):
        for value in _values(other, bound):
            if right := corrected_case(value, table):
                yield (
                    f"{value!r} matches no {find_table(table).name}.engine, because case matters. "
                    f"That table spells it {right!r}."
                )
        if table == "activetime" and _origin(other, scope) not in (None, table):
            yield (
                "ActiveTime.engine is in lower case and the other table's is not, so they never "
                "match. Compare lower(engine)."
            )


def _is_engine(node: exp.Expr) -> bool:
    return isinstance(node, exp.Column) and node.name.lower() == "engine"


def _compared_with(column: exp.Expr) -> list[exp.Expr]:
    parent = column.parent
    if isinstance(parent, (*_BINARY, exp.In)):
        return [node for node in parent.iter_expressions() if node is not column]
    if isinstance(parent, exp.Case) and parent.this is column:
        return [branch.this for branch in parent.args["ifs"]]
    return []


def _values(node: exp.Expr, bound: Bound) -> list[str]:
    if isinstance(node, exp.Placeholder):
        return bound.get(node.name.lower(), [])
    if isinstance(node, exp.Array | exp.Paren | exp.Any | exp.Tuple):
        return [value for item in node.iter_expressions() for value in _values(item, bound)]
    return [node.name] if node.is_string else []


def _origin(column: exp.Expr, scope: Scope) -> str | None:
    """Return the one table whose `engine` this is, unchanged, through any subqueries."""
    if not _is_engine(column):
        return None
    return _source_table(scope, column.text("table").lower())


def _source_table(scope: Scope, qualifier: str) -> str | None:
    found = {
        _passed_through(source) if isinstance(source, Scope) else source.name.lower()
        for alias, (_, source) in scope.selected_sources.items()
        if qualifier in ("", alias.lower())
    }.intersection(ENGINE_NAMES)
    return found.pop() if len(found) == 1 else None


def _passed_through(scope: Scope) -> str | None:
    select = scope.expression
    if not isinstance(select, exp.Select):
        return None
    for output in select.selects:
        if output.alias_or_name.lower() == "engine":
            return _origin(output.unalias(), scope)
    star = select.find(exp.Star)
    plain = select.is_star and star is not None and not any(star.args.values())
    return _source_table(scope, "") if plain else None
