"""Makes numbered mutants of a target's samples, and tries them.

A module in `targets/` lists its targets in `TARGETS`. Files are a dict of relative path to bytes.
"""

import importlib
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from tests.fuzz import mutators
from tests.fuzz.oracle import Outcome, judge


@dataclass(frozen=True)
class Mutant:
    """Changed files. With `must_notice`, fewer rows than the sample's and no warning is a fault."""

    files: dict[str, bytes]
    must_notice: bool = False


def any_bytes(rng, files):
    """Change the bytes of one file, with no regard to its structure."""
    name = rng.choice(sorted(files))
    return Mutant(files | {name: mutators.binary(rng, files[name])})


@dataclass(frozen=True)
class Target:
    """A parser to fuzz.

    `synthetic(folder)` and `real()` return lists of samples; the folder is there to write in.
    `mutate(rng, files)` returns a `Mutant`. The tests try `quick` mutants on the readers alone,
    and `quick_whole` through an ingest and a report.
    """

    name: str
    synthetic: Callable[[Path], list[dict[str, bytes]]]
    mutate: Callable[[random.Random, dict[str, bytes]], Mutant] = any_bytes
    real: Callable[[], list[dict[str, bytes]]] = list
    quick: int = 30
    quick_whole: int = 0


def files_in(folder, pattern="**/*"):
    """Return a folder's files as a sample."""
    paths = sorted(path for path in folder.glob(pattern) if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def write(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


@cache
def targets():
    """Return every target, by name."""
    paths = sorted(Path(__file__).with_name("targets").glob("*.py"))
    modules = [importlib.import_module(f"tests.fuzz.targets.{path.stem}") for path in paths]
    return {target.name: target for module in modules for target in module.TARGETS}


class Campaign:
    """The mutants of one target and seed. A number always gives the same mutant."""

    def __init__(self, target, seed, folder, *, real=False, whole=False):
        self._target, self._seed, self._folder, self._whole = target, seed, folder, whole
        self.samples = target.real() if real else target.synthetic(folder)
        self.unchanged = cache(lambda sample: self._judge(self.samples[sample]))

    def mutant(self, number):
        rng = random.Random(f"{self._target.name} {self._seed} {number}")
        return self._target.mutate(rng, self.samples[number % len(self.samples)])

    def outcome(self, number):
        return self.judged(self.mutant(number), number % len(self.samples))

    def judged(self, mutant, sample):
        outcome = self._judge(mutant.files)
        if mutant.must_notice and outcome.kind == "loaded":
            before = self.unchanged(sample).rows
            if outcome.rows < before:
                return Outcome("silent loss", detail=f"{outcome.rows} of {before} rows")
        return outcome

    def _judge(self, files):
        with tempfile.TemporaryDirectory(dir=self._folder) as own:
            capture, scratch = Path(own, "capture"), Path(own, "scratch")
            write(files, capture)
            scratch.mkdir()
            return judge(capture, scratch, whole=self._whole)
