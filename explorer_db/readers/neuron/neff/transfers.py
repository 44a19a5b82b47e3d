"""What static and dynamic transfers have in common."""

from dataclasses import dataclass

import pyarrow as pa

from explorer_db.readers.neuron.programs import Integers

TRANSFER_COLUMNS: dict[str, type] = {
    "slot": int,
    "queue": str,
    "block_id": int,
    "op": str,
    "variable": str,
    "source": str,
    "dest": str,
    "semaphore_id": str,
    "read_bytes": int,
    "write_bytes": int,
    "transfer_bytes": int,
} | {
    f"{side}_{name}": int if name.startswith("num") else str
    for side in ("read", "write")
    for name in ("shape", "steps", "offset", "sbuf_partitions", "num_sbuf_partitions")
}
BYTE_COLUMNS = (
    "hbm_read_bytes",
    "hbm_write_bytes",
    "sbuf_read_bytes",
    "sbuf_write_bytes",
    "spill_save_bytes",
    "spill_reload_bytes",
    "input_queue_bytes",
    "output_queue_bytes",
    "weight_queue_bytes",
)


@dataclass(frozen=True)
class Transfers:
    """The data that some instructions move.

    `slots` are those whose bytes are known, and `sizes` has a row for each, with some of
    `BYTE_COLUMNS`. `transfers` has `TRANSFER_COLUMNS`. `loads` has the `slot`, `variable` and
    `bytes` (NULL if unknown) of each read from HBM into SBUF.
    """

    slots: Integers
    sizes: pa.Table
    transfers: pa.Table
    loads: pa.Table


def semaphore_label(number: int, name: str | None) -> str:
    """Write a semaphore as in `S[8] (qSyncIO0)`."""
    return f"S[{number}] ({name})" if name else f"S[{number}]"
