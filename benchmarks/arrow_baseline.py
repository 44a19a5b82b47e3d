"""What DuckDB alone takes to store a profile's rows.

`python -m benchmarks.arrow_baseline dump PROFILE FOLDER` saves each table as Arrow IPC, and
`store FOLDER FILE INPUT_BYTES` inserts those into a new file with the settings of an ingest.
"""

import sys
from pathlib import Path

import duckdb
import pyarrow as pa

from explorer_db.common.connection import connect
from explorer_db.common.memory import budget_for, ingest_limit
from explorer_db.definitions.tables import stored_tables
from explorer_db.store import layout

_BATCH_ROWS = 122_880  # One of DuckDB's row groups.


def dump(profile: str, folder: str) -> None:
    """Write every table uncompressed, so that reading it back costs next to nothing."""
    with duckdb.connect(profile, read_only=True, config={"memory_limit": "1GB"}) as connection:
        for table in stored_tables():
            batches = connection.table(table.name).to_arrow_reader(_BATCH_ROWS)
            with pa.ipc.new_stream(f"{folder}/{table.name}.arrows", batches.schema) as writer:
                for batch in batches:
                    writer.write_batch(batch)


def store(folder: str, file: str, input_bytes: str) -> None:
    """Insert each table with one statement, which DuckDB spreads over its threads."""
    with connect(budget_for(None, ingest_limit()), Path(folder, "spill")) as connection:
        layout.create(connection, Path(file), "stored", int(input_bytes))
        for table in stored_tables():
            with pa.memory_map(f"{folder}/{table.name}.arrows") as source:
                connection.register("batches", pa.ipc.open_stream(source))
                connection.execute(f"INSERT INTO stored.{table.name} FROM batches")
                connection.unregister("batches")
        connection.execute("CHECKPOINT stored; DETACH stored")


if __name__ == "__main__":
    step, *arguments = sys.argv[1:]
    (dump if step == "dump" else store)(*arguments)
