"""DmaUsage: each core's rate and running total, at each start and end of a packet."""

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import table_of, to_arrow, to_numpy
from explorer_db.computed.base import TraceTables
from explorer_db.computed.lifetimes import Integers

_NO_CORE = -1
_PACKETS = """
    SELECT pcore_idx, start_ts, end_ts, transfer_bytes FROM DmaPacket
    WHERE is_host_device_dma IS NOT TRUE AND start_ts IS NOT NULL"""


def compute(trace: TraceTables) -> dict[str, pa.Table]:
    """Return the table."""
    packets = trace.rows(_PACKETS)
    series = throughput(packets, to_numpy(packets["transfer_bytes"], missing=0))
    return {"DmaUsage": pa.concat_tables(series)} if series else {}


def throughput(packets: pa.Table, size: Integers) -> list[pa.Table]:
    """Return each core's series, for packets with a pcore_idx, a start_ts and an end_ts.

    Rates are whole numbers, so that their sum returns to exactly 0. A packet lasts 1 ns at least.
    """
    core, start = to_numpy(packets["pcore_idx"], missing=_NO_CORE), to_numpy(packets["start_ts"])
    end = np.maximum(to_numpy(packets["end_ts"].fill_null(packets["start_ts"])), start + 1)
    rate = np.round(size * 1e9 / (end - start)).astype(np.int64)
    series = []
    for pcore_idx in np.unique(core[size > 0]).tolist():
        own = np.flatnonzero((core == pcore_idx) & (size > 0))
        times = np.concatenate([start[own], end[own]])
        order = np.argsort(times, kind="stable")
        times = times[order]
        last = np.flatnonzero(np.append(times[1:] != times[:-1], True))
        rates = np.concatenate([rate[own], -rate[own]])[order].cumsum()[last]
        totals = np.concatenate([size[own], np.zeros_like(own)])[order].cumsum()[last]
        cores = np.full(len(last), pcore_idx)
        columns = {
            "timestamp": times[last],
            "current_throughput": rates.astype(np.float64),
            "total_transfer_bytes": totals,
            "pcore_idx": to_arrow(cores, cores != _NO_CORE),
        }
        series.append(table_of(columns))
    return series
