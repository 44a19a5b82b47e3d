"""Asks one question and times it, after imports: `python -P asking.py WAY ARGUMENT...`.

Prints a JSON object with the seconds taken and the answer. It also runs against the release, so it
uses only the public API.
"""

import importlib
import json
import pkgutil
import sys
import time
import warnings
from collections.abc import Callable

import duckdb
import numpy as np
import pandas as pd
import pyarrow.parquet  # noqa: F401 (pandas would import it on the clock)

import explorer_db

_PRELOADED = ("api", "analysis", "query")


def _connect(profile: str) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(profile, read_only=True).execute("SET enable_progress_bar = false")


def _preload() -> None:
    for name in _PRELOADED:
        package = importlib.import_module(f"explorer_db.{name}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)


def instructions(profile: str) -> int:
    """Count the instructions."""
    with explorer_db.open(profile) as opened:
        return int(opened.sql("SELECT count(*) FROM Instruction").iloc[0, 0])


def to_parquet(profile: str, path: str) -> None:
    """Write the instructions, with all their columns."""
    with _connect(profile) as connection:
        connection.table("Instruction").write_parquet(path)


def names() -> list[str]:
    """List the saved queries."""
    return [query.name for query in explorer_db.queries()]


def saved(profile: str, query: str) -> int:
    """Open the profile and run a saved query. Return the number of rows."""
    with explorer_db.open(profile) as opened:
        return len(opened.run(query))


def engines(profile: str) -> dict[str, int]:
    """Return each engine's active time, by the saved query."""
    with explorer_db.open(profile) as opened:
        rows = opened.run("engines")
    return {engine: int(ns) for engine, ns in zip(rows["engine"], rows["active_ns"], strict=True)}


def pandas_engines(path: str) -> dict[str, tuple[int, int]]:
    """Return each engine's active time, by a sort and a running maximum, and the rows behind it."""
    columns = ["engine", "opcode", "start_ts", "end_ts"]
    rows = pd.read_parquet(path, columns=columns, read_dictionary=["engine", "opcode"])
    working = rows[(rows["opcode"] != "EVENT_SEMAPHORE") & (rows["end_ts"] > rows["start_ts"])]
    active = {}
    for engine, spans in working.groupby("engine", observed=True):
        ordered = spans.sort_values("start_ts", kind="stable")
        reach = ordered["end_ts"].cummax().shift(fill_value=0)
        own = ordered["end_ts"] - np.maximum(ordered["start_ts"], reach)
        active[str(engine)] = int(own.clip(lower=0).sum()), len(own)
    return active


def report(profile: str) -> dict[str, int]:
    """Open the profile and make its report. Return the number of traces of each kind."""
    with warnings.catch_warnings(), explorer_db.open(profile) as opened:
        warnings.filterwarnings("error", ".*failed")  # A rule that fails is quick.
        kinds = [trace["kind"] for trace in opened.report(charts=False).traces]
    return {kind: kinds.count(kind) for kind in kinds}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    ways: list[Callable[..., object]] = [
        *(instructions, to_parquet, names),
        *(saved, engines, pandas_engines, report),
    ]
    [way] = [way for way in ways if way.__name__ == sys.argv[1]]
    _preload()
    wall, cpu = time.perf_counter(), time.process_time()
    answer = way(*sys.argv[2:])
    costs = {"wall_s": time.perf_counter() - wall, "cpu_s": time.process_time() - cpu}
    print(json.dumps(costs | {"answer": answer}))
