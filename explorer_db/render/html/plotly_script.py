"""Plotly's script, as small as a page that must carry it can have it."""

import base64
import gzip
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from explorer_db.render.charts.style import Spec

_BASIC_TYPES = {"bar", "pie", "scatter"}


def plotly_script(figures: Iterable[Spec]) -> tuple[str, str]:
    """Return the text of a build that draws these figures, and that text gzipped in base64.

    Our own charts need only the basic build, which is a quarter of the size of the whole.
    """
    types = {trace.get("type", "scatter") for figure in figures for trace in figure["data"]}
    return _build(is_basic=types <= _BASIC_TYPES)


@cache
def _build(*, is_basic: bool) -> tuple[str, str]:
    if is_basic:
        packed = (files(__package__) / "vendor" / "plotly-basic.min.js.gz").read_bytes()
    else:
        packed = gzip.compress((files("plotly") / "package_data" / "plotly.min.js").read_bytes())
    return gzip.decompress(packed).decode(), base64.b64encode(packed).decode()
