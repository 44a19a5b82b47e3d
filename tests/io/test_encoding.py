"""Text in any Unicode encoding is read as the same UTF-8."""

from pathlib import PurePosixPath

import pytest

from explorer_db.io.files import InputFile

TEXT = '{"name": "é 日本語 😀"}\r\n' * 5000  # Characters cross the edges of the buffers.


def as_utf8(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    with InputFile(tmp_path / "file", "file", PurePosixPath("file")).open_utf8() as stream:
        return stream.readline() + stream.read(1001) + stream.read()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-le"])
def test_every_encoding_gives_the_same_bytes(tmp_path, encoding):
    assert as_utf8(tmp_path, TEXT.encode(encoding)) == TEXT.encode()


def test_a_log_that_starts_with_zeros_is_utf8(tmp_path):
    assert as_utf8(tmp_path, bytes(500) + TEXT.encode()) == bytes(500) + TEXT.encode()


def test_text_that_is_cut_within_a_character_is_an_error(tmp_path):
    with pytest.raises(UnicodeError):
        as_utf8(tmp_path, TEXT.encode("utf-16")[:-1])
