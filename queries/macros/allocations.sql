-- The line that a call stack is blamed on: its innermost Python frame outside installed packages,
-- or else its innermost Python frame, or else its innermost.
CREATE OR REPLACE MACRO _allocating_line(frames) AS coalesce(
    list_filter(
        string_split(frames, chr(10)),
        lambda line: regexp_matches(line, '\.py:\d+\)$') AND NOT regexp_matches(line, '(site|dist)-packages')
    )[1],
    nullif(regexp_extract(frames, '(?m)^.*\.py:\d+\)$'), ''),
    nullif(split_part(frames, chr(10), 1), '')
);

-- Names a host's HBM stack.
CREATE OR REPLACE MACRO _hbm_stack(host, device, stack) AS
    concat_ws(' ', host, 'device ' || device, 'hbm ' || stack);

-- The allocations of the runtime (`hbm`) and of PyTorch (`allocator`), with times in ns on the
-- trace's clock. They begin and end at the steps `opens` and `closes`, as many of PyTorch's events
-- share a microsecond. `closes` is NULL if no release is recorded.
CREATE OR REPLACE MACRO _allocations() AS TABLE
SELECT
    trace_id, 'hbm' AS memory,
    _hbm_stack(coalesce(own.instance_id, Trace.instance_id), device_idx, hbm_idx) AS location,
    usage_type AS category, coalesce(nullif(tensor_name, ''), nullif(parse_filename(neff_name), '')) AS label,
    nullif(source_frames, '') AS frames,
    end_address - start_address AS bytes, start_ts, false AS is_earlier, start_ts AS opens,
    if(coalesce(never_freed, end_ts >= last_ts), NULL, end_ts) AS closes
FROM HbmAllocation AS own JOIN Trace USING (trace_id) LEFT JOIN (
    SELECT trace_id, max(end_ts) AS last_ts FROM SystemProfileEvents
    WHERE trace_id IN (SELECT trace_id FROM HbmAllocation WHERE never_freed IS NULL) GROUP BY ALL
) USING (trace_id)
UNION ALL
SELECT
    trace_id, 'allocator', concat_ws(' ', 'rank ' || own.rank, 'device ' || device_idx),
    'Tensors', NULL, nullif(source_frames, ''), size,
    TRY(alloc_ts * 1000 - coalesce(epoch_offset_ns, 0)), coalesce(pre_existing, false),
    if(pre_existing, -1, coalesce(alloc_index, alloc_ts)),
    if(never_freed, NULL, coalesce(free_index, free_ts))
FROM SnapshotAllocation AS own JOIN Trace USING (trace_id);
