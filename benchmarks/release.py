"""Installs the release that the working tree is compared with. Both use the same dependencies."""

import shutil
import sys
from pathlib import Path

from benchmarks.harness import PYTHON, Bench, Version, measure

COMMIT = "979a7bb"


def release(bench: Bench) -> Version:
    """Return the release. The first call builds it from this repository's history."""
    version = Version(COMMIT, bench.work / "releases" / COMMIT)
    if not version.root.exists():
        print(f"Installing {COMMIT} in {version.root}", file=sys.stderr)
        with bench.scratch() as scratch:
            archive, target = Path(scratch, "source.tar"), Path(scratch, "installed")
            measure(["git", "archive", "--prefix=source/", f"--output={archive}", COMMIT])
            measure([PYTHON, "-m", "pip", "install", "--no-deps", "--target", target, archive])
            version.root.parent.mkdir(exist_ok=True)
            shutil.move(target, version.root)
    found = measure([PYTHON, "-c", "import explorer_db; print(explorer_db.__file__)"], version)
    if not Path(found.stdout.strip()).is_relative_to(version.root):
        raise SystemExit(f"{found.stdout.strip()} was imported in place of {version.root}.")
    return version
