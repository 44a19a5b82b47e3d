"""Installs the programs that we compare with, each in an environment of its own."""

import re
import sys
from pathlib import Path

from benchmarks.harness import PYTHON, Bench, measure


def peer_python(bench: Bench, *requirements: str) -> Path:
    """Return a Python that has these requirements. The first call installs them."""
    folder = bench.work / "peers" / re.sub(r"[^\w.]+", "-", requirements[0])
    python, ready = folder / "bin" / "python", folder / "ready"
    if not ready.exists():
        print(f"Installing {' '.join(requirements)} in {folder}", file=sys.stderr)
        measure([PYTHON, "-m", "venv", "--clear", folder])
        measure([python, "-m", "pip", "install", "--quiet", "--no-compile", *requirements])
        ready.touch()
    return python
