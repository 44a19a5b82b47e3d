"""The rows of `whatif`, which show in a notebook as measured against predicted time."""

from collections.abc import Sequence

import pandas

from explorer_db.analysis.causal.selectors import Selector
from explorer_db.definitions.window import Window
from explorer_db.render.html.frame import framed
from explorer_db.render.html.whatif import whatif_page
from explorer_db.render.whatif_blocks import change_in_words, text


class Prediction(pandas.DataFrame):
    """A DataFrame in every other way. One that is changed, or made from it, shows as a table."""

    _change: str | None = None
    _rows: pandas.DataFrame | None = None

    @classmethod
    def of(
        cls,
        rows: pandas.DataFrame,
        selectors: Sequence[Selector],
        mended: Sequence[str],
        window: Window,
    ) -> "Prediction":
        """Return the rows, with the change that they are of."""
        made = cls(rows.copy())
        made._rows, made._change = rows, change_in_words(selectors, mended, window)
        return made

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle as a plain DataFrame, which loads without this package."""
        return pandas.DataFrame, (pandas.DataFrame(self),)

    def _repr_html_(self) -> str | None:
        if self._rows is None or not self._rows.equals(self):
            return super()._repr_html_()  # type: ignore[misc, no-any-return]
        rows = [
            {str(name): None if pandas.isna(value) else value for name, value in row.items()}
            for row in self.to_dict("records")
        ]
        return framed(whatif_page(rows, self._change), text(rows, self._change))
