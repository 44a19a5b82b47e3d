"""The demo command: a first look with no capture at hand."""

import shutil
import tempfile
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

import explorer_db
from explorer_db.cli import options
from explorer_db.cli.context import Shared
from explorer_db.cli.workspace import command_line
from explorer_db.errors import UsageError

_SHOWN = ("engines", "dma", "memory")
_SLOWEST = (
    "SELECT name, count(*) AS calls, sum(duration_ns) AS total_ns "
    "FROM SystemProfileEvents GROUP BY ALL ORDER BY total_ns DESC LIMIT 5"
)


def demo(
    ctx: typer.Context,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Keep the capture's files here."),
    ] = None,
    workspace: options.Workspace = None,
    memory_limit: options.MemoryLimit = None,
) -> None:
    """Make a synthetic capture, ingest it and show some results."""
    from explorer_db.synth import write_demo

    shared = options.shared(ctx, workspace, memory_limit)
    if output and output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UsageError(f"{output} is not an empty folder. Name a new one for the demo's files.")
    name, replace = _free_name(shared.workspace)
    with tempfile.TemporaryDirectory(prefix="explorer-db-") as scratch:
        files = write_demo(Path(scratch))
        if output:
            _keep(Path(scratch), output)
        # For short names: a system trace takes that of its folder, and a file given alone its own.
        shared.ingest(sorted(files.rename(Path(scratch, "system")).iterdir()), name, replace)
    _tour(shared, name)


def _keep(capture: Path, output: Path) -> None:
    try:
        for folder in capture.iterdir():
            shutil.copytree(folder, output / folder.name)
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror or error}.") from None


def _free_name(workspace: Path | None) -> tuple[str, bool]:
    """Return a name that no real profile has, and whether an earlier demo has it."""
    taken = {found.name: found for found in explorer_db.profiles(workspace=workspace)}
    names = ("demo" if number == 1 else f"demo-{number}" for number in count(1))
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


def _tour(shared: Shared, name: str) -> None:
    results = shared.terminal.results
    results.write(f"Stored {name}. It is synthetic: simulated, not measured on a device.\n")
    with shared.open(name) as profile:
        for query in _SHOWN:
            question = explorer_db.queries(query)[0].question
            results.write(
                f"\n{question} (synthetic)\n$ {command_line(shared, 'run', name, query)}\n"
            )
            profile.write_run(query, output=results)
        results.write("\nWhich calls take the most time? (synthetic)\n")
        results.write(f"$ {command_line(shared, 'sql', name, _SLOWEST)}\n")
        profile.write_sql(_SLOWEST, output=results)
    results.write("\nTry next:\n")
    for arguments in (["queries"], ["tables", name], ["schema", "Instruction"], ["shell", name]):
        results.write(f"  {command_line(shared, *arguments)}\n")
    results.write("  explorer-db run profile_output/ summary    # on a capture of your own\n")
