"""A plotly figure that needs neither a network nor a notebook extension to show."""

import json
from dataclasses import replace

import plotly.graph_objects

from explorer_db.render.charts.gallery import Chart
from explorer_db.render.html.frame import framed
from explorer_db.render.html.report import chart_page

_PLOTLY_PIXELS = 450  # The height of a figure that sets none.


class Figure(plotly.graph_objects.Figure):  # type: ignore[misc]
    """As a cell's result it carries plotly's script, which plotly's own renderers may not."""

    _chart = Chart("", "", "", (), {}, is_wide=True)

    @classmethod
    def of(cls, chart: Chart) -> "Figure":
        """Return a chart's figure, which shows with its title and note."""
        made = cls(chart.figure["data"], chart.figure["layout"] | {"template": "none"})
        made._chart = chart
        return made

    def _repr_html_(self) -> str:
        spec = json.loads(self.to_json())
        spec["layout"].setdefault("height", _PLOTLY_PIXELS)
        plain = f"{self._chart.title}: to see the chart, trust the notebook or run the cell again."
        return framed(chart_page(replace(self._chart, figure=spec)), plain)

    def _ipython_display_(self) -> None:
        from IPython.display import display

        forms = {"text/html": self._repr_html_(), "text/plain": f"<Figure {self._chart.title!r}>"}
        display(forms, raw=True)
