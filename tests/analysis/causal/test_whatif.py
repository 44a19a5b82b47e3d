"""`whatif` on small simulated kernels: what can be named, what is printed, and what is refused."""

import csv
import io
import json
import shlex

import pyarrow.parquet as pq
import pytest

import explorer_db
from explorer_db.cli import main
from explorer_db.errors import ExplorerWarning, NotFoundError, UsageError
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session

ODD = "a=b:2 'c' \"d\" $e;"
HOSTILE = "in\x1b[31m\nputs"
SUMMARY = {"total_time": 1e-3, "tensor_engine_active_time": 5e-4, "hbm_read_bytes": 1 << 20}
REQUIRED = ["trace", "measured_ns", "replayed_ns", "predicted_ns"]


class OddNames(Tuned):
    @property
    def variables(self):
        names = {"scales": ODD, "inputs": HOSTILE}
        return tuple(t._replace(name=names.get(t.name, t.name)) for t in super().variables)


WORKLOADS = {
    "copied": Tuned(executions=3, tiles=4, fault=Fault.COPIED),
    "odd": OddNames(tiles=4, cores=1, fault=Fault.BROADCAST),
}


def simulated_ns(workload):
    [(_, chunk)] = Session([workload]).chunks()
    return (chunk.executions.duration / 1000).tolist()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whatif")
    for name, workload in WORKLOADS.items():
        session = Session([workload])
        write_ntff(session, folder / f"{name}.ntff")
        write_neff(session.models[workload.uuid], folder / f"{name}.neff")
    (folder / "summary.json").write_text(json.dumps({"n_1": SUMMARY}))
    return str(explorer_db.ingest(folder, workspace=tmp_path_factory.mktemp("stored")).path)


@pytest.fixture(scope="module")
def copied(path):
    with explorer_db.open(path, trace="copied") as profile:
        yield profile


def row(profile, *args, **options):
    [only] = profile.whatif(*args, **options).itertuples()
    return only


@pytest.mark.parametrize(
    "work",
    [
        *("opcode=copy", "OPCODE=COPY", "engine=scalar", "layer=silu", "layer=s*", "line=17"),
        *("line=matmul_silu.py:17", "line=synthetic/matmul_silu.py:17"),
    ],
)
def test_removing_the_copies_by_any_name_leaves_the_healthy_kernel(copied, work):
    found = row(copied, work)
    assert found.predicted_ns == pytest.approx(simulated_ns(Tuned(tiles=4))[0], rel=0.2)
    assert found.limited_by == "Tensor MATMUL"
    assert found.saving_ns == found.replayed_ns - found.predicted_ns


def test_factors_for_the_same_work_multiply(copied):
    twice = row(copied, speed_up=["opcode=COPY:1.25", "opcode=COPY:1.2x"])
    assert twice.saving_ns > 0
    assert twice.saving_ns == pytest.approx(
        row(copied, speed_up={"opcode=COPY": 1.5}).saving_ns, abs=1
    )


def test_half_the_speed_adds_the_time_of_the_work_that_limits(copied):
    [[copies_ns]] = copied.page_sql(
        "SELECT sum(duration_ns) / 6 FROM Instruction WHERE opcode = 'COPY'"  # 3 runs of 2 cores.
    ).rows
    slower = row(copied, speed_up="opcode=COPY:0.5")
    assert -slower.saving_ns == pytest.approx(copies_ns, rel=0.03)


def test_it_replays_the_median_execution_or_the_one_asked_for(copied):
    times = simulated_ns(WORKLOADS["copied"])
    typical = times.index(sorted(times)[1])
    for asked, index in ((None, typical), ((typical + 1) % 3,) * 2):
        found = row(copied, execution=asked)
        assert (found.execution, found.measured_ns) == (index, pytest.approx(times[index], abs=1))


def test_a_window_limits_the_change_and_its_saving(copied):
    found = row(copied, "opcode=COPY", start_ts=10_000, end_ts=14_000)
    assert 2_000 < found.saving_ns <= 4_000


def test_a_trace_that_cannot_be_replayed_keeps_its_row(path):
    with explorer_db.open(path) as profile, pytest.warns(ExplorerWarning, match="no instructions"):
        savings = profile.whatif("opcode=COPY").set_index("trace").saving_ns
    assert savings["copied"] > 0
    assert savings["odd"] == 0
    assert savings.isna().sum() == 1


