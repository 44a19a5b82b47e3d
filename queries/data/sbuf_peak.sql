-- What is in SBUF at the peak, and how much room is left?
--
-- For each physical core, the live data at the first instant when one of partitions 0, 32, 64 and 96
-- is fullest. Bytes are those of that one partition, of 128. Data is live from its write to its last
-- read. The compiler may hold addresses for longer and keeps some for itself, so the room is an
-- upper bound.
--
-- @keywords in SBUF, SBUF contents, live tiles, buffers, allocations, resident, holds, fills, fullest, free
--     space, headroom, fragmentation, largest contiguous free block, free bytes per partition, fit a larger
--     tile, memory viewer
-- @window
-- @param top BIGINT = 20: [count] Rows for each core; the largest come first.
-- @column trace: The trace's name.
-- @column pcore_idx: The physical core.
-- @column owner: The tensor that DMA loaded, `DMA` if it has no name, the opcode that wrote the data, or `unknown`.
-- @column source_line: The line that wrote it.
-- @column bytes: [bytes] What it holds at the peak.
-- @column used_bytes: [bytes] What all hold together.
-- @column free_bytes: [bytes] The room left. NULL if the size of the chip's SBUF is unknown.
-- @column largest_free_bytes: [bytes] The longest stretch of that room.
-- @column is_incomplete: Whether accesses could not be decoded, so that more may be in use. Warning has the causes.
-- @column peak_ts: [ns] When the peak is.
-- @column partition: The partition.
-- @column writes: [count] The instructions and transfers that wrote the owner's data.
-- @column since_ts: [ns] When the first of them began.
-- @column until_ts: [ns] When the last of that data is done with.
-- @per_trace
-- @needs SbufAllocation
-- @if_empty Give a device trace (NTFF) with its NEFF, or an export that has the instructions' operands.
WITH windows AS (FROM _windows($window)),
ranges AS NOT MATERIALIZED (
    SELECT *, coalesce(pcore_idx, 0) AS core, end_address - start_address + 1 AS size FROM SbufAllocation
),
changes AS (
    SELECT trace_id, core, partition, unnest([start_ts, end_ts]) AS ts, unnest([size, -size]) AS change
    FROM _within('ranges', 'windows')
),
levels AS (
    SELECT
        trace_id, core, partition, ts,
        sum(sum(change)) OVER (PARTITION BY trace_id, core, partition ORDER BY ts ROWS UNBOUNDED PRECEDING)::BIGINT AS used
    FROM changes GROUP BY trace_id, core, partition, ts
),
peaks AS (
    SELECT trace_id, core, unnest(min({'lack': -used, 'peak_ts': ts, 'partition': partition})), max(used) AS used_bytes
    FROM levels GROUP BY trace_id, core
),
live AS MATERIALIZED (
    SELECT
        *, start_address - lag(end_address, 1, -1) OVER (PARTITION BY trace_id, core ORDER BY start_address) - 1 AS gap
    FROM ranges JOIN peaks USING (trace_id, core, partition)
    WHERE start_ts <= peak_ts AND peak_ts < end_ts
),
room AS (
    SELECT
        trace_id, core, partition_bytes - used_bytes AS free_bytes,
        CASE WHEN free_bytes IS NOT NULL THEN greatest(max(gap), partition_bytes - max(end_address) - 1) END AS largest_free_bytes
    FROM live LEFT JOIN _sbuf_sizes() USING (trace_id)
    GROUP BY trace_id, core, partition_bytes, used_bytes
),
owners AS (
    SELECT
        trace_id, core, used_bytes, peak_ts, partition, is_incomplete, source_line,
        coalesce(_tensor_name(tensor_name), opcode, if(lower(op_source_type) = 'dma', 'DMA', 'unknown')) AS owner,
        sum(size)::BIGINT AS bytes,
        count(DISTINCT (start_ts, instruction_id, transfer_id)) FILTER (op_source_type IS DISTINCT FROM 'unknown') AS writes,
        min(start_ts) AS since_ts, max(end_ts) AS until_ts
    FROM live LEFT JOIN (
        SELECT trace_id, id AS instruction_id, _source_line(nki_source_location, bir_debug_info_source_location) AS source_line
        FROM _real_instructions()
    ) USING (trace_id, instruction_id)
    GROUP BY ALL
)
SELECT
    name AS trace, core AS pcore_idx, owner, source_line, bytes, used_bytes, free_bytes, largest_free_bytes, is_incomplete,
    peak_ts, partition, writes, since_ts, until_ts
FROM owners JOIN room USING (trace_id, core) JOIN Trace USING (trace_id)
QUALIFY row_number() OVER (PARTITION BY trace_id, core ORDER BY bytes DESC, owner, source_line) <= $top
ORDER BY trace, pcore_idx, bytes DESC, owner, source_line
