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
    EXPIRED = "has expired credentials", "Renew them."
    CLOCK = "found the request's signature out of date", "Set this machine's clock."
    SETTINGS = "is not set up", "Check the provider's settings."
    DENIED = "denied access", "Check the credentials."
    NOT_FOUND = "was not found", "Check --model."
    UNREACHABLE = "cannot be reached", "Check the address, any proxy, and that the server is up."
    REDIRECT = (
        "redirected the request",
        "No redirect is followed: give the final URL as --base-url.",
    )
    TIMEOUT = "timed out", "Raise --model-timeout, or use a faster model."
    THROTTLED = "is throttling requests", "Try again later, or ask for a higher rate limit."
    QUOTA = (
        "has used up its quota or credit",
        "Trying again now will not help: check the account's limits and billing.",
    )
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
    CONTEXT_FULL = (
        "ran out of context before the end of its reply",
        "Use a model or server with a longer context; raising --max-tokens will not help.",
    )
    INVALID = (
        "did not reply in the JSON that was asked for",
        "Use a model and server with structured output.",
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


# Servers give one status to many faults, so the error's code or words must tell them apart.
_BAD_REQUESTS = {
    Cause.TOO_LONG: r"context[ _](length|size|window|limit)|(input|prompt) is too long"
    r"|too many input tokens|maximum model length",
    Cause.TRUNCATED: r"output limit was reached",
    Cause.LIMIT: r"max\w*tokens\W+is too large|maximum tokens you requested"
    r"|maximum allowed number of output tokens",
    Cause.FILTERED: r"content[ _](filter|policy|management)|violating our usage policy",
    Cause.NOT_FOUND: r"model_not_found|model identifier is invalid|(invalid|unknown) model"
    r"|not a valid model|on-demand throughput",
    Cause.QUOTA: r"ServiceQuotaExceeded",
    Cause.DENIED: r"\bNotAuthorized\b|IncompleteSignature",
}
_EXPIRY = {
    Cause.CLOCK: r"RequestExpired|signature (expired|not yet current)",
    Cause.EXPIRED: r"ExpiredToken|(token|key)\b.{0,40}\bexpired|expired[ _](api[ _])?(token|key)",
}
_PHRASES = {
    Cause.REJECTED: _EXPIRY | _BAD_REQUESTS,
    Cause.SERVER: _BAD_REQUESTS,
    Cause.DENIED: _EXPIRY,
    Cause.NOT_FOUND: {Cause.DENIED: r"FTUFormNotFilled|use case details"},
    Cause.THROTTLED: {
        Cause.QUOTA: r"insufficient_quota|credit_balance_exhausted|billing_not_active"
        r"|(spend|usage)_limit_exceeded|too many tokens per day",
        Cause.LIMIT: r"request too large",
        Cause.SERVER: r"ModelNotReady",
    },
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


def http_failure(status: int, code: object, detail: str, wait: object = None) -> ProviderError:
    """Return the failure that an HTTP error stands for. `wait` is its header Retry-After."""
    usual = Cause.REDIRECT if status < 400 else Cause.REJECTED if status < 500 else Cause.SERVER
    cause = _STATUSES.get(status, usual)
    phrases = _PHRASES.get(cause, {}).items()
    found = (each for each, words in phrases if re.search(words, f"{code} {detail}", re.I))
    cause = next(found, cause)
    asks = f", retry after {wait} s" if cause is Cause.THROTTLED and str(wait).isdecimal() else ""
    return ProviderError(cause, f"HTTP {status}{asks}: {summary(detail)}".removesuffix(": "))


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
