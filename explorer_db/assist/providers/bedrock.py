"""Amazon Bedrock's Converse API."""

import json
import os
from contextlib import closing
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from explorer_db.assist import endpoints
from explorer_db.assist.messages import Prompt, without_bounds
from explorer_db.assist.model import Model
from explorer_db.assist.providers.base import MAX_ATTEMPTS, SCHEMA_NAME, Request, check_key
from explorer_db.assist.providers.errors import Cause, ProviderError, http_failure

_API_KEY = "AWS_BEARER_TOKEN_BEDROCK"
_STOP_REASONS = {
    "max_tokens": Cause.TRUNCATED,
    "model_context_window_exceeded": Cause.CONTEXT_FULL,
    "guardrail_intervened": Cause.FILTERED,
    "content_filtered": Cause.FILTERED,
    "refusal": Cause.REFUSED,  # Anthropic's own, which Converse does not document.
}
_SIGNED_OUT = (
    exceptions.LoginRefreshRequired,
    exceptions.SSOTokenLoadError,
    exceptions.TokenRetrievalError,
    exceptions.UnauthorizedSSOTokenError,
)
_REMEDIES = {
    Cause.CREDENTIALS: f"Sign in with the AWS CLI, or set AWS_PROFILE or {_API_KEY}.",
    Cause.EXPIRED: "Sign in again with `aws sso login` or `aws login`, or renew the keys and "
    "AWS_SESSION_TOKEN.",
    Cause.SETTINGS: "Check --region, AWS_REGION, AWS_PROFILE and your AWS config file.",
    Cause.DENIED: "Check that the AWS credentials allow bedrock:InvokeModel, and that the account "
    "has access to this model in this region.",
    Cause.NOT_FOUND: "Check --model and --region. Many models need the ID of an inference profile, "
    "which begins with us., eu. or the like.",
    Cause.UNREACHABLE: "Check --region, any --base-url or proxy, and the network.",
}


class ChatRequest(Request):
    """A Converse request, with the credentials that boto3 finds."""

    def __init__(self, model: Model, prompt: Prompt) -> None:
        super().__init__(model, prompt)
        self.secrets = {os.environ.get(_API_KEY, "")}
        self.remedies = dict(_REMEDIES)
        if os.environ.get(_API_KEY):
            self.remedies[Cause.EXPIRED] = f"Set {_API_KEY} to a new key, or unset it."
        self._url = model.base_url or endpoints.configured_url("bedrock")
        self._session: Any = None

    def send(self, seconds: float) -> str:
        try:
            self._session = self._session or self._new_session()
            with closing(self._client(seconds)) as client:
                return _text(client.converse(**self._arguments()))
        except exceptions.ClientError as error:
            raise _failure(error.response) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            raise ProviderError(Cause.UNREACHABLE, error.kwargs.get("error") or error) from None
        except exceptions.BotoCoreError as error:
            raise ProviderError(Cause.SETTINGS, error) from None

    def _new_session(self) -> Any:
        session = boto3.Session(region_name=self.model.region or endpoints.configured_region())
        if not session.region_name:
            raise ProviderError(Cause.SETTINGS, "no region is set")
        if key := os.environ.get(_API_KEY):
            check_key(key)
            return session
        try:
            found = session.get_credentials()
            keys = found and found.get_frozen_credentials()
        except Exception as error:
            # Its text may be the output of a credential process, and we know no secret to hide.
            is_expired = isinstance(error, _SIGNED_OUT) or "expired" in str(error).lower()
            cause = Cause.EXPIRED if is_expired else Cause.CREDENTIALS
            raise ProviderError(cause, type(error).__name__) from None
        if not keys:
            raise ProviderError(Cause.CREDENTIALS)
        self.secrets = self.secrets | {keys.access_key, keys.secret_key, keys.token or ""}
        return session

    def _client(self, seconds: float) -> Any:
        config = Config(
            connect_timeout=seconds,
            read_timeout=seconds,
            retries={"mode": "standard", "total_max_attempts": MAX_ATTEMPTS},
            proxies={} if self._url and endpoints.is_local(self._url) else None,
        )
        client = self._session.client("bedrock-runtime", endpoint_url=self._url, config=config)
        client.meta.events.register("before-send", self.before_send)
        client.meta.events.register("needs-retry", self._before_retry)
        return client

    def _before_retry(self, response: tuple[Any, dict[str, Any]] | None, **_: object) -> None:
        if response and response[0].status_code == 429:
            error = _failure(response[1])
            if not self.may_retry(error):
                raise error

    def _arguments(self) -> dict[str, Any]:
        settings: dict[str, float] = {"maxTokens": self.model.max_tokens}
        if self.temperature is not None:
            settings["temperature"] = self.temperature
        turns = [{"role": each.role, "content": [{"text": each.text}]} for each in self.messages]
        arguments = {"modelId": self.model.name, "messages": turns, "inferenceConfig": settings}
        if self.schema is not None:
            # Bedrock rejects a schema that bounds a string, and takes the schema as text.
            schema = {"name": SCHEMA_NAME, "schema": json.dumps(without_bounds(self.schema))}
            text_format = {"type": "json_schema", "structure": {"jsonSchema": schema}}
            arguments["outputConfig"] = {"textFormat": text_format}
        return {**arguments, "system": [{"text": self.system}]} if self.system else arguments


def _failure(response: dict[str, Any]) -> ProviderError:
    error, status = response["Error"], response["ResponseMetadata"]["HTTPStatusCode"]
    return http_failure(status, error.get("Code"), str(error.get("Message") or ""))


def _text(reply: dict[str, Any]) -> str:
    if (reason := reply.get("stopReason")) not in (None, "end_turn"):
        raise ProviderError(_STOP_REASONS.get(reason, Cause.INVALID), f"stop reason {reason}")
    match reply:
        case {"output": {"message": {"content": list(blocks)}}}:
            return "".join(block.get("text", "") for block in blocks)
    kind = reply["ResponseMetadata"]["HTTPHeaders"].get("content-type", "")
    raise ProviderError(Cause.MALFORMED, "a web page" if "html" in kind else "it has no message")
