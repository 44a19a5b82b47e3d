"""An open profile: its queries, report, plots and exports."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from explorer_db.analysis.origin import Origin
from explorer_db.api.locations import Location, as_paths
from explorer_db.assist.recommend import BUDGET
from explorer_db.common.progress import Progress
from explorer_db.definitions.saved import SavedQuery, find_query
from explorer_db.io.paths import as_path
from explorer_db.query.listings import row_counts_sql
from explorer_db.query.pages import Page, PageCache, is_volatile
from explorer_db.query.result_prefix import ResultPrefix, fetch_prefix
from explorer_db.query.rows import Rows
from explorer_db.query.session import Session
from explorer_db.query.statements import Parameters
from explorer_db.store.output_guard import Inputs, check_output
from explorer_db.writers.export.layouts import (
    Layout,
    check_partitioned,
    choose_layout,
    choose_window,
)
from explorer_db.writers.formats import MAX_ROWS, Output, choose_format
from explorer_db.writers.rows import check_writable, write_rows
from explorer_db.writers.tags import tags_by_trace

if TYPE_CHECKING:
    import pandas
    import pyarrow

    from explorer_db.analysis.results import Results
    from explorer_db.assist.answer import Answer
    from explorer_db.assist.model import Model
    from explorer_db.assist.recommend.recommendations import Recommendations
    from explorer_db.cluster.query import DistributedQueries
    from explorer_db.notebook.plots import Plots
    from explorer_db.notebook.viewer import Viewer
    from explorer_db.query.limits import Limits
    from explorer_db.render.report import Report
    from explorer_db.store.selection import AttachedFile


_ORIGINAL_PATHS = """SELECT DISTINCT path FROM Trace WHERE path <> '' AND NOT EXISTS (
    FROM IngestIssue WHERE code = 'same_recording' AND contains(message, ' ' || Trace.path || ',')
)"""


class Profile:
    """One or more profiles, open for reading as one set of tables. `open` makes it.

    Threads may share it. Close it, or use it in a `with` block, to release its files and memory.
    """

    def __init__(
        self,
        session: Session,
        progress: Progress,
        origin: Origin,
        opening: Mapping[str, Any],
        spread: DistributedQueries | None = None,
    ) -> None:
        self._session = session
        self._distributed = spread
        self._origin = origin
        self._opening = opening
        self._progress = progress
        self._pages = PageCache()
        self._inputs = session.inputs = Inputs().plus(*opening["source"], *session.all_folders)

    def sql(self, sql: str, params: Parameters | None = None) -> pandas.DataFrame:
        """Run SQL and return the rows of its last statement. Integers stay exact.

        `params` is a mapping for `$name` placeholders, or a sequence for `?`.
        """
        return _frame(self._session.ad_hoc(sql, params))

    def run(self, query: str, params: Mapping[str, object] | None = None) -> pandas.DataFrame:
        """Run the saved query of that name."""
        return _frame(self._running(self._find_query(query), params))

    def arrow(self, sql: str, params: Parameters | None = None) -> pyarrow.RecordBatchReader:
        """Run SQL and stream its rows. Other queries can run while the stream is open."""
        from explorer_db.query.arrow import stream

        return stream(self._session, sql, params)

    def page_sql(
        self, sql: str, params: Parameters | None = None, *, offset: int = 0, limit: int = 1000
    ) -> Page:
        """Run SQL and return up to `limit` rows as plain values, and whether more follow.

        The later pages of the same SQL and parameters come from the same result.
        """
        fetch = partial(self._prefix, sql, params)
        renews = self._session.is_writable or is_volatile(sql)
        return self._pages.page((sql, repr(params or {})), fetch, offset, limit, renews=renews)

    def page_run(
        self,
        query: str,
        params: Mapping[str, object] | None = None,
        *,
        offset: int = 0,
        limit: int = 1000,
    ) -> Page:
        """Run a saved query and return some of its rows as `page_sql` does."""
        return self._page(self._find_query(query), params, offset, limit)

    def report(
        self,
        params: Mapping[str, object] | None = None,
        *,
        start_ts: int | None = None,
        end_ts: int | None = None,
        execution: int | None = None,
        kernel: bool = False,
        region: str | None = None,
        source_root: Location | None = None,
        charts: bool = True,
    ) -> Report:
        """Check every rule, and return the verdict, key figures and ranked findings.

        `params` sets thresholds, as in `{"spills.reload_share": 0.4}`. `source_root` is a folder
        or archive of the source code. Without `charts`, the data that only HTML draws is spared.
        `kernel` leaves out the runtime's time, and `region` all but an NKI region or call site.
        """
        from explorer_db.render.report import make_report

        times = {"start_ts": start_ts, "end_ts": end_ts, "execution": execution}
        with self._results({**times, "kernel": kernel, "region": region}) as results:
            root = None if source_root is None else Path(source_root).expanduser()
            made = make_report(results, params or {}, self._origin, root, charts=charts)
        return made._with_inputs(self._inputs.plus(root))

    def whatif(
        self,
        remove: str | Iterable[str] = (),
        speed_up: str | Iterable[str] | Mapping[str, float] = (),
        *,
        mend: str | Iterable[str] = (),
        params: Mapping[str, object] | None = None,
        start_ts: int | None = None,
        end_ts: int | None = None,
        execution: int | None = None,
    ) -> pandas.DataFrame:
        """Predict the time of an execution of each device trace after a change, by a replay.

        Work is named as in `remove="tensor=scores"` and `speed_up={"engine=DMA": 2}`. `mend`
        names rules, whose findings' changes are made too, under the thresholds `params`.
        """
        from explorer_db.analysis.causal.selectors import listed, parse_selectors
        from explorer_db.api.whatif import whatif_rows
        from explorer_db.notebook.prediction import Prediction

        remove, mend = listed(remove), listed(mend)  # They may be iterators, and are read twice.
        speed_up = speed_up if isinstance(speed_up, Mapping) else listed(speed_up)
        window = {"start_ts": start_ts, "end_ts": end_ts, "execution": execution}
        rows = _frame(
            whatif_rows(self._session, remove, speed_up, mend, params or {}, window, self._progress)
        )
        return Prediction.of(rows, parse_selectors(remove, speed_up), mend, window)

    def ask(
        self,
        question: str,
        model: Model | None = None,
        *,
        limits: Limits | None = None,
        run: bool = True,
    ) -> Answer:
        """Answer a question with the saved query that clearly fits it, or with a `model`'s SQL.

        That SQL is confined, within `limits`. Without `run`, the answer has no rows.
        """
        from explorer_db.api.ask import ask

        opening = {**self._opening, "confined": limits or self._opening["confined"]}
        return replace(ask(self._session, opening, question, model, run), _inputs=self._inputs)

    def recommend(
        self,
        model: Model | None = None,
        source_root: Location | Sequence[Location] | None = None,
        *,
        budget: int = BUDGET,
        dry_run: bool = False,
        start_ts: int | None = None,
        end_ts: int | None = None,
        execution: int | None = None,
        kernel: bool = False,
        region: str | None = None,
    ) -> Recommendations:
        """Return the best few optimisations: the report's own, or a `model`'s from its findings.

        The prompt has at most `budget` characters. A `dry_run` makes it, and sends nothing.
        """
        from explorer_db.assist.recommend.build import ask_model, prepare

        given = [source_root] if isinstance(source_root, str | os.PathLike) else source_root or ()
        roots = [Path(root).expanduser() for root in given]
        times = {"start_ts": start_ts, "end_ts": end_ts, "execution": execution}
        with self._results({**times, "kernel": kernel, "region": region}) as results:
            made = prepare(results, self._origin, roots, budget if model or dry_run else None)
        if model is not None and not dry_run:
            self._progress(f"Waiting for {model}", None)
            made = ask_model(made, model)
        return made._with_inputs(self._inputs.plus(*roots))

    @property
    def plot(self) -> Plots:
        """The report's charts and a timeline, as plotly figures: `profile.plot.timeline()`."""
        from explorer_db.notebook.plots import Plots

        return Plots(self._session.traces, self._results)

    def view(
        self,
        page: str | None = None,
        *,
        source_root: Location | Sequence[Location] = (),
        height: int = 720,
        port: int = 0,
    ) -> Viewer:
        """Show the viewer in a notebook's cell, at a `page` such as "timeline".

        Its server lasts as long as the kernel, and listens on `port` of loopback or any free one.
        """
        from explorer_db.notebook.viewer import viewer_of

        traces, roots = self._session.traces, as_paths(source_root)
        return viewer_of(self._opening, traces, page, roots, height, port, self._progress)

    def tables(self) -> pandas.DataFrame:
        """Return each table's `name`, `kind` and `rows`, which is NULL if computed on demand."""
        return self.sql(row_counts_sql())

    def tags(self) -> dict[str, dict[str, str]]:
        """Return each trace's tags, by its name."""
        with self._session.ad_hoc("FROM Trace, Tag", None, spare=True) as listing:
            tags = tags_by_trace(listing.cursor)
        return {trace.name: tags[trace.trace_id] for trace in self._session.traces}

    def write_sql(
        self,
        sql: str,
        params: Parameters | None = None,
        *,
        output: Output,
        format: str | None = None,
        max_rows: int = MAX_ROWS,
    ) -> None:
        """Run SQL and write its rows to a path or a text stream, in bounded memory.

        Without `format`, a path's suffix decides and a stream gets `table`, which is the only
        format that `max_rows` cuts (0 for no limit).
        """
        check_writable(output, self._inputs)
        _write(self._session.ad_hoc(sql, params), output, format, max_rows)

    def write_run(
        self,
        query: str,
        params: Mapping[str, object] | None = None,
        *,
        output: Output,
        format: str | None = None,
        max_rows: int = MAX_ROWS,
    ) -> None:
        """Run a saved query and write its rows as `write_sql` does."""
        check_writable(output, self._inputs)
        self._write_saved(self._find_query(query), params, output, format, max_rows)

    def write_whatif(
        self,
        remove: str | Iterable[str] = (),
        speed_up: str | Iterable[str] | Mapping[str, float] = (),
        *,
        mend: str | Iterable[str] = (),
        params: Mapping[str, object] | None = None,
        start_ts: int | None = None,
        end_ts: int | None = None,
        execution: int | None = None,
        output: Output,
        format: str | None = None,
        max_rows: int = MAX_ROWS,
    ) -> None:
        """Write the rows of `whatif` as `write_sql` does."""
        from explorer_db.api.whatif import whatif_rows

        window = {"start_ts": start_ts, "end_ts": end_ts, "execution": execution}
        check_writable(output, self._inputs)
        rows = whatif_rows(
            self._session, remove, speed_up, mend, params or {}, window, self._progress
        )
        _write(rows, output, format, max_rows)

    def export(
        self,
        output: Location,
        *,
        to: str,
        start_ts: int | None = None,
        end_ts: int | None = None,
        partitioned: bool = False,
        force: bool = False,
    ) -> None:
        """Write the open traces as `parquet`, `json` or `perfetto`, whole or not at all.

        `start_ts` and `end_ts` narrow a Perfetto timeline, in nanoseconds as Event gives them.
        `force` replaces a file, or the folder of an earlier export, but never another folder.
        `partitioned` adds each profile to a Hive-partitioned data set; `force` then replaces runs.
        """
        from explorer_db.writers.export import computed, hive, perfetto, vendor

        layout = choose_layout(to)
        window = choose_window(layout, start_ts, end_ts)
        check_output(output, self._export_inputs(), is_export=True)
        if partitioned:
            check_partitioned(layout, is_narrowed=self._origin.is_narrowed)
            files = self._files()
            with self._session.ad_hoc(computed.preparing_sql(layout), None, spare=True) as rows:
                hive.export(rows.cursor, files, as_path(output), self._progress, force=force)
            return
        with self._session.ad_hoc(computed.preparing_sql(layout), None, spare=True) as listing:
            if layout == Layout.PERFETTO:
                perfetto.export(
                    listing.cursor, as_path(output), window, self._progress, force=force
                )
            else:
                vendor.export(listing.cursor, as_path(output), layout, self._progress, force=force)

    def summaries(self) -> dict[str, dict[str, Any]]:
        """Return what the vendor's `summary-json` holds: each trace's figures, under a key."""
        from explorer_db.writers.export.summaries import summaries

        with self._session.ad_hoc("SHOW TABLES", None, spare=True) as listing:
            return summaries(listing.cursor)

    def close(self) -> None:
        """Release the files and memory. Closing twice does no harm."""
        self._session.close()
        self._pages.clear()
        if self._distributed:
            self._distributed.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        traces = self._session.traces
        names = ", ".join(dict.fromkeys(trace.profile for trace in traces))
        return f"<Profile {names!r}, {len(traces)} trace{'' if len(traces) == 1 else 's'}>"

    def _repr_html_(self) -> str | None:
        from explorer_db.notebook.overview import overview

        return overview(self._session)

    def _export_inputs(self) -> Inputs:
        """Add what was loaded to what was named, but not an export whose original is there too."""
        with self._session.ad_hoc(_ORIGINAL_PATHS, None, spare=True) as rows:
            loaded = [as_path(path) for (path,) in rows.relation.fetchall()]
        paths = [Path(os.path.realpath(p)) if isinstance(p, Path) else p for p in loaded]
        return replace(self._inputs, named=(*self._inputs.named, *paths))

    def _prefix(
        self, sql: str, params: Parameters | None, before: int, wanted: int
    ) -> ResultPrefix:
        with self._session.ad_hoc(sql, params) as rows:
            return fetch_prefix(rows, before, wanted)

    def _files(self) -> list[AttachedFile]:
        return self._session.complete_files()

    def _results(self, window: Mapping[str, int | str | None]) -> AbstractContextManager[Results]:
        from explorer_db.analysis.results import open_results

        return open_results(
            self._session, self._session.folders, window, self._progress, self._distributed
        )

    def _find_query(self, name: str) -> SavedQuery:
        return find_query(name, self._session.all_folders)

    def _page(
        self, query: SavedQuery, params: Mapping[str, object] | None, offset: int, limit: int
    ) -> Page:
        def fetch(before: int, wanted: int) -> ResultPrefix:
            with self._running(query, params) as rows:
                return fetch_prefix(rows, before, wanted)

        renews = self._session.is_writable or is_volatile(query.sql)
        key = query.name, query.sql, repr(sorted(query.bind(params or {}).items()))
        return self._pages.page(key, fetch, offset, limit, renews=renews)

    def _write_saved(
        self,
        query: SavedQuery,
        params: Mapping[str, object] | None,
        output: Output,
        format: str | None,
        max_rows: int = MAX_ROWS,
    ) -> None:
        _write(self._running(query, params), output, format, max_rows)

    def _running(
        self, query: SavedQuery, params: Mapping[str, object] | None
    ) -> AbstractContextManager[Rows]:
        return self._session.saved(
            query, params or {}, self._distributed.one if self._distributed else None
        )


def _frame(running: AbstractContextManager[Rows]) -> pandas.DataFrame:
    from explorer_db.query.frames import to_frame

    with running as rows:
        return to_frame(rows.bounded())


def _write(
    running: AbstractContextManager[Rows], output: Output, format: str | None, max_rows: int
) -> None:
    chosen = choose_format(output, format)  # Before the query, which may take long.
    with running as rows:
        write_rows(rows.bounded(), output, chosen, max_rows)
