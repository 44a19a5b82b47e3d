"""A diff that can write itself in each format."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from explorer_db.analysis.diff.build import build_diff
from explorer_db.analysis.diff.data import DiffData
from explorer_db.analysis.diff.run import Run
from explorer_db.render.document import Document, DocumentFormat


@dataclass(frozen=True, repr=False)
class Diff(DiffData, Document):
    """What changed between two runs. `regressions` is the gate."""

    def to_dict(self) -> dict[str, Any]:
        """Return what the JSON format holds."""
        return asdict(self)

    def _render(self, format: DocumentFormat, width: int) -> str:
        from explorer_db.render.blocks import markdown, plain
        from explorer_db.render.diff_blocks import outline, title
        from explorer_db.render.html.page import page

        if format == DocumentFormat.HTML:
            return page(title(self), outline(self))
        blocks = outline(self)
        return markdown(blocks) if format == DocumentFormat.MARKDOWN else plain(blocks, width)


def make_diff(before: Run, after: Run, *, kernel: bool = False) -> Diff:
    """Compare two runs. `kernel` says that they give the figures of their kernels alone."""
    return Diff(**vars(replace(build_diff(before, after), kernel=kernel)))
