"""PyTorch's memory snapshot: its rows, its place beside a system trace, and bad files."""

import gzip
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

import explorer_db
from explorer_db.errors import InputError, collected_warnings
from explorer_db.readers.framework.snapshot import reader, records
from explorer_db.readers.framework.snapshot.lifetimes import Lifetimes
from tests.fuzz.oracle import judge
from tests.readers.framework.snapshot.snapshots import US, dumped, event, example, segment
from tests.readers.neuron.system.folders import T, saved, span

STEP = "step (/src/train.py:{})".format


def rows(profile, sql):
    return [tuple(row) for row in profile.page_sql(sql).rows]


def run(profile, name, columns):
    table = profile.run(name)[columns.split()].astype(object)
    return list(table.where(table.notna(), None).itertuples(index=False, name=None))


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    path = tmp_path_factory.mktemp("snapshot") / "anything_rank3.bin.gz"
    with explorer_db.open(dumped(path, gzip.compress(pickle.dumps(example(), 2)))) as profile:
        yield profile


def test_allocations_are_paired_in_order(alone):
    assert rows(
        alone,
        f"SELECT address, size, block_size, alloc_ts - {US}, free_ts - {US}, alloc_index, "
        "free_index, pre_existing, never_freed, tracking_id, rank FROM SnapshotAllocation "
        "ORDER BY address, alloc_index",
    ) == [
        (0, 500, 512, 0, 9, 0, 8, True, True, None, 3),
        (512, 70, None, 0, 1, 0, 5, True, False, None, 3),
        (1024, 1000, None, 1, 1, 1, 4, False, False, 7, 3),
        (1024, 900, 1024, 3, 9, 7, 8, False, True, None, 3),
        (4096, 300, None, 1, 2, 2, 6, False, False, 7, 3),
    ]
    assert rows(alone, "SELECT code FROM IngestIssue") == []


def test_blocks_repeat_their_segment(alone):
    query = "SELECT block_state, is_small, segment_total_size, source_frames FROM SnapshotSegment"
    stack = f"c10::malloc (??:0)\nforward (/env/site-packages/torch/linear.py:125)\n{STEP(1)}"
    assert rows(alone, query)[1::2] == [
        ("inactive", True, 8192, stack),
        ("active_awaiting_free", True, 8192, stack),
    ]


def test_the_peak_within_one_microsecond(alone):
    assert run(alone, "memory_holders", "holder held_bytes peak_bytes peak_ts") == [
        (holder, size, 1870, (US + 1) * 1000)
        for holder, size in ((STEP(10), 1000), (STEP(5), 500), (STEP(20), 300), (None, 70))
    ]


def test_what_is_never_freed(alone):
    assert run(alone, "memory_unfreed", "location holder held_bytes earlier_bytes last_ts") == [
        ("rank 3 device 0", STEP(30), 900, 0, (US + 3) * 1000),
        ("rank 3 device 0", STEP(5), 500, 500, None),
    ]


def capture(folder):
    place = {"is_nc_hbm": 1, "mla_idx": 0, "hbm_idx": 0, "usage_type": "tensor"}
    result = {"allocated_bytes": 8192, "physical_address": "0x100"}
    events = span("nrt_tensor_allocate", 10, 2000, 7)
    return saved(folder, events + span("nrt_dma_mem_alloc", 20, 30, 8, result, **place))


def test_it_joins_its_system_trace_and_names_the_runtimes_allocation(tmp_path):
    dumped(capture(tmp_path / "run") / "memory_snapshot_rank2.pickle", example())
    with explorer_db.open(tmp_path / "run") as profile:
        assert rows(profile, "SELECT kind, rank FROM Trace") == [("system", 2)]
        query = "SELECT tracking_id, virtual_address FROM HbmAllocation"
        assert rows(profile, query) == [(7, 1024)]
        assert run(profile, "memory_holders", "memory holder held_bytes peak_ts")[-1] == (
            *("hbm", STEP(10), 8192, T + 30),
        )


@pytest.mark.parametrize("shifts", [[0, 0], [10**9]], ids=["two", "another time"])
def test_a_doubtful_snapshot_stays_apart(tmp_path, shifts):
    folder = capture(tmp_path / "run")
    for number, shift in enumerate(shifts):
        history = [[event("alloc", 0, 1, shift + 1, trace_id=7)]]
        dumped(folder / f"{number}.pickle", {"device_traces": history})
    with explorer_db.open(folder) as profile:
        assert rows(profile, "SELECT count(*) FROM Trace") == [(1 + len(shifts),)]
        assert rows(profile, "SELECT source_frames FROM HbmAllocation") == [(None,)]


