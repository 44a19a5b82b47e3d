"""Amazon Bedrock's Converse API."""

import os
from contextlib import closing
from typing import Any

import boto3
from botocore import exceptions
from botocore.config import Config

from explorer_db.assist import endpoints
from explorer_db.assist.messages import Prompt
from explorer_db.assist.model import Model
from explorer_db.assist.providers.base import MAX_ATTEMPTS, Request, check_key
from explorer_db.assist.providers.errors import Cause, ProviderError, http_failure

_API_KEY = "AWS_BEARER_TOKEN_BEDROCK"
_STOP_REASONS = {
    "max_tokens": Cause.TRUNCATED,
    "model_context_window_exceeded": Cause.TOO_LONG,
    "guardrail_intervened": Cause.FILTERED,
    "content_filtered": Cause.FILTERED,
    "refusal": Cause.REFUSED,
    "malformed_model_output": Cause.SERVER,
}
_REMEDIES = {
    Cause.CREDENTIALS: f"Sign in with the AWS CLI, or set AWS_PROFILE or {_API_KEY}.",
    Cause.SETTINGS: "Check --region, AWS_REGION, AWS_PROFILE and your AWS config file.",
    Cause.DENIED: "Check that the AWS credentials are current, and allow bedrock:InvokeModel "
    "on this model in this region.",
    Cause.NOT_FOUND: "Check --model and --region. Many models need the ID of an inference profile, "
    "which begins with us., eu. or the like.",
    Cause.UNREACHABLE: "Check --region, any --base-url or proxy, and the network.",
}


class ChatRequest(Request):
    """A Converse request, with the credentials that boto3 finds."""

    def __init__(self, model: Model, prompt: Prompt) -> None:
        super().__init__(model, prompt)
        self.secrets = {os.environ.get(_API_KEY, "")}
        self.remedies = _REMEDIES
        self._url = model.base_url or endpoints.configured_url("bedrock")
        self._session: Any = None

    def send(self, seconds: float) -> str:
        try:
            self._session = self._session or self._new_session()
            with closing(self._client(seconds)) as client:
                return _text(client.converse(**self._arguments()))
        except exceptions.ClientError as error:
            detail, http = error.response["Error"], error.response["ResponseMetadata"]
            raise http_failure(
                http["HTTPStatusCode"], detail.get("Code"), str(detail.get("Message") or "")
            ) from None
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
            raise ProviderError(Cause.CREDENTIALS, type(error).__name__) from None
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
        return client

    def _arguments(self) -> dict[str, Any]:
        settings = {"maxTokens": self.model.max_tokens}
        if self.temperature is not None:
            settings["temperature"] = self.temperature
        turns = [{"role": each.role, "content": [{"text": each.text}]} for each in self.messages]
        arguments = {"modelId": self.model.name, "messages": turns, "inferenceConfig": settings}
        return {**arguments, "system": [{"text": self.system}]} if self.system else arguments


def _text(reply: dict[str, Any]) -> str:
    if cause := _STOP_REASONS.get(reply.get("stopReason", "")):
        raise ProviderError(cause)
    match reply:
        case {"output": {"message": {"content": list(blocks)}}}:
            return "".join(block.get("text", "") for block in blocks)
    kind = reply["ResponseMetadata"]["HTTPHeaders"].get("content-type", "")
    raise ProviderError(Cause.MALFORMED, "a web page" if "html" in kind else "it has no message")
