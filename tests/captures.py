"""Real captures. Other people recorded them, so they are kept outside the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("REFERENCE_DATA", Path(__file__).resolve().parents[2] / "shared"))
CAPTURES = ROOT / "captures"
MISSING = "needs the real captures, which are not in the repository (set REFERENCE_DATA)"


def each_capture(pattern, name="path"):
    """Run a test on every real file that matches; without any, skip it and say why."""
    found = [
        pytest.param(path, id=str(path.relative_to(CAPTURES)))
        for path in sorted(CAPTURES.glob(pattern))
    ]
    missing = pytest.param(None, id="missing", marks=pytest.mark.skip(reason=MISSING))
    return pytest.mark.parametrize(name, found or [missing])
