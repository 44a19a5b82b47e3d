"""Moves the parts of an export to where Neuron Explorer's `view` would have put them."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from explorer_db.errors import UsageError
from explorer_db.io.temporary import staging
from explorer_db.store.output_guard import Inputs, check_output
from explorer_db.writers.export.destination import replacing
from explorer_db.writers.export.outputs import SYSTEM

LATEST = "@latest"

Export = Callable[[Path], None]


def data_folder(data_path: Path) -> Path:
    """Return the folder of a data path that holds one folder of Parquet for each profile."""
    return data_path.expanduser() / "profiles" / "global"


def place_parquet(
    export: Export, data_path: Path, name: str, inputs: Inputs, *, force: bool
) -> list[Path]:
    """Write `NAME@latest`, with `NAME_DEVICE@latest` beside it for each part of a whole capture."""
    folder = data_folder(data_path)
    folder.mkdir(parents=True, exist_ok=True)

    def places(made: Path) -> dict[Path, Path]:
        parts = [path for path in sorted(made.iterdir()) if path.is_dir()]
        names = {part: name if part.name == SYSTEM else f"{name}_{part.name}" for part in parts}
        return {part: folder / f"{own}{LATEST}" for part, own in (names or {made: name}).items()}

    return _place(export, folder, places, inputs, force=force)


def place_json(
    export: Export, output: Path | None, inputs: Inputs, *, is_device: bool, force: bool
) -> list[Path]:
    """Write one file. Of a whole capture that is the system's, and each device's lies beside it."""
    main = output.expanduser() if output else Path("ntff.json" if is_device else f"{SYSTEM}.json")
    check_output(main, inputs, is_export=True)

    def places(made: Path) -> dict[Path, Path]:
        if made.is_file():
            return {made: main}
        parts = [path for path in sorted(made.iterdir()) if not path.name.startswith(".")]
        return {part: main if part.stem == SYSTEM else main.with_name(part.name) for part in parts}

    return _place(export, main.parent, places, inputs, force=force)


def _place(
    export: Export,
    folder: Path,
    places: Callable[[Path], dict[Path, Path]],
    inputs: Inputs,
    *,
    force: bool,
) -> list[Path]:
    """If one place is taken, nothing is written to any."""
    if not folder.is_dir():
        raise UsageError(f"There is no folder named {folder} to write in.")
    with staging(folder) as scratch:
        export(scratch / "made")
        moves = places(scratch / "made")
        with ExitStack() as stack:
            for part, target in moves.items():
                check_output(target, inputs, is_export=True)
                part.rename(stack.enter_context(replacing(target, (), force=force)))
    return list(moves.values())
