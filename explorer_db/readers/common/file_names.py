"""What the names that Neuron's tools give to files and folders say about a trace."""

import re
from dataclasses import dataclass
from pathlib import PurePath, PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from explorer_db.readers.base import Recording

RAW_SUFFIXES = (".ntff", ".neff", ".pb")
"""The suffixes of the files that the compiler and the runtime write."""
CAPTURE_SUFFIXES = (*RAW_SUFFIXES, ".json", ".txt", ".log", ".csv", ".parquet")
GENERIC_STEMS = frozenset({"ntff", "profile", "system_profile", "summary", "vendor"})
"""The default names of captures, which say nothing about a run."""

_NUMBER = r"(\d{1,9})(?![0-9A-Za-z])"
_INSTANCE = re.compile(r"(?:^|[/_])([^/_]+)(?=_pid_\d{1,9}(?![0-9A-Za-z]))")
_PROCESS = re.compile(rf"(?:^|[/_])pid_{_NUMBER}")
_CORE = re.compile(rf"(?:^|[/_])v?nc_{_NUMBER}")
# `rank1` counts in a file's name or at the start of a folder's, as a run may be named `slow_rank1`.
# A rank within a host, or of a matrix, is not the rank in the job.
_RANK = re.compile(
    r"(?:^|(?<=[/_.-]))(?<!local.)(?<!node.)(?<!lora.)(?<!\blow.)(?<!_low.)"
    rf"(?:rank[_=-]|(?<![^/])rank|rank(?=[^/]*\.[a-z][^/]*$)){_NUMBER}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Identity:
    """Where a trace was recorded. What the name does not tell is None."""

    instance_id: str | None = None
    process_id: int | None = None
    nc_idx: int | None = None
    rank: int | None = None


def identity(relative: PurePosixPath) -> Identity:
    """Read a path such as `run_i-0abc_pid_7_nc_2_session_0@latest`. The innermost name wins."""

    def last(pattern: re.Pattern[str]) -> str | None:
        found: list[str] = pattern.findall(str(relative))
        return found[-1] if found else None

    def number(pattern: re.Pattern[str]) -> int | None:
        digits = last(pattern)
        return None if digits is None else int(digits)

    return Identity(last(_INSTANCE), number(_PROCESS), number(_CORE), number(_RANK))


def folder_of(recording: "Recording") -> PurePosixPath:
    """Return the folder that holds a recording, which has a name even if it is what was given."""
    folder = recording[0].relative.parent
    return folder if folder.name else PurePosixPath(PurePath(recording[0].folder).name)
