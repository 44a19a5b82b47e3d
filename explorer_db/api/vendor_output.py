"""Writes a profile in the formats, and at the paths, of Neuron Explorer's `view`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TextIO

from explorer_db.api.locations import Location
from explorer_db.api.profile import Profile
from explorer_db.common.escape import printable
from explorer_db.errors import UsageError
from explorer_db.store.output_guard import Inputs, check_output
from explorer_db.writers.export import vendor_paths
from explorer_db.writers.export.destination import replacing


@dataclass(frozen=True, kw_only=True)
class VendorOutput:
    """The vendor's --output-format, --output-file and --data-path. `inputs` are never replaced."""

    format: str
    path: Path | None
    data_path: Path | None
    force: bool
    pretty: bool
    inputs: Sequence[Location | None]

    @property
    def is_requested(self) -> bool:
        """Whether there is an output other than a profile in the workspace."""
        return self.format != "parquet" or bool(self.path or self.data_path)

    def write(self, profile: Profile, name: str, stdout: TextIO) -> list[Path]:
        """Write it, and return the paths. A summary without a path goes to `stdout`."""
        inputs = profile._export_inputs().plus(*Inputs().plus(*self.inputs).named)
        kinds = profile.page_sql("SELECT DISTINCT kind FROM Trace").rows
        is_device = kinds == [["device"]]
        export, force = partial(profile.export, to=self.format), self.force
        match self.format:
            case "summary-json" | "summary-text":
                return self._write_summary(profile, inputs, stdout)
            case "json":
                is_one = is_device and len(profile.page_sql("SELECT 1 FROM Trace").rows) == 1
                return vendor_paths.place_json(
                    export, self.path, inputs, is_device=is_one, force=force
                )
            case "perfetto":
                path = self.path or Path(f"{'ntff' if is_device else 'system_profile'}.pftrace")
            case _ if self.path is None and self.data_path is not None:
                return vendor_paths.place_parquet(export, self.data_path, name, inputs, force=force)
            case _:
                path = self.path or Path()
        export(path, force=force)
        return [path]

    def _write_summary(self, profile: Profile, inputs: Inputs, stdout: TextIO) -> list[Path]:
        from explorer_db.writers.export.summaries import as_text

        if not (records := profile.summaries()):
            raise UsageError("The profile has no device or system trace to summarise.")
        if self.format == "summary-text":
            text = "".join(as_text(records))
        else:
            text = printable(json.dumps(records, indent=2 if self.pretty else None)) + "\n"
        if self.path is None:
            stdout.write(text)
            return []
        check_output(self.path, inputs, is_export=True)
        with replacing(self.path, (), force=self.force) as temporary:
            temporary.write_text(text, encoding="utf-8")
        return [self.path]
