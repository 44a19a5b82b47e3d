"""Chat completions, from OpenAI or any server that speaks its API."""

import json
import os
from base64 import b64encode
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import openai

from explorer_db.assist import endpoints
from explorer_db.assist.messages import Prompt
from explorer_db.assist.model import Model
from explorer_db.assist.providers.base import MAX_ATTEMPTS, SCHEMA_NAME, Request, check_key
from explorer_db.assist.providers.errors import Cause, ProviderError, http_failure, summary

_MAX_BYTES = 16 * 2**20
_STOP_REASONS = {
    "model_length": Cause.CONTEXT_FULL,
    "content_filter": Cause.FILTERED,
    "abort": Cause.SERVER,
    "error": Cause.SERVER,
}


class ChatRequest(Request):
    """A request for a chat completion.

    OPENAI_API_KEY goes only to the endpoint that it is set for, which is OPENAI_BASE_URL or else
    OpenAI's, and to this machine. So trying out another's server does not hand it the key.
    """

    def __init__(self, model: Model, prompt: Prompt) -> None:
        super().__init__(model, prompt)
        configured = endpoints.configured_url("openai") or endpoints.OPENAI
        self._url = model.base_url or configured
        self._local = endpoints.is_local(self._url)
        self._trusted = self._local or endpoints.origin(self._url) == endpoints.origin(configured)
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        self._key = key if self._trusted else ""
        # Every compatible server honours max_tokens, while some silently ignore its successor.
        self._limit_parameter = "max_tokens"
        self.secrets = {key, *_custom_headers().values(), *_url_secrets(self._url)}
        denied = "Check OPENAI_API_KEY, and that it may use this model."
        if not self._trusted:
            denied = (
                "No key was sent. To send one, set OPENAI_BASE_URL to this endpoint "
                "and OPENAI_API_KEY to its key."
            )
        elif not key:
            denied = "No key was sent. Set OPENAI_API_KEY."
        self.remedies = {
            Cause.CREDENTIALS: "Set OPENAI_API_KEY, or name a server of your own with --base-url.",
            Cause.SETTINGS: "Check the base URL, SSL_CERT_FILE and the proxy variables.",
            Cause.DENIED: denied,
            Cause.EXPIRED: "Set OPENAI_API_KEY to a new key.",
            Cause.NOT_FOUND: "Check --model, and the base URL, which usually ends in /v1.",
        }

    def adapt(self, rejection: str) -> bool:
        if self._limit_parameter == "max_tokens" and "max_tokens" in rejection:
            self._limit_parameter = "max_completion_tokens"
            return True
        return super().adapt(rejection)

    def send(self, seconds: float) -> str:
        if not self._key and endpoints.origin(self._url) == endpoints.origin(endpoints.OPENAI):
            raise ProviderError(Cause.CREDENTIALS)
        check_key(self._key)
        try:
            client = self._client(seconds)
        except Exception as error:  # Each bad proxy or certificate file raises its own kind.
            raise ProviderError(Cause.SETTINGS, error) from None
        try:
            with client:
                return _text(self._body(client), self.model.max_tokens)
        except openai.APIStatusError as error:
            wait = error.response.headers.get("retry-after")
            raise _failure(error.status_code, error.body, wait) from None
        except openai.APIConnectionError as error:
            raise ProviderError(Cause.UNREACHABLE, error.__cause__) from None

    def _client(self, seconds: float) -> Any:
        url = urlsplit(self._url)
        path = url.path.rstrip("/").removesuffix("/chat/completions")
        direct = dict.fromkeys(("all://", "http://", "https://")) if self._local else None
        return openai.OpenAI(
            api_key=self._key or "none",  # The SDK insists on one; `_headers` leaves it out.
            base_url=f"{url.scheme}://{url.netloc}{path}",
            default_query=dict(parse_qsl(url.query)),
            timeout=seconds,
            max_retries=MAX_ATTEMPTS - 1,
            # Neither a redirect nor a proxy may take a prompt where the user did not send it.
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                mounts=direct,
                event_hooks={"request": [self.before_send], "response": [self._before_retry]},
            ),
        )

    def _before_retry(self, response: Any) -> None:
        if response.status_code == 429:
            response.read()
            try:
                body = response.json()["error"]
            except (ValueError, LookupError, TypeError):
                body = response.text
            if not self.may_retry(_failure(429, body, response.headers.get("retry-after"))):
                response.headers["x-should-retry"] = "false"  # The SDK obeys this header.

    def _headers(self) -> dict[str, Any]:
        """Return the headers to leave out, of those that the SDK takes from the environment."""
        names = [] if self._key else ["Authorization"]
        if not self._trusted:
            names += ["OpenAI-Organization", "OpenAI-Project", *_custom_headers()]
        return dict.fromkeys(names, openai.omit)

    def _body(self, client: Any) -> bytes:
        system = [{"role": "system", "content": self.system}] if self.system else []
        turns = [{"role": each.role, "content": each.text} for each in self.messages]
        schema = {"name": SCHEMA_NAME, "strict": True, "schema": self.schema}
        response_format = {"type": "json_schema", "json_schema": schema}
        body = bytearray()
        with client.chat.completions.with_streaming_response.create(
            model=self.model.name,
            messages=system + turns,
            temperature=openai.omit if self.temperature is None else self.temperature,
            response_format=openai.omit if self.schema is None else response_format,
            extra_headers=self._headers(),
            **{self._limit_parameter: self.model.max_tokens},
        ) as response:
            try:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > _MAX_BYTES or self.is_cancelled:
                        break
            except Exception as error:  # Of the HTTP library, which differs between SDK versions.
                raise ProviderError(Cause.UNREACHABLE, error) from None
        if len(body) > _MAX_BYTES:
            raise ProviderError(Cause.MALFORMED, f"over {_MAX_BYTES >> 20} MiB")
        return bytes(body)


