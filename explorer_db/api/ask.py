"""Answers a question on an open profile. A model's SQL is bound and run in another process."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from explorer_db.api.worker import WorkerProcess
from explorer_db.assist.answer import Answer
from explorer_db.assist.ask import interpret, with_sql
from explorer_db.assist.model import Model
from explorer_db.common.cancellation import CancellableCall
from explorer_db.definitions.saved import load_queries
from explorer_db.errors import QueryError, StoreError, collected_warnings
from explorer_db.query.listings import row_counts_sql
from explorer_db.query.rows import portable
from explorer_db.query.session import Session

_CHANGED = "Nothing was run: the source has changed since it was opened. Open it again."


def ask(
    session: Session, opening: Mapping[str, Any], question: str, model: Model | None, run: bool
) -> Answer:
    """`opening` has the keywords with which `explorer_db.open` gives the same profile, confined."""
    queries = list(load_queries(session.folders).values())
    with collected_warnings(), session.ad_hoc(row_counts_sql(empty=False), None) as counts:
        filled = {name for name, *_ in counts.relation.fetchall()}
    if model is None:
        answer = interpret(question, queries, filled, None, len)
        return _with_saved_rows(session, answer) if run and answer.query else answer
    files = session.complete_files()  # Filling the cache must not count against the SQL's time.
    with closing(_Sandbox(opening)) as sandbox:
        answer = interpret(question, queries, filled, model, sandbox.bind)
        if not run or answer.sql is None:
            return answer
        try:
            worker = sandbox.process()
            if worker.files() != files:
                raise StoreError(_CHANGED)
            return replace(answer, _table=worker.arrow(answer.sql))
        except (QueryError, StoreError) as error:
            error.args = (with_sql(str(error), answer.sql),)
            raise


def _with_saved_rows(session: Session, answer: Answer) -> Answer:
    with session.saved(answer.nearest[0], {}) as rows:
        table = CancellableCall(
            rows.cursor, rows.bounded().converted(portable).to_arrow_table
        ).result()
    return replace(answer, _table=table, _units=rows.units)


class _Sandbox:
    """The other process, which is started when needed, and again if a statement has ended it."""

    def __init__(self, opening: Mapping[str, Any]) -> None:
        self._opening = opening
        self._worker: WorkerProcess | None = None

    def process(self) -> WorkerProcess:
        if self._worker is None or not self._worker.is_alive:
            self._worker = WorkerProcess(**self._opening)
        return self._worker

    def bind(self, sql: str) -> None:
        with collected_warnings():  # Running it gives them.
            self.process().page_sql(f"DESCRIBE {sql}", {}, limit=1)

    def close(self) -> None:
        if self._worker:
            self._worker.close()
