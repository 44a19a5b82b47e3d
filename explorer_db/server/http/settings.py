"""The settings of the viewer's server."""

from dataclasses import dataclass

from explorer_db.api.assist import Model
from explorer_db.api.sources import NamedSource
from explorer_db.server.common.settings import BaseSettings
from explorer_db.server.http.embedding import Embedding


@dataclass(frozen=True, kw_only=True)
class Settings(BaseSettings):
    """`given` is the source that the page opens first.

    Every request must carry any `token`, or else the secret path of the `embedding`. A path may
    start with `base_path`, such as "/viewer".
    """

    given: NamedSource | None = None
    primary_group: str | None = None
    secondary_group: str | None = None
    max_upload_bytes: int = 20_000_000_000
    token: str | None = None
    embedding: Embedding | None = None
    base_path: str = ""
    has_page: bool = True
    model: Model | None = None