def _custom_headers() -> dict[str, str]:
    lines = (
        line.partition(":") for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").split("\n")
    )
    return {name.strip(): value.strip() for name, colon, value in lines if colon}


def _url_secrets(url: str) -> set[str]:
    parts = urlsplit(url)
    found = {value for _, value in parse_qsl(parts.query)}
    if "@" in parts.netloc:
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        found |= {user, password, b64encode(f"{user}:{password}".encode()).decode()}
    return found


def _failure(status: int, error: object, wait: object = None) -> ProviderError:
    code = None
    if isinstance(error, dict):
        code = f"{error.get('type')} {error.get('code')}"
        error = error.get("message") or error.get("detail") or error
    return http_failure(status, code, str(error or ""), wait)


def _text(body: bytes, max_tokens: int) -> str:
    """Read the reply as plain JSON: the SDK's classes check nothing, and take HTML for a reply."""
    text = body.decode(errors="replace")
    try:
        reply = json.loads(text)
    except ValueError:
        raise ProviderError(Cause.MALFORMED, summary(text) or "an empty body") from None
    match reply:
        case {"choices": [{"finish_reason": "length"}, *_]}:
            raise _cut_off(reply.get("usage"), max_tokens)
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            return _content(message, str(choice.get("finish_reason")))
        case {"error": {"code": int(status)} as error} if 400 <= status < 600:
            raise _failure(status, error)  # Gateways answer 200 before the model has failed.
        case {"error": {"message": detail}} | {"error": str(detail)}:
            raise ProviderError(Cause.MALFORMED, detail)
    raise ProviderError(Cause.MALFORMED, "it has no choice with a message")


def _cut_off(usage: object, max_tokens: int) -> ProviderError:
    """Servers give the reason `length` for a full context too. Only the counts tell which it is."""
    match usage:
        case {"prompt_tokens": int(read), "total_tokens": int(n)} if 0 < n - read < max_tokens:
            return ProviderError(Cause.CONTEXT_FULL, f"after {n:,} tokens with the prompt")
        case {"completion_tokens_details": {"reasoning_tokens": int(spent)}} if spent:
            detail = f"reasoning took {spent:,} of {max_tokens:,} tokens"
            return ProviderError(Cause.TRUNCATED, detail)
    return ProviderError(Cause.TRUNCATED, f"at {max_tokens:,} tokens")


def _content(message: dict[str, Any], finish_reason: str) -> str:
    if message.get("refusal"):
        raise ProviderError(Cause.REFUSED, message["refusal"])
    if finish_reason in _STOP_REASONS:
        raise ProviderError(_STOP_REASONS[finish_reason])
    match message.get("content"):
        case None:
            return ""
        case str(text):
            return text
        case list(parts):
            return "".join(part["text"] for part in parts if part["type"] == "text")
    raise ProviderError(Cause.MALFORMED, "its content is not text")
