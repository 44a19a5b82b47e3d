"""The demo command: a first look with no capture at hand."""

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
        folder = output or Path(scratch, "demo")
        folder.mkdir(parents=True, exist_ok=True)
        write_demo(folder)
        shared.ingest([folder], name, replace)
    _tour(shared, name)


def _free_name(workspace: Path | None) -> tuple[str, bool]:
    """Return a name that no real profile has, and whether an earlier demo has it."""
    taken = {found.name: found for found in explorer_db.profiles(workspace=workspace)}
    names = ("demo" if number == 1 else f"demo-{number}" for number in count(1))
    name = next(name for name in names if name not in taken or _is_demo(taken[name]))
    return name, name in taken


def _is_demo(found: "explorer_db.ProfileInfo") -> bool:
    """A user's own capture from the vendor's simulator is synthetic too, and must be kept."""
    if not found.synthetic:
        return False
    with explorer_db.open(found.path) as profile:
        names = profile.sql("SELECT trace_id, profile_name FROM Metadata").profile_name
    return set(names) == {"synthetic"}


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
    results.write("  explorer-db run ntff.json summary    # on an export of your own\n")
