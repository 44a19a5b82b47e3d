"""NEFFs that are cut off, damaged, oversized or oddly packed."""

import gzip
import tarfile
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from explorer_db.errors import InputError
from explorer_db.readers.neuron.neff import archive
from explorer_db.readers.neuron.neff.header import is_neff
from explorer_db.readers.neuron.neff.link import link
from tests.readers.neuron.neff import neffs
from tests.readers.neuron.neff.neffs import (
    SBUF,
    X,
    as_loaded,
    copy,
    load,
    members,
    packed,
    plain,
    tar,
)

PROGRAM = [copy(X, SBUF), plain(0xA4)]
GOOD = members(PROGRAM)
WHOLE = packed(tar(GOOD))


def claiming(size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo("weights.npy")
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


def losses(neff):
    return [(issue.code, issue.location) for issue in neff.issues]


@pytest.mark.parametrize(
    "data", [WHOLE, WHOLE + bytes(999), gzip.compress(WHOLE), packed(tar(GOOD), version=1)]
)
def test_ways_of_saving(tmp_path, data):
    neff = load(tmp_path, data)
    assert (neff.compiler_version, neff.issues) == ("2.0", [])
    assert neff.subgraphs["sg00"].programs["Sync"].code.tobytes() == b"".join(PROGRAM)


@pytest.mark.parametrize("data", [b"", b"{}", bytes(2000), b"\x06" + b"x" * 2000])
def test_other_files_are_not_recognised(tmp_path, data):
    (tmp_path / "a.neff").write_bytes(data)
    assert not is_neff(neffs.as_input(tmp_path / "a.neff"))


REFUSED = {
    "not a NEFF": b"text",
    "ends within": WHOLE[:500],
    "cut off: it has": WHOLE[:-9],
    "ends early": gzip.compress(WHOLE[:-4]),
    "package version 3": packed(tar(GOOD), version=3),
    "compressed data is broken": WHOLE[:-8] + bytes(4) + WHOLE[-4:],
    "claims more bytes": packed(claiming(1 << 40)),
    "more than 1 MiB": packed(claiming(1 << 30, tarfile.GNUTYPE_LONGNAME)),
    "'kelf-0.json' is missing": {"info.json": {}},
    "'sg00/def.json' is damaged": GOOD | {"sg00/def.json": b'{"var": '},
    "def.json' is damaged": GOOD | {"sg00/def.json": b"[" * 100_000},
    "'sg00/SP.bin' is damaged": GOOD | {"sg00/SP.bin": bytes(65)},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_file_and_cause(tmp_path, cause):
    with pytest.raises(InputError, match=f"model.neff.*{cause}"):
        load(tmp_path, REFUSED[cause])


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MAX_MEMBERS", 3, "more than 3 members"),
        ("MAX_MEMBER_BYTES", 100, "SP.bin' is past the size limit"),
        ("MAX_JSON_BYTES", 100, "def.json' is past the size limit"),
        ("MAX_KEPT_BYTES", 200, "def.json' is past the size limit"),
    ],
)
def test_limits(tmp_path, monkeypatch, limit, value, cause):
    monkeypatch.setattr(archive, limit, value)
    with pytest.raises(InputError, match=cause):
        load(tmp_path, GOOD)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sg00/backend.dbg", b"\xff" * 20),
        ("sg00/backend.dbg", GOOD["sg00/backend.dbg"][:-1]),
        ("sg00/asm.dbg", b"\xff" * 20),
        ("sg00/SP.json", b"{"),
        ("sg00/SP.json", {"dma": [{"id": -1}]}),
        ("sg00/tensor_map.json", [1]),
        ("hlo_stats.json", {"HloMacCount": None}),
        ("kernel_debug_info.json", {"debug_info_files": [{"file_name": "/absent.json"}]}),
        ("debug_info/debug_info_stack_frame_index.dbg", b"\xff"),
        ("debug_info/debug_info_hlo.dbg_sg000000", b"\xff"),
    ],
)
def test_optional_members_are_reported(tmp_path, name, content):
    neff = load(tmp_path, GOOD | {name: content})
    assert losses(neff) == [("neff_member_unreadable", name)]
    slots = link(neff, "sg00", [as_loaded(PROGRAM)]).instructions
    assert slots["hbm_read_bytes"].to_pylist() == [512, None]


def test_debug_records_that_do_not_fit_are_dropped(tmp_path):
    neff = load(tmp_path, members(PROGRAM, owners=[1]))
    assert losses(neff) == [("neff_debug_mismatch", "sg00/SP.bin")]
    assert link(neff, "sg00", [as_loaded(PROGRAM)]).instructions["bir_id"].null_count == 2


def test_repeated_ids_that_disagree_attribute_nothing(tmp_path):
    neff = load(tmp_path, members(PROGRAM, [{"id": 1}, {"id": 1, "parents": [5]}, {"id": 2}]))
    assert losses(neff) == [("neff_debug_ambiguous", "sg00/")]
    assert link(neff, "sg00", [as_loaded(PROGRAM)]).instructions["raw_bir_id"].to_pylist() == [
        None,
        2,
    ]


def test_badly_named_members_are_skipped(tmp_path):
    names = ["../info.json", str(tmp_path / "info.json")]
    neff = load(tmp_path, GOOD | {name: {"tool_version": "other"} for name in names})
    assert losses(neff) == [("neff_member_skipped", name) for name in names]
    assert neff.compiler_version == "2.0"
    assert [path.name for path in tmp_path.iterdir()] == ["model.neff"]


@pytest.mark.parametrize(
    ("name", "lost"), [("sg00/weights.npy", 0), ("sg00/weights.bin", 0), ("sg00/backend.dbg", 1)]
)
def test_weights_and_inflated_members_are_never_held(tmp_path, name, lost):
    data = packed(tar(GOOD | {name: bytes(48 << 20)}))
    load(tmp_path, GOOD)
    tracemalloc.start()
    try:
        neff = load(tmp_path, data)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 8 << 20
    assert len(neff.issues) == lost


@given(st.sampled_from(list(GOOD)), st.integers(0, 999), st.binary(min_size=1, max_size=3))
def test_damage_is_refused_or_survived(tmp_path_factory, name, at, noise):
    data = neffs.encoded(GOOD[name])
    at %= len(data)
    damaged = GOOD | {name: data[:at] + noise + data[at + len(noise) :]}
    with suppress(InputError):
        neff = load(tmp_path_factory.mktemp("neff"), damaged)
        assert len(link(neff, "sg00", [as_loaded(PROGRAM)]).instructions) == 2


@pytest.mark.parametrize(("version", "rest"), [(1, "members"), (2, "members"), (1, "zeros")])
def test_a_bad_member_header_is_not_taken_for_the_end(tmp_path, version, rest):
    whole = tar(GOOD | {"hlo_stats.json": {"HloMacCount": 5}, "weights.npy": b"w" * 30_000})
    at = whole.index(b"hlo_stats.json")
    after = b"?" + whole[at + 1 :] if rest == "members" else bytes(len(whole) - at)
    with pytest.raises(InputError, match=r"model\.neff cannot be read: a member's header"):
        load(tmp_path, packed(whole[:at] + after, version))
