"""Fixtures for every test: an isolated workspace and cache, and the real captures."""

import gc
import os
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.captures import MISSING, ROOT

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Nothing here multiplies matrices, and numpy's threads for that spin as each process starts.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A shell makes its background jobs ignore Ctrl-C, and tests of cancelling would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


SLOW_FILES = {
    "test_narrow",
    "test_browser",
    "test_browser_controls",
    "test_browser_compare",
    "test_browser_frame",
    "test_browser_memory",
    "test_browser_pages",
    "test_browser_tags",
    "test_browser_timeline",
    "test_captures",
    "test_browser_database",
    "test_saved_work",
    "test_child_process",
    "test_chosen_execution",
    "test_cluster",
    "test_collective_waits",
    "test_compare_command",
    "test_critical_path",
    "test_sweep_captures",
    "test_device_list",
    "test_durability",
    "test_examples",
    "test_export",
    "test_export_lake",
    "test_export_perfetto",
    "test_export_raw",
    "test_export_tables",
    "test_exports",
    "test_firefox",
    "test_fuzz",
    "test_graph",
    "test_in_viewer",
    "test_incomplete_runs",
    "test_inspect",
    "test_kernel_and_regions",
    "test_kernel_window",
    "test_lab",
    "test_known_causes",
    "test_live_data",
    "test_missing_rows",
    "test_named_values",
    "test_on_chip_blocks",
    "test_operand_text",
    "test_operand_text_real",
    "test_outputs_spare_inputs",
    "test_partial_load",
    "test_path_captures",
    "test_planted",
    "test_planted_job",
    "test_raw_sources",
    "test_real",
    "test_real_graphs",
    "test_real_kernel_windows",
    "test_real_series",
    "test_replay_properties",
    "test_round_trip",
    "test_s3_outputs",
    "test_s3_sources",
    "test_schema_12",
    "test_shutdown",
    "test_tag_changes",
    "test_tags_in_exports",
    "test_umask",
    "test_vendor_command_lines",
    "test_vendor_rows",
    "test_view_command",
    "test_viewer_figures",
    "test_vscode",
    "test_whatif",
    "test_whatif_real",
    "test_whatif_route",
    "test_without_neff",
}
"""These drive a browser, a cluster or the manual's examples, or make many exports or reports."""
LONG_FILES = {
    "test_browser",
    "test_cluster",
    "test_examples",
    "test_export",
    "test_lab",
    "test_real",
    "test_tools",
    "test_vscode",
}
"""These go first, so that no worker ends the run alone on one of them."""


@pytest.fixture(scope="session", autouse=True)
def _session_folders(tmp_path_factory):
    """Keep tests, and the processes that they start, out of the user's own folders."""
    home = tmp_path_factory.mktemp("home")
    # Workers share the cache, so that a real capture is ingested once in a run.
    run = home.parents[1] if "PYTEST_XDIST_WORKER" in os.environ else home
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("EXPLORER_DB_")]:
            patch.delenv(name)
        patch.setenv("EXPLORER_DB_CACHE", str(run / "cache"))
        patch.setenv("EXPLORER_DB_WORKSPACE", str(home / "workspace"))
        for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
            patch.setenv(name, str(home / name.lower()))
        yield


@pytest.fixture(autouse=True)
def workspace(tmp_path_factory, monkeypatch):
    """An empty workspace for each test."""
    folder = tmp_path_factory.mktemp("workspace")
    monkeypatch.setenv("EXPLORER_DB_WORKSPACE", str(folder))
    return folder


@pytest.fixture
def without_summary(request, monkeypatch):
    """Spare each tiny ingest the derived summaries, whose planning is most of its cost.

    It must not reach a capture that other tests find in the cache, as a real one is.
    """
    from explorer_db.ingestion import rollups

    if not request.node.get_closest_marker("real"):
        others = [each for each in rollups._ROLLUPS if each[0] not in ("Summary", "OpcodeSummary")]
        monkeypatch.setattr(rollups, "_ROLLUPS", others)


@pytest.fixture
def without_series(request, monkeypatch):
    """Leave empty the tables that an export would compute, for tests that read none of them.

    Their empty rows are cached too, so the capture must be one that no other test reads them from.
    """
    from explorer_db.computed.base import Computation

    run = Computation.run
    if not request.node.get_closest_marker("real"):
        monkeypatch.setattr(
            Computation, "run", lambda self, trace: run(self, trace) if self.follows_window else {}
        )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep a file's tests on one worker, so that its fixtures are made once."""
    items.sort(key=lambda item: item.path.stem not in LONG_FILES)
    for item in items:
        if item.path.stem in SLOW_FILES:
            item.add_marker(pytest.mark.slow)
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))
    gc.freeze()  # Spare every later collection a walk over all that was imported.


def pytest_runtest_setup(item):
    if item.get_closest_marker("real") and not ROOT.is_dir():
        pytest.skip(MISSING)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Fail a skipped test when NO_SKIPS is set, as it is in CI."""
    report = yield
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"Skipped, which NO_SKIPS forbids: {report.longrepr[2]}"
    return report
