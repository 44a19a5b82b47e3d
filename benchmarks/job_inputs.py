"""Makes the profile of a large job: `python -m benchmarks.job_inputs PROFILE RANKS`.

Two ranks are ingested, of which the second straggles. The others are copies of the first one's
rows, which takes seconds where an ingest of them all takes minutes.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import duckdb

import explorer_db
from explorer_db.definitions.tables import stored_tables
from explorer_db.synth.host import MODEL_ID
from explorer_db.synth.job import Job, JobFault
from explorer_db.synth.job_files import write_job
from explorer_db.synth.raw.neff import write_neff
from explorer_db.synth.raw.ntff import write_ntff
from explorer_db.synth.session import Session
from explorer_db.synth.workload import Workload

_INGESTED = 2
_HOST = "printf('i-%017x', copy_rank)"
_OF_A_COPY = {
    "rank": "copy_rank",
    "worker_gid": "copy_rank + 0 * worker_gid",  # NULL stays NULL.
    "instance_id": _HOST,
}


def job(path: Path, ranks: int) -> None:
    """Write a profile in which each rank has a device, a system and a framework trace."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        capture, grown = Path(scratch, "job"), Path(scratch, "grown")
        _write_first_ranks(capture, ranks)
        shutil.copyfile(explorer_db.ingest(capture, workspace=scratch).path, grown)
        with duckdb.connect(grown) as connection:
            _copy_first_rank(connection, ranks)
        grown.rename(path)


def _write_first_ranks(capture: Path, ranks: int) -> None:
    write_job(Job(JobFault.STRAGGLER, ranks, steps=100), capture)
    for rank, folder in enumerate(sorted(capture.iterdir())):
        if rank >= _INGESTED:
            shutil.rmtree(folder)
            continue
        workload = Workload(seed=rank)
        session = Session([workload])
        write_ntff(session, folder / f"{MODEL_ID}_vnc_0.ntff")
        write_neff(session.models[workload.uuid], folder / f"neff_{MODEL_ID}.neff")


def _copy_first_rank(connection: duckdb.DuckDBPyConnection, ranks: int) -> None:
    # Every synthetic device trace says that it is of rank 0, and of the first process.
    connection.execute(
        "UPDATE Trace SET rank = host.rank, instance_id = host.instance_id, "
        "process_id = host.process_id FROM Trace AS host "
        "WHERE host.kind = 'system' AND parse_dirname(host.name) = parse_dirname(Trace.name)"
    )
    connection.execute(
        "CREATE TEMP TABLE copies AS SELECT trace_id, copy_rank, "
        f"(copy_rank - {_INGESTED - 1}) * (SELECT max(trace_id) FROM Trace) AS shift "
        f"FROM Trace, range({_INGESTED}, {ranks}) AS copied(copy_rank) "
        "WHERE rank = 0"
    )
    for table in stored_tables():
        if "trace_id" not in table.types:
            continue
        changed = {name: sql for name, sql in _OF_A_COPY.items() if name in table.types}
        changed |= {name: f"{name} + shift" for name in table.types if name.endswith("trace_id")}
        if table.name == "Trace":
            changed["name"] = f"replace(name, instance_id, {_HOST})"
        replaced = ", ".join(f"{sql} AS {name}" for name, sql in changed.items())
        connection.execute(
            f"INSERT INTO {table.name} BY NAME "
            f"SELECT * EXCLUDE (copy_rank, shift) REPLACE ({replaced}) "
            f"FROM {table.name} JOIN copies USING (trace_id) "
            f"ORDER BY copy_rank, {table.name}.rowid"
        )


if __name__ == "__main__":
    job(Path(sys.argv[1]), int(sys.argv[2]))