def test_a_trace_without_the_execution_says_so(path):
    with (
        explorer_db.open(path, trace=["copied", "odd"]) as profile,
        pytest.warns(ExplorerWarning, match="odd cannot .* does not run in that execution"),
    ):
        assert profile.whatif(execution=2).dropna().trace.tolist() == ["copied"]


def test_a_summary_alone_is_refused(path, capsys):
    assert main(["whatif", path, "--trace", "summary*", "--remove", "engine=DMA"]) == 2
    assert "give the NTFF" in capsys.readouterr().err


def test_a_host_trace_alone_is_refused(tmp_path, capsys):
    event = {"ph": "X", "name": "step", "pid": 1, "tid": 1, "ts": 0, "dur": 5}
    (tmp_path / "trace.json").write_text(json.dumps({"traceEvents": [event]}))
    assert main(["whatif", str(tmp_path / "trace.json")]) == 2
    assert "no device trace" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("work", "nearest"),
    [
        ("tensor=inptus", "inputs"),
        ("engine=Scaler", "Scalar"),
        ("opcode=MATMULT", "MATMUL"),
        ("layer=liner", "linear"),
        ("line=matmul_sillu.py:17", "matmul_silu.py:17"),
    ],
)
def test_an_unknown_name_suggests_the_nearest(copied, work, nearest):
    with pytest.raises(NotFoundError, match=f"Did you mean {nearest}"):
        copied.whatif(work)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"remove": "inputs"}, "Write KIND=NAME"),
        ({"remove": "tensor="}, "Write KIND=NAME"),
        ({"remove": "tensr=inputs"}, "Did you mean tensor"),
        *(
            ({"speed_up": f"engine=DMA{factor}"}, "KIND=NAME:FACTOR")
            for factor in ("", ":", ":0", ":-2", ":nan", ":inf", ":fast", ":1e-9")
        ),
        ({"speed_up": ["engine=DMA:0.01"] * 20}, "multiply to less than"),
        ({"start_ts": 1, "end_ts": 2}, "does not run in that execution or window"),
        ({"execution": 3}, "no execution 3"),
        ({"remove": "region=softmax"}, "It has none: compile with"),
        ({"mend": "hotspot"}, "Did you mean hot_spot"),
    ],
)
def test_a_bad_change_is_refused(copied, options, message):
    with pytest.raises((UsageError, NotFoundError), match=message):
        copied.whatif(**options)


@pytest.mark.parametrize("format", ["table", "csv", "tsv", "json", "jsonl", "markdown", "parquet"])
def test_every_format_has_the_prediction(copied, path, format, tmp_path):
    options = ["--remove", "opcode=COPY", "--remove", "tensor=weights"]
    options += ["--speed-up", "engine=Tensor:2", "--speed-up", "engine=DMA:2"]
    file = tmp_path / "rows"
    assert main(["whatif", path, "--trace", "copied", *options, "-f", format, "-o", str(file)]) == 0
    if format in {"table", "markdown"}:
        assert all(word in file.read_text() for word in [*REQUIRED, "copied"])
        return
    [found] = {
        "parquet": lambda: pq.read_table(file).to_pylist(),
        "csv": lambda: csv.DictReader(io.StringIO(file.read_text())),
        "tsv": lambda: csv.DictReader(io.StringIO(file.read_text()), delimiter="\t"),
        "json": lambda: json.loads(file.read_text()),
        "jsonl": lambda: map(json.loads, file.read_text().splitlines()),
    }[format]()
    assert list(found)[:4] == REQUIRED
    expected = row(copied, options[1:4:2], options[5::2])
    assert int(found["predicted_ns"]) == expected.predicted_ns


def test_odd_names_stay_text(path, capsys):
    with explorer_db.open(path, trace="odd") as profile:
        finding = profile.report(charts=False).fired[0]
        assert row(profile, speed_up={f"tensor={ODD}": 2, f"tensor={HOSTILE}": 2}).saving_ns > 0
    words = shlex.split(finding.whatif)
    assert f"tensor={ODD}" in words
    assert main([*words[1:], "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)[0]["saving_ns"] == finding.recoverable_ns

    arguments = ["whatif", path, "--trace", "odd"]
    assert main([*arguments, "--speed-up", f"tensor={HOSTILE}:0.01"]) == 0
    assert main([*arguments, "--remove", f"tensor={HOSTILE}s"]) == 2
    out, err = capsys.readouterr()
    assert "DMA of in" in out
    assert "Did you mean in" in err
    assert "\x1b" not in out + err
