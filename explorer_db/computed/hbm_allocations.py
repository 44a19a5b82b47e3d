"""HbmAllocation: each of the runtime's allocations, paired with the next release of its address."""

from explorer_db.common.sql import literal
from explorer_db.common.usage_types import USAGE_TYPES
from explorer_db.computed.base import TraceTables

_NAMES = " ".join(f"WHEN {literal(key)} THEN {literal(name)}" for key, name in USAGE_TYPES.items())
_ATTRIBUTES = """{
    "physical_address": "VARCHAR", "allocated_bytes": "BIGINT", "mla_idx": "BIGINT",
    "hbm_idx": "BIGINT", "is_nc_hbm": "BOOLEAN", "return_code": "VARCHAR", "usage_type": "VARCHAR"
}"""

# A call takes effect at its end, as in SystemProfileHbmUsage. But another thread can be given an
# address before its release has returned, so a release is ordered by its start.
# Of the return codes only 12, out of memory, is a failure: with 2 the runtime's totals still rise.
# A load spreads its allocations over threads, so they are tied to it by core and time.
# In ntrace.pb the id of a span is its tracking id. An export may number spans anew.
_ALLOCATIONS = f"""
    WITH calls AS (
        SELECT
            id, parent_id, instance_id, process_id, nc_idx, name = 'nrt_dma_mem_alloc' AS is_alloc,
            coalesce(end_ts, start_ts) AS ts,
            if(is_alloc, ts, coalesce(start_ts, end_ts)) AS order_ts,
            unnest(TRY(json_transform(extra_attributes_json, '{_ATTRIBUTES}')))
        FROM SystemProfileEvents WHERE name IN ('nrt_dma_mem_alloc', 'nrt_dma_mem_dealloc')
    ),
    paired AS (
        SELECT
            *, TRY_CAST(physical_address AS BIGINT) AS address, lead(ts) OVER same AS freed_ts
        FROM calls
        WHERE address >= 0 AND ts IS NOT NULL AND is_nc_hbm IS NOT FALSE
            AND (NOT is_alloc OR allocated_bytes BETWEEN 1 AND (1::BIGINT << 48) - 1
                AND coalesce(return_code, '0') NOT IN ('12', 'OUT_OF_MEMORY'))
        WINDOW same AS (
            PARTITION BY instance_id, process_id, mla_idx, hbm_idx,
                TRY_CAST(physical_address AS BIGINT)
            ORDER BY order_ts, id
        )
        QUALIFY is_alloc
    ),
    callers AS (
        SELECT DISTINCT ON (id)
            id AS parent_id, if(name = 'nrt_tensor_allocate' AND is_raw, id, NULL) AS tracking_id,
            model_id AS model, TRY(extra_attributes_json ->> 'model_name') AS model_name,
            TRY(extra_attributes_json ->> 'tensor_name') AS tensor_name
        FROM SystemProfileEvents, (SELECT format = 'system-profile' AS is_raw FROM Trace)
        WHERE id IN (SELECT parent_id FROM paired)
    ),
    loads AS (
        SELECT
            paired.id, min(load.model_id) AS loaded,
            min(TRY(load.extra_attributes_json ->> 'model_name')) AS loaded_name
        FROM paired JOIN SystemProfileEvents AS load
            ON load.name IN ('nrt_load', 'nrt_load_collectives') AND load.nc_idx = paired.nc_idx
            AND load.instance_id IS NOT DISTINCT FROM paired.instance_id
            AND load.process_id IS NOT DISTINCT FROM paired.process_id
            AND paired.ts BETWEEN load.start_ts AND load.end_ts
        WHERE usage_type <> 'tensor'
        GROUP BY ALL HAVING min(load.model_id) = max(load.model_id)
    ),
    -- PyTorch cuts many tensors from one allocation. The first is the one that caused it.
    tensors AS (
        SELECT DISTINCT ON (tracking_id) tracking_id, source_frames, address AS virtual_address
        FROM SnapshotAllocation WHERE NOT pre_existing ORDER BY tracking_id, alloc_ts, alloc_index
    )
    SELECT
        ts AS start_ts,
        coalesce(freed_ts, (SELECT max(greatest(start_ts, end_ts)) FROM SystemProfileEvents))
            AS end_ts,
        address AS start_address, TRY(address + allocated_bytes) AS end_address,
        CASE usage_type {_NAMES} ELSE usage_type END AS usage_type,
        mla_idx AS device_idx, hbm_idx, nc_idx, tensor_name,
        TRY_CAST(coalesce(model, loaded) AS BIGINT) AS model_id,
        if(model IS NULL, loaded_name, model_name) AS neff_name,
        tracking_id, source_frames, virtual_address, instance_id, process_id,
        freed_ts IS NULL AS never_freed
    FROM paired LEFT JOIN callers USING (parent_id) LEFT JOIN loads USING (id)
    LEFT JOIN tensors USING (tracking_id)
    ORDER BY start_ts, start_address
"""


def compute(trace: TraceTables) -> dict[str, str]:
    """Return the query for the table."""
    return {"HbmAllocation": _ALLOCATIONS}
