"""HbmUsage: the series of the bytes that the kernel's packets read from HBM or write there."""

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import flags, to_arrow, to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.dma_usage import throughput
from explorer_db.computed.lifetimes import Integers

# Where the endpoints are unknown, as for a packet of no transfer, one of them is taken to be HBM.
# An export names too few endpoints, and has the vendor's series or none.
_PACKETS = """
    SELECT
        pcore_idx, start_ts, end_ts, packet.transfer_bytes AS size, transfer.id AS transfer,
        coalesce(transfer.transfer_bytes, 0) AS transfer_size, hbm_bytes IS NULL AS is_estimate,
        coalesce(hbm_bytes, transfer.transfer_bytes, packet.transfer_bytes) AS hbm_size
    FROM _kernel_packets() AS packet
    LEFT JOIN _hbm_transfers() AS transfer ON transfer.id = packet_aggregation_id
    WHERE start_ts IS NOT NULL AND packet.transfer_bytes > 0
        AND (transfer.id IS NOT NULL OR _is_payload(queue_type, packet.transfer_bytes))
    ORDER BY transfer.id, start_ts, end_ts, size"""


def compute(trace: TraceTables) -> dict[str, pa.Table]:
    """Return the table."""
    packets = trace.rows(_PACKETS)
    if not len(packets) or not (series := throughput(packets, _shares(packets))):
        return {}
    rows = pa.concat_tables(series)
    is_estimate = np.full(len(rows), flags(packets["is_estimate"]).any())
    return {"HbmUsage": rows.append_column("is_estimate", to_arrow(is_estimate))}


def _shares(packets: pa.Table) -> Integers:
    """Share each transfer's HBM bytes among its packets by size, so that they add up exactly."""
    size, transfer = to_numpy(packets["size"]), to_numpy(packets["transfer"], missing=0)
    opens = flags(packets["transfer"].is_null()) | np.append(True, transfer[1:] != transfer[:-1])
    first, group = np.flatnonzero(opens), np.cumsum(opens) - 1
    done = np.cumsum(size)
    done -= (done - size)[first][group]
    # An ingest's window may have left out some of the packets.
    total = np.maximum(np.add.reduceat(size, first)[group], to_numpy(packets["transfer_size"]))
    whole = to_numpy(packets["hbm_size"])
    shares: Integers = (
        np.round(done / total * whole) - np.round((done - size) / total * whole)
    ).astype(np.int64)
    return shares
