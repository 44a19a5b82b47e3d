import gzip
import io
import tarfile
import zipfile

import pytest

import explorer_db
from explorer_db.io import archives
from tests.readers.loaded import ask, losses
from tests.store.exports import TOTAL, export, saved

pytestmark = pytest.mark.usefixtures("without_summary")


def tar_of(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zip_of(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, data in members.items():
            zipped.writestr(name, data)
    return buffer.getvalue()


def tgz_of(members):
    return gzip.compress(tar_of(members))


GOOD = export(3, 4).encode()


@pytest.mark.parametrize("pack", [tar_of, tgz_of, zip_of])
def test_archives_are_read_by_content_and_never_unpacked_by_name(tmp_path, pack):
    members = {
        "run/a.json": GOOD,
        "run/._a.json": b"\0\5\26\7",
        "../../run/deep/b.bin": gzip.compress(export(10).encode()),
    }
    path = tmp_path / "in" / "it's [here]*"
    path.parent.mkdir()
    path.write_bytes(pack(members))
    assert ask(path, TOTAL) == [(17,)]
    assert ask(path, "SELECT name FROM Trace ORDER BY 1") == [("a",), ("deep/b",)]
    assert losses(path) == []
    assert [file.name for file in tmp_path.iterdir()] == ["in"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b" \n", "is empty"),
        (GOOD[:-10], "is cut off"),
        (GOOD[:20], "is cut off"),
        (gzip.compress(GOOD)[:-12], "is cut off"),
        (tgz_of({"a.json": GOOD})[:-20], "is cut off"),
        (tar_of({"a.json": GOOD, "b.json": GOOD})[:1024], "is cut off"),
        (zip_of({"a.json": GOOD})[:-20], "is cut off"),
        (b'{"instruction": "be kind", "metadata": [{"a": 1}]}', "none of the formats"),
        (bytes(range(256)), "none of the formats"),
        (b'{"instruction": []}', "holds no records"),
    ],
    ids=range(11),
)
def test_a_bad_file_alone_is_refused_and_leaves_nothing(tmp_path, workspace, data, cause):
    (tmp_path / "bad.json").write_bytes(data)
    with pytest.raises(explorer_db.InputError, match=rf"bad\.json .*{cause}"):
        explorer_db.ingest(tmp_path / "bad.json")
    assert list(workspace.iterdir()) == []


def test_bad_files_in_a_folder_are_reported_and_stop_nothing(tmp_path, workspace):
    saved(tmp_path / "good.json", 3, 4)
    (tmp_path / "cut.json").write_text(export(*range(5000))[:-30])
    (tmp_path / "empty.json").touch()
    (tmp_path / "gone.json").symlink_to(tmp_path / "nowhere")
    (tmp_path / "notes.md").write_text("Second try.")
    (tmp_path / "loop").symlink_to(tmp_path)

    with pytest.raises(explorer_db.InputError, match=r"(?s)--strict.*cut\.json"):
        explorer_db.ingest(tmp_path, strict=True)
    assert list(workspace.iterdir()) == []

    with pytest.warns(explorer_db.ExplorerWarning) as warned:
        explorer_db.ingest(tmp_path, name="run")
    assert len(warned) == 3
    assert ask("run", TOTAL) == [(7,)]
    assert ask("run", "SELECT parse_filename(path), severity FROM IngestIssue ORDER BY 1") == [
        ("cut.json", "error"),
        ("empty.json", "error"),
        ("gone.json", "error"),
        ("notes.md", "info"),
    ]


def test_an_archive_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "FREE_BYTES", 0)
    (tmp_path / "bomb.zip").write_bytes(zip_of({"a.json": bytes(20 << 20)}))
    with pytest.raises(explorer_db.InputError, match="500 times its size"):
        explorer_db.open(tmp_path / "bomb.zip")


def test_archives_nest_only_so_deep(tmp_path):
    (tmp_path / "a.zip").write_bytes(zip_of({"b.zip": zip_of({"c.zip": zip_of({"d": GOOD})})}))
    with pytest.raises(explorer_db.InputError, match=r"c\.zip lies within 2 archives"):
        explorer_db.open(tmp_path / "a.zip")
