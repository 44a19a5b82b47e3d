"""The options that load part of a capture."""

from typing import Annotated, Any

import typer


def _option(flag: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, rich_help_panel="Filters")


Instances = Annotated[
    list[str] | None, _option("--instance", "Keep this host's traces. Repeatable.", "ID")
]
Cores = Annotated[
    list[int] | None, _option("--core", "Keep this logical core's device traces. Repeatable.", "N")
]
EventTypes = Annotated[
    list[str] | None,
    _option("--event-type", "Keep the system events with this name. Repeatable.", "NAME"),
]
EventCores = Annotated[
    list[int] | None,
    _option("--event-core", "Keep this logical core's system events. Repeatable.", "N"),
]
Tables = Annotated[list[str] | None, _option("--table", "Keep this table. Repeatable.", "NAME")]
SkipTables = Annotated[
    list[str] | None, _option("--skip-table", "Leave out this table. Repeatable.", "NAME")
]
StartTs = Annotated[
    int | None,
    _option("--start", "Keep events from this time: a device trace's own, or Unix time.", "NS"),
]
EndTs = Annotated[int | None, _option("--end", "Keep events up to this time.", "NS")]
IgnoreDevice = Annotated[bool, _option("--ignore-device-profile", "Leave out device traces.")]
IgnoreSystem = Annotated[
    bool, _option("--ignore-system-profile", "Leave out system and framework traces.")
]
IgnoreDma = Annotated[bool, _option("--ignore-dma-trace", "Leave out the tables of DMA.")]
IgnoreInstructions = Annotated[
    bool, _option("--ignore-instruction-trace", "Leave out the tables of instructions.")
]
