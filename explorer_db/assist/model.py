"""A language model that the user has named, and its settings."""

import re
from dataclasses import KW_ONLY, dataclass, fields
from urllib.parse import urlsplit

from explorer_db.assist import endpoints
from explorer_db.errors import UsageError, did_you_mean

PROVIDERS = ("bedrock", "openai")
_MAX_SECONDS = 86_400
_MAX_TOKENS = 1_000_000


@dataclass(frozen=True, repr=False)
class Model:
    """A model of Amazon Bedrock (`bedrock`), or behind any OpenAI-compatible endpoint (`openai`).

    Credentials are where the provider's SDK looks for them. `timeout` is the seconds to wait
    for one reply, retries included. As text, a model says where a prompt would go.
    """

    provider: str
    name: str
    _: KW_ONLY
    base_url: str | None = None
    region: str | None = None
    timeout: float = 120
    max_tokens: int = 2048

    def __post_init__(self) -> None:
        if self.provider not in PROVIDERS:
            hint = did_you_mean(str(self.provider), PROVIDERS)
            raise UsageError(f"The provider must be {' or '.join(PROVIDERS)}.{hint}")
        if not (isinstance(self.name, str) and self.name.strip() and self.name.isprintable()):
            raise UsageError("The model's name must be one line of text, and not empty.")
        if not _within(self.timeout, (int, float), _MAX_SECONDS):
            raise UsageError(
                f"The model's timeout must be over 0 and at most {_MAX_SECONDS:,} seconds."
            )
        if not _within(self.max_tokens, (int,), _MAX_TOKENS):
            raise UsageError(f"The longest reply must be from 1 to {_MAX_TOKENS:,} whole tokens.")
        if self.region is not None:
            _check_region(self.provider, self.region)
        if self.base_url is not None:
            _check_base_url(self.provider, self.base_url)
        else:
            endpoints.configured_url(self.provider)

    def __str__(self) -> str:
        url = self.base_url or endpoints.configured_url(self.provider)
        if url or self.provider == "openai":
            place = f"at {endpoints.origin(url or endpoints.OPENAI)}"
        else:
            region = self.region or endpoints.configured_region()
            place = f"in {region or 'the region of your AWS profile'}"
        return f"{self.name} ({self.provider} {place})"

    def __repr__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        values["base_url"] = self.base_url and endpoints.origin(self.base_url)
        return f"Model({', '.join(f'{name}={value!r}' for name, value in values.items())})"


def _within(value: float, kinds: tuple[type, ...], maximum: int) -> bool:
    return isinstance(value, kinds) and not isinstance(value, bool) and 0 < value <= maximum


def _check_region(provider: str, region: object) -> None:
    if provider != "bedrock":
        raise UsageError("Only bedrock has regions. Name another endpoint with --base-url.")
    if not (isinstance(region, str) and re.fullmatch(r"[a-z]+(-[a-z0-9]+)+", region)):
        raise UsageError("The region must be a name such as us-east-1.")


def _check_base_url(provider: str, url: str) -> None:
    endpoints.check_url(url, "The base URL")
    if provider != "bedrock":
        return
    parts = urlsplit(url)
    if "@" in parts.netloc or parts.query:
        raise UsageError("Bedrock's base URL takes no user, password or query.")
    if parts.scheme == "http" and not endpoints.is_local(url):
        raise UsageError("Bedrock's base URL must use https, since AWS credentials go to it.")
