"""The options that name a language model."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from explorer_db.api.assist import PROVIDERS, Model
from explorer_db.errors import UsageError

Provider = Annotated[
    str | None,
    typer.Option(
        "--provider",
        metavar="NAME",
        help=f"Use a language model of {' or '.join(PROVIDERS)}. Without it, nothing is sent.",
    ),
]
Name = Annotated[
    str | None, typer.Option("--model", metavar="NAME", help="The provider's name for the model.")
]
BaseUrl = Annotated[
    str | None,
    typer.Option("--base-url", metavar="URL", help="The endpoint, as http://localhost:8000/v1."),
]
Region = Annotated[str | None, typer.Option("--region", metavar="NAME", help="Bedrock's region.")]
Seconds = Annotated[
    float, typer.Option("--model-timeout", metavar="SECONDS", help="How long to wait for a reply.")
]
MaxTokens = Annotated[
    int, typer.Option("--max-tokens", metavar="N", help="The longest reply to allow.")
]


def model_from_options(
    provider: Provider = None,
    name: Name = None,
    base_url: BaseUrl = None,
    region: Region = None,
    timeout: Seconds = Model.timeout,
    max_tokens: MaxTokens = Model.max_tokens,
) -> Model | None:
    """Return the model that the options name, or None if they name none."""
    if provider is None:
        if name or base_url or region:
            raise UsageError(f"Name the provider too: --provider {' or '.join(PROVIDERS)}.")
        return None
    if not name:
        raise UsageError("Name the model too, with --model.")
    return Model(
        provider, name, base_url=base_url, region=region, timeout=timeout, max_tokens=max_tokens
    )


def with_model(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the parameters of `chosen` in place of a command's parameter `model`."""
    flags = inspect.signature(model_from_options).parameters
    own = inspect.signature(command)

    @functools.wraps(command)
    def call(**given: Any) -> None:
        model = model_from_options(**{name: given.pop(name) for name in flags})
        command(**given, model=model)

    shown = [
        each
        for parameter in own.parameters.values()
        for each in (flags.values() if parameter.name == "model" else [parameter])
    ]
    call.__signature__ = own.replace(parameters=shown)  # type: ignore[attr-defined]
    call.__annotations__ = {each.name: each.annotation for each in shown}
    return call
