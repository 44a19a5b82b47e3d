"""Gets one reply from a provider: within the time allowed, with retries, and open to Ctrl-C."""

import re
import threading
import time
from importlib import import_module

from explorer_db.assist.model import Model, Prompt
from explorer_db.assist.providers.base import Request, encodable
from explorer_db.assist.providers.errors import Cause, Failure, without, worded
from explorer_db.errors import ModelError

_PAUSES = (1.0, 3.0)
_WAIT_SECONDS = 0.05
# A shorter "key" is a placeholder such as EMPTY, and hiding it could change the meaning of SQL.
_SHORTEST_KEY = 16
_THOUGHTS = re.compile(r"\A(\s*<(think|thinking|reasoning)>.*?(</\2>|\Z))+", re.DOTALL)
# Some chat templates open the tag themselves, so that the reply only closes it.
_END_OF_THOUGHT = re.compile(r"^</think>|</think>$", re.MULTILINE)


def call(model: Model, prompt: Prompt) -> str:
    """Return the reply without its reasoning, or raise `ModelError`."""
    request = _request(model, prompt)
    outcome = _tried(request)
    if isinstance(outcome, str):
        if text := _answer(outcome):
            keys = (each for each in request.secrets if len(each) >= _SHORTEST_KEY)
            return without(keys, encodable(text))
        outcome = Failure(Cause.EMPTY, "it holds only reasoning" if outcome.strip() else "")
    # Raised outside any handler, so that no SDK's exception, with its headers, is chained to it.
    raise ModelError(encodable(worded(outcome, model, request.remedies, request.secrets)))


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


def _tried(request: Request) -> str | Failure:
    """Try until there is a reply or no hope. The SDKs' own retries know of no deadline."""
    deadline = time.monotonic() + request.model.timeout
    pauses = list(_PAUSES)
    while isinstance(outcome := _once(request, deadline), Failure):
        if outcome.cause is Cause.REJECTED and request.adapt(outcome.said):
            continue
        if outcome.cause not in (Cause.THROTTLED, Cause.SERVER) or not pauses:
            break
        usual = pauses.pop(0)
        pause = usual if outcome.pause is None else outcome.pause
        if time.monotonic() + pause >= deadline:
            break
        time.sleep(pause)
    return outcome


def _once(request: Request, deadline: float) -> str | Failure:
    """Send from a thread: an SDK's time-out bounds each read, but not a trickle or a look-up."""
    outcomes: list[str | Failure] = []
    done = threading.Event()

    def send(seconds: float) -> None:
        try:
            outcomes.append(request.send(seconds))
        except Failure as failure:
            outcomes.append(failure)
        except Exception as error:  # The SDKs' parsers raise anything at a body of the wrong shape.
            outcomes.append(Failure(Cause.MALFORMED, f"{type(error).__name__}: {error}"))
        done.set()

    if (left := deadline - time.monotonic()) > 0:
        # The SDK's time-out comes later than ours, and only ends a thread that was given up.
        threading.Thread(target=send, args=(left + 1,), daemon=True).start()
    while time.monotonic() < deadline:
        if done.wait(_WAIT_SECONDS):
            return outcomes[0]
    return Failure(Cause.SLOW, f"no reply in {request.model.timeout:g} s")


def _answer(text: str) -> str:
    if thoughts := _THOUGHTS.match(text):
        return text[thoughts.end() :].strip()
    return _END_OF_THOUGHT.split(text, maxsplit=1)[-1].strip()
