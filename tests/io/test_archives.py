"""Archives as people make them, and as they arrive."""

import gzip
import io
import stat
import tarfile
import zipfile

import pytest

from explorer_db.io import archives
from explorer_db.io.discovery import list_files
from explorer_db.readers.detection import discover
from tests.readers.test_detection import GOOD, tar_of, zip_of


@pytest.fixture
def found(tmp_path):
    """Return the content of each file that an archive gives by its name, and the issues."""

    def find(data):
        (tmp_path / "in").write_bytes(data)
        found = discover(list_files([tmp_path / "in"]), tmp_path)
        files = [file for _, recording in found.recordings for file in recording]
        return (
            {file.shown.removeprefix(f"{tmp_path}/in/"): file.path.read_bytes() for file in files},
            [(i.severity, i.message.removeprefix(f"{tmp_path}/")) for i in found.issues],
        )

    return find


def appended(data, name, content=b"", **fields):
    buffer = io.BytesIO(data)
    with tarfile.open(fileobj=buffer, mode="a") as tar:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        for key, value in fields.items():
            setattr(member, key, value)
        tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


TAR = tar_of({"run/a.json": GOOD})


@pytest.mark.parametrize("pack", [tar_of, zip_of])
def test_clutter_is_left_out_but_a_hidden_folder_around_everything_is_not(found, pack):
    names = ["/.cache/run/a.json", ".cache/run/._a.json", ".cache/run/.git/b.json"]
    files, issues = found(pack(dict.fromkeys([*names, "__MACOSX/.cache/run/._a.json"], GOOD)))
    assert (list(files), issues) == ([".cache/run/a.json"], [])


def test_of_one_name_the_last_member_counts(found):
    assert found(appended(TAR, "./run/a.json", GOOD + b" ")) == (
        {"run/a.json": GOOD + b" "},
        [("warning", "in/run/a.json is in the archive more than once. The last is read.")],
    )


def test_links_are_read_only_within_the_archive(found, tmp_path):
    (tmp_path / "outside.json").write_bytes(GOOD)
    data = appended(TAR, "hard.json", type=tarfile.LNKTYPE, linkname="run/a.json")
    data = appended(data, "latest", type=tarfile.SYMTYPE, linkname="run")
    data = appended(data, "out.json", type=tarfile.SYMTYPE, linkname=f"{tmp_path}/outside.json")
    data = appended(data, "pipe.json", type=tarfile.FIFOTYPE)
    lacking = [("warning", "in/out.json is a link to a file that the archive lacks.")]
    assert found(data) == ({"hard.json": GOOD, "run/a.json": GOOD}, lacking)

    link = zipfile.ZipInfo("out.json")
    link.external_attr = stat.S_IFLNK << 16
    assert found(zip_of({link: "../outside.json"})) == ({}, lacking)


def test_names_in_any_encoding_stay_apart(found):
    assert len(found(tar_of(dict.fromkeys(["\udcd2/a.json", "\udcd3/a.json"], GOOD)))[0]) == 2
    unmarked = zip_of({"123456.json": GOOD}).replace(b"123456", "实验".encode())
    assert list(found(unmarked)[0]) == ["实验.json"]


def with_entry_byte(offset, value):
    data = bytearray(zip_of({"a.json": GOOD, "b.json": GOOD}))
    data[data.index(b"PK\x01\x02") + offset] = value
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (appended(TAR, "second.json", GOOD).replace(b"second", b"sec0nd"), "is damaged at byte"),
        (gzip.compress(TAR)[:10] + b"\xff" * 99, "its compressed data is broken"),
        (appended(TAR, "empty.json").replace(b"empty", b"3mpty"), "is damaged at byte"),
        (zip_of({"a.json": GOOD})[:-14] + bytes(14), "cut off or damaged"),
        (TAR + TAR, "several archives joined"),
        (gzip.compress(appended(TAR, "long" * 10**6)), "cut off or damaged"),
        (with_entry_byte(8, 1), "has a password"),
        (with_entry_byte(10, 9), "a method that cannot be read"),
        (with_entry_byte(32, 200), "cut off or damaged"),
    ],
    ids=range(9),
)
def test_an_archive_that_cannot_be_read_whole_is_refused(found, data, cause):
    files, [(severity, message)] = found(data)
    assert (files, severity) == ({}, "error")
    assert cause in message


def test_inner_archives_share_the_limits_of_the_outer(found, monkeypatch):
    monkeypatch.setattr(archives, "MAX_MEMBERS", 3)
    files, [(_, message)] = found(zip_of({"1.tar": TAR, "2.tar": TAR}))
    assert list(files) == ["1.tar/run/a.json"]
    assert message.startswith("in/2.tar has over 3 files")
