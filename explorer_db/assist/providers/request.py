"""Gets one reply from a provider: within the timeout, and open to Ctrl-C. The SDKs retry."""

import json
import math
import re
import threading
import time
from concurrent.futures import Future, wait
from importlib import import_module
from typing import Any

from explorer_db.assist.messages import Prompt, Schema, without_bounds
from explorer_db.assist.model import Model
from explorer_db.assist.providers.base import Request, encodable
from explorer_db.assist.providers.errors import Cause, ProviderError, error_message
from explorer_db.assist.providers.redaction import redact
from explorer_db.errors import ModelError, UsageError
from explorer_db.query.limits import Deadline

_POLL_SECONDS = 0.05
# A shorter "key" is a placeholder such as EMPTY, and hiding it could change the meaning of SQL.
_MIN_KEY_LENGTH = 16
_REASONING = re.compile(r"\A(\s*<(think|thinking|reasoning)>.*?(</\2>|\Z))+", re.DOTALL)
# Some chat templates open the tag themselves, so that the reply only closes it.
_END_OF_REASONING = re.compile(r"^</think>|</think>$", re.MULTILINE)
# A model that has no structured output may put its JSON in a code fence.
_FENCE = re.compile(r"\A```(json)?|```\Z")


def reply(model: Model, prompt: Prompt) -> dict[str, Any]:
    """Return the model's untrusted reply, which fits the prompt's schema, or raise `ModelError`.

    The caller checks lengths. Some servers ignore the bounds on a string, and others end it there
    in the middle of a word, so a string of that very length is not whole.
    """
    if not isinstance(model, Model):
        raise UsageError('`model` must be a Model, as in explorer_db.Model("openai", "NAME").')
    request = _request(model, prompt)
    outcome = _send_with_timeout(request)
    parsed = _parse(outcome, prompt.schema, request) if isinstance(outcome, str) else outcome
    if isinstance(parsed, dict):
        return parsed
    # Raised outside any handler, so that no SDK's exception, with its headers, is chained to it.
    raise ModelError(encodable(error_message(parsed, model, request.remedies, request.secrets)))


def _parse(whole: str, schema: Schema, request: Request) -> dict[str, Any] | ProviderError:
    from jsonschema import Draft202012Validator  # It is in the same extra as the SDKs.

    if not (text := _without_reasoning(whole)):
        return ProviderError(Cause.EMPTY, "it holds only reasoning" if whole.strip() else "")
    keys = [each for each in request.secrets if len(each) >= _MIN_KEY_LENGTH]

    def cleaned(found: dict[str, Any]) -> dict[str, Any]:
        return {k: redact(keys, encodable(v)) if type(v) is str else v for k, v in found.items()}

    try:
        value: dict[str, Any] = json.loads(_FENCE.sub("", text), object_hook=cleaned)
        if Draft202012Validator(without_bounds(schema)).is_valid(value):
            return value
    except (ValueError, RecursionError):
        pass
    return ProviderError(Cause.INVALID, f"it wrote: {text}")


def _request(model: Model, prompt: Prompt) -> Request:
    try:
        provider = import_module(f"explorer_db.assist.providers.{model.provider}")
    except ImportError as error:
        raise ModelError(
            f"The provider {model.provider} needs the package {error.name}. "
            "In the project's folder, run: pip install '.[assist]'"
        ) from None
    request: Request = provider.ChatRequest(model, prompt)
    return request


def _send_with_timeout(request: Request) -> str | ProviderError:
    """Send from a thread: an SDK's timeout bounds each read, but not its retries or a look-up."""
    outcome: Future[str | ProviderError] = Future()
    deadline = time.monotonic() + request.model.timeout
    caller = Deadline(math.inf)  # After the viewer's Cancel, nothing more is sent.
    caller.check()
    threading.Thread(target=lambda: outcome.set_result(_send(request)), daemon=True).start()
    try:
        while time.monotonic() < deadline:
            caller.check()
            if wait([outcome], _POLL_SECONDS).done:
                return outcome.result()
        timeout = ProviderError(Cause.TIMEOUT, f"no reply in {request.model.timeout:g} s")
        return request.throttling or timeout
    finally:
        request.is_cancelled = True


def _send(request: Request) -> str | ProviderError:
    """Send the request, and again without each setting that the model rejects."""
    while True:
        try:
            # The SDK's timeout comes later than ours, and only ends a thread that was abandoned.
            return request.send(request.model.timeout + 1)
        except ProviderError as error:
            if error.cause is not Cause.REJECTED or not request.adapt(error.detail):
                return error
        except Exception as error:  # The SDKs' parsers raise anything at a body of the wrong shape.
            return ProviderError(Cause.MALFORMED, f"{type(error).__name__}: {error}")


def _without_reasoning(text: str) -> str:
    if reasoning := _REASONING.match(text):
        return text[reasoning.end() :].strip()
    return _END_OF_REASONING.split(text, maxsplit=1)[-1].strip()
