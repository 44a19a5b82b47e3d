"""What a tool is, and what one call of it works with."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any

import explorer_db
from explorer_db.errors import UsageError, did_you_mean
from explorer_db.server.common.executor import Lane
from explorer_db.server.common.messages import Fields
from explorer_db.server.common.services import BaseServices
from explorer_db.server.mcp.replies import Reply

Schema = Mapping[str, Any]


def argument(kind: str | list[str], description: str) -> Schema:
    """Return the JSON Schema of an argument."""
    return {"type": kind, "description": description}


PROFILE = argument("string", "A name from list_profiles.")
TRACE = argument("string", "Read only the traces with this name or glob.")
OFFSET = argument("integer", "How many to skip: the `next_offset` of a reply that was cut.")


class Call(Fields):
    """A call's arguments, and the server's profiles."""

    def __init__(self, arguments: dict[str, Any], services: BaseServices) -> None:
        super().__init__(arguments)
        self.settings = services.settings
        self.library = services.library
        self.pool = services.pool

    def profile(self, argument: str = "profile") -> AbstractContextManager[explorer_db.Profile]:
        """Lend the profile that an argument names, narrowed to `trace`."""
        return self.pool.lend(self.text(argument), self.optional("trace"))

    @property
    def offset(self) -> int:
        """How many items of the reply's list to skip."""
        if (offset := self.whole("offset") or 0) < 0:
            raise UsageError("`offset` must be 0 or more.")
        return offset


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A tool. With `is_long`, it has the time of a report."""

    name: str
    description: str
    answer: Callable[[Call], Reply]
    required: Mapping[str, Schema] = field(default_factory=dict)
    optional: Mapping[str, Schema] = field(default_factory=dict)
    lane: Lane = Lane.SAVED
    is_long: bool = False

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments."""
        return {
            "type": "object",
            "properties": {**self.required, **self.optional},
            "required": list(self.required),
            "additionalProperties": False,
        }

    def check(self, given: Sequence[str]) -> None:
        """Refuse an unknown argument: to ignore a mistyped `trace` would give a wrong figure."""
        known = [*self.required, *self.optional]
        for name in (name[:100] for name in given if name not in known):
            advice = did_you_mean(name, known) or f" It takes {', '.join(known)}."
            raise UsageError(f"{self.name} has no argument `{name}`.{advice}")
