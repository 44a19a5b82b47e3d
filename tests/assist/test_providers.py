"""Both providers, through their real SDKs, against a stand-in on loopback."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from base64 import b64encode
from hashlib import sha1
from itertools import count
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from explorer_db.assist import endpoints
from explorer_db.assist.messages import Message, Prompt, object_schema
from explorer_db.assist.model import PROVIDERS
from explorer_db.assist.providers.request import reply
from explorer_db.errors import ModelError, StoppedError
from explorer_db.query.limits import Cancellation
from tests.assist.certificates import self_signed
from tests.assist.standins import Error, Hang, Raw, Reply, StandIn

TURNS = (Message("user", "Why?"), Message("assistant", "So."), Message("user", "Größe?"))
SCHEMA = object_schema({"text": {"type": "string", "maxLength": 99}})
PROMPT = Prompt("Be brief.", TURNS, SCHEMA)
JSON = '{"text": "So"}'
PAGE = "<html><head><title>Sign in</title></head><body>" + "x" * 5000
both = pytest.mark.parametrize("provider", PROVIDERS)


@pytest.fixture
def server():
    with StandIn() as stand_in:
        yield stand_in


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """Record the SDKs' backoff, and skip it."""
    recorded = []
    monkeypatch.setattr(time, "sleep", recorded.append)
    return recorded


def answer(server, provider, *script, **settings):
    server.script = [{"text": each} if isinstance(each, str) else each for each in script]
    return reply(server.model(provider, **settings), PROMPT)["text"]


def failure(server, provider, *script, **settings):
    """Return the message, having checked what holds for all: one short line, nothing chained."""
    with pytest.raises(ModelError) as caught:
        answer(server, provider, *script, **settings)
    message = str(caught.value)
    assert not server.script
    assert message.isprintable()
    assert len(message) < 600
    assert caught.value.__cause__ is caught.value.__context__ is None
    assert "".join(traceback.format_exception(caught.value)).count("Traceback") == 1
    return message


def chat(message):
    return Raw({"choices": [{"message": message, "finish_reason": "stop"}]})


def usage(written, reasoning=0):
    counts = {"prompt_tokens": 4000, "completion_tokens": written, "total_tokens": 4000 + written}
    return {**counts, "completion_tokens_details": {"reasoning_tokens": reasoning}}


