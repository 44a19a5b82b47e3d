"""The base of the pydantic models for HTTP bodies and MCP arguments, and their field types."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)

from explorer_db.errors import UsageError, did_you_mean


def must_be(expected: str) -> WrapValidator:
    """Annotate a type with what its error says: "`field` must be {expected}."."""

    def validate(value: object, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(expected) from None

    return WrapValidator(validate)


def _from_digits(value: object) -> object:
    """JavaScript sends a large integer as a string. Lax mode would also take a rounded float."""
    return int(value) if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,19}", value) else value


Text = Annotated[
    str, Field(pattern=r"^[^\x00]*$"), must_be("text"), WithJsonSchema({"type": "string"})
]
Texts = Annotated[list[Text], must_be("a list of text")]
Flag = Annotated[bool, must_be("true or false")]
Integer = Annotated[
    int,
    Field(gt=-(10**19), lt=10**19),
    BeforeValidator(_from_digits),
    must_be("a whole number"),
    WithJsonSchema({"type": "integer"}),
]
Timestamp = Annotated[Integer, WithJsonSchema({"type": ["integer", "string"]})]
Offset = Annotated[Integer, Field(ge=0), must_be("a whole number, 0 or more")]
Params = Annotated[
    dict[str, bool | int | float | str | None],
    must_be("an object of numbers, text and flags"),
    WithJsonSchema({"type": "object"}),
]
TagValue = str | int | float
Where = Annotated[
    dict[str, TagValue | list[TagValue]],
    must_be("an object with a value, or a list of values, for each tag"),
    WithJsonSchema({"type": "object"}),
]


class RequestModel(BaseModel):
    """A request's fields. One that is null or empty text counts as absent."""

    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, fields: dict[str, Any]) -> dict[str, Any]:
        known = cls.model_fields
        return {k: v for k, v in fields.items() if k not in known or v not in (None, "")}

    @classmethod
    def parse(cls, fields: dict[str, Any], name: str = "The request") -> Self:
        """Validate the fields, or raise `UsageError` for the first problem."""
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            # A misspelled field comes first, as it is why another one is missing.
            problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        field = "".join(map(str, problem["loc"][:1]))[:100]
        match problem["type"]:
            case "extra_forbidden":
                known = cls.model_fields
                advice = did_you_mean(field, known) or f" It takes {', '.join(known)}."
                raise UsageError(f"{name} has no argument `{field}`.{advice}")
            case "missing":
                raise missing_field(field)
            case "value_error":
                raise UsageError(f"`{field}` must be {problem['ctx']['error']}.")
        raise UsageError(f"`{field}` is not valid: {problem['msg']}.")


def missing_field(name: str) -> UsageError:
    """Return the error for a field that is required, always or beside another."""
    return UsageError(f"The request lacks `{name}`.")
