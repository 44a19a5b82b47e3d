"""The messages that are sent to a language model, and the form that its reply must have."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Schema = Mapping[str, Any]
"""A JSON schema."""

_BOUNDS = ("maxLength", "pattern")


@dataclass(frozen=True)
class Message:
    """One turn of a conversation."""

    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True)
class Prompt:
    """Instructions, then turns that begin and end with the user's, and the reply's `schema`.

    The text must describe the reply too, since most servers do not show a model the schema.
    """

    system: str
    messages: tuple[Message, ...]
    schema: Schema
    temperature: float = 0

    def __str__(self) -> str:
        turns = (f"[{message.role}]\n{message.text}" for message in self.messages)
        return "\n\n".join((f"[system]\n{self.system}", *turns))


def object_schema(properties: Mapping[str, Schema]) -> Schema:
    """Return the only kind of object that strict mode takes: these keys, all, and no others."""
    return {
        "type": "object",
        "properties": dict(properties),
        "required": list(properties),
        "additionalProperties": False,
    }


def without_bounds(schema: Schema) -> Schema:
    """Return a schema that allows any string."""
    rest = {keyword: value for keyword, value in schema.items() if keyword not in _BOUNDS}
    if "properties" in rest:
        rest["properties"] = {k: without_bounds(v) for k, v in rest["properties"].items()}
    if "anyOf" in rest:
        rest["anyOf"] = [without_bounds(each) for each in rest["anyOf"]]
    return rest
