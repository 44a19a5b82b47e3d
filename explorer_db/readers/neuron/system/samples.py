"""The samples of host CPU and memory."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from explorer_db.common.arrays import to_arrow, to_numpy
from explorer_db.readers.neuron.system.spans import not_negative


def cpu_rows(blocks: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Yield rows of CpuUsage. A load of 0 is left out of a record, and so is one not measured."""
    seen = np.empty(0, np.int64)
    for samples in blocks:
        load = samples["util"].combine_chunks()
        percent = np.frombuffer(load.buffers()[1], np.float32, len(load), load.offset * 4)
        cpus, first = np.unique(to_numpy(samples["cpu_id"]), return_index=True)
        first = first[~np.isin(cpus, seen)]
        seen = np.union1d(seen, cpus)
        measured = np.isfinite(percent)
        measured[first] &= percent[first] != 0
        yield pa.Table.from_arrays(
            [not_negative(samples["timestamp"]), to_arrow(percent, measured), samples["cpu_id"]],
            ["timestamp", "util_percent", "cpu_id"],
        )


def memory_rows(blocks: Iterable[pa.Table], host_bytes: int) -> Iterator[pa.Table]:
    """Yield rows of HostMemUsage. A running host uses some memory, so 0 was not measured."""
    for samples in blocks:
        used = to_numpy(samples["usage"].cast(pa.int64(), safe=False))
        percent = to_arrow(used / float(host_bytes or 1) * 100, (used > 0) & bool(host_bytes))
        yield pa.Table.from_arrays(
            [not_negative(samples["timestamp"]), to_arrow(used, used > 0), percent],
            ["timestamp", "used_bytes", "used_percent"],
        )
