"""The messages that are sent to a language model."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Message:
    """One turn of a conversation."""

    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True)
class Prompt:
    """All that a model is sent: instructions, then turns that begin and end with the user's."""

    system: str
    messages: tuple[Message, ...]

    def __str__(self) -> str:
        turns = (f"[{message.role}]\n{message.text}" for message in self.messages)
        return "\n\n".join((f"[system]\n{self.system}", *turns))
