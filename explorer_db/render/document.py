"""What a report and a diff share: their formats, and how they are written and shown."""

import json
import math
import os
from abc import ABC, abstractmethod
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from explorer_db.common.escape import printable
from explorer_db.errors import UsageError
from explorer_db.writers.formats import Output

if TYPE_CHECKING:
    from explorer_db.store.output_guard import Inputs

_WIDTH = 100


class DocumentFormat(StrEnum):
    """A format of a report or a diff."""

    TEXT = "text"
    MARKDOWN = "markdown"
    JSON = "json"
    HTML = "html"


_NAMES = {str(format): format for format in DocumentFormat} | {"table": DocumentFormat.TEXT}
_SUFFIXES = _NAMES | {
    "txt": DocumentFormat.TEXT,
    "md": DocumentFormat.MARKDOWN,
    "htm": DocumentFormat.HTML,
}


def choose_format(output: Output | None, format: str | None) -> DocumentFormat:
    """Return the format asked for; failing that, the one that the output's suffix implies."""
    choices = ", ".join(DocumentFormat)
    if format is not None:
        if format not in _NAMES:
            raise UsageError(f"There is no format named {format}. Choose from {choices}.")
        return _NAMES[format]
    if not isinstance(output, str | os.PathLike):
        return DocumentFormat.TEXT
    if (chosen := _SUFFIXES.get(Path(output).suffix.lower()[1:])) is None:
        raise UsageError(f"The name {output} implies no format. Add --format: {choices}.")
    return chosen


class Document(ABC):
    """Something that prints as text, and shows as HTML in a notebook."""

    def _with_inputs(self, inputs: "Inputs") -> Self:
        """Note what it was made from, which `write` will not replace."""
        vars(self)["_inputs"] = inputs
        return self

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return what the JSON format holds."""

    @abstractmethod
    def _render(self, format: DocumentFormat, width: int) -> str:
        """Return any format but JSON."""

    def render(self, format: str = "text", *, width: int = _WIDTH) -> str:
        """Return it as `text` of some width, `markdown`, `json` or one `html` page."""
        chosen = choose_format(None, format)
        if chosen != DocumentFormat.JSON:
            return self._render(chosen, width)
        text = json.dumps(_finite(self.to_dict()), indent=2, ensure_ascii=False, default=str)
        return printable(text) + "\n"

    def write(self, output: Output, format: str | None = None) -> None:
        """Write it to a text stream, or to a path whose suffix gives the format."""
        from explorer_db.writers.rows import check_writable, screen_width, write_text

        if inputs := vars(self).get("_inputs"):
            check_writable(output, inputs)
        width = min(screen_width(output) or _WIDTH, _WIDTH + 20)
        write_text([self.render(choose_format(output, format), width=width)], output)

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        from explorer_db.render.html.frame import framed

        return framed(self.render(DocumentFormat.HTML), self.render())


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
