"""The queries on code and tiles, on real captures."""

import json

import pytest

import explorer_db
from tests.captures import each_capture

pytestmark = pytest.mark.real


@each_capture("device/trn2-v6/baseline_bf16_s512/vendor.json")
def test_work_adds_up_to_the_vendors_totals_from_either_format(path):
    stated = json.loads(path.read_bytes())["summary"][0]
    tiles = []
    explorer_db.ingest(sorted(path.parent.glob("*.n*")), name="raw")
    for source in (path, "raw"):
        with explorer_db.open(source) as profile:
            tiles.append(profile.run("tiles").drop(columns="trace"))
            assert profile.run("transposes").transpose_flops.sum() == stated["transpose_flops"]
            lines = profile.run("source_lines")
        assert lines.flops.sum() == stated["hardware_flops"]
        assert lines.hbm_bytes.sum() == stated["hbm_read_bytes"] + stated["hbm_write_bytes"]
    export, raw = tiles
    assert raw.equals(export)
    assert (2 * raw.k * raw.m * raw.n * raw.matmuls).sum() == stated["hardware_flops"]


@each_capture("device/inf2-v5/128x128x928/vendor.json")
def test_a_compiled_matmul_is_one_operation_without_nki(path):
    stated = json.loads(path.read_bytes())["summary"][0]
    with explorer_db.open(path) as profile:
        assert list(profile.run("layers").flops) == [stated["hardware_flops"], 0]
        assert profile.run("hlo_ops").hlo_op[0] == "dot.3"
        assert set(profile.run("nki_coverage").coverage) == {0}


@each_capture("device/trn2-v5/conv_float16")
def test_a_convolution_has_tiles_of_two_dimensions_and_a_path_of_matmuls(path):
    with explorer_db.open(path) as profile:
        tiles, longest = profile.run("tiles"), profile.run("critical_path").iloc[0]
        [active_ns] = profile.run("overlap").busiest_engine_ns
    assert list(2 * tiles.k * tiles.m * tiles.n * tiles.matmuls) == list(tiles.flops)
    assert (longest.opcode, longest.time_ns) == ("MATMUL", pytest.approx(active_ns, rel=0.02))
