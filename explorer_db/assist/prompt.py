"""The prompt for a question: the part of the schema that bears on it, and never a row."""

import json
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

from explorer_db.assist import pitfalls
from explorer_db.assist.messages import Message, Prompt, object_schema
from explorer_db.assist.query_search import has_data
from explorer_db.assist.term_index import Index
from explorer_db.definitions.queryfile import ResultColumn, SavedQuery
from explorer_db.definitions.tables import Column, Table, all_tables

MAX_SQL_LENGTH = 1_900
"""A reply's SQL must be shorter. At 2,000, llama.cpp cannot compile the schema, and drops it."""

_SCHEMA = object_schema(
    {"sql": {"anyOf": [{"type": "string", "maxLength": MAX_SQL_LENGTH}, {"type": "null"}]}}
)
_MAX_QUERIES = 3
_MAX_TABLES = 3
_MAX_COLUMNS = 20
# Without an exchange to imitate, a small model carries on describing tables.
_EXAMPLE = "How many traces are there of each kind?"
_EXAMPLE_SQL = "SELECT kind, count(*) AS traces FROM Trace GROUP BY kind"
_INSTRUCTIONS = """\
You write SQL, in DuckDB's dialect, about a performance profile of AWS Trainium or Inferentia.
Reply in JSON, as {"sql": "one SELECT statement"}. Use only the tables and columns that are
described. If they cannot answer the question, reply {"sql": null}.
"""


def build_prompt(question: str, nearest: Sequence[SavedQuery], filled: Collection[str]) -> Prompt:
    """Return the first prompt. `filled` names the tables that have rows."""
    tables = _relevant_tables(question, nearest[:1], filled)
    warnings = chain(pitfalls.GENERAL, *(pitfalls.BY_TABLE.get(table.name, ()) for table in tables))
    system = _INSTRUCTIONS + "".join(f"\n- {warning}" for warning in warnings)
    # The nearest is described even if it has no data, so that the model can decline.
    queries = [*nearest[:1], *(query for query in nearest[1:] if has_data(query, filled))]
    # What matters most comes last, nearest to the question.
    parts = [
        *(_described(t.name, t.description, t.columns, question) for t in reversed(tables)),
        *(_saved(query, question, filled) for query in reversed(queries[:_MAX_QUERIES])),
    ]
    trace = all_tables()["Trace"]
    turns = (
        _request([_described(trace.name, trace.description, trace.columns, "")], _EXAMPLE),
        _reply(_EXAMPLE_SQL),
        _request(parts, question),
    )
    return Prompt(system, turns, _SCHEMA)


def with_error(prompt: Prompt, sql: str, error: str) -> Prompt:
    """Return the conversation so far, and a request to fix the SQL."""
    request = f"That cannot run: {error}\nReply with one corrected SELECT, or with null."
    turns = (_reply(sql), Message("user", request))
    return Prompt(prompt.system, prompt.messages + turns, _SCHEMA)


def _request(tables: Sequence[str], question: str) -> Message:
    return Message("user", "\n\n".join([*tables, f"Write the SQL for this question: {question}"]))


def _reply(sql: str) -> Message:
    return Message("assistant", json.dumps({"sql": sql}))


def _relevant_tables(
    question: str, nearest: Sequence[SavedQuery], filled: Collection[str]
) -> list[Table]:
    tables = {name: table for name, table in all_tables().items() if name in filled}
    tables.pop("Trace", None)  # The example has it.
    index = Index({name: _table_texts(table) for name, table in tables.items()})
    ranked = [rank.name for rank in index.rank(question)]
    needed = [name for query in nearest for name in query.needs if name in tables]
    names = list(dict.fromkeys([*ranked[:2], *needed, *ranked]))[:_MAX_TABLES]
    return [tables[name] for name in names]


def _table_texts(table: Table) -> Iterator[tuple[str, float]]:
    yield "".join(f" {letter}" if letter.isupper() else letter for letter in table.name), 1
    yield table.description.partition(". ")[0], 0.6
    yield from ((column.name, 0.5) for column in table.columns)
    yield from ((column.description, 0.2) for column in table.columns)


def _saved(query: SavedQuery, question: str, filled: Collection[str]) -> str:
    notes = query.notes if has_data(query, filled) else "This profile has no data for it."
    about = " ".join(f"{query.question} {notes}".split())
    return _described(f"saved.{query.name}", about, query.columns, question)


def _described(
    name: str, about: str, columns: Sequence[Column] | Sequence[ResultColumn], question: str
) -> str:
    index = Index({each.name: [(each.name, 1), (each.description, 0.4)] for each in columns})
    names = [column.name for column in columns]
    keys = [key for key in names if key in ("trace", "trace_id")]
    asked = [rank.name for rank in index.rank(question)][: _MAX_COLUMNS // 2]
    kept = list(dict.fromkeys([*keys, *asked, *names]))[:_MAX_COLUMNS]
    lines = [f"Table {name}: {about}"]
    for column in (column for column in columns if column.name in kept):
        kind = f" {column.type}" if isinstance(column, Column) else ""
        unit = f" [{column.unit}]" if column.unit else ""
        lines.append(f"  {column.name}{kind}{unit}: {column.description}")
    return "\n".join(lines)
