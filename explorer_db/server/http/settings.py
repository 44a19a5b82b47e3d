"""What the viewer's server is told when it starts."""

from dataclasses import dataclass

from explorer_db.assist.model import Model
from explorer_db.server.common.settings import Hosting, Source


@dataclass(frozen=True, kw_only=True)
class Settings(Hosting):
    """`given` is the source that the page opens first. Every request must carry any `token`."""

    given: Source | None = None
    primary_group: str | None = None
    secondary_group: str | None = None
    max_upload_bytes: int = 20_000_000_000
    token: str | None = None
    has_page: bool = True
    model: Model | None = None
