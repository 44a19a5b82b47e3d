"""What a tool is, and the arguments that several tools take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import ConfigDict, Field
from pydantic.json_schema import GenerateJsonSchema

from explorer_db.api.served_profiles import Registry
from explorer_db.errors import ExplorerError
from explorer_db.server.common.executor import WorkQueue
from explorer_db.server.common.services import BaseServices
from explorer_db.server.common.validation import (
    Integer,
    Offset,
    RequestModel,
    Text,
    Timestamp,
    Where,
    must_be,
)
from explorer_db.server.mcp.replies import Reply

MAX_TOP = 100
PROFILE_HELP = "A name from list_profiles."
ProfileName = Annotated[Text, Field(description=PROFILE_HELP)]
TraceName = Annotated[
    Text | None, Field(description="Read only the traces with this name or glob.")
]
TagFilter = Annotated[
    Where | None, Field(description='Read only the traces with these tags, as in {"n": "512"}.')
]
Start = Annotated[Timestamp | None, Field(description="The start of a window, in nanoseconds.")]
End = Annotated[Timestamp | None, Field(description="Its end.")]
Execution = Annotated[Integer | None, Field(description="Only this execution, counted from 0.")]
Kernel = Annotated[
    bool, Field(description="Only the kernel, without the runtime's set-up and wind-down.")
]
Region = Annotated[Text | None, Field(description="Only this NKI region, kernel or call site.")]
Top = Annotated[Integer, Field(ge=1, le=MAX_TOP), must_be(f"a whole number from 1 to {MAX_TOP}")]


class Arguments(RequestModel):
    """An unknown argument is refused: to ignore a mistyped `trace` would give a wrong figure."""

    model_config = ConfigDict(extra="forbid")

    offset: Offset = Field(
        0, description="How many to skip: the `next_offset` of a reply that was cut."
    )

    def to_load(self, registry: Registry) -> list[str]:
        """Return the names of the profiles to load before the tool runs."""
        return [name for key in ("profile", "before", "after") if (name := vars(self).get(key))]

    def accept(self, errors: Mapping[str, ExplorerError]) -> None:
        """Take the errors of those that are not ready. Most tools cannot run with any."""
        if errors:
            raise next(iter(errors.values()))


class ProfileArguments(Arguments):
    profile: ProfileName
    trace: TraceName = None
    where: TagFilter = None


A = TypeVar("A", bound=Arguments)


@dataclass(frozen=True, kw_only=True)
class Tool(Generic[A]):
    """A tool. With `is_long`, it has the time limit of a report."""

    name: str
    description: str
    arguments: type[A]
    handler: Callable[[BaseServices, A], Reply]
    queue: WorkQueue = WorkQueue.SAVED
    is_long: bool = False

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of its arguments."""
        schema = self.arguments.model_json_schema(schema_generator=_PlainSchema)
        del schema["title"]
        return {"required": []} | schema


class _PlainSchema(GenerateJsonSchema):
    """Gives each argument only a type and a description. Not every client takes `anyOf`."""

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
