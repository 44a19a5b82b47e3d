"""Runs a saved query for a server's client. A named query runs in a worker, as its SQL would."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TextIO

from explorer_db.api.pool import Pool
from explorer_db.api.profile import Profile
from explorer_db.api.window import span_of
from explorer_db.common.tags import Where
from explorer_db.errors import warn
from explorer_db.ingestion.losses import losses, warn_of
from explorer_db.query.pages import Page
from explorer_db.query.sort import Sort, sorted_sql

__all__ = ["ServedQuery", "Sort", "sorted_sql", "warn_of_doubts"]


def warn_of_doubts(profile: Profile) -> None:
    """Warn of the capture's losses, as a command does when it opens one, and if it is synthetic."""
    sql = "SELECT 1 FROM Trace WHERE is_synthetic LIMIT 1"
    with profile._session.ad_hoc(sql, None) as rows:
        if rows.relation.fetchall():
            warn("The profile is synthetic: it was simulated, and says nothing of real hardware.")
        warn_of(losses(rows.cursor))


class ServedQuery:
    """A saved query with its values, on one profile. `span` says what device figures cover."""

    def __init__(
        self,
        pool: Pool,
        profile: str,
        trace: str | None,
        name: str,
        params: Mapping[str, object],
        sort: Sort | None = None,
        *,
        where: Where | None = None,
    ) -> None:
        self._pool, self._scope, self._params = pool, (profile, trace, where), params
        with pool.acquire(*self._scope) as opened:
            query = opened._find_query(name)
            self.span = span_of(opened, query, params)
        self.query = replace(query, sql=sorted_sql(query.sql, sort))

    def page(self, offset: int, limit: int) -> Page:
        """Return up to `limit` rows after the first `offset`."""
        query = self.query
        if not query.is_named:
            with self._pool.acquire(*self._scope) as profile:
                return profile._page(query, self._params, offset, limit)
        with self._pool.acquire_worker(*self._scope) as worker:
            page = worker.page_sql(query.sql, query.bind(self._params), offset=offset, limit=limit)
        columns = [replace(each, unit=query.units.get(each.name)) for each in page.columns]
        return replace(page, columns=columns)

    def write_csv(self, output: TextIO) -> None:
        """Write all the rows."""
        query = self.query
        if not query.is_named:
            with self._pool.acquire(*self._scope) as profile:
                profile._write_saved(query, self._params, output, "csv")
            return
        with self._pool.acquire_worker(*self._scope) as worker:
            worker.write_sql(query.sql, query.bind(self._params), output=output, format="csv")
