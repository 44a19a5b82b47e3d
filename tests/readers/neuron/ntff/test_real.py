import shutil

import pytest

import explorer_db
from explorer_db.readers.neuron.programs import ENGINES
from tests.captures import CAPTURES, each_capture
from tests.readers.loaded import ask, losses
from tests.readers.neuron.ntff import comparison
from tests.readers.neuron.ntff.comparison import compare

pytestmark = pytest.mark.real

EVENTS = ("Instruction", "DmaPacket", "DmaPacketAggregated", "SemaphoreUpdate", "Throttle")
FROM_NTFF = (
    "timeline_track crc_in crc_out raw_flops scalar_activation_fn psum_read_bytes psum_write_bytes"
)
FROM_NEFF = """
    operands compiler_pc compiler_opcode compiler_operands bir_id raw_bir_id bir_instruction_name
    penguin_id raw_penguin_id layer tensor_instruction_type flops_transpose
    hbm_read_bytes hbm_write_bytes sbuf_read_bytes sbuf_write_bytes
"""
TIMES = [
    f"{engine.lower()}_engine_{kind}_time"
    for engine in ENGINES
    for kind in ("active", "instruction")
]
COUNTS = [f"{engine.lower()}_engine_instruction_count" for engine in ENGINES]
NEFF_FIGURES = ["transpose_flops", "hbm_read_bytes", "hbm_write_bytes"]
DMA_TIMES = {"dma_packet_time": 4.3e-6, "dma_active_time": 0.81e-6, "total_active_time": 0.45e-6}
FUSED = CAPTURES / "device/trn2-v6/fused_bf16_s512"


@each_capture("device/*/*/vendor.json")
def test_every_row_of_the_vendors_is_among_ours(path):
    result = compare(path)
    assert all(result.pairs[table] for table in ("Instruction", "DmaPacket", "SemaphoreUpdate"))
    assert [result.missing[table] for table in (*EVENTS, "ActiveTime")] == [0] * 6
    assert result.differing("Instruction", FROM_NTFF.split()) == []
    assert result.differing("DmaPacket", ["queue_type", "crc"]) == []
    assert all(abs(a - b) <= 1 for _, a, b in result.differing("Throttle", ["duration"]))
    assert all(a - b == 1 for _, a, b in result.differing("Instruction", ["evt_wait_time_ns"]))
    # The vendor leaves out a code queue on which a packet straddles time zero.
    assert {row["queue_type"] for row in result.extra["DmaPacket"]} <= {"instruction"}
    assert len(result.extra["Instruction"]) <= 2
    assert result.extra["SemaphoreUpdate"] == result.extra["Throttle"] == []
    if result.has_neff:
        assert result.differing("Instruction", FROM_NEFF.split()) == []
        assert result.differing("SemaphoreUpdate", ["id"]) == []
        assert result.edges[0] == result.edges[1]


def assert_times(ours, theirs, names, allowance_ps):
    for name in names:
        assert abs(ours[name] - theirs[name]) * 1e12 <= allowance_ps + 0.01, name


@each_capture("device/*/*/vendor.json")
def test_the_summary_is_the_vendors(path):
    result = compare(path)
    [(ours, theirs)] = result.pairs["Summary"]
    exact = ["hardware_flops", "event_count", *COUNTS, *(NEFF_FIGURES if result.has_neff else [])]
    assert result.differing("Summary", exact) == []
    assert_times(ours, theirs, ["total_time"], 0)
    assert_times(ours, theirs, TIMES, 0 if result.has_neff else 30)
    for name, above in DMA_TIMES.items():
        allowed = above if result.extra["DmaPacket"] else 0
        assert -50e-12 <= ours[name] - theirs[name] <= allowed * 1.02 + 50e-12, name


@each_capture("device/*/*/vendor-summary.txt")
def test_the_summary_of_two_cores_in_version_5(path):
    result = compare(path)
    [(ours, theirs)] = result.pairs["Summary"]
    assert_times(ours, theirs, ["total_time", "dma_transfer_time", *TIMES, *DMA_TIMES], 0)
    exact = """hardware_flops static_dma_packet_count static_dma_size
        dma_transfer_count dma_transfer_total_bytes"""
    assert result.differing("Summary", exact.split() + NEFF_FIGURES) == []
    # The vendor also counts what the later core ran before its own start marker.
    assert all(0 < theirs[name] - ours[name] < 20 for name in COUNTS)


def test_the_manual_has_the_comparison():
    assert comparison.PAGE.read_text() == comparison.page()


@each_capture("**/*.ntff")
def test_every_capture_loads_whole_and_every_packet_finds_its_transfer(path):
    sound = {"losses": 0, "traces": 1, "has_packets": True, "loose": 0}
    if (export := path.with_name("vendor.json")).exists():
        assert compare(export).soundness == sound
    else:
        assert ask(path.parent, comparison.SOUNDNESS) == [tuple(sound.values())]


@pytest.mark.parametrize(
    "folder", [CAPTURES / "device/inf2-v5/128x128x280", FUSED], ids=["v5", "v6"]
)
def test_a_raw_trace_and_its_export_are_one_recording(folder):
    assert losses(folder) == []
    assert ask(folder, "SELECT count(*) FROM Trace WHERE kind = 'device'") == [(1,)]


def test_a_neff_is_paired_by_uuid_whatever_its_name(tmp_path):
    shutil.copy(FUSED / "fused_exec_2.ntff", tmp_path / "a.ntff")
    shutil.copy(CAPTURES / "device/trn2-v6/fused_fp32_s512/fused.neff", tmp_path / "a.neff")
    linked = "SELECT count(compiler_pc) FROM Instruction"
    assert ask(tmp_path, linked) == [(0,)]
    assert ask(tmp_path, "SELECT kind, format FROM Trace") == [
        ("device", "ntff"),
        ("model", "neff"),
    ]
    assert losses(tmp_path) == [("missing_neff", "warning", 1)]
    shutil.copy(FUSED / "fused.neff", tmp_path / "anything")
    assert ask(tmp_path, linked) == ask(FUSED / "vendor.json", linked)


def test_an_export_beside_its_raw_trace_does_not_replace_what_we_compute():
    assert ask(FUSED, "SELECT format FROM Trace") == [("ntff",)]
    count = "SELECT count(*) FROM Instruction"
    assert ask(FUSED, count) == ask(FUSED / "vendor.json", count)
    left = "SELECT arg_max(value, timestamp) FROM PendingDma"
    assert (ask(FUSED, left), ask(FUSED / "vendor.json", left)) == ([(0,)], [(6,)])


def test_a_neff_alone_gives_its_header_and_tensors():
    with explorer_db.open(CAPTURES / "models/trn3.neff") as profile:
        assert len(profile.sql("FROM NeffHeader")) == 1
        assert {"IN", "OUT"} <= set(profile.sql("SELECT type FROM TensorInfo").type)
