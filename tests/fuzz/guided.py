"""Coverage-guided fuzzing with atheris: `python -m tests.fuzz.guided [TARGET...]`.

A parser of `parsers.py` gets libFuzzer's mutations of its bytes. A reader of `targets/` gets
a *recipe*: the number of a sample, then the seed of each of its own mutations, which know the
format. A recipe that reaches new code is kept and extended. Each target has a process of its own.
"""

import argparse
import importlib
import multiprocessing
import os
import pkgutil
import random
import sys
import tempfile
import time
import traceback
from pathlib import Path

import atheris

_INSTRUMENTED = ("explorer_db.codecs", "explorer_db.io", "explorer_db.readers")

with atheris.instrument_imports(include=["explorer_db"], enable_loader_override=False):
    for package in map(importlib.import_module, _INSTRUMENTED):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)

from tests.fuzz.harness import Campaign, any_bytes, targets, write  # noqa: E402
from tests.fuzz.oracle import ALLOWED, Outcome  # noqa: E402
from tests.fuzz.parsers import PARSERS  # noqa: E402

_READER_MUTATIONS = 100
_MAX_STEPS = 6
_SEED_BYTES = 4
_COUNTS = ("mutations", *ALLOWED, "faults", "cpu_s")


class _OnBytes:
    """Fuzzes a parser."""

    def __init__(self, name, _folder):
        self._parser = PARSERS[name]
        self.seeds, self.max_bytes = self._parser.seeds(), self._parser.max_bytes

    def mutate(self, data, max_size, seed):
        """The corpus drifts towards noise, where no loss can hide, so often start from a seed."""
        if seed % 2:
            data = self.seeds[seed // 2 % len(self.seeds)]
        return atheris.Mutate(data, max_size)

    def outcome(self, data):
        try:
            return Outcome(self._parser.check(data))
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__} at {last.filename}:{last.lineno}"
            return Outcome("traceback", cause, traceback.format_exc())

    def files(self, data):
        return {"input": data}


class _OnRecipes:
    """Fuzzes a reader."""

    max_bytes = 1 + _MAX_STEPS * _SEED_BYTES

    def __init__(self, name, folder):
        self._target = targets()[name]
        self._campaign = Campaign(self._target, 0, folder)
        self.seeds = [bytes([number]) for number in range(len(self._campaign.samples))]

    def mutate(self, recipe, _max_size, seed):
        rng, steps = random.Random(seed), len(recipe[1:]) // _SEED_BYTES
        kept = rng.choice((0, max(steps - 1, 0), min(steps, _MAX_STEPS - 1)))
        return (recipe[: 1 + kept * _SEED_BYTES] or b"\0") + rng.randbytes(_SEED_BYTES)

    def outcome(self, recipe):
        sample = self._sample(recipe)
        if not recipe[1:]:
            return self._campaign.unchanged(sample)
        return self._campaign.judged(self._mutant(recipe), sample)

    def files(self, recipe):
        return self._mutant(recipe).files if recipe[1:] else {}

    def _sample(self, recipe):
        """libFuzzer also makes up inputs of its own: no bytes, and a newline."""
        return sum(recipe[:1]) % len(self.seeds)

    def _mutant(self, recipe):
        """Only a sound sample tells how many rows there should be, or is sure to have a format."""
        seeds = [recipe[at : at + _SEED_BYTES] for at in range(1, len(recipe), _SEED_BYTES)]
        files = self._campaign.samples[self._sample(recipe)]
        mutant = self._target.mutate(random.Random(seeds[0]), files)
        for rng in map(random.Random, seeds[1:]):
            try:
                mutant = type(mutant)(self._target.mutate(rng, mutant.files).files)
            except Exception:
                mutant = any_bytes(rng, mutant.files)
        return mutant


def _fuzz(name, mutations, options, folder, counts):
    """Run libFuzzer, which ends the process. It stops by itself at a crash, a hang or a cap."""
    fuzzer = (_OnBytes if name in PARSERS else _OnRecipes)(name, folder)
    write({str(at): seed for at, seed in enumerate(fuzzer.seeds)}, folder / "corpus")
    seen, started = set(), time.process_time()

    def mutate(data, max_size, seed):
        counts[0] += 1
        return fuzzer.mutate(data, max_size, seed)

    def test(data):
        outcome = fuzzer.outcome(data)
        is_allowed = outcome.kind in ALLOWED
        counts[_COUNTS.index(outcome.kind if is_allowed else "faults")] += counts[0] > 0
        counts[-1] = time.process_time() - started
        if not is_allowed and (outcome.kind, outcome.cause) not in seen:
            seen.add((outcome.kind, outcome.cause))
            kept = options.keep / f"{name}-{options.seed}-{counts[0]:.0f}"
            write(fuzzer.files(data), kept)
            kept.with_name(f"{kept.name}.txt").write_text(outcome.detail, errors="replace")
            counts[_COUNTS.index("faults")] += not counts[0]
            print(f"{kept}: {outcome.kind} {outcome.cause}", flush=True)

    flags = {
        "runs": mutations + len(fuzzer.seeds) + 1,  # It also tries the seeds, and no bytes.
        "seed": options.seed,
        "max_len": fuzzer.max_bytes,
        "mutate_depth": 2,  # After more changes in a row, little is left to parse.
        "timeout": options.seconds,
        "rss_limit_mb": options.megabytes,
        "artifact_prefix": options.keep / f"{name}-",
    }
    with (options.keep / f"{name}.log").open("w") as log:
        os.dup2(log.fileno(), sys.stderr.fileno())
    arguments = [name, *(f"-{flag}={value}" for flag, value in flags.items()), f"{folder}/corpus"]
    atheris.Setup(arguments, test, custom_mutator=mutate)
    atheris.Fuzz()


def run(name, options):
    """Print a target's counts. Return the number of mutations, and whether all were allowed."""
    wanted = PARSERS[name].mutations if name in PARSERS else _READER_MUTATIONS
    context = multiprocessing.get_context("fork")  # Instrumenting takes seconds, so it is shared.
    shared = context.RawArray("d", len(_COUNTS))
    with tempfile.TemporaryDirectory() as folder:
        arguments = name, max(1, round(wanted * options.scale)), options, Path(folder), shared
        process = context.Process(target=_fuzz, args=arguments)
        process.start()
        process.join()
    counts = dict(zip(_COUNTS, shared, strict=True))
    print(f"{name}: {', '.join(f'{n:,.0f} {kind}' for kind, n in counts.items())}", flush=True)
    if process.exitcode:
        print(f"{name}: stopped with {process.exitcode}; see {options.keep / name}.log", flush=True)
    return int(counts["mutations"]), not process.exitcode and not counts["faults"]


def main():
    known = [*PARSERS, *targets()]
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz.guided", description=__doc__)
    parser.add_argument("target", nargs="*", help=f"any of: {', '.join(known)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the mutations")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=60, help="cap on one input's time")
    parser.add_argument("--megabytes", type=int, default=2000, help="cap on a target's memory")
    parser.add_argument(
        "--keep",
        type=Path,
        default=Path(tempfile.gettempdir(), "explorer-db-fuzz"),
        help="where the logs and the first input of each fault are kept",
    )
    options = parser.parse_args()
    if unknown := sorted(set(options.target) - set(known)):
        parser.error(f"no such target: {', '.join(unknown)}")
    options.keep.mkdir(parents=True, exist_ok=True)
    counts, passed = zip(*(run(name, options) for name in options.target or known), strict=True)
    print(f"{sum(counts):,} mutations in all")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
