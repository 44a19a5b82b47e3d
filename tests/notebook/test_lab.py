"""Results and the viewer in JupyterLab, in a browser. The tests share one kernel, in this order."""

import re
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

import explorer_db
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.raw.capture import write_raw
from tests.notebook.lab import Notebook, jupyter_lab
from tests.server.http.browsing import chromium

CELLS = {
    "open": "import explorer_db\nprofile = explorer_db.open('spilled', workspace='.')",
    "pid": "import os\nos.getpid()",
    "timeline": "profile.plot.timeline()",
    "whatif": "profile.whatif(remove='tensor=hidden')",
    "report": "profile.report()",
    "diff": "explorer_db.diff(profile, 'fused', workspace='.')",
    "compare": "explorer_db.compare(['spilled', 'fused'], findings=False, workspace='.')",
    "mistake": "size = 1\nprofile.whatif(remove='tensor=hiden')",
    "view": "explorer_db.open('spilled', workspace='.').view('timeline')",
    "again": "_ = explorer_db.open('spilled', workspace='.').view()",
    "endless": "import time\ntime.sleep(2)  # Until a bar is due.\n"
    "profile.sql('SELECT sum(hash(range)) FROM range(10_000_000_000_000)')",
}


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    pytest.importorskip("jupyterlab", reason="needs JupyterLab, of the extra `lab`")
    folder = tmp_path_factory.mktemp("lab")
    with chromium() as browser, jupyter_lab(folder) as (address, token):
        for name, fault in {"spilled": Fault.SPILLED, "fused": None}.items():
            files = write_raw([Tuned(tiles=4, fault=fault)], tmp_path_factory.mktemp(name))
            explorer_db.ingest(sorted(files.glob("*.n?ff")), name, workspace=folder)
        # Without "null", Playwright would fix the colour scheme of every frame.
        size = {"width": 900, "height": 560}
        page = browser.new_page(viewport=size, color_scheme="null", reduced_motion="reduce")
        made = Notebook(page, folder / "tuning.ipynb", CELLS)
        made.open(address, token)
        expect(made.run("open")).not_to_contain_text("Error")
        made.kernel = psutil.Process(int(re.findall(r"\d+", made.run("pid").inner_text())[-1]))
        yield made
        urls = [urlsplit(url.removeprefix("blob:")) for url in made.requests]
        assert {url.hostname for url in urls if url.scheme != "data"} == {"127.0.0.1"}


def widths(marks):
    expect(marks.first).to_be_visible()
    return marks.evaluate_all("marks => marks.map(mark => mark.getBoundingClientRect().width)")


def test_the_timeline_is_drawn_whole_and_in_the_notebooks_theme(notebook):
    notebook.run("timeline")
    frame = notebook.frame("timeline")
    assert len(widths(frame.locator(".bars .point path"))) > 4
    expect(frame.locator(".ytick", has_text="pcore 0 Tensor")).to_be_visible()
    is_fitted = "page => Math.abs(page.offsetHeight - innerHeight) <= 2"
    page = notebook.output("timeline").locator("iframe").element_handle().content_frame()
    page.wait_for_function(f"({is_fitted})(document.documentElement)")
    expect(notebook.output("timeline").locator("pre")).to_be_hidden()
    expect(frame.locator(".ytick text").first).to_have_css("fill", "rgb(91, 102, 118)")
    notebook.command("apputils:change-theme", theme="JupyterLab Dark")
    expect(frame.locator(".ytick text").first).to_have_css("fill", "rgb(152, 164, 181)")


def test_whatif_draws_the_measured_and_the_predicted_time_to_scale(notebook):
    notebook.run("whatif")
    frame = notebook.frame("whatif")
    expect(frame.get_by_role("heading", level=1)).to_have_text("What if tensor=hidden is removed?")
    runtime, measured, same, predicted = widths(frame.locator(".bar span"))
    times = re.search(r"Measured (\S+) us, predicted (\S+) us", frame.locator("body").inner_text())
    assert (runtime, predicted < measured) == (pytest.approx(same, abs=0.1), True)
    ratio = (runtime + predicted) / (runtime + measured)
    assert ratio == pytest.approx(float(times[2]) / float(times[1]), abs=0.005)


def test_the_report_the_diff_and_the_comparison_are_drawn(notebook):
    for name in ("report", "diff", "compare"):
        notebook.run(name)
    report = notebook.frame("report")
    expect(report.locator(".entry", has_text="tensor hidden").first).to_be_visible()
    expect(report.locator("[data-figure]").first).to_be_visible()
    expect(report.locator("[data-figure]:not(:has(.trace path))")).to_have_count(0)
    expect(notebook.frame("diff").get_by_text("Traffic of hidden (spill) has gone")).to_be_visible()
    comparison = notebook.frame("compare")
    assert len(widths(comparison.locator(".scatterlayer .point"))) == 2
    expect(comparison.locator(".verdict")).to_contain_text("The fastest is profile=fused")


def test_a_mistake_takes_two_lines(notebook):
    assert notebook.run("mistake").inner_text().strip().splitlines() == [
        "NotFoundError: The kernel has no tensor hiden. Did you mean hidden?",
        "  in line 2: profile.whatif(remove='tensor=hiden')",
    ]


def test_the_viewer_shows_and_a_second_run_starts_no_second_server(notebook):
    notebook.run("view")
    expect(notebook.frame("view").locator("[data-view=timeline] canvas").first).to_be_visible()
    [server] = notebook.kernel.children()
    notebook.run("again")
    assert notebook.kernel.children() == [server]
    expect(notebook.output("view").locator("p")).to_be_hidden()


def test_a_long_query_shows_progress_and_an_interrupt_stops_it_and_not_the_viewer(notebook):
    notebook.start("endless")
    output = notebook.output("endless")
    expect(output.locator("progress")).to_be_attached()
    notebook.command("notebook:interrupt-kernel")
    expect(output).to_contain_text("KeyboardInterrupt")
    expect(output.locator("progress")).to_have_count(0)
    ask = "async () => (await fetch('api/session')).status"
    assert notebook.frame("view").locator("body").evaluate(ask) == 200


def test_a_saved_notebook_shows_its_results_without_a_kernel_and_as_text_if_untrusted(notebook):
    [server] = notebook.kernel.children()
    notebook.clear("report", "diff", "compare")  # Drawing them again would only cost time.
    notebook.command("docmanager:save")
    saved = notebook.path.read_text()
    assert len(saved) < 700_000
    notebook.command("notebook:shutdown-kernel")
    wait_until_ended(server)

    notebook.reopen(notebook.path.name)
    assert widths(notebook.frame("timeline").locator(".bars .point path"))
    notebook.show("view")
    expect(notebook.output("view")).to_contain_text("If its kernel has stopped, run the cell again")
    expect(notebook.output("view").locator("iframe")).to_be_hidden()

    notebook.path.with_name("theirs.ipynb").write_text(saved.replace("size = 1", "size = 2"))
    notebook.reopen("theirs.ipynb")
    for name, text in {"timeline": "trust the notebook", "whatif": "us, predicted"}.items():
        notebook.show(name)
        expect(notebook.output(name).locator("pre", has_text=text)).to_be_visible()
        expect(notebook.output(name).locator("iframe")).to_have_count(0)


def wait_until_ended(process):
    """An orphan stays a zombie where the first process reaps none."""
    for _ in range(600):
        if psutil.wait_procs([process], timeout=0.1)[0] or process.status() == psutil.STATUS_ZOMBIE:
            return
    pytest.fail("The viewer's server outlived the kernel.")
