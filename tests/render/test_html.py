"""The report's page, and the figure specifications in it."""

import base64
import gzip
import hashlib
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from plotly.graph_objects import Figure

import explorer_db
from explorer_db.analysis.report.data import worst_first
from explorer_db.analysis.report.findings import Finding
from explorer_db.render.charts import bars, timelines
from explorer_db.render.charts.gallery import chart_tables, charts
from explorer_db.render.charts.roofline import roofline
from explorer_db.render.report import Report
from tests.captures import CAPTURES
from tests.tiny import HOSTILE, write_tiny

EPOCH = 1_773_237_643_676_937_891
WHOLE = {"start_ts": None, "end_ts": None, "execution": None}
NAME = f"</script><a href='x'>%{{y}}$&lt;\"{HOSTILE}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.figures, self.scripts, self.links, self.policy = [], [], [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self.tags.append(tag)
        self.links += [attrs[name] for name in ("src", "href") if name in attrs]
        if "data-figure" in attrs:
            self.figures.append(json.loads(attrs["data-figure"]))
        if tag == "data":
            self.plotly = gzip.decompress(base64.b64decode(attrs["value"])).decode()
        if "http-equiv" in attrs:
            self.policy = attrs["content"]

    def handle_data(self, data):
        if self.tags[-1:] == ["script"] and data.strip():
            self.scripts.append(data)


def rows(names, *values):
    return [dict(zip(names.split(), each, strict=True)) for each in values]


def tables(trace):
    return {
        "timeline": rows(
            "trace lane pcore_idx start_ts end_ts busy_ns busy_share",
            (trace, "Tensor", 0, EPOCH, EPOCH + 4, 1, 0.25),
            (trace, "Tensor", 0, EPOCH + 4, EPOCH + 7, 3, 1.0),
            (trace, trace, 1, EPOCH, EPOCH + 4, 2, 0.5),
        ),
        "work_budget": rows(
            "trace activity time_ns share",
            (trace, "tensor", 30, 0.3),
            (trace, "collective", 0, 0.0),
            (trace, "idle", 70, 0.7),
        ),
        "engines": rows("trace engine active_ns active_share", (trace, trace, 5, 0.5)),
        "roofline": rows(
            "trace intensity mfu_raw ridge peak_flops_per_s peak_hbm_bandwidth",
            (trace, 16, 0.05, 200, 100e12, 500e9),
        ),
        "transfer_sizes": rows(
            "trace min_bytes transfers total_bytes share",
            (trace, 1024, 3, 3072, 3 / 11),
            (trace, 8192, 1, 8192, 8 / 11),
        ),
        "memory_timeline": rows(
            "trace memory location start_ts end_ts peak_bytes peak_share",
            (trace, "hbm", trace, EPOCH, EPOCH + 5000, 3 * 2**30, None),
            (trace, "sbuf", None, EPOCH, EPOCH + 5000, None, 0.5),
        ),
        "memory": rows(
            "trace memory location category used_bytes",
            (trace, "host", "h", "total", 2**40),
            (trace, "hbm", trace, "total", 4096),
            (trace, "hbm", trace, trace, 3072),
            (trace, "hbm", trace, "profiler_buffers", 1023),
            (trace, "hbm", trace, "io", 1),
        ),
    }


def report_of(*names):
    traces = [
        {"name": name, "kind": "device", "is_sampled": None, "is_synthetic": None} for name in names
    ]
    merged = {key: [row for name in names for row in tables(name)[key]] for key in tables("")}
    return Report(names[0], "Verdict.", [], [], [], traces, {}, merged)


@pytest.fixture(scope="module")
def page():
    return Page(report_of(NAME, "plain").render("html"))


def test_the_page_loads_nothing_and_allows_only_its_own_scripts(page):
    assert page.links == ["data:,"]
    assert page.policy.startswith("default-src 'none';")
    digests = [hashlib.sha256(script.encode()).digest() for script in (*page.scripts, page.plotly)]
    assert re.findall("'sha256-(.*?)'", page.policy) == [
        base64.b64encode(digest).decode() for digest in digests
    ]
    assert "plotly.js (basic" in page.plotly[:100]


def test_names_stay_text_in_the_page_and_in_plotly(page):
    assert "a" not in page.tags
    assert page.tags.count("script") == 1
    assert len(page.figures) == 12
    drawn = json.dumps(page.figures, ensure_ascii=False)
    assert "&lt;/script&gt;&lt;a href='x'&gt;&#37;{y}&#36;&amp;lt;" in drawn
    assert set(re.findall(r"<[^>]*>", drawn)) == {"<br>", "<extra>", "</extra>"}
    assert "\u202e" not in drawn