def test_a_chat_completion_is_asked_for_as_documented(server):
    assert answer(server, "openai", "Yes.", max_tokens=7) == "Yes."
    turns = [{"role": each.role, "content": each.text} for each in TURNS]
    messages = [{"role": "system", "content": "Be brief."}, *turns]
    schema = {"name": "reply", "strict": True, "schema": SCHEMA}
    assert server.requests == [
        {
            "model": "stand-in",
            "messages": messages,
            "max_tokens": 7,
            "temperature": 0,
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
    ]
    assert server.headers[0]["Authorization"] == f"Bearer {os.environ['OPENAI_API_KEY']}"


def test_converse_is_asked_for_as_documented(server):
    name = "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.model-v1:0"
    assert answer(server, "bedrock", "Yes.", name=name, region="eu-west-1", max_tokens=7) == "Yes."
    assert server.paths == [f"/model/{quote(name, safe='')}/converse"]
    schema = {"name": "reply", "schema": json.dumps(object_schema({"text": {"type": "string"}}))}
    assert server.requests[0] == {
        "outputConfig": {
            "textFormat": {"type": "json_schema", "structure": {"jsonSchema": schema}}
        },
        "system": [{"text": "Be brief."}],
        "messages": [{"role": each.role, "content": [{"text": each.text}]} for each in TURNS],
        "inferenceConfig": {"maxTokens": 7, "temperature": 0},
    }
    assert "/eu-west-1/bedrock/" in server.headers[0]["Authorization"]


@both
def test_text_that_is_not_unicode_is_replaced_both_ways(server, provider):
    server.script = [{"text": "a\ud800b"}]
    prompt = Prompt("", (Message("user", "c\udcffd"),), SCHEMA)
    assert reply(server.model(provider), prompt) == {"text": "a?b"}
    assert "c?d" in str(server.requests[0])


@both
@pytest.mark.parametrize(
    ("item", "cause", "remedy"),
    [
        (Error(403, "Not you."), "denied access (HTTP 403: Not you)", "Check"),
        (Error(404), "was not found", "--model"),
        (Error(400, "Input is too long for requested model."), "too small a context", "longer"),
        (Error(400, "Odd\n\x1b[2J" + "x" * 10**5), "rejected the request", "chat model"),
        (Reply(JSON, "cut"), "cut off", "Raise --max-tokens"),
        (Reply(JSON, "filtered"), "content filter", "Reword"),
        (Reply(" \n"), "empty reply", "Try again"),
        (
            Reply(f"Sure: {JSON}"),
            "the JSON that was asked for (it wrote: Sure",
            "structured output",
        ),
        (Raw(PAGE), "not a reply of this API (a web page", "proxy"),
        (Raw({}), "not a reply of this API", "--base-url"),
        (Raw([1]), "not a reply of this API", "--base-url"),
        (Raw("", 307, {"Location": "/elsewhere"}), "redirected", "--base-url"),
    ],
)
def test_a_failure_names_the_model_the_cause_and_the_remedy(server, provider, item, cause, remedy):
    message = failure(server, provider, item)
    assert message.startswith(f"The model stand-in ({provider} at {server.url}) ")
    assert remedy in message.partition(cause)[2]


@pytest.mark.parametrize(
    ("provider", "item", "expected"),
    [
        ("openai", Error(401), "Check OPENAI_API_KEY"),
        ("openai", Error(400, code="context_length_exceeded"), "longer context"),
        (
            "openai",
            Error(400, "'max_tokens' is too large: maximum context length 9"),
            "context for",
        ),
        ("openai", Error(400, "max_tokens is too large: 99999."), "so long a reply"),
        ("openai", Error(400, code="content_filter"), "content filter"),
        ("openai", Raw({"error": "model 'x' not found"}, 404), "model 'x' not found"),
        ("openai", Raw({"detail": "Not Found"}, 404), "ends in /v1"),
        ("openai", Raw(PAGE, 403), "(HTTP 403: a web page, Sign in)"),
        ("openai", Raw({"error": {"code": 402, "message": "Pay."}}), "billing"),
        ("openai", Raw({"error": "Unexpected endpoint."}), "Unexpected endpoint"),
        ("openai", Raw({"choices": []}), "no choice"),
        ("openai", Raw(" " * (2**24 + 1)), "over 16 MiB"),
        ("openai", chat({"content": 5}), "not text"),
        ("openai", chat({"content": None, "refusal": "I won't."}), "refused to answer (I won't)"),
        ("openai", chat({"content": None, "reasoning_content": "Hm."}), "empty reply"),
        ("openai", Reply("<think>SELECT 1"), "only reasoning"),
        ("bedrock", Error(403), "bedrock:InvokeModel"),
        ("bedrock", Error(400, "The provided model identifier is invalid."), "was not found"),
        ("bedrock", Error(400, "on-demand throughput isn't supported"), "inference profile"),
        ("bedrock", Reply(JSON, "guardrail_intervened"), "content filter or guardrail"),
        ("bedrock", Reply(JSON, "model_context_window_exceeded"), "ran out of context"),
        ("bedrock", Reply(JSON, "malformed_model_output"), "stop reason malformed_model_output"),
        ("bedrock", Error(400, "The maximum tokens you requested exceeds"), "Lower --max-tokens"),
        ("bedrock", Error(404, "Model use case details have not been submitted"), "denied access"),
        ("bedrock", Error(403, "Signature expired: 20260101T000000Z is now earlier"), "clock"),
        ("bedrock", Error(429, "Too many tokens per day, please wait"), "used up its quota"),
        ("bedrock", Error(400, code="ServiceQuotaExceededException"), "used up its quota"),
        ("openai", Error(429, code="insufficient_quota"), "used up its quota"),
        ("openai", Error(429, code="credit_balance_exhausted"), "used up its quota"),
        ("openai", Error(429, code="a_new_limit", type="insufficient_quota"), "used up its quota"),
        ("openai", Error(429, "Request too large for m on tokens per min"), "Lower --max-tokens"),
        ("openai", Error(401, "Your API key has expired."), "OPENAI_API_KEY to a new key"),
        ("openai", Error(400, "flagged as potentially violating our usage policy"), "filter"),
        ("openai", Error(400, "max_tokens or model output limit was reached"), "Raise --max-tok"),
        ("openai", Reply("", "cut", usage(2048, 2048)), "(reasoning took 2,048 of 2,048 tokens)"),
        ("openai", Reply("{", "cut", usage(2048)), "(at 2,048 tokens). Raise --max-tokens"),
        ("openai", Reply("{", "cut", usage(96)), "out of context before the end of its reply"),
        ("openai", Reply('{"text": "So", "gain": "9%"}'), "did not reply in the JSON"),
        ("openai", Reply('{"text": 5}'), "did not reply in the JSON"),
        ("openai", Reply('{"text": "Cut o'), "did not reply in the JSON"),
        ("openai", Reply('{"text":' * 20_000), "did not reply in the JSON"),
    ],
)
def test_each_servers_own_failures_are_understood(server, provider, item, expected):
    assert expected in failure(server, provider, item)


@pytest.mark.parametrize(
    ("provider", "item", "expected"),
    [
        ("openai", Error(408), "timed out (HTTP 408: It failed). Raise --model-timeout"),
        ("bedrock", Error(408), "timed out (HTTP 408: It failed). Raise --model-timeout"),
        ("openai", Raw("{", headers={"Content-Length": 99}), "cannot be reached"),
        ("bedrock", Raw("{", headers={"Content-Length": 99}), "cannot be reached"),
        ("openai", Error(500, "the request exceeds the available context size"), "context for"),
        ("bedrock", Error(429, code="ModelNotReadyException"), "server error"),
        ("bedrock", Error(403, code="ExpiredTokenException"), "Sign in again with `aws sso login`"),
    ],
)
def test_a_failure_that_an_sdk_may_retry_keeps_its_cause(server, provider, item, expected):
    with pytest.raises(ModelError) as caught:
        answer(server, provider, *[item] * 3)
    assert expected in str(caught.value)


@both
def test_throttling_and_server_errors_are_tried_three_times(server, provider):
    assert answer(server, provider, Error(429), Error(503), "Yes.") == "Yes."
    assert "is throttling" in failure(server, provider, *[Error(429)] * 3)
    assert "server error (HTTP 500" in failure(server, provider, *[Error(500)] * 3)


def test_openai_waits_as_long_as_the_server_asks(server, pauses):
    answer(server, "openai", Error(429, retry_after="7"), "Yes.")
    assert pauses == [pytest.approx(7, abs=1)]
    too_long = failure(server, "openai", Error(429, retry_after="3600"))
    assert "is throttling requests (HTTP 429, retry after 3600 s" in too_long


@both
def test_a_timeout_in_the_pause_after_throttling_blames_the_throttling(
    server, provider, monkeypatch
):
    paused, ended = threading.Event(), threading.Event()
    monkeypatch.setattr(time, "sleep", lambda _: paused.set() or ended.wait(30))
    clock = SimpleNamespace(monotonic=lambda: 99 if paused.is_set() else 0)
    monkeypatch.setattr("explorer_db.assist.providers.request.time", clock)
    assert "is throttling" in failure(server, provider, Error(429, retry_after="50"))
    ended.set()


@both
def test_no_retry_is_sent_after_ctrl_c(server, provider, monkeypatch):
    interrupted, senders = threading.Event(), []

    def pause(_):
        if not senders:
            senders.append(threading.current_thread())
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            interrupted.wait(30)

    monkeypatch.setattr(time, "sleep", pause)
    with pytest.raises(KeyboardInterrupt):
        answer(server, provider, Error(503), "Too late.")
    interrupted.set()
    senders[0].join(30)
    assert server.script == [{"text": "Too late."}]


@both
@pytest.mark.parametrize("trickle", [False, True])
def test_the_timeout_bounds_the_whole_wait(server, provider, trickle, monkeypatch):
    # The clock stands still until the request arrives, however long the SDK takes to start.
    ticks = count(step=0.1)
    clock = SimpleNamespace(monotonic=lambda: next(ticks) if server.asked.is_set() else 0)
    monkeypatch.setattr("explorer_db.assist.providers.request.time", clock)
    server.script = [Hang(trickle)]
    with pytest.raises(ModelError, match=r"timed out \(no reply in 0.4 s\). Raise --model-timeout"):
        reply(server.model(provider, timeout=0.4), PROMPT)
    assert server.asked.is_set()


@both
def test_ctrl_c_interrupts_the_wait(server, provider):
    def interrupt(_):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return Hang()

    with pytest.raises(KeyboardInterrupt):
        answer(server, provider, interrupt)


def test_a_cancelled_caller_waits_no_longer_and_sends_no_more(server):
    with Cancellation() as cancellation:
        for _ in range(2):
            with pytest.raises(StoppedError, match="cancelled"):
                answer(server, "openai", lambda _: cancellation.cancel() or Hang())
    assert len(server.requests) == 1


@both
def test_a_server_that_is_down_cannot_be_reached(provider):
    with StandIn() as server:
        pass
    assert "cannot be reached" in failure(server, provider)


def test_a_model_that_rejects_the_usual_settings_is_asked_without_them(server):
    complaints = [
        "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        "Unsupported value: 'temperature' does not support 0 with this model.",
        "System role not supported",
        "Invalid parameter: 'response_format' of type 'json_schema' is not supported",
    ]
    assert answer(server, "openai", *[Error(400, each) for each in complaints], "Yes.") == "Yes."
    last = server.requests[-1]
    assert set(last) == {"model", "messages", "max_completion_tokens"}
    assert last["messages"][0] == {"role": "user", "content": "Be brief.\n\nWhy?"}


def test_a_bedrock_model_may_take_no_system_prompt_temperature_or_schema(server):
    lacks = ("system", "temperature", "the outputConfig field")
    errors = [Error(400, f"This model doesn't support {each}.") for each in lacks]
    assert answer(server, "bedrock", *errors, Reply(f"```json\n{JSON}\n```")) == "So"
    last = server.requests[-1]
    assert set(last) == {"messages", "inferenceConfig"}
    assert last["inferenceConfig"] == {"maxTokens": 2048}
    assert last["messages"][0]["content"] == [{"text": "Be brief.\n\nWhy?"}]


def test_a_complaint_that_remains_is_reported(server):
    assert "rejected" in failure(server, "openai", *[Error(400, "Bad temperature.")] * 2)


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (Reply(f'<think>\n{{"text": "No"}}\n</think>\n\n{JSON}'), "So"),
        (Reply(f"Hm?\n</think>\n{JSON}"), "So"),
        (Reply(f"<reasoning>Hm.</reasoning>{JSON}"), "So"),
        ("SELECT '<think>a</think>'", "SELECT '<think>a</think>'"),
        (chat({"content": [{"type": "thinking"}, {"type": "text", "text": JSON}]}), "So"),
    ],
)
def test_reasoning_is_left_out(server, item, expected):
    assert answer(server, "openai", item) == expected


