"""A real device trace that is repeated, and the ingests of it that several cases refer to."""

from functools import cache
from pathlib import Path

from benchmarks.harness import MB, Bench, Measurement, Version
from tests.captures import CAPTURES

USUAL_MB = 500


def real_capture(name: str) -> Path:
    """Return a real capture, without which a case cannot run."""
    if not (CAPTURES / name).exists():
        raise SystemExit("This case needs the real captures: set REFERENCE_DATA.")
    return (CAPTURES / name).resolve()


def repeated(bench: Bench, megabytes: int = USUAL_MB) -> Path:
    """Return a folder with the trace and its NEFF."""
    original = real_capture("device/trn2-v6/attention_decode")
    return bench.input("real-ntff", megabytes, original, suffix="")


def megabytes_of(folder: Path) -> float:
    """Return the size of a folder's trace."""
    return (folder / "profile.ntff").stat().st_size / MB


def label_of(folder: Path) -> str:
    """Describe such a folder."""
    return f"real, repeated, {megabytes_of(folder):.0f} MB"


@cache
def ingested(bench: Bench, folder: Path, version: Version) -> Measurement:
    """Measure once in a run. With --strict, an ingest that skips records fails the benchmark."""
    return bench.ingest(folder, "--strict", version=version)
