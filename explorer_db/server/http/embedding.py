"""The address of a viewer inside an editor or a notebook, and who may frame it."""

import re
import secrets

from starlette.exceptions import HTTPException

_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([A-Za-z0-9.-]+|\[[0-9a-f:]+\])(:[0-9]+)?")
_MAX_ANCESTORS = 8


class Embedding:
    """A secret path, as a frame in another site's page gets no cookies.

    Whoever started the server alone knows the path, but often not the origin of its own page, which
    a tunnel or a proxy decides. So the first frame names its ancestors, and no others ever may.
    """

    def __init__(self) -> None:
        self._key = secrets.token_urlsafe(24)
        self.ancestors: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        """The page's path, without a leading slash."""
        return f"embed/{self._key}/"

    def inner_path(self, path: str) -> str | None:
        """Return what follows the secret, or None without it. A proxy's prefix may come first."""
        for found in re.finditer(r"/embed/([^/]+)(?=/)", path):
            if secrets.compare_digest(found[1].encode(), self._key.encode()):
                return path[found.end() :]
        return None

    def claim(self, ancestors: str) -> None:
        """Let these origins, with spaces between them, frame the page, unless others already do."""
        origins = tuple(dict.fromkeys(ancestors.split()))
        if not 0 < len(origins) <= _MAX_ANCESTORS or not all(map(_ORIGIN.fullmatch, origins)):
            raise HTTPException(400, "`ancestors` must be origins, such as http://localhost:8888.")
        self.ancestors = self.ancestors or origins
        if not set(origins) <= set(self.ancestors):
            raise HTTPException(
                403, "This viewer belongs to another page. Start one for this page."
            )
