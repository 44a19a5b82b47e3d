"""What the requests to one server share."""

from collections.abc import Sequence

from explorer_db.api.pool import Pool
from explorer_db.api.served_profiles import Registry
from explorer_db.api.sources import NamedSource
from explorer_db.server.common.executor import Executor
from explorer_db.server.common.settings import BaseSettings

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

    def close(self) -> None:
        """Cancel the running requests, and close every profile."""
        self.executor.close(SHUTDOWN_SECONDS)
        self.pool.drop()
