"""Redacts secrets from what a server has sent."""

import re
from collections.abc import Iterable
from urllib.parse import quote

_HIDDEN = "[hidden]"
# Keys that a server echoes in part, and ones that it got from a gateway rather than from us.
_LIKELY_KEYS = re.compile(
    r"\bsk-[\w*.-]{4,}|\b(AKIA|ASIA)[A-Z0-9]{12,}|[\w-]{0,12}\*{4,}[\w-]*"
    r"|(?i:(?<=bearer )[\w+/=.~-]{16,}|(?<=security-token:)\S+|(?<=signature=)\w+)"
    r"|(?<=://)[^\s/@]+(?=@)"
)


def redact(secrets: Iterable[str], text: str) -> str:
    """Hide each secret, also as a URL or JSON would spell it. A short one must be a whole word."""
    words = {word for secret in secrets for word in secret.split()}
    spelled = {form for w in words for form in (w, quote(w, safe=""), w.replace("/", "\\/"))}
    for form in sorted(spelled, key=len, reverse=True):
        pattern = re.escape(form) if len(form) >= 8 else rf"(?<!\w){re.escape(form)}(?!\w)"
        text = re.sub(pattern, _HIDDEN, text)
    return text


def redact_likely_keys(text: str) -> str:
    """Hide whatever looks like a key."""
    return _LIKELY_KEYS.sub(_HIDDEN, text)
