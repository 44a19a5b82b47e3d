-- What a raw trace's rows lack. An export has its exporter's warnings, or none.
WITH accesses AS (FROM _on_chip_accesses()),
unknown AS (
    SELECT
        cause, count(DISTINCT id) + count_if(id IS NULL)::BIGINT AS total,
        string_agg(DISTINCT opcode, ', ' ORDER BY opcode) AS opcodes
    FROM _unknown_accesses('accesses') GROUP BY cause
),
found AS (
    SELECT 'No NEFF was found for this trace, so it lacks tensor names, source lines and dependencies.' AS message
    FROM IngestIssue WHERE code = 'missing_neff'
    UNION
    SELECT 'Missing HLO stats: model_flops is NULL in Summary. The FLOPs of the instructions do not need them.'
    FROM Summary WHERE model_flops IS NULL
    UNION
    SELECT format(
        CASE cause
            WHEN 'instruction' THEN 'The operands of {0} of the instructions that ran ({1}) could not be placed, so SbufUsage '
                || 'and PsumUsage may be too low, and SbufAllocation may lack ranges.'
            WHEN 'transfer' THEN 'The SBUF addresses of {0} of the transfers are unknown, so SbufUsage may be too low, '
                || 'and SbufAllocation may lack ranges.'
            WHEN 'untimed' THEN 'No transfer was found for {0} of the DMA instructions. PendingDma leaves them out, and '
                || 'SbufUsage takes them to last as long as the instruction.'
            WHEN 'packet' THEN 'No transfer was found for {0} of the packets of data. PendingDma leaves them out, '
                || 'HbmUsage counts each byte once, and SbufUsage may be too low.'
            WHEN 'sampled' THEN 'Events were lost or filtered out, so the series of DMA and of on-chip memory may be too low.'
        END,
        total, coalesce(opcodes, 'no opcode')
    )
    FROM unknown
    UNION
    SELECT format('The endpoints of {} of the transfers are unknown, so HbmUsage counts each of their bytes once.', count(*))
    FROM _hbm_transfers() WHERE hbm_bytes IS NULL HAVING count(*) > 0
)
SELECT 'Missing Data' AS category, message FROM found
ORDER BY message
