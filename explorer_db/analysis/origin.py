"""How a profile was opened, so that a command can open it again."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from explorer_db.common.escape import shell_command


@dataclass(frozen=True)
class Origin:
    """The source as it was given, and the options that it needs."""

    source: str
    workspace: str | os.PathLike[str] | None = None
    folders: Sequence[Path] = ()
    patterns: Sequence[str] = ()

    @property
    def is_narrowed(self) -> bool:
        """Whether `--trace` chose among the traces."""
        return bool(self.patterns)

    def command(self, query: str, traces: Sequence[str], params: Mapping[str, object]) -> str:
        """Return the command that runs a saved query."""
        words = ["explorer-db", "run", self.source, query]
        words += [word for name in traces for word in ("--trace", name)]
        words += [word for name, value in params.items() for word in ("-p", f"{name}={value}")]
        words += [word for folder in self.folders for word in ("--queries", str(folder))]
        if self.workspace is not None:
            words += ["--workspace", str(self.workspace)]
        return shell_command(words)
