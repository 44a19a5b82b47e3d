"""The demo command: a first look with no capture at hand."""

from pathlib import Path
from typing import Annotated

import typer

from explorer_db.cli import options
from explorer_db.cli.commands.workspace import command_line
from explorer_db.cli.context import Context

_PLANTED = "spills"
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
    from explorer_db.api.demo import ingest_demo

    context = options.get_context(ctx, workspace, memory_limit)
    name = ingest_demo(
        fixed=fixed,
        output=output,
        workspace=context.workspace,
        memory_limit=context.memory_limit,
        progress=context.terminal.progress,
    )
    _print_tour(context, name, fixed)


def _print_tour(context: Context, name: str, fixed: bool) -> None:
    from explorer_db.api.demo import stored_demo

    stdout = context.terminal.stdout
    kernel = (
        "Its kernel is the demo's without the fault: the results of the matmul stay in SBUF."
        if fixed
        else "A fault is planted in its kernel: the results of a matmul go through HBM."
    )
    stdout.write(
        f"Stored {name}. It is synthetic: simulated, not measured on a device.\n"
        f"{kernel}\n\n$ {command_line(context, 'report', name)}\n"
    )
    with context.open(name) as profile:
        report = profile.report(charts=False)
        report.write(stdout)
        if not fixed:
            stdout.write(f"\n$ {command_line(context, 'whatif', name, '--mend', _PLANTED)}\n")
            profile.write_whatif(mend=_PLANTED, output=stdout)
    stdout.write("\nTry next:\n")
    for arguments in (
        *([] if fixed else [["demo", "--fixed"]]),
        *([["diff", faulty, name]] if fixed and (faulty := stored_demo(context.workspace)) else []),
        ["view", name],
        ["run", name, "tensors"],
        ["ask", name, "How busy was each compute engine?"],
        ["report", name, "--output", "report.html"],
        ["sql", name, _OPCODES],
        ["queries"],
        ["shell", name],
    ):
        stdout.write(f"  {command_line(context, *arguments)}\n")
    stdout.write("  explorer-db report profile_output/    # on a capture of your own\n")
