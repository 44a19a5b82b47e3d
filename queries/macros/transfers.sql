-- Whether the one trace that a computation sees was read from the device's own record.
CREATE OR REPLACE MACRO _is_raw_trace() AS
    EXISTS (FROM Trace WHERE format = 'ntff');

-- Each transfer of the kernel's data, with the instruction that set it off as `trigger_id`. Two engines can
-- start in one nanosecond, so an edge of Flow decides between them, or else the engine that feeds the queue.
CREATE OR REPLACE MACRO _triggered_transfers() AS TABLE
    WITH _data AS NOT MATERIALIZED (
        SELECT * REPLACE (coalesce(pcore_idx, 0) AS pcore_idx)
        FROM _kernel_transfers() WHERE queue_type IS DISTINCT FROM 'instruction'
    ),
    _starters AS (
        SELECT trace_id, coalesce(pcore_idx, 0) AS pcore_idx, start_ts AS trigger, id AS in_id, engine
        FROM _real_instructions() WHERE opcode = 'WRITE' OR contains(opcode, 'DMA')
    ),
    _trigger_edges AS (
        SELECT trace_id, in_id, out_id AS id, true AS has_edge
        FROM Flow WHERE in_table = 'Instruction' AND out_table = 'DmaPacketAggregated'
    ),
    _chosen AS (
        SELECT trace_id, id, max((has_edge IS NOT NULL, in_id))[2] AS trigger_id
        FROM _data JOIN _starters USING (trace_id, pcore_idx, trigger) LEFT JOIN _trigger_edges USING (trace_id, in_id, id)
        WHERE has_edge OR (engine = _queue_engine(queue_name)) IS NOT FALSE
        GROUP BY ALL
    )
    FROM _data LEFT JOIN _chosen USING (trace_id, id);

-- The memory that a transfer's `source` or `dest` lies in: `sbuf`, `hbm`, or NULL if both or unknown.
CREATE OR REPLACE MACRO _endpoint_memory(places) AS
    CASE
        WHEN NOT regexp_matches(places, '\w') OR contains(lower(places), 'unknown') THEN NULL
        WHEN NOT regexp_matches(places, '\bSB\b') THEN 'hbm'
        WHEN regexp_full_match(places, '(\W|SB)*') THEN 'sbuf'
    END;

-- Each transfer's bytes read from HBM plus those written there; NULL if its endpoints are unknown.
CREATE OR REPLACE MACRO _hbm_transfers() AS TABLE
    SELECT
        trace_id, id, transfer_bytes,
        coalesce(
            (_endpoint_memory(source) = 'hbm')::INTEGER * coalesce(read_bytes, transfer_bytes)
                + (_endpoint_memory(dest) = 'hbm')::INTEGER * coalesce(write_bytes, transfer_bytes),
            trigger_bytes
        ) AS hbm_bytes
    FROM _triggered_transfers() LEFT JOIN (
        SELECT trace_id, id AS trigger_id, coalesce(hbm_read_bytes, 0) + coalesce(hbm_write_bytes, 0) AS trigger_bytes
        FROM _real_instructions()
        WHERE contains(undecoded, 'hbm') IS NOT TRUE AND is_hbm_estimated IS NOT TRUE
            AND coalesce(hbm_read_bytes, hbm_write_bytes, sbuf_write_bytes) IS NOT NULL
    ) USING (trace_id, trigger_id);
