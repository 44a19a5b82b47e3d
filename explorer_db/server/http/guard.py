"""Middleware that checks the Host, the Origin and the token, and sets security headers."""

import hashlib
import ipaddress
import re
import secrets

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from explorer_db.server.http.messages import error_response
from explorer_db.server.http.settings import Settings

PROFILE_LINK = "/profile/"
"""Starts the link to a profile, which only redirects to the page, and so may be on any site."""

# Plotly writes style attributes and elements, and makes a chart's picture from a blob.
_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors "
)
_HEADERS = {
    "Content-Security-Policy": _POLICY + "'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
# A page that is cross-origin isolated, as an editor in a browser may be, frames nothing else.
_FRAMED_HEADERS = {
    "Cross-Origin-Embedder-Policy": "require-corp",
    "Cross-Origin-Resource-Policy": "cross-origin",
}
_HOST = re.compile(r"(?:\[([^\]]+)\]|([^:\[\]]+))(?::\d+)?")


def is_loopback(host: str) -> bool:
    """Tell whether a name or an address can mean only this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def has_bearer(request: Request, token: str | None) -> bool:
    """Tell whether a request has the token in its Authorization header, which no page sends."""
    return _is_token(request.headers.get("authorization", "").removeprefix("Bearer "), token)


class Guard:
    """Without a secret, a request must be addressed to loopback, on any port for a tunnel's sake.

    That stops DNS rebinding. With a secret any host name will do, as another site lacks the secret.
    """

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._token = settings.token
        self._embedding = settings.embedding
        self._base_path = settings.base_path
        # Cookies ignore ports, and two servers on one machine should not clash.
        self._cookie = f"explorer-db-{hashlib.sha256((self._token or '').encode()).hexdigest()[:4]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return

        embedded_path = self._embedding and self._embedding.inner_path(scope["path"])
        scope = {**scope, "path": embedded_path or self._without_base(scope["path"])}
        request, headers = Request(scope), dict(_HEADERS)
        headers["Cache-Control"] = "no-store" if scope["path"].startswith("/api/") else "no-cache"
        handler = self._app
        try:
            self._check_site(request)
            if embedded_path:
                headers |= self._frame_headers(request)
            elif redirect := self._redirect(request):
                handler = redirect
            else:
                self._check_token(request)
        except HTTPException as error:
            handler = error_response(error.detail, error.status_code)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await handler(scope, receive, send_with_headers)

    def _without_base(self, path: str) -> str:
        """Return "" for the base path without its slash."""
        is_under = f"{path}/".startswith(f"{self._base_path}/")
        return path.removeprefix(self._base_path) if is_under else path

    def _check_site(self, request: Request) -> None:
        host = request.headers.get("host", "")
        name = _HOST.fullmatch(host)
        if not name or not (self._token or self._embedding or is_loopback(name[1] or name[2])):
            raise HTTPException(403, "Address this server as localhost or 127.0.0.1.")
        # The browser's own word comes first, since a proxy may have rewritten the Host.
        site = request.headers.get("sec-fetch-site", "none")
        origin, path = request.headers.get("origin"), request.scope["path"]
        is_foreign = origin not in (None, f"http://{host}", f"https://{host}")
        is_link = path in ("", "/") or path.startswith(PROFILE_LINK)
        if site != "same-origin" and (is_foreign or not (site == "none" or is_link)):
            raise HTTPException(403, "Requests from another site's page are refused.")

    def _frame_headers(self, request: Request) -> dict[str, str]:
        ancestors = request.query_params.get("ancestors")
        if not self._embedding or ancestors is None or request.scope["path"] != "/":
            return {}
        self._embedding.claim(ancestors)
        policy = _POLICY + " ".join(self._embedding.ancestors)
        return _FRAMED_HEADERS | {"Content-Security-Policy": policy}

    def _redirect(self, request: Request) -> Response | None:
        path, offered = request.scope["path"], request.query_params.get("token")
        if not path:  # The page's relative links need the slash.
            query = f"?{request.query_params}".removesuffix("?")
            return RedirectResponse(f"./{self._base_path.rpartition('/')[2]}/{query}")
        if path == "/" and offered and not self._embedding and _is_token(offered, self._token):
            response = RedirectResponse("./", 303)  # This takes the token out of the address bar.
            # Without a path the browser takes the page's, so a proxy's other pages do not get it.
            response.set_cookie(self._cookie, offered, path=None, httponly=True, samesite="lax")
            return response
        return None

    def _check_token(self, request: Request) -> None:
        if has_bearer(request, self._token):
            return
        if self._embedding:
            raise HTTPException(401, "This viewer belongs to an editor or a notebook.")
        if self._token and not _is_token(request.cookies.get(self._cookie), self._token):
            raise HTTPException(
                401, "This server needs its token. Open the address that `view` printed."
            )


def _is_token(offered: str | None, token: str | None) -> bool:
    return token is not None and secrets.compare_digest((offered or "").encode(), token.encode())
