"""Plots and the overview of a profile, on traces small enough to work out by hand."""

import base64
import gzip
import html
import json
import re
from pathlib import Path

import plotly.graph_objects
import plotly.offline
import pytest

import explorer_db
from explorer_db.notebook.plots import Plots
from tests.captures import CAPTURES
from tests.tiny import INSTRUCTIONS, write_tiny

MARKUP = "<img src=x>"
EPOCH = 1_760_000_000_000_000_001


def write_host(path, base, *spans):
    events = [{"ph": "X", "pid": 1, "tid": 1, "name": n, "ts": t, "dur": d} for n, t, d in spans]
    path.write_text(json.dumps({"baseTimeNanoseconds": base, "traceEvents": events}))


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plots")
    write_tiny(folder / "a.json", [*INSTRUCTIONS, ("Sync", "EVENT_SEMAPHORE", 0, 900)])
    many = [("Tensor", "MATMUL", 10 * at, 5) for at in range(5000)]
    write_tiny(folder / f"{MARKUP}.json", many)
    write_host(folder / "host0.json", EPOCH, ("step", 0, 10), (MARKUP, 2, 3))
    write_host(folder / "host1.json", EPOCH + 1000, ("late", 4, 5))
    with explorer_db.open(folder) as opened:
        yield opened


def bars(figure):
    [drawn] = figure.data
    return list(zip(drawn.y, drawn.base, drawn.x, strict=True))


def test_the_timeline_has_the_events_of_the_window_without_waits(profile):
    assert bars(profile.plot.timeline(trace="a")) == [(0, 0, 100), (0, 200, 200), (1, 950, 50)]
    cut = profile.plot.timeline(trace="a", start_ts=100, end_ts=250)
    assert bars(cut) == [(0, 200, 50)]
    assert cut.data[0].hovertext == ("MATMUL<br>200 ns",)


def test_hosts_share_an_exact_clock_and_spans_nest(profile):
    figure = profile.plot.timeline()
    assert bars(figure) == [(0, 0, 10), (1, 2, 3), (2, 5, 5)]
    assert str(EPOCH) in figure.layout.xaxis.title.text
    assert figure.data[0].text[1] == html.escape(MARKUP)


@pytest.mark.parametrize(
    ("pid", "names"),
    [
        (1, ("thread 7 (python)", "thread 8")),
        (2, ("process 1 thread 7 (python)", "process 2 thread 8")),
    ],
)
def test_a_lane_names_its_thread_once_and_its_process_if_there_are_several(tmp_path, pid, names):
    span = {"ph": "X", "name": "step", "ts": 0, "dur": 1}
    title = {"ph": "M", "name": "thread_name", "args": {"name": "thread 7 (python)"}}
    first = {"pid": 1, "tid": 7}
    events = [span | first, title | first, span | {"pid": pid, "tid": 8}]
    (tmp_path / "host.json").write_text(json.dumps({"traceEvents": events}))
    with explorer_db.open(tmp_path / "host.json") as host:
        assert host.plot.timeline().layout.yaxis.ticktext == names


def test_events_within_a_pixel_are_one_bar(profile):
    [drawn] = profile.plot.timeline(trace=MARKUP).data
    assert len(drawn.x) == 1000
    assert set(drawn.hovertext) == {"MATMUL, the longest of 5<br>5 ns"}


def test_a_chart_takes_a_trace_and_a_window(profile):
    figure = profile.plot.engines(trace="a", end_ts=250)
    assert isinstance(figure, plotly.graph_objects.Figure)
    assert (figure.layout.yaxis.ticktext[0], figure.data[0].x[0]) == ("Tensor", 150 / 250)
    assert len(profile.plot.time_budget().layout.yaxis.ticktext) == 2


def test_a_figure_shows_its_changes_and_asks_nothing_of_any_host(profile):
    figure = profile.plot.timeline(trace="a").update_layout(height=333)
    page = html.unescape(figure._repr_html_())
    assert '"height":333' in page
    assert "default-src 'none'" in page
    assert not re.search(r"<script [^>]*src=", page)
    assert len(page) < 600_000


def test_a_figure_with_a_kind_of_trace_that_we_never_draw_carries_all_of_plotly(profile):
    figure = profile.plot.timeline(trace="a").add_heatmap(z=[[1]])
    packed = re.search('id="plotly" value="(.*?)"', html.unescape(figure._repr_html_()))[1]
    assert gzip.decompress(base64.b64decode(packed)).decode() == plotly.offline.get_plotlyjs()


@pytest.mark.parametrize(
    ("plot", "scope", "expected"),
    [
        ("engines", {}, "of one trace, and 2 have it. Choose one with trace="),
        ("timeline", {"trace": ["a", MARKUP]}, "of one trace"),
        ("timeline", {"trace": ["a", "host0"]}, "share no clock"),
        ("timeline", {"end_ts": 5}, "nothing to draw. The window"),
        ("timeline", {"trace": "b"}, "No trace is named b"),
        ("timeline", {"start": 5}, "not start"),
        ("memory_timeline", {}, "nothing to draw. Capture a system profile"),
    ],
)
def test_what_cannot_be_drawn_is_explained(profile, plot, scope, expected):
    with pytest.raises(explorer_db.ExplorerError, match=expected):
        getattr(profile.plot, plot)(**scope)


@pytest.mark.real
@pytest.mark.filterwarnings("ignore::explorer_db.ExplorerWarning")
def test_every_plot_is_documented_and_draws_a_real_capture():
    page = (Path(__file__).parents[2] / "docs/guide/python.md").read_text()
    with explorer_db.open(CAPTURES / "device/trn2-v6/fused_bf16_s512") as real:
        for name in (name for name in vars(Plots) if name[0] != "_"):
            assert f"| `{name}` |" in page
            assert getattr(real.plot, name)().data


def test_a_profile_shows_its_traces_tables_and_next_steps(profile):
    shown = profile._repr_html_()
    assert f"<td>{html.escape(MARKUP)}</td><td>device</td>" in shown
    assert MARKUP not in shown
    assert "Instruction (5,004)" in shown
    assert "DmaPacket" not in shown
    assert ".plot.timeline()" in shown
    assert "monitor" not in shown


def test_a_closed_profile_shows_as_text(tmp_path):
    with explorer_db.open(write_tiny(tmp_path / "ntff.json")) as closed:
        pass
    assert closed._repr_html_() is None
