"""What the requests to one server share."""

from collections.abc import Sequence

import explorer_db
from explorer_db.api.pool import Pool
from explorer_db.api.served_profiles import Registry
from explorer_db.api.sources import NamedSource
from explorer_db.errors import collected_warnings
from explorer_db.server.common.executor import Executor
from explorer_db.server.common.settings import BaseSettings
from explorer_db.server.common.validation import Where

SHUTDOWN_SECONDS = 5.0


class BaseServices:
    """The profiles by name, those that are open, and the running requests."""

    def __init__(self, settings: BaseSettings, given: Sequence[NamedSource]) -> None:
        self.settings = settings
        self.registry = Registry(
            settings.workspace, given, settings.data_path, settings.source_roots
        )
        self.pool = Pool(
            self.registry,
            workspace=settings.workspace,
            queries=settings.queries,
            memory_limit=settings.memory_limit,
            time_limit=settings.long_time_limit,
        )
        self.executor = Executor(settings)

    def open_together(
        self, sources: Sequence[NamedSource], where: Where | None, trace: str | None = None
    ) -> explorer_db.Profile:
        """Open several profiles as one, confined and outside the pool, for a comparison."""
        with collected_warnings():  # The comparison has the losses among its own.
            return explorer_db.open(
                [location for source in sources for location in source.locations],
                trace=trace,
                where=where,
                filters=explorer_db.Filters() if sources[1:] else sources[0].filters,
                workspace=self.settings.workspace,
                memory_limit=self.settings.memory_limit,
                queries=self.settings.queries,
                confined=explorer_db.Limits(time_limit=self.settings.long_time_limit),
            )

    def close(self) -> None:
        """Cancel the running requests, and close every profile."""
        self.executor.close(SHUTDOWN_SECONDS)
        self.pool.drop()
