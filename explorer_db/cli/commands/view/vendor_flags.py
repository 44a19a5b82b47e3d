"""The flags of Neuron Explorer's `view`, under its spellings."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

# The flags that mean nothing here, and whether each takes a value.
IGNORED_FLAGS = {
    **dict.fromkeys(("--cc-only", "--enable-memory-analyzer", "--enable-memory-tracker"), False),
    **dict.fromkeys(("-m", "--session-name", "--db-bucket", "--db-endpoint", "--db-org"), True),
    **dict.fromkeys(("--fgtrace-sample-rate", "--pprof-sample-rate"), True),
    "--dma-throughput-sample-interval-ns": True,
    "--show-perfetto-flows": False,
    "--system-trace-filter-event-type": True,
    "--system-trace-filter-ultraserver-id": True,
    "--system-trace-filter-ultraserver-instance-index": True,
}


class VendorCommand(TyperCommand):
    """A command that ignores those flags, with a warning."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        kept, rest = [], iter(args)
        for argument in rest:
            flag, has_value, _ = argument.partition("=")
            if flag not in IGNORED_FLAGS:
                kept.append(argument)
                continue
            ctx.obj.terminal.log(f"warning: {flag} has no effect in explorer-db.")
            if IGNORED_FLAGS[flag] and not has_value:
                next(rest, None)
        return super().parse_args(ctx, kept)


class OutputFormat(StrEnum):
    """What `--output-format` takes. `db` is the older tool's name for its default."""

    PARQUET = "parquet"
    JSON = "json"
    SUMMARY_JSON = "summary-json"
    SUMMARY_TEXT = "summary-text"
    PERFETTO = "perfetto"
    DB = "db"


def _flag(names: str, help: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(*names.split(), metavar=metavar, help=help, **more)


def _path(names: str, help: str, metavar: str) -> Any:
    return _flag(names, help, metavar, readable=False)


SessionDir = Annotated[Path | None, _path("--session-dir -d", "A capture's folder.", "DIR")]
NeffPath = Annotated[Path | None, _path("--neff-path -n", "The NEFF that was run.", "FILE")]
SessionFile = Annotated[Path | None, _path("--session-file -s", "An NTFF.", "FILE")]
DisplayName = Annotated[
    str | None, _flag("--display-name", "The profile's name. With -d or -s it is stored.", "NAME")
]
IngestOnly = Annotated[bool, _flag("--ingest-only", "Store or write the profile, and exit.")]
DataPath = Annotated[
    Path | None, _path("--data-path", "Write Parquet under here, and serve what is there.", "DIR")
]
Force = Annotated[bool, _flag("--force -f", "Replace a stored profile or an earlier output.")]
DisableUi = Annotated[bool, _flag("--disable-ui", "Serve only the API, on its own port.")]
ApiPort = Annotated[
    int | None,
    _flag("--api-server-port", "A second port; 3002 unless taken.", "PORT", min=0, max=65535),
]
OutputFile = Annotated[Path | None, _path("--output-file", "Write the output here.", "PATH")]
Format = Annotated[
    OutputFormat,
    _flag("--output-format", "parquet, json, summary-json, summary-text or perfetto.", "FORMAT"),
]
PrettyPrint = Annotated[bool, _flag("--json-pretty-print", "Indent summary-json.")]
StatusFile = Annotated[
    Path | None, _path("--processing-status-file", "Write how the load ended, as JSON.", "FILE")
]
PrimaryGroup = Annotated[
    str | None, _flag("--system-trace-primary-group", "Group system tracks by these.", "FIELDS")
]
SecondaryGroup = Annotated[
    str | None, _flag("--system-trace-secondary-group", "Then divide them by these.", "FIELDS")
]
FilterCores = Annotated[
    str | None, _flag("--system-trace-filter-neuron-core", "Keep these cores' devices.", "N,N")
]
FilterInstances = Annotated[
    str | None, _flag("--system-trace-filter-instance-id", "Keep these hosts' traces.", "ID,ID")
]
IgnoreCpu = Annotated[bool, _flag("--system-trace-ignore-cpu", "Leave out CPU samples.")]
IgnoreMemory = Annotated[
    bool, _flag("--system-trace-ignore-host-memory", "Leave out host memory samples.")
]
IgnoreEvents = Annotated[bool, _flag("--ignore-event-trace", "Leave out semaphore updates.")]
IgnoreBuffers = Annotated[bool, _flag("--ignore-nc-buf-usage", "Leave out SBUF and PSUM usage.")]
IgnoreHierarchy = Annotated[
    bool, _flag("--ignore-instruction-hierarchy", "Leave out the tables of the hierarchy.")
]
