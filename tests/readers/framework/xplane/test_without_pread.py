"""Windows has no os.pread."""

from concurrent.futures import ThreadPoolExecutor

from explorer_db.codecs.protobuf.wire import Extent, Wire


def test_threads_read_their_own_ranges_without_pread(tmp_path, monkeypatch):
    monkeypatch.delattr("os.pread")
    content = bytes(range(251)) * 40
    (tmp_path / "file").write_bytes(content)
    starts = range(0, 9000, 7)
    with (tmp_path / "file").open("rb") as stream, ThreadPoolExecutor(4) as pool:
        read = pool.map(Wire(stream.fileno()).read, (Extent(at, at + 99) for at in starts))
        assert list(read) == [content[at : at + 99] for at in starts]
