"""What the providers share: one request to a model, and fallbacks for rejected settings."""

import re
from abc import ABC, abstractmethod

from explorer_db.assist.messages import Message, Prompt, Schema
from explorer_db.assist.model import Model
from explorer_db.assist.providers.errors import Cause, ProviderError

MAX_ATTEMPTS = 3
SCHEMA_NAME = "reply"

_NO_SCHEMA = re.compile(r"response_format|json_schema|output_?config", re.IGNORECASE)
_NO_SYSTEM = re.compile(r"\bsystem\b|roles must alternate", re.IGNORECASE)


class Request(ABC):
    """One prompt on its way to one model. `secrets` gathers all that no message may show."""

    def __init__(self, model: Model, prompt: Prompt) -> None:
        self.model = model
        self.system = encodable(prompt.system)
        self.messages = [Message(each.role, encodable(each.text)) for each in prompt.messages]
        self.schema: Schema | None = prompt.schema
        self.temperature: float | None = prompt.temperature
        self.secrets: set[str] = set()
        self.remedies: dict[Cause, str] = {}
        self.is_cancelled = False
        self.throttling: ProviderError | None = None

    @abstractmethod
    def send(self, seconds: float) -> str:
        """Return the reply's text or raise `ProviderError`. `seconds` bounds each read."""

    def before_send(self, *_: object, **__: object) -> None:
        """A hook for the SDK, so that no retry is sent after the timeout or Ctrl-C."""
        if self.is_cancelled:
            raise ProviderError(Cause.TIMEOUT)
        self.throttling = None

    def may_retry(self, error: ProviderError) -> bool:
        """Say whether waiting can mend an HTTP 429, and keep it for a timeout during that wait."""
        self.throttling = error
        return error.cause not in (Cause.QUOTA, Cause.LIMIT)

    def adapt(self, rejection: str) -> bool:
        """Drop a setting that the server has rejected, and return whether there was one."""
        if self.schema is not None and _NO_SCHEMA.search(rejection):
            self.schema = None
            return True
        if self.temperature is not None and "temperature" in rejection.lower():
            self.temperature = None
            return True
        if self.system and _NO_SYSTEM.search(rejection):
            self.messages[0] = Message("user", f"{self.system}\n\n{self.messages[0].text}")
            self.system = ""
            return True
        return False


def check_key(key: str) -> None:
    """Refuse a key that no header can hold, before an HTTP library quotes it in an error."""
    if not (key.isascii() and key.isprintable()):
        raise ProviderError(Cause.CREDENTIALS, "the key has a character that no key can have")


def encodable(text: str) -> str:
    """Replace lone surrogates, which file names and JSON can hold and UTF-8 cannot."""
    return text.encode(errors="replace").decode()
