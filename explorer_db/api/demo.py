"""Makes the demo's synthetic capture, and stores it in the workspace."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from explorer_db.api.open import open
from explorer_db.api.workspace import ingest, profiles
from explorer_db.common.progress import Progress
from explorer_db.errors import UsageError
from explorer_db.io.errors import cause_of
from explorer_db.io.paths import on_disk
from explorer_db.io.temporary import staging
from explorer_db.store.paths import cache_folder
from explorer_db.store.workspace import ProfileInfo
from explorer_db.synth import write_demo
from explorer_db.synth.host import INSTANCE_ID
from explorer_db.synth.kernel_source import write_source


def ingest_demo(
    *,
    fixed: bool,
    output: Path | None,
    workspace: Path | None,
    memory_limit: str | None,
    progress: Progress,
) -> str:
    """Return the new profile's name. `output` gets a copy of the capture and its source code."""
    output = output and on_disk(output, "The demo's --output")
    if output and output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UsageError(f"{output} is not an empty folder. Name a new one for the demo's files.")
    name, replace = _free_name("demo-fixed" if fixed else "demo", workspace)
    cache = cache_folder()
    with _write_errors(cache), staging(cache) as scratch:
        files = write_demo(scratch, fixed=fixed)
        if output:
            write_source(Path(scratch, "src"), fixed=fixed)
            with _write_errors(output):
                _copy_files(scratch, output)
        # For short names: a system trace takes that of its folder, and a file given alone its own.
        ingest(
            sorted(files.rename(scratch / "system").iterdir()),
            name,
            replace=replace,
            workspace=workspace,
            memory_limit=memory_limit,
            progress=progress,
        )
    return name


def stored_demo(workspace: Path | None) -> str | None:
    """Return the name of the profile with the fault, if an earlier demo has stored it."""
    name, exists = _free_name("demo", workspace)
    return name if exists else None


@contextmanager
def _write_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot write {folder}: {cause_of(error)}.") from None


def _copy_files(capture: Path, output: Path) -> None:
    """`copytree` would gather each file's failure into one error, which has lost its cause."""
    for file in filter(Path.is_file, capture.rglob("*")):
        copy = output / file.relative_to(capture)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def _free_name(stem: str, workspace: Path | None) -> tuple[str, bool]:
    """Return a name that no real profile has, and whether an earlier demo has it."""
    taken = {info.name: info for info in profiles(workspace=workspace)}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    name = next(name for name in names if name not in taken or _is_demo(taken[name]))
    return name, name in taken


def _is_demo(info: ProfileInfo) -> bool:
    """A user's own capture from the vendor's simulator is synthetic too, and must be kept."""
    if not info.synthetic:
        return False
    with open(info.path) as profile:
        hosts = profile.sql("SELECT trace_id, instance_id FROM Trace").instance_id
    return set(hosts) == {INSTANCE_ID}
