"""The demo command: a first look with no capture at hand."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

import explorer_db
from explorer_db.cli import options
from explorer_db.cli.commands.workspace import command_line
from explorer_db.cli.context import Shared
from explorer_db.errors import UsageError

_OPCODES = "SELECT opcode, count(*) FROM Instruction GROUP BY ALL"


def demo(
    ctx: typer.Context,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Keep the capture and its source here."),
    ] = None,
    fixed: Annotated[
        bool, typer.Option("--fixed", help="Make the same kernel without the fault.")
    ] = False,
    workspace: options.Workspace = None,
    memory_limit: options.MemoryLimit = None,
) -> None:
    """Make a synthetic capture with a planted fault, ingest it and report on it."""
    from explorer_db.io.temporary import staging
    from explorer_db.store.paths import cache_folder
    from explorer_db.synth import write_demo
    from explorer_db.synth.source import write_source

    shared = options.shared(ctx, workspace, memory_limit)
    if output and output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UsageError(f"{output} is not an empty folder. Name a new one for the demo's files.")
    name, replace = _free_name("demo-fixed" if fixed else "demo", shared.workspace)
    cache = cache_folder()
    with _writing(cache), staging(cache) as scratch:
        files = write_demo(scratch, fixed=fixed)
        if output:
            write_source(Path(scratch, "src"), fixed=fixed)
            with _writing(output):
                _keep(scratch, output)
        # For short names: a system trace takes that of its folder, and a file given alone its own.
        shared.ingest(sorted(files.rename(scratch / "system").iterdir()), name, replace)
    _tour(shared, name, fixed)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    from explorer_db.io.errors import cause_of

    try:
        yield
    except OSError as error:
        raise UsageError(f"Cannot write {folder}: {cause_of(error)}.") from None


def _keep(capture: Path, output: Path) -> None:
    """`copytree` would gather each file's failure into one error, which has lost its cause."""
    for file in filter(Path.is_file, capture.rglob("*")):
        copy = output / file.relative_to(capture)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)


def _free_name(stem: str, workspace: Path | None) -> tuple[str, bool]:
    """Return a name that no real profile has, and whether an earlier demo has it."""
    taken = {found.name: found for found in explorer_db.profiles(workspace=workspace)}
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    name = next(name for name in names if name not in taken or _is_demo(taken[name]))
    return name, name in taken


def _is_demo(found: "explorer_db.ProfileInfo") -> bool:
    """A user's own capture from the vendor's simulator is synthetic too, and must be kept."""
    from explorer_db.synth.host import INSTANCE_ID

    if not found.synthetic:
        return False
    with explorer_db.open(found.path) as profile:
        hosts = profile.sql("SELECT trace_id, instance_id FROM Trace").instance_id
    return set(hosts) == {INSTANCE_ID}


def _tour(shared: Shared, name: str, fixed: bool) -> None:
    results = shared.terminal.results
    kernel = (
        "Its kernel is the demo's without the fault: the results of the matmul stay in SBUF."
        if fixed
        else "A fault is planted in its kernel: the results of a matmul go through HBM."
    )
    results.write(
        f"Stored {name}. It is synthetic: simulated, not measured on a device.\n"
        f"{kernel}\n\n$ {command_line(shared, 'report', name)}\n"
    )
    with shared.open(name) as profile:
        report = profile.report(charts=False)
    report.write(results)
    results.write("\nTry next:\n")
    for arguments in (
        ["view", name],
        ["run", name, "tensors"],
        ["ask", name, "How busy was each compute engine?"],
        ["report", name, "--output", "report.html"],
        ["sql", name, _OPCODES],
        ["queries"],
        ["shell", name],
    ):
        results.write(f"  {command_line(shared, *arguments)}\n")
    results.write("  explorer-db report profile_output/    # on a capture of your own\n")
