"""Turns a question into a saved query, or has a model turn it into SQL that binds."""

from collections.abc import Callable, Collection, Sequence
from textwrap import indent

from explorer_db.assist.answer import Answer
from explorer_db.assist.messages import Prompt
from explorer_db.assist.model import Model
from explorer_db.assist.prompt import MAX_SQL_LENGTH, build_prompt, with_error
from explorer_db.assist.providers.request import reply
from explorer_db.assist.query_search import match
from explorer_db.definitions.queryfile import SavedQuery
from explorer_db.errors import ModelError, QueryError, StoppedError, UsageError

MAX_REPAIRS = 2
MAX_CHARACTERS = 2_000

_MAX_QUOTED = 1_500


def interpret(
    question: str,
    queries: Sequence[SavedQuery],
    filled: Collection[str],
    model: Model | None,
    bind: Callable[[str], object],
) -> Answer:
    """Choose what to run, and run nothing. `bind` raises `QueryError` for SQL that cannot run."""
    question = " ".join(question.split())
    if not 0 < len(question) <= MAX_CHARACTERS:
        raise UsageError(f"Ask a question of 1 to {MAX_CHARACTERS:,} characters.")
    found = match(question, queries, filled)
    if model is None:
        name = found.winner.name if found.winner else None
        return Answer(
            question, found.nearest, query=name, unmatched=found.missed, command=found.command
        )
    names = frozenset(query.name for query in queries)
    sql, repairs = _generate_sql(model, build_prompt(question, found.nearest, filled), names, bind)
    return Answer(question, found.nearest, sql=sql, model=str(model), repairs=repairs)


def with_sql(problem: str, sql: str) -> str:
    """Return a message that shows the SQL which it is about."""
    return f"{problem}\nThe model wrote:\n{indent(sql, '  ')}"


def _generate_sql(
    model: Model, prompt: Prompt, saved: frozenset[str], bind: Callable[[str], object]
) -> tuple[str | None, int]:
    """Return the SQL, or None if the model declines, and the number of repairs."""
    from explorer_db.assist.sql_check import check_sql

    for repairs in range(MAX_REPAIRS + 1):
        if (written := reply(model, prompt)["sql"]) is None:
            return None, repairs
        sql = written.strip().rstrip("; \n")
        try:
            if len(written) >= MAX_SQL_LENGTH:  # What a server cut off there may still be valid.
                raise QueryError(f"The SQL must be under {MAX_SQL_LENGTH:,} characters.")
            check_sql(sql, saved)
            bind(sql)
        except StoppedError as error:
            raise StoppedError(with_sql(str(error), sql), error.timed_out) from None
        except QueryError as error:
            problem = str(error)[:_MAX_QUOTED]
            prompt = with_error(prompt, sql[:_MAX_QUOTED], problem)
        else:
            return sql, repairs
    failure = f"Nothing was run: after {MAX_REPAIRS} repairs, the model's SQL is still refused."
    raise ModelError(with_sql(f"{failure} {problem}", sql[:_MAX_QUOTED]))
