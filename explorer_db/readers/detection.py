"""Sorts files into recordings by their content."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from explorer_db.codecs.line_wrap import wrapped_json_width, wrapped_message
from explorer_db.common.issues import Issue, Severity
from explorer_db.errors import InputError
from explorer_db.io.archives import ExtractionLimit, is_archive, unpack
from explorer_db.io.errors import input_errors
from explorer_db.io.files import HEAD_BYTES, InputFile
from explorer_db.readers.base import Format, Recording
from explorer_db.readers.neuron.empty_traces import failed_captures
from explorer_db.readers.vendor.parquet import reader as vendor_parquet
from explorer_db.readers.vendor.parquet.files import MAGIC

MAX_ARCHIVE_DEPTH = 2

_MAX_KEYS = 1000
_PROFILE_SUFFIXES = (
    *(".json", ".parquet", ".csv", ".ntff", ".neff", ".pb", ".pftrace"),
    *(".gz", ".tgz", ".tar", ".zip", ".tar.bz2", ".tar.xz", ".tar.zst"),
)
_TRACE_SUFFIXES = (".trace.json", ".trace.json.gz", ".pftrace", ".xplane.pb")
_DATA_SET_FILE = re.compile(r"[/\\]profile=[^/\\]+[/\\]data\.parquet$")
_DATA_SET = (
    "is a table of a data set that `export --partitioned` wrote, not a capture. "
    "Query it with read_parquet."
)


@dataclass
class Detection:
    """The recordings in the order to load them, and an issue for each file that is in none.

    `archives` has those that were left packed.
    """

    recordings: list[tuple[Format, Recording]] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    archives: list[InputFile] = field(default_factory=list)


def discover(files: Sequence[InputFile], scratch: Path | None) -> Detection:
    """Recognise each file, unpacking archives into `scratch` if there is one."""
    found = Detection()
    by_format: dict[str, list[InputFile]] = defaultdict(list)

    def visit(file: InputFile, depth: int = 0, limit: ExtractionLimit | None = None) -> None:
        issues = [] if file.is_companion else found.issues
        try:
            with input_errors(file.shown):
                if not is_archive(file) or file.is_companion:
                    by_format[_format_of(file).name].append(file)
                    return
                if scratch is None:
                    found.archives.append(file)
                    return
                if depth == MAX_ARCHIVE_DEPTH:
                    raise InputError(f"{file.shown} lies within {depth} archives. Unpack it first.")
                limit = limit or ExtractionLimit(file)
                unpacked = unpack(file, scratch, limit)
        except _UnrecognisedError as error:
            issues.append(Issue("skipped_file", error.severity, str(error), path=file.shown))
            return
        except InputError as error:
            issues.append(Issue("bad_file", "error", str(error), path=file.shown))
            return
        finally:
            file.forget_head()
        for shown, cause in unpacked.skipped:
            issues.append(Issue("skipped_file", _severity(shown), f"{shown} {cause}.", path=shown))
        for member in unpacked.files:
            visit(member, depth + 1, limit)

    for file in files:
        visit(file)
    only_parquet = by_format.keys() <= {vendor_parquet.FORMAT.name}
    ntffs = [file for file in by_format["ntff"] if not file.name.lower().endswith(".neff")]
    for file in failed_captures(ntffs, by_format["system-profile"]):
        by_format["ntff"].remove(file)
        message = f"{file.shown} is empty: the capture failed, or the file was not copied whole."
        found.issues.append(Issue("bad_file", "error", message, path=file.shown))
    for format in [vendor_parquet.FORMAT] if only_parquet else _formats():
        found.recordings += [
            (format, recording)
            for recording in format.group(by_format[format.name])
            if not all(file.is_companion for file in recording)
        ]
    found.recordings.sort(key=lambda pair: not (pair[0].is_fullest and pair[0].is_fullest(pair[1])))
    return found


class _UnrecognisedError(InputError):
    """A file is in none of our formats, or ends before anything tells its format."""

    def __init__(self, message: str, severity: Severity) -> None:
        super().__init__(message)
        self.severity = severity


def _formats() -> Sequence[Format]:
    """The readers take longer to import than Parquet that stays in place takes to open."""
    from explorer_db.readers.registry import FORMATS

    return FORMATS


def format_named(name: str) -> Format:
    """Return a registered format."""
    return next(format for format in _formats() if format.name == name)


def format_by_magic(file: InputFile) -> Format | None:
    """Recognise the format that is queried in place, without importing the other readers."""
    return vendor_parquet.FORMAT if not file.gzipped and file.head.startswith(MAGIC) else None


def _format_of(file: InputFile) -> Format:
    if format := format_by_magic(file):
        if _DATA_SET_FILE.search(file.shown):
            raise _UnrecognisedError(f"{file.shown} {_DATA_SET}", "info")
        return format
    from explorer_db.codecs.json.stream import CutOffError

    if width := wrapped_json_width(file.text_head):
        raise InputError(wrapped_message(file.shown, width))
    is_json = file.text_head.lstrip().startswith(("{", "["))
    cause: Exception | None = None
    try:
        if format := _by_json_key(file):
            return format
    except (InputError, EOFError, UnicodeError) as error:
        cause = error
    for format in _formats():
        if format.recognises and format.recognises(file):
            return format
    if isinstance(cause, EOFError) or (isinstance(cause, UnicodeError) and is_json):
        raise cause
    with file.open(counted=False) as stream:
        stream.read(HEAD_BYTES)  # A gzip stream may be cut before anything that tells.
    if not file.text_head.strip():
        raise _UnrecognisedError(
            f"{file.shown} is empty.", _severity(file.shown, is_truncated=True)
        )
    if isinstance(cause, CutOffError) or (cause and file.text_head.lstrip().startswith("{")):
        is_truncated = isinstance(cause, CutOffError)
        raise _UnrecognisedError(str(cause), _severity(file.shown, is_truncated=is_truncated))
    names = ", ".join(format.name for format in _formats())
    message = f"{file.shown} is in none of the formats that can be read ({names})."
    raise _UnrecognisedError(message, _severity(file.shown))


def _by_json_key(file: InputFile) -> Format | None:
    """Walk the top-level keys, which come in any order, up to the first that tells."""
    from explorer_db.codecs.json.stream import Chunk, read_json

    if "\0" in file.text_head:
        return None
    keys: set[str] = set()
    for part in read_json(file, counted=False):
        if isinstance(part, Chunk) or part.text.strip(b"[] \t\r\n") == b"":
            for format in _formats():
                if part.key in format.json_keys:
                    return format
        keys.add(part.key)
        if not part.key or len(keys) > _MAX_KEYS:
            break
    return None


def is_named_like_capture(name: str) -> bool:
    """Tell whether a file's suffix is one that captures have."""
    return name.lower().endswith(_PROFILE_SUFFIXES)


def _severity(shown: str, *, is_truncated: bool = False) -> Severity:
    """Notes and source code beside a capture are normal; a file named like a profile is not.

    If such a file is empty or cut off, or its name says that it is a trace, a recording is lost.
    """
    name = shown.lower()
    if not is_named_like_capture(name):
        return "info"
    return "error" if is_truncated or name.endswith(_TRACE_SUFFIXES) else "warning"
