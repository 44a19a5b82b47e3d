"""A loopback stand-in for OpenAI's chat completions and Bedrock's Converse, with scripted replies.

    with StandIn([{"sql": "FROM Trace"}, Error(429)]) as server:
        reply(server.model("openai"), prompt)
    server.requests  # the JSON bodies

A request that the documented API would not take, or one too many, fails the test at the end.
"""

import json
import re
import ssl
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from explorer_db.assist.model import Model

_ENDINGS = {
    "openai": {"done": "stop", "cut": "length", "filtered": "content_filter"},
    "bedrock": {"done": "end_turn", "cut": "max_tokens", "filtered": "content_filtered"},
}
_KEYWORDS = {"type", "properties", "required", "additionalProperties", "enum", "anyOf", "items"}
_EXCEPTIONS = {
    400: "ValidationException",
    403: "AccessDeniedException",
    404: "ResourceNotFoundException",
    408: "ModelTimeoutException",
    424: "ModelErrorException",
    429: "ThrottlingException",
    500: "InternalServerException",
    503: "ServiceUnavailableException",
}


@dataclass
class Raw:
    """A response just as given: text, or anything else as JSON."""

    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Reply:
    """A reply that ends `done`, `cut`, `filtered`, or with one of the API's own reasons."""

    text: str
    ending: str = "done"
    usage: dict | None = None

    def raw(self, api):
        ending = _ENDINGS[api].get(self.ending, self.ending)
        if api == "openai":
            message = {"role": "assistant", "content": self.text, "refusal": None}
            choices = [{"index": 0, "message": message, "finish_reason": ending}]
            head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 1}
            return Raw({**head, "model": "stand-in", "choices": choices, "usage": self.usage})
        return Raw(
            {
                "output": {"message": {"role": "assistant", "content": [{"text": self.text}]}},
                "stopReason": ending,
                "usage": {"inputTokens": 1, "outputTokens": 1, "totalTokens": 2},
                "metrics": {"latencyMs": 1},
            }
        )


@dataclass
class Error:
    """An error in the API's own form. It asks for no pause before a retry, to keep tests quick."""

    status: int
    message: str = "It failed."
    code: str | None = None
    retry_after: str = "0"
    type: str = "invalid_request_error"

    def raw(self, api):
        headers = {"Retry-After": self.retry_after}
        if api == "openai":
            error = {"message": self.message, "type": self.type, "param": None, "code": self.code}
            return Raw({"error": error}, self.status, headers)
        headers["x-amzn-ErrorType"] = self.code or _EXCEPTIONS[self.status]
        return Raw({"message": self.message}, self.status, headers)


@dataclass
class Hang:
    """No reply until the stand-in closes; with `trickle`, a space now and then."""

    trickle: bool = False


class StandIn:
    """Plays one item for each request: text, a dict as JSON, `Reply`, `Error`, `Raw` or `Hang`.

    An item may also be a function that makes one of those from the request's body. With
    `certificate`, a PEM file that holds its key too, it serves HTTPS.
    """

    def __init__(self, script=(), certificate=None):
        self.script = list(script)
        self.requests, self.headers, self.paths, self.faults = [], [], [], []
        self.asked = threading.Event()
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.stand_in = self
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self._server.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()
        assert not self.faults, self.faults

    def model(self, provider="openai", name="stand-in", **settings):
        """Return a model that is served here."""
        usual = {"base_url": f"{self.url}/v1"}
        if provider == "bedrock":
            usual = {"base_url": self.url, "region": "us-east-1"}
        return Model(provider, name, **{"timeout": 30, **usual, **settings})

    def options(self, provider="openai"):
        """Return the command line's options for that model."""
        model = self.model(provider)
        named = ["--provider", provider, "--model", model.name, "--base-url", model.base_url]
        return [*named, "--region", model.region] if model.region else named


def _check_turns(roles, texts):
    assert roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], f"Turns of {roles}"
    assert all(isinstance(text, str) and text.strip() for text in texts), "A blank turn"


