"""How the rows of `whatif` show, and that they stay a DataFrame."""

import html
import math
import pickle
import re

import pandas as pd
import pytest

from explorer_db.analysis.causal.selectors import Selector
from explorer_db.analysis.causal.whatif import COLUMNS
from explorer_db.notebook.prediction import Prediction

MARKUP = "<img src=x>"
REMOVED = Selector("tensor", MARKUP, math.inf)


def rows(*savings):
    """Traces of 40 us, of which the kernel takes 30. A saving of None could not be replayed."""
    records = [
        (MARKUP, 40_000, 40_000, 40_000 - saving, saving, "Tensor MATMUL", 0.5, 0.0, 30_000, 0)
        if saving is not None
        else ("summary", *[None] * 9)
        for saving in savings
    ]
    return pd.DataFrame(records, columns=list(COLUMNS)).convert_dtypes()


def page(prediction):
    return html.unescape(re.search('srcdoc="(.*?)"', prediction._repr_html_(), re.S)[1])


@pytest.mark.parametrize(
    ("saving", "verdict", "widths"),
    [
        (10_000, "predicted 30 us: 10 us (25%) less.", [25, 75, 25, 50]),
        (-10_000, "predicted 50 us: 10 us (25%) more.", [20, 60, 20, 80]),
        (0, "predicted 40 us: no gain.", [25, 75, 25, 75]),
    ],
)
def test_it_sets_the_prediction_against_the_measurement(saving, verdict, widths):
    shown = page(Prediction.of(rows(saving), [REMOVED], [], {}))
    assert f"Measured 40 us, {verdict}" in shown
    assert "critical path is then Tensor MATMUL, with 50%." in shown
    assert [float(each) for each in re.findall(r'style="width: ([\d.]+)%', shown)] == widths
    assert MARKUP not in shown


def test_it_names_the_change_and_predicts_nothing_without_one():
    faster = Selector("engine", "DMA", 1.5)
    shown = page(Prediction.of(rows(1), [faster], ["spills"], {"start_ts": 0, "end_ts": None}))
    assert "engine=DMA is 1.5x as fast and the finding spills is mended from 0 ns?" in shown
    assert "predict" not in page(Prediction.of(rows(0), [], [], {})).lower()


def test_a_trace_that_cannot_be_replayed_is_unknown_and_has_no_bars():
    shown = page(Prediction.of(rows(10_000, None), [REMOVED], [], {}))
    assert shown.count("<figure") == 1
    assert '<td>summary</td><td class="number">unknown</td>' in shown


def test_it_is_data_and_shows_as_a_table_once_changed():
    prediction = Prediction.of(rows(10_000), [REMOVED], [], {})
    for derived in (prediction[["saving_ns"]], pickle.loads(pickle.dumps(prediction))):
        assert (type(derived), derived.saving_ns[0]) == (pd.DataFrame, 10_000)
    prediction.loc[0, "saving_ns"] = 7
    assert "<td>7</td>" in prediction._repr_html_()