def test_bedrocks_reasoning_blocks_are_left_out(server):
    item = Reply(JSON).raw("bedrock")
    thought = {"reasoningContent": {"reasoningText": {"text": "Hm."}}}
    item.body["output"]["message"]["content"].insert(0, thought)
    assert answer(server, "bedrock", item) == "So"


@pytest.mark.parametrize(("provider", "package"), [("bedrock", "boto3"), ("openai", "openai")])
def test_a_missing_sdk_names_the_extra(server, monkeypatch, provider, package):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, f"explorer_db.assist.providers.{provider}", raising=False)
    with pytest.raises(
        ModelError, match=rf"needs the package {package}.*pip install .\.\[assist\]"
    ):
        answer(server, provider)


def test_naming_a_model_imports_no_sdk():
    code = (
        "import sys; from explorer_db.assist.model import Model; str(Model('bedrock', 'm'));"
        "print({'boto3', 'botocore', 'openai'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_only_openai_itself_needs_a_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert answer(server, "openai", "Yes.") == "Yes."
    assert "Authorization" not in server.headers[0]
    assert "No key was sent. Set OPENAI_API_KEY" in failure(server, "openai", Error(401))
    monkeypatch.setattr(endpoints, "OPENAI", f"{server.url}/v1")
    assert "no usable credentials. Set OPENAI_API_KEY" in failure(server, "openai", base_url=None)


def test_the_key_goes_only_to_the_remote_endpoint_that_it_is_set_for(server, monkeypatch):
    monkeypatch.setattr(endpoints, "is_local", lambda _: False)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "admin-key")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: gateway-key")
    assert "set OPENAI_BASE_URL to this endpoint" in failure(server, "openai", Error(401))
    assert not any(
        n in server.headers[0] for n in ("Authorization", "OpenAI-Organization", "X-Key")
    )
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    answer(server, "openai", "Yes.", base_url=None)
    assert server.headers[1]["Authorization"] == f"Bearer {os.environ['OPENAI_API_KEY']}"