def _check_schema(schema, keywords):
    """Both APIs take only closed objects with every key required, and only some keywords."""
    assert set(schema) <= _KEYWORDS | keywords, f"Keywords {set(schema)}"
    if schema.get("type") == "object":
        assert schema["additionalProperties"] is False
        assert schema["required"] == list(schema["properties"])
    for each in (*schema.get("properties", {}).values(), *schema.get("anyOf", ())):
        _check_schema(each, keywords)


def _check_openai(body, _headers):
    limits = {"max_tokens", "max_completion_tokens"}
    fields = {"model", "messages", "temperature", "response_format", *limits}
    assert set(body) <= fields, f"Fields {set(body)}"
    if "response_format" in body:
        schema = body["response_format"]["json_schema"]["schema"]
        assert schema["type"] == "object"
        _check_schema(schema, {"maxLength", "pattern", "minItems", "maxItems"})
    assert isinstance(body["model"], str)
    (limit,) = limits & set(body)
    assert body[limit] >= 1
    roles = [each["role"] for each in body["messages"]]
    _check_turns(roles[roles[0] == "system" :], [each["content"] for each in body["messages"]])


def _check_bedrock(body, headers):
    signed = r"AWS4-HMAC-SHA256 Credential=\w+/\d{8}/[\w-]+/bedrock/aws4_request, .+|Bearer .+"
    assert re.fullmatch(signed, headers["Authorization"]), "Not signed for Bedrock"
    fields = {"messages", "system", "inferenceConfig", "outputConfig"}
    assert set(body) <= fields, f"Fields {set(body)}"
    if "outputConfig" in body:
        structure = body["outputConfig"]["textFormat"]["structure"]
        _check_schema(json.loads(structure["jsonSchema"]["schema"]), set())
    assert set(body["inferenceConfig"]) <= {"maxTokens", "temperature", "topP", "stopSequences"}
    blocks = [block for each in body["messages"] for block in each["content"]]
    texts = [block["text"] for block in blocks + body.get("system", [])]
    _check_turns([each["role"] for each in body["messages"]], texts)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        owner = self.server.stand_in
        try:
            api, item = self._take(owner)
        except Exception as error:
            owner.faults.append(f"{self.path}: {error!r}")
            api, item = None, Raw("The stand-in did not expect this.", 418)
        owner.asked.set()
        try:
            if isinstance(item, Hang):
                self._hang(item, owner.closing)
            else:
                self._send(item if isinstance(item, Raw) else item.raw(api))
        except ConnectionError:
            pass  # The client has given up, as some tests mean it to.

    def _take(self, owner):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        owner.requests.append(body)
        owner.headers.append(self.headers)
        owner.paths.append(self.path)
        path = urlsplit(self.path).path
        api = "openai" if path == "/v1/chat/completions" else "bedrock"
        assert api == "openai" or re.fullmatch(r"/model/[^/]+/converse", path), "No such route"
        assert self.headers["Content-Type"] == "application/json"
        (_check_openai if api == "openai" else _check_bedrock)(body, self.headers)
        assert owner.script, "More requests than replies"
        item = owner.script.pop(0)
        item = item(body) if callable(item) else item
        item = json.dumps(item) if isinstance(item, dict) else item
        return api, Reply(item) if isinstance(item, str) else item

    def _send(self, raw):
        is_text = isinstance(raw.body, str)
        body = (raw.body if is_text else json.dumps(raw.body)).encode()
        kind = "text/html" if is_text else "application/json"
        self._begin(raw.status, {"Content-Type": kind, "Content-Length": len(body), **raw.headers})
        self.wfile.write(body)

    def _hang(self, hang, closing):
        if hang.trickle:
            self._begin(200, {"Content-Type": "application/json", "Content-Length": 10**6})
        while not closing.wait(0.02):
            if hang.trickle:
                self.wfile.write(b" ")

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def log_message(self, *_):
        pass