def lifetimes(history, segments=(), offset=None):
    found = records.Records("file")
    paired = Lifetimes(found.events([history]), list(found.blocks(list(segments))), offset)
    return list(paired.rows()), {issue.code: issue.count for issue in paired.issues()}


def test_the_steady_clock_is_moved_to_unix_time():
    history = [event("alloc", 0, 1, 50 - US)]
    assert lifetimes(history, offset=US)[0][0]["alloc_ts"] == US + 50
    found, issues = lifetimes(history)
    assert (found[0]["alloc_ts"], issues["no_epoch"]) == (50, 1)


def test_a_gap_in_the_history_counts_nothing_twice():
    actions = ("alloc", "alloc", "free_completed", "free_completed")
    found, issues = lifetimes([event(action, 0, 5, at) for at, action in enumerate(actions)])
    assert [(row["alloc_index"], row["free_index"]) for row in found] == [(0, 1), (1, 2)]
    assert issues["history_gap"] == 2


@given(st.lists(st.integers(0, 4), min_size=1, max_size=30), st.integers(0, 29))
def test_a_ring_buffer_that_lost_its_start_still_gives_each_level(addresses, lost):
    live, history, levels = {}, [], []
    for time, address in enumerate(addresses):
        if address in live:
            history.append(event("free_completed", address, live.pop(address), time))
        else:
            history.append(event("alloc", address, live.setdefault(address, time + 1), time))
        levels.append(sum(live.values()))
    blocks = [{"address": a, "size": s, "state": "active_allocated"} for a, s in live.items()]
    found, _ = lifetimes(history[lost:], [segment(blocks)])
    assert levels[lost:] == [
        sum(
            row["size"]
            for row in found
            if row["alloc_index"] <= at and (row["never_freed"] or at < row["free_index"])
        )
        for at in range(len(history[lost:]))
    ]


def containing_itself():
    history = [event("alloc", 0, 1, 0)]
    history[0]["blocks"] = history
    return {"segments": history}


@pytest.mark.parametrize(
    ("snapshot", "words"),
    [
        ({"segments": [], "when": range(3)}, "global 'builtins.range'"),
        (pickle.dumps(example())[:-40], "cut off"),
        ({"weights": [1]}, "has no segments"),
        ({"device_traces": [[event("alloc", 0, 1, 0)] * 1000] * 1000}, "repeat"),
        (containing_itself(), "contain each other"),
    ],
    ids=["global", "cut", "foreign", "shared", "cyclic"],
)
def test_a_bad_file_is_refused_by_name(tmp_path, snapshot, words):
    path = dumped(tmp_path / "memory_snapshot.pickle", snapshot)
    with pytest.raises(InputError, match=words) as error:
        explorer_db.ingest(path, "bad")
    assert str(path) in str(error.value)


@pytest.mark.parametrize(
    ("module", "limit", "words"),
    [(reader, "MAX_BYTES", "larger than"), (records, "MAX_TEXT_CHARS", "of call stacks")],
)
def test_limits(tmp_path, monkeypatch, module, limit, words):
    monkeypatch.setattr(module, limit, 100)
    outcome = judge(dumped(tmp_path / "s.pickle", example()).parent, tmp_path, whole=False)
    assert (outcome.kind, words in outcome.detail) == ("refused", True)


def test_bad_records_are_counted_and_other_pickles_left_alone(tmp_path):
    history = [event("alloc", 0, 1, 0), event("alloc", 1, 2**70, 0), event("alloc", [], 1, 0), 5]
    dumped(tmp_path / "s.pickle", {"device_traces": [history]})
    dumped(tmp_path / "model.pickle", {"segments": range(3)})
    with collected_warnings(), explorer_db.open(tmp_path) as profile:
        assert rows(profile, "SELECT code, severity, count FROM IngestIssue ORDER BY 1") == [
            ("bad_record", "error", 3),
            ("skipped_file", "info", 1),
        ]
        assert run(profile, "memory_unfreed", "held_bytes is_complete") == [(1, False)]