def test_plotly_accepts_every_figure(page):
    for figure in page.figures:
        assert len(Figure(figure).data) == len(figure["data"]) > 0


def test_times_are_made_relative_without_rounding():
    figure = timelines.engine_timeline(tables("t")["timeline"])
    tensor = figure["data"][0]
    assert (tensor["name"], tensor["x"], tensor["y"]) == ("Tensor, core 0", [0, 4, 7], [0.25, 1, 1])
    assert str(EPOCH) in figure["layout"]["xaxis"]["title"]["text"]


def test_memory_is_drawn_in_the_unit_of_its_axis():
    figure = timelines.memory_timeline(tables("t")["memory_timeline"])
    assert [(line["x"], line["y"]) for line in figure["data"]] == [
        ([0, 5], [3, 3]),
        ([0, 5], [50, 50]),
    ]
    suffixes = [figure["layout"][name]["ticksuffix"] for name in ("xaxis", "yaxis", "yaxis2")]
    assert suffixes == [" us", " GiB", "%"]


def test_the_roof_bends_at_the_ridge_and_the_point_is_the_rate():
    roof, point = roofline(tables("t")["roofline"])["data"]
    assert (roof["x"], roof["y"]) == ([2, 200, 1600], [1, 100, 100])
    assert (point["x"], point["y"]) == ([16], [pytest.approx(5)])


def test_bars_have_their_rows_values():
    given = tables("t")
    budget = bars.time_budget(given["work_budget"])["data"]
    assert [(bar["name"], bar["x"]) for bar in budget] == [("Tensor", [0.3]), ("Idle", [0.7])]
    counts, sizes = bars.transfer_sizes(given["transfer_sizes"])["data"]
    assert (counts["x"], counts["y"], sizes["y"]) == ([10, 13], [0.75, 0.25], [3 / 11, 8 / 11])
    held = {bar["name"]: bar["x"] for bar in bars.hbm_contents(given["memory"])["data"]}
    assert held == {"t": [3], "other": [1 / 1024], "profiler buffers": [1023 / 1024]}


def test_a_chart_without_data_is_left_out_and_so_is_the_script():
    report = report_of("t")
    unknown = {key: [] for key in report.tables}
    unknown["roofline"] = [report.tables["roofline"][0] | {"intensity": 0}]
    unknown["memory"] = report.tables["memory"][:1]
    unknown["engines"] = [report.tables["engines"][0] | {"active_share": None}]
    assert not {"figure", "script"} & set(Page(replace(report, tables=unknown).render("html")).tags)


def test_of_many_traces_those_at_stake_are_drawn_and_sampled_ones_are_not():
    report = report_of(*(f"rank{number}" for number in range(64)))
    report.traces[0]["is_sampled"] = True
    traces = worst_first(report.traces, [Finding("spills", "Spills", "fired", "rank40", "")])
    drawn = [chart.traces for chart in charts(report.tables, traces) if chart.query == "timeline"]
    assert drawn == [["rank40"], ["rank1"], ["rank2"]]


def test_timelines_are_binned_and_the_work_after_a_long_wait_is_magnified(tmp_path):
    work = [("Vector", "COPY", 239_040 + 4 * at, 2) for at in range(239)]
    ends = [("Sync", "NOP", 0, 10), ("Vector", "COPY", 239_998, 2)]
    paths = [write_tiny(tmp_path / f"t{at}/t.json", work + ends) for at in range(4)]
    with explorer_db.open(paths) as profile, profile._results(WHOLE) as results:
        gathered = chart_tables(results, results.traces)
    assert len({row["trace"] for row in gathered["timeline"]}) == 3
    drawn = [c.figure for c in charts(gathered, results.traces) if c.query == "timeline"]
    whole, close = (figure["data"][0] for figure in (drawn[0], drawn[3]))
    assert whole["y"] == [0] * 239 + [0.48] * 2
    assert (len(close["x"]), close["x"][0], close["x"][-1]) == (241, 239_000, 240_000)


@pytest.mark.real
@pytest.mark.parametrize(
    ("capture", "queries"),
    [
        ("summaries/trn3.json", "engines"),
        ("system/trn2-moe", "timeline work_budget roofline transfer_sizes memory_timeline memory"),
    ],
)
def test_a_real_capture_has_the_charts_that_its_data_allows(capture, queries):
    with explorer_db.open(CAPTURES / capture) as profile, profile._results(WHOLE) as results:
        gathered = chart_tables(results, results.traces)
    drawn = list(charts(gathered, results.traces))
    assert {chart.query for chart in drawn} == set(queries.split())
    json.dumps([chart.figure for chart in drawn], allow_nan=False)
