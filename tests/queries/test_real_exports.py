"""The queries on real exports, against the summary that the vendor wrote into each."""

import json

import pytest

import explorer_db
from tests.captures import each_capture

pytestmark = pytest.mark.real

ENGINES = ("tensor", "vector", "scalar", "gpsimd", "sync")
REQUIRED = {
    *(f"{engine}_engine_active_time" for engine in ENGINES),
    *(f"{engine}_engine_instruction_{what}" for engine in ENGINES for what in ("time", "count")),
    *("dma_active_time", "dma_packet_time", "hbm_read_bytes", "hbm_write_bytes", "hardware_flops"),
    *("hfu_estimated_percent", "mbu_estimated_percent", "peak_flops_bandwidth_ratio"),
}


def run(profile, query):
    frame = profile.run(query)
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def allowance(name, export):
    """Exported times are cut to whole nanoseconds, so a time may be off by 1 ns for each row."""
    summary = export["summary"][0]
    if name.endswith("_active_time_percent"):
        return allowance(name.removesuffix("_percent"), export) / summary["total_time"]
    if name == "dma_active_cycles":
        return allowance("dma_active_time", export) * 1e9 * export["metadata"][0]["pe_clock_others"]
    if name == "neuroncore_cycle_count":  # Tools 2.27 round it; 2.28 cuts it.
        return 1
    if name == "hfu_estimated_percent":  # The vendor's is good to about seven digits.
        return 1e-7 * summary[name]
    if name == "total_time" or not name.endswith("_time"):
        return 0
    if "_engine_" in name:
        return 1e-9 * summary[name.partition("_")[0] + "_engine_instruction_count"]
    rows = {"dma": len(export["dma"]), "activate": summary["activate_instruction_count"]}
    matching = [count for word, count in rows.items() if word in name]
    return 1e-9 * (matching[0] if matching else len(export["dma"]) + len(export["instruction"]))


@each_capture("device/*/*/vendor.json")
def test_the_queries_agree_with_the_vendor(path):
    export = json.loads(path.read_bytes())
    with explorer_db.open(path) as profile:
        check_summary(profile, export)
        check_engines_and_queues(profile, export)


def check_summary(profile, export):
    theirs = export["summary"][0]
    [ours] = run(profile, "summary")
    assert ours["basis"].startswith("rows")
    # These exports are of tools that do not weigh FLOPs by type, as later ones and the query do.
    weighed = ours["adjusted_hardware_flops"], ours["adjusted_transpose_flops"]
    raw = ours["hardware_flops"], ours["transpose_flops"]
    theirs["hfu_estimated_percent"] *= weighed[0] / raw[0]
    for name in ours:
        if name.startswith("mfu") and ours[name] is not None and "hlo" not in name:
            factor = (weighed[0] - weighed[1]) / (raw[0] - raw[1])
            theirs[name] = min(theirs[name] * factor, 1)
    compared = {name for name in ours.keys() & theirs.keys() if ours[name] is not None}
    assert compared >= REQUIRED
    assert len(compared) >= 70
    # The export sometimes omits one instruction that its summary counts.
    omitted = sum(theirs[f"{e}_engine_instruction_count"] for e in ENGINES) - len(
        export["instruction"]
    )
    assert omitted in (0, 1)
    different = {
        name: (ours[name], theirs[name])
        for name in compared
        if abs(ours[name] - theirs[name])
        > (omitted if name.endswith("_engine_instruction_count") else allowance(name, export))
        + (1e-9 * theirs[name] if isinstance(ours[name], float) else 0)
    }
    assert different == {}


def check_engines_and_queues(profile, export):
    theirs = export["summary"][0]
    engines = {row["engine"].lower(): row for row in run(profile, "engines")}
    for engine in ENGINES:
        name, row = f"{engine}_engine_active_time", engines[engine]
        assert row["active_ns"] / 1e9 == pytest.approx(theirs[name], abs=allowance(name, export))
        cores = [row["pcore0_ns"], row["pcore1_ns"] or 0]
        assert max(cores) <= row["active_ns"] <= sum(cores)
    kinds = ("static", "software_dynamic", "hardware_dynamic")
    moved = sum(theirs.get(f"{kind}_dma_size", 0) for kind in kinds)
    assert sum(row["total_bytes"] for row in run(profile, "dma")) == moved


@each_capture("summaries/trn3.json")
def test_a_lone_summary_shows_its_stored_figures(path):
    [theirs] = json.loads(path.read_bytes()).values()
    with explorer_db.open(path) as profile:
        [ours] = run(profile, "summary")
    assert (ours.pop("basis"), ours.pop("flops_basis")) == ("stored summary", "adjusted")
    assert (ours.pop("kernel_time"), ours.pop("runtime_time_percent")) == (None, None)
    del ours["trace"]
    assert ours == {name: theirs[name] for name in ours}
