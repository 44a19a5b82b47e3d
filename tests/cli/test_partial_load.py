"""`report` and `whatif` on a window of a large NTFF decode a part, and answer as the whole does."""

import json
from dataclasses import replace

import numpy as np
import pytest

import explorer_db
from benchmarks.ntff_inputs import real
from explorer_db.api.open import open_window
from explorer_db.codecs.protobuf.messages.ntff_pb2 import Root
from explorer_db.readers.neuron.ntff.core_decoder import EARLIER_LOST
from explorer_db.readers.neuron.ntff.cores import DMA, INSTRUCTIONS, SEMAPHORES
from explorer_db.synth.faults import Fault, Tuned
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session
from explorer_db.synth.workload import Workload
from tests.captures import CAPTURES

PARTIAL = "Decoding covered"
EXECUTIONS_HELD = "SELECT DISTINCT execution_index FROM Instruction ORDER BY 1"
SMALL = Workload(executions=6, tiles=2, steps=2)


@pytest.fixture(autouse=True)
def _small_is_large(monkeypatch):
    monkeypatch.setattr("explorer_db.ingestion.plan.MIN_PARTIAL_BYTES", 0)
    monkeypatch.setattr("explorer_db.readers.neuron.ntff.container.SLICE_RECORDS", 5000)


def write(folder, *workloads):
    session = Session(workloads)
    write_ntff(session, folder / "profile.ntff")
    for model in session.models.values():
        write_neff(model, folder / f"{model.id}.neff")
    return folder


def held(folder, **window):
    with open_window(str(folder), window) as profile:
        return profile.sql(EXECUTIONS_HELD)["execution_index"].tolist()


def edit_stream(folder, kind, change):
    """Call `change` on the records of a stream, as rows of two words."""
    path = folder / "profile.ntff"
    content = bytearray(path.read_bytes())
    data_at = 128 + int.from_bytes(content[1:9], "little")
    stream = next(s for s in Root.FromString(bytes(content[128:data_at])).streams if s.kind == kind)
    change(np.frombuffer(content, "<u8", stream.size // 8, data_at + stream.offset).reshape(-1, 2))
    path.write_bytes(content)


def assert_as_whole(cli, folder, windows):
    """Ask with nothing cached, and again once the whole profile is."""

    def ask(*arguments):
        done = cli(*arguments, "--format", "json")
        assert done.code == 0, done.err
        return json.loads(done.out)

    def answers(window):
        whatif = ask("whatif", folder, "--speed-up", "engine=DMA:2", *window)
        return ask("report", folder, *window), whatif

    in_part = list(map(answers, windows))
    explorer_db.open(folder).close()
    for window, (report, whatif) in zip(windows, in_part, strict=True):
        [note] = [line for line in report["cautions"] if PARTIAL in line]
        report["cautions"].remove(note)
        assert report["figures"]
        assert whatif[0]["predicted_ns"]
        assert (report, whatif) == answers(window)


@pytest.mark.real
def test_a_repeated_real_trace_answers_as_the_whole(cli, tmp_path):
    real(tmp_path, 4e6, CAPTURES / "device/trn2-v6/attention_decode")
    windows = [("--execution", index) for index in (0, 2, 4)]
    assert_as_whole(cli, tmp_path, [*windows, ("--start", 600_000, "--end", 1_100_000)])


def test_two_models_answer_as_the_whole(cli, tmp_path):
    spills = Tuned(executions=3, tiles=4, fault=Fault.SPILLED)
    write(tmp_path, replace(SMALL, executions=2), spills, replace(SMALL, executions=2))
    assert_as_whole(cli, tmp_path, [("--execution", index) for index in (0, 3, 6)])


def test_charts_are_those_of_the_whole(tmp_path):
    write(tmp_path, SMALL, Workload(executions=2, tiles=3, steps=2))
    with open_window(str(tmp_path), {"execution": 4}) as part:
        assert part.sql(EXECUTIONS_HELD)["execution_index"].tolist() == [4, 6]
        tables = part.report(execution=4, kernel=True).tables
    with explorer_db.open(tmp_path) as whole:
        assert tables["timeline"]
        assert tables == whole.report(execution=4, kernel=True).tables


def test_other_commands_see_every_execution(cli, tmp_path):
    assert held(write(tmp_path, SMALL), execution=3) == [3]
    counted = cli(
        "sql", tmp_path, "SELECT count(DISTINCT execution_index) FROM Instruction", "-f", "csv"
    )
    assert counted.out.split()[-1] == "6"
    assert held(tmp_path, execution=3) == [*range(6)]


def test_a_missing_execution_is_refused(cli, tmp_path):
    done = cli("report", write(tmp_path, SMALL), "--execution", 6)
    assert done.code == 2
    assert "numbered 0 to 5" in done.err


def test_a_damaged_entry_is_made_again(tmp_path, tmp_path_factory, monkeypatch):
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("EXPLORER_DB_CACHE", str(cache))
    assert held(write(tmp_path, SMALL), execution=1) == [1]
    [entry] = cache.glob("*.duckdb")
    entry.unlink()
    entry.write_bytes(b"damaged")
    assert held(tmp_path, execution=1) == [1]


def test_a_rule_of_the_users_sees_every_execution(tmp_path, tmp_path_factory):
    queries = tmp_path_factory.mktemp("queries")
    (queries / "rules").mkdir()
    (queries / "rules/mine.sql").write_text("SELECT name AS trace, false AS fired FROM Trace")
    with open_window(str(write(tmp_path, SMALL)), {"execution": 1}, queries=queries) as profile:
        assert len(profile.sql(EXECUTIONS_HELD)) == 6


def test_a_window_of_most_executions_loads_all(tmp_path):
    assert held(write(tmp_path, SMALL), start_ts=1) == [*range(6)]


def test_records_need_not_be_in_order_of_time(tmp_path):
    def by_engine(records):
        records[:] = records[np.argsort(records[:, 0] >> 24 & 0x1F, kind="stable")]

    edit_stream(write(tmp_path, SMALL), DMA, by_engine)
    packets = "SELECT start_ts, end_ts, engine_idx, transfer_bytes FROM DmaPacket {} ORDER BY ALL"
    own = """JOIN ExecutionInfo ON start_ts BETWEEN execution_start_ts AND execution_end_ts
        WHERE execution_index = 2"""
    with open_window(str(tmp_path), {"execution": 2}) as part, explorer_db.open(tmp_path) as whole:
        expected = whole.sql(packets.format(own))
        assert len(expected)
        assert part.sql(packets.format("")).equals(expected)


def flag_last(records):
    records[-1, 0] |= EARLIER_LOST


def blank_last(records):
    records[-1] = 0


def drop_last_packet_end(records):
    records[np.flatnonzero(records[:, 0] >> 32 & 0xF == 5)[-1], 0] ^= 3 << 32


def drop_early_instruction_ends(records):
    records[np.flatnonzero(records[:, 0] >> 24 & 3 == 1)[8:12], 0] ^= 3 << 24


@pytest.mark.parametrize(
    ("kind", "damage"),
    [
        (INSTRUCTIONS, flag_last),
        (SEMAPHORES, flag_last),
        (DMA, blank_last),
        (DMA, drop_last_packet_end),
        (INSTRUCTIONS, drop_early_instruction_ends),
    ],
)
def test_a_loss_loads_the_whole_trace(tmp_path, kind, damage):
    edit_stream(write(tmp_path, SMALL), kind, damage)
    with pytest.warns(explorer_db.ExplorerWarning):
        assert held(tmp_path, execution=0) == [*range(6)]
