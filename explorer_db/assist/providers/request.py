"""Gets one reply from a provider: within the timeout, and open to Ctrl-C. The SDKs retry."""

import re
import threading
import time
from concurrent.futures import Future, wait
from importlib import import_module

from explorer_db.assist.messages import Prompt
from explorer_db.assist.model import Model
from explorer_db.assist.providers.base import Request, encodable
from explorer_db.assist.providers.errors import Cause, ProviderError, error_message
from explorer_db.assist.providers.redaction import redact
from explorer_db.errors import ModelError, UsageError

_POLL_SECONDS = 0.05
# A shorter "key" is a placeholder such as EMPTY, and hiding it could change the meaning of SQL.
_MIN_KEY_LENGTH = 16
_REASONING = re.compile(r"\A(\s*<(think|thinking|reasoning)>.*?(</\2>|\Z))+", re.DOTALL)
# Some chat templates open the tag themselves, so that the reply only closes it.
_END_OF_REASONING = re.compile(r"^</think>|</think>$", re.MULTILINE)


def reply(model: Model, prompt: Prompt) -> str:
    """Return the model's untrusted reply without its reasoning, or raise `ModelError`."""
    if not isinstance(model, Model):
        raise UsageError('`model` must be a Model, as in explorer_db.Model("openai", "NAME").')
    request = _request(model, prompt)
    outcome = _send_with_timeout(request)
    if isinstance(outcome, str):
        if text := _without_reasoning(outcome):
            keys = (each for each in request.secrets if len(each) >= _MIN_KEY_LENGTH)
            return redact(keys, encodable(text))
        outcome = ProviderError(Cause.EMPTY, "it holds only reasoning" if outcome.strip() else "")
    # Raised outside any handler, so that no SDK's exception, with its headers, is chained to it.
    raise ModelError(encodable(error_message(outcome, model, request.remedies, request.secrets)))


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
    threading.Thread(target=lambda: outcome.set_result(_send(request)), daemon=True).start()
    try:
        while time.monotonic() < deadline:
            if wait([outcome], _POLL_SECONDS).done:
                return outcome.result()
        return ProviderError(Cause.TIMEOUT, f"no reply in {request.model.timeout:g} s")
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