def test_a_key_is_trimmed_and_a_broken_one_is_not_shown(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", " first-half\n")
    answer(server, "openai", "Yes.")
    assert server.headers[0]["Authorization"] == "Bearer first-half"
    for provider, name in (("openai", "OPENAI_API_KEY"), ("bedrock", "AWS_BEARER_TOKEN_BEDROCK")):
        monkeypatch.setenv(name, "first-half\nsecond-half")
        message = failure(server, provider)
        assert "no usable credentials" in message
        assert "half" not in message


def test_bedrock_says_what_is_not_set(server, monkeypatch):
    assert "no region is set" in failure(server, "bedrock", region=None)
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    assert "PartialCredentialsError" in failure(server, "bedrock", region=None)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert "no usable credentials. Sign in" in failure(server, "bedrock")
    monkeypatch.setenv("AWS_PROFILE", "absent")
    assert "(absent) could not be found" in failure(server, "bedrock")


def test_an_expired_sso_session_says_how_to_sign_in(server, monkeypatch, tmp_path):
    (config := tmp_path / "config").write_text(
        "[profile p]\nsso_session = s\nsso_account_id = 1\nsso_role_name = r\n"
        f"[sso-session s]\nsso_region = us-east-1\nsso_start_url = {server.url}\n"
    )
    token = {"accessToken": "old", "expiresAt": "2020-01-01T00:00:00Z"}
    (tmp_path / f"{sha1(b's').hexdigest()}.json").write_text(json.dumps(token))
    monkeypatch.setattr("botocore.tokens.SSOTokenProvider._SSO_TOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(config))
    monkeypatch.setenv("AWS_PROFILE", "p")
    expected = "expired credentials (TokenRetrievalError). Sign in again with `aws sso login`"
    assert expected in failure(server, "bedrock")


def test_bedrock_takes_an_api_key(certificate, monkeypatch):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "dummy-token")
    with StandIn(certificate=certificate) as server:
        assert "dummy" not in failure(server, "bedrock", Error(403, "No such key: dummy-token"))
        expired = failure(server, "bedrock", Error(403, "Bearer Token has expired"))
    assert "Set AWS_BEARER_TOKEN_BEDROCK to a new key" in expired
    assert server.headers[0]["Authorization"] == "Bearer dummy-token"


@both
def test_only_a_trusted_certificate_is_sent_a_prompt(certificate, tmp_path, provider):
    with StandIn(certificate=certificate) as server:
        assert answer(server, provider, "Yes.") == "Yes."
    with StandIn(certificate=self_signed(tmp_path / "other.pem")) as server:
        assert "certificate verify failed" in failure(server, provider)
    assert not server.requests


def test_a_missing_certificate_file_is_a_fault_of_the_settings(server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    assert "SSL_CERT_FILE" in failure(server, "openai").partition("is not set up")[2]


@pytest.mark.parametrize(
    ("provider", "name"),
    [("openai", "OPENAI_API_KEY"), ("bedrock", "AWS_SESSION_TOKEN")],
)
def test_an_echoed_key_is_hidden(server, provider, name):
    key = os.environ[name]
    echo = f"{key} {quote(key, safe='')} sk-dummy***89 {'x' * 245} {key}"
    message = failure(server, provider, Error(403, echo))
    assert "[hidden] [hidden] [hidden]" in message
    assert "dum" not in message
    assert answer(server, provider, f"SELECT '{key}'") == "SELECT '[hidden]'"


def test_a_placeholder_key_does_not_change_a_reply(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "EMPTY")
    assert answer(server, "openai", "SELECT 'EMPTY'") == "SELECT 'EMPTY'"


def test_a_urls_password_and_query_are_used_and_never_shown(server):
    url = server.url.replace("//", "//alice:open%2Fsesame@") + "/v1/?key=swordfish"
    basic = b64encode(b"alice:open/sesame").decode()
    message = failure(server, "openai", Error(401, f"{url} open/sesame {basic}"), base_url=url)
    assert server.paths == ["/v1/chat/completions?key=swordfish"]
    assert server.headers[0]["Authorization"] == f"Basic {basic}"
    assert not any(each in message for each in ("alice", "sesame", "swordfish", basic))


def test_the_whole_route_may_be_given_as_the_base_url(server):
    assert answer(server, "openai", "Yes.", base_url=f"{server.url}/v1/chat/completions") == "Yes."


@both
def test_a_prompt_for_this_machine_goes_through_no_proxy(server, monkeypatch, provider):
    with StandIn() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        assert answer(server, provider, "Yes.") == "Yes."
    assert not proxy.requests
