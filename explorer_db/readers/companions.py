"""Lists a capture's files, with those that complete a named one, as a NEFF does an NTFF."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from explorer_db.io.discovery import list_files
from explorer_db.io.files import InputFile

_SYSTEM_PROFILE = ("trace_info.pb", "ntrace.pb", "cpu_util.pb", "host_mem.pb")


def capture_files(paths: Sequence[Path]) -> list[InputFile]:
    """Return the files under these paths, and then their companions."""
    return list_files(paths, _companions)


def _companions(paths: Sequence[Path]) -> Iterator[Path]:
    """Go by names, so that a cached capture is not opened. Detection drops what does not fit."""
    for folder in sorted({path.parent for path in paths if _plain_name(path).endswith(".ntff")}):
        beside = [*_files_in(folder), *_files_in(folder / "neffs")]
        yield from (path for path in beside if _plain_name(path).endswith(".neff"))
    for folder in sorted(
        {path.parent for path in paths if _plain_name(path) in _SYSTEM_PROFILE[:2]}
    ):
        yield from (path for path in _files_in(folder) if _plain_name(path) in _SYSTEM_PROFILE)


def _plain_name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")


def _files_in(folder: Path) -> list[Path]:
    with suppress(OSError):
        return sorted(path for path in folder.iterdir() if path.is_file())
    return []
