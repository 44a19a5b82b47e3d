"""Chrome traces that others wrote, against the answers that came with them."""

import gzip
import json
from collections import Counter

import pytest

import explorer_db
from explorer_db.errors import InputError
from tests.captures import CAPTURES, ROOT, each_capture
from tests.readers.loaded import ask, losses

pytestmark = pytest.mark.real

FRAMEWORK = CAPTURES / "framework"


def test_awkward_files_give_their_rows_and_warn_where_they_should():
    cases = json.loads((ROOT / "awkward/cases.json").read_text())
    assert cases
    for case in cases:
        path = ROOT / "awkward" / case["file"]
        assert [list(row) for row in ask(path, case["sql"])] == case["rows"], case["what"]
        assert bool(losses(path)) == case["warns"], case["what"]


def test_every_span_of_the_gpu_traces_is_stored():
    paths = [path for path in FRAMEWORK.glob("hta/*/**/*.json.gz") if "_et." not in path.name]
    expected = Counter(
        (path.name, event.get("cat"))
        for path in paths
        for event in json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
        if event.get("ph") in ("X", "i") and event.get("cat") != "Trace"
    )
    found = ask(
        FRAMEWORK / "hta",
        "SELECT parse_filename(path), category, count(*) "
        "FROM SystemProfileEvents JOIN Trace USING (trace_id) GROUP BY ALL",
    )
    assert {(name, category): count for name, category, count in found} == expected


def test_jaxs_json_has_the_counts_and_sums_of_its_own_api():
    truth = json.loads((FRAMEWORK / "jax/jax_mlp.truth.json").read_text())
    lines = [line for plane in truth["planes"] for line in plane["lines"]]
    [(count, total)] = ask(
        FRAMEWORK / "jax/jax_mlp.trace.json.gz",
        "SELECT count(*), sum(duration_ns)::BIGINT FROM SystemProfileEvents",
    )
    assert count == sum(line["events"] for line in lines)
    assert total == pytest.approx(sum(line["duration_ns_sum"] for line in lines), abs=count)


@each_capture("framework/hta/*/*_et.json.gz")
def test_an_execution_graph_is_refused(path):
    with pytest.raises(InputError, match=path.name):
        explorer_db.ingest(path)
