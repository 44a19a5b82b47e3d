"""The settings of the viewer's server."""

from dataclasses import dataclass

from explorer_db.api.assist import Model
from explorer_db.api.sources import NamedSource
from explorer_db.server.common.settings import BaseSettings


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    """`given` is the source that the page opens first. Every request must carry any `token`."""

    given: NamedSource | None = None
    primary_group: str | None = None
    secondary_group: str | None = None
    max_upload_bytes: int = 20_000_000_000
    token: str | None = None
    has_page: bool = True
    model: Model | None = None
