"""Why a model gave no usable reply, and how that is told without giving away a key."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum
from urllib.parse import quote

from explorer_db.assist.model import Model
from explorer_db.common.escape import one_line

_MAX_QUOTED = 300
_HIDDEN = "[hidden]"


class Cause(Enum):
    """What went wrong, and the remedy unless the provider knows a better one."""

    CREDENTIALS = "has no usable credentials", "Set them."
    SETTINGS = "is not set up", "Check the provider's settings."
    DENIED = "denied access", "Check the credentials."
    UNKNOWN = "was not found", "Check --model."
    UNREACHABLE = "cannot be reached", "Check the address, any proxy, and that the server is up."
    MOVED = "redirected the request", "No redirect is followed: give the final URL as --base-url."
    SLOW = "timed out", "Raise --model-timeout, or use a faster model."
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
    CUT = "was cut off before the end of its reply", "Raise --max-tokens; reasoning counts too."
    EMPTY = "gave an empty reply", "Try again, or use another model."
    MALFORMED = (
        "sent something that is not a reply of this API",
        "Check --provider and --base-url, and whether a proxy is in the way.",
    )


class Failure(Exception):
    """A failed try. `said` is the server's own text: of any length, and it may echo a key."""

    def __init__(self, cause: Cause, said: object = "") -> None:
        super().__init__(cause.name)
        self.cause = cause
        self.said = str(said or "")


# Servers give the same status to many faults, so their words are all that tells these apart.
_PHRASES = {
    Cause.TOO_LONG: r"context[ _](length|size|window|limit)|(input|prompt) is too long"
    r"|too many input tokens|maximum model length",
    Cause.LIMIT: r"max\w*tokens\W+is too large|maximum tokens you requested",
    Cause.FILTERED: r"content[ _](filter|policy|management)|guardrail",
    Cause.UNKNOWN: r"model_not_found|model identifier is invalid|(invalid|unknown) model"
    r"|not a valid model|on-demand throughput",
}
_STATUSES = {
    400: Cause.REJECTED,
    401: Cause.DENIED,
    402: Cause.QUOTA,
    403: Cause.DENIED,
    404: Cause.UNKNOWN,
    405: Cause.MALFORMED,
    407: Cause.UNREACHABLE,
    408: Cause.SLOW,
    413: Cause.TOO_LONG,
    424: Cause.SERVER,
    429: Cause.THROTTLED,
    501: Cause.MALFORMED,
}


def http_failure(status: int, code: object, said: str) -> Failure:
    """Return the failure that an HTTP error stands for, given the API's own code and text."""
    usual = Cause.MOVED if status < 400 else Cause.REJECTED if status < 500 else Cause.SERVER
    cause = _STATUSES.get(status, usual)
    if code == "insufficient_quota":
        cause = Cause.QUOTA
    elif cause in (Cause.REJECTED, Cause.SERVER):
        found = (
            each for each, words in _PHRASES.items() if re.search(words, f"{code} {said}", re.I)
        )
        cause = next(found, cause)
    return Failure(cause, f"HTTP {status}: {summary(said)}".removesuffix(": "))


def summary(body: str) -> str:
    """Return a body as it is, but of a web page only its title."""
    if not body.lstrip().startswith("<"):
        return body
    title = re.search(r"<title>([^<]*)</title>", body, re.IGNORECASE)
    return f"a web page, {title[1]}" if title else "a web page"


# Keys that a server echoes in part, and ones that it got from a gateway rather than from us.
_KEY_SHAPES = re.compile(
    r"\bsk-[\w*.-]{4,}|\b(AKIA|ASIA)[A-Z0-9]{12,}|[\w-]{0,12}\*{4,}[\w-]*"
    r"|(?i:(?<=bearer )[\w+/=.~-]{16,}|(?<=security-token:)\S+|(?<=signature=)\w+)"
    r"|(?<=://)[^\s/@]+(?=@)"
)


def without(secrets: Iterable[str], text: str) -> str:
    """Hide each secret, also as a URL or JSON would spell it. A short one must be a whole word."""
    pieces = {piece for secret in secrets for piece in secret.split()}
    spelled = {form for p in pieces for form in (p, quote(p, safe=""), p.replace("/", "\\/"))}
    for form in sorted(spelled, key=len, reverse=True):
        pattern = re.escape(form) if len(form) >= 8 else rf"(?<!\w){re.escape(form)}(?!\w)"
        text = re.sub(pattern, _HIDDEN, text)
    return text


def worded(
    failure: Failure, model: Model, remedies: Mapping[Cause, str], secrets: Iterable[str]
) -> str:
    """Return one line with the model, the cause, the server's words in short, and the remedy."""
    what, remedy = failure.cause.value
    # Secrets are hidden before the text is cut, or the cut could leave half of one.
    said = " ".join(without(secrets, failure.said).split())
    said = one_line(_KEY_SHAPES.sub(_HIDDEN, said[: 4 * _MAX_QUOTED])).rstrip(".")
    if len(said) > _MAX_QUOTED:
        said = f"{said[:_MAX_QUOTED]}..."
    detail = f" ({said})" if said else ""
    return f"The model {model} {what}{detail}. {remedies.get(failure.cause, remedy)}"
