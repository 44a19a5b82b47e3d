"""Why a model gave no usable reply, and the error message for it."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum

from explorer_db.assist.model import Model
from explorer_db.assist.providers.redaction import redact, redact_likely_keys
from explorer_db.common.escape import one_line

_MAX_QUOTED = 300


class Cause(Enum):
    """What went wrong, and the remedy unless the provider knows a better one."""

    CREDENTIALS = "has no usable credentials", "Set them."
    SETTINGS = "is not set up", "Check the provider's settings."
    DENIED = "denied access", "Check the credentials."
    NOT_FOUND = "was not found", "Check --model."
    UNREACHABLE = "cannot be reached", "Check the address, any proxy, and that the server is up."
    REDIRECT = (
        "redirected the request",
        "No redirect is followed: give the final URL as --base-url.",
    )
    TIMEOUT = "timed out", "Raise --model-timeout, or use a faster model."
    THROTTLED = "is throttling requests", "Try again later, or ask for a higher quota."
    QUOTA = "has no credit left", "Check the account's plan and billing."
    SERVER = "had a server error", "Try again later, or see the server's log."
    TOO_LONG = (
        "has too small a context for this prompt",
        "Lower --max-tokens, or use a model or server with a longer context.",
    )
    LIMIT = "does not allow so long a reply", "Lower --max-tokens."
    REJECTED = "rejected the request", "Check that it is a chat model."
    REFUSED = "refused to answer", "Reword the request, or use another model."
    FILTERED = (
        "was stopped by a content filter or guardrail",
        "Reword the request, or use another model.",
    )
    TRUNCATED = (
        "was cut off before the end of its reply",
        "Raise --max-tokens; reasoning counts too.",
    )
    EMPTY = "gave an empty reply", "Try again, or use another model."
    MALFORMED = (
        "sent something that is not a reply of this API",
        "Check --provider and --base-url, and whether a proxy is in the way.",
    )


class ProviderError(Exception):
    """A failed request. `detail` is the server's own text: of any length, and it may echo a key."""

    def __init__(self, cause: Cause, detail: object = "") -> None:
        super().__init__(cause.name)
        self.cause = cause
        self.detail = str(detail or "")


# Servers give the same status to many faults, so their words are all that tells these apart.
_PHRASES = {
    Cause.TOO_LONG: r"context[ _](length|size|window|limit)|(input|prompt) is too long"
    r"|too many input tokens|maximum model length",
    Cause.LIMIT: r"max\w*tokens\W+is too large|maximum tokens you requested",
    Cause.FILTERED: r"content[ _](filter|policy|management)|guardrail",
    Cause.NOT_FOUND: r"model_not_found|model identifier is invalid|(invalid|unknown) model"
    r"|not a valid model|on-demand throughput",
}
_STATUSES = {
    400: Cause.REJECTED,
    401: Cause.DENIED,
    402: Cause.QUOTA,
    403: Cause.DENIED,
    404: Cause.NOT_FOUND,
    405: Cause.MALFORMED,
    407: Cause.UNREACHABLE,
    408: Cause.TIMEOUT,
    413: Cause.TOO_LONG,
    424: Cause.SERVER,
    429: Cause.THROTTLED,
    501: Cause.MALFORMED,
}


def http_failure(status: int, code: object, detail: str) -> ProviderError:
    """Return the failure that an HTTP error stands for, given the API's own code and text."""
    usual = Cause.REDIRECT if status < 400 else Cause.REJECTED if status < 500 else Cause.SERVER
    cause = _STATUSES.get(status, usual)
    if code == "insufficient_quota":
        cause = Cause.QUOTA
    elif cause in (Cause.REJECTED, Cause.SERVER):
        found = (
            each for each, words in _PHRASES.items() if re.search(words, f"{code} {detail}", re.I)
        )
        cause = next(found, cause)
    return ProviderError(cause, f"HTTP {status}: {summary(detail)}".removesuffix(": "))


def summary(body: str) -> str:
    """Return a body as it is, but of a web page only its title."""
    if not body.lstrip().startswith("<"):
        return body
    title = re.search(r"<title>([^<]*)</title>", body, re.IGNORECASE)
    return f"a web page, {title[1]}" if title else "a web page"


def error_message(
    error: ProviderError, model: Model, remedies: Mapping[Cause, str], secrets: Iterable[str]
) -> str:
    """Return one line with the model, the cause, the server's words in short, and the remedy."""
    what, remedy = error.cause.value
    # Redact before truncating, which could otherwise leave half of a secret.
    detail = " ".join(redact(secrets, error.detail).split())
    detail = one_line(redact_likely_keys(detail[: 4 * _MAX_QUOTED])).rstrip(".")
    if len(detail) > _MAX_QUOTED:
        detail = f"{detail[:_MAX_QUOTED]}..."
    detail = f" ({detail})" if detail else ""
    return f"The model {model} {what}{detail}. {remedies.get(error.cause, remedy)}"
