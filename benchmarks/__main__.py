"""Runs benchmarks, prints a Markdown table, and puts its rows in docs/reference/performance.md.

Exits with 1 if a target was missed.
"""

import argparse
import importlib
import pkgutil
import sys
import tempfile
from pathlib import Path

from benchmarks import cases
from benchmarks.harness import Bench
from benchmarks.table import HEADER, line, machine, publish


def main() -> int:
    """Run the cases that the command line names, or all of them."""
    known = [module.name for module in pkgutil.iter_modules(cases.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of: {', '.join(known)}")
    parser.add_argument(
        "--work",
        type=Path,
        default=Path(tempfile.gettempdir()) / "explorer-db-benchmarks",
        help="where inputs are made and kept (default: %(default)s)",
    )
    parser.add_argument(
        "--scale",
        type=float,
        default=1.0,
        help="multiplies the size of the inputs; targets are judged and published only at 1",
    )
    options = parser.parse_args()
    if unknown := sorted(set(options.cases) - set(known)):
        parser.error(f"no such case: {', '.join(unknown)}; choose from {', '.join(known)}")
    if options.scale <= 0:
        parser.error("--scale must be above 0")

    bench, judged = Bench(options.work.resolve(), options.scale), options.scale == 1
    print(f"{machine()}\n\n{HEADER}", flush=True)
    missed = False
    for case in options.cases or known:
        lines = []
        for row in importlib.import_module(f"{cases.__name__}.{case}").run(bench):
            lines.append(line(case, row, judged=judged))
            print(lines[-1], flush=True)
            missed |= judged and not all(target.met for target in row.targets)
        if judged and lines:
            publish(case, lines)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
