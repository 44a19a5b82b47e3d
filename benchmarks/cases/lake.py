"""Spark reads the partitioned export of real and synthetic runs, and must get our totals."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import EXPLORER_DB, PYTHON, Bench, measure
from benchmarks.peers import peer_python
from benchmarks.table import Row, Target
from tests.captures import CAPTURES

_SPARK_VERSION = "4.0.1"
_REAL = {
    "fused fp32=50%": CAPTURES / "device/trn2-v6/fused_fp32_s512",
    "混合专家": CAPTURES / "system/trn2-moe",
    "007": CAPTURES / "framework/ddp_healthy",
}
# Both engines run this SQL. A sum of Unix times in nanoseconds needs a decimal in Spark.
_TOTALS = (
    "SELECT profile, kind, count(*) FROM Trace GROUP BY ALL",
    "SELECT run, engine, count(*), sum(duration_ns) FROM Instruction {traces} GROUP BY ALL",
    "SELECT run, sum(transfer_bytes), max(end_ts) FROM DmaPacket {traces} GROUP BY ALL",
    "SELECT run, max(total_time), bool_or(is_derived) FROM Summary {traces} GROUP BY ALL",
    "SELECT run, sum(CAST(start_ts AS DECIMAL(38, 0))), sum(self_ns), max({length}(flow_id)) "
    "FROM SystemProfileEvents {traces} GROUP BY ALL",
    "SELECT profile, count(*), sum(nc_idx) FROM (SELECT device_{key} AS {key} FROM Execution) e "
    "JOIN Trace USING ({key}) GROUP BY ALL",
)
_DEMO = """
import pathlib, sys
from explorer_db.synth import write_demo
write_demo(pathlib.Path(sys.argv[1]))
"""
_PRINT = """
print(json.dumps([sorted(str([str(value) for value in row]) for row in rows) for rows in results]))
"""
_OURS = """
import json, sys
import explorer_db
with explorer_db.open("*", workspace=sys.argv[1]) as profile:
    tables = [profile.arrow(query).read_all() for query in sys.argv[2:]]
results = [zip(*(column.to_pylist() for column in table.columns)) for table in tables]
"""
_SPARK = """
import json, os, sys
os.environ.update(SPARK_LOCAL_IP="127.0.0.1", LC_ALL="C.UTF-8", PYSPARK_PYTHON=sys.executable)
from pyspark.sql import SparkSession
lake, *queries = sys.argv[1:]
spark = SparkSession.builder.master("local[2]").config(map={
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.warehouse.dir": f"{lake}-warehouse",
    "spark.sql.sources.partitionColumnTypeInference.enabled": "false",
}).getOrCreate()
for table in set(os.listdir(lake)) & set(" ".join(queries).replace(")", " ").split()):
    spark.read.parquet(f"{lake}/{table}").createTempView(table)
results = [spark.sql(query).collect() for query in queries]
spark.stop()
"""


def run(bench: Bench) -> Iterator[Row]:
    """Export in two steps, so that the runs' keys come from different selections. Needs Java."""
    spark = peer_python(bench, f"pyspark=={_SPARK_VERSION}")
    real = {name: path.resolve() for name, path in _REAL.items() if path.exists()}
    label = f"{len(real)} real and 2 synthetic runs"
    with bench.scratch() as scratch:
        demo = Path(scratch, "demo")
        measure([PYTHON, "-c", _DEMO, demo])
        runs = real | {"NULL": bench.input("synthetic", 20), "a+b": demo}
        lake, workspace = Path(scratch, "lake"), ("--workspace", scratch)
        for name, path in runs.items():
            measure([*EXPLORER_DB, "ingest", path, "--name", name, *workspace])
        export = [*EXPLORER_DB, "export", "--to", "parquet", "--partitioned", "--output", lake]
        first, *others = runs
        measure([*export, first, *workspace])
        cost = measure([*export, ",".join(others), *workspace])
        size = sum(file.stat().st_size for file in lake.rglob("*.parquet"))
        yield Row(label, "explorer-db export, all but one", replace(cost, stored_bytes=size))
        ours = measure([PYTHON, "-c", _OURS + _PRINT, scratch, *_queries("trace_id", "len")])
        theirs = measure([spark, "-c", _SPARK + _PRINT, lake, *_queries("trace_key", "array_size")])
    expected = json.loads(ours.stdout)
    if json.loads(theirs.stdout) != expected or not all(expected):
        raise SystemExit(f"explorer-db's totals are\n{ours.stdout}and Spark's\n{theirs.stdout}")
    yield Row(label, "explorer-db, totals", ours)
    same = Target(f"the same {sum(map(len, expected))} rows of totals", met=True)
    yield Row(
        label, f"Spark {_SPARK_VERSION}, totals (CPU and memory omit the JVM)", theirs, [same]
    )


def _queries(key: str, length: str) -> list[str]:
    """`key` is the column that names a trace, and `length` the function for that of a list."""
    traces = f"JOIN (SELECT {key}, profile AS run FROM Trace) t USING ({key})"
    return [query.format(key=key, length=length, traces=traces) for query in _TOTALS]
