-- Which source lines take the engines' time?
--
-- The time is engine time. On each engine of each core, an instruction gets the part of its span that
-- no earlier one covers, so pipelined instructions are never counted twice. Semaphore waits are left
-- out. A trace's rows add up to the active times of all its engines and cores, which is more than the
-- time that passed when engines work together. A line that starts a DMA has the transfer's bytes, but
-- only the time of starting it.
--
-- The last row of a trace, without a line, is what has no location, such as the runtime's set-up.
--
-- @keywords slowest lines, py, kernel code, file, Python, NKI, script, per line, line-level, data moved by a
--     line, attribution
-- @window
-- @param file VARCHAR = NULL: Only files that match this glob, whole or from any `/` on, such as
--     `attention.py` or `my_kernels/*`. Shares are still of the whole trace.
-- @param top BIGINT = 50: [count] How many lines to show for each trace.
-- @column trace: The trace's name.
-- @column source_line: `file:line` of the NKI code, else by the compiler's debug information.
-- @column engine: The engine on which the line spent most time.
-- @column time_ns: [ns] Its engine time.
-- @column share: [fraction] That, of all the trace's engine time in the window.
-- @column instructions: [count] Instructions that started in the window, without waits.
-- @column flops: [FLOPs] The raw FLOPs done in the window, with transposes.
-- @column hbm_bytes: [bytes] What its transfers read from and wrote to HBM in the window.
-- @column file_share: [fraction] The share of all the lines of its file, shown or not.
-- @per_trace
-- @needs Instruction
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1) of a model compiled with
--     XLA_IR_DEBUG=1 XLA_HLO_DEBUG=1 NKI_DEBUG_INFO=True, and keep its NEFF.
WITH by_engine AS (
    SELECT
        trace_id, trace_ns, source_line, engine,
        sum(time_ns) AS engine_ns, sum(instructions) AS instructions,
        _complete_sum(flops) AS flops, _complete_sum(hbm_bytes) AS hbm_bytes
    FROM _places($window)
    WHERE $file IS NULL OR '/' || regexp_replace(source_line, ':\d+$', '') GLOB '*/' || ltrim($file, '/')
    GROUP BY ALL
),
lines AS (
    SELECT
        name AS trace, source_line,
        first(engine ORDER BY engine_ns DESC, engine) AS engine,
        sum(engine_ns)::BIGINT AS time_ns,
        _ratio(sum(engine_ns), trace_ns) AS share,
        sum(instructions)::BIGINT AS instructions,
        _complete_sum(flops) AS flops, _complete_sum(hbm_bytes) AS hbm_bytes,
        _ratio(sum(sum(engine_ns)) OVER (PARTITION BY name, regexp_replace(source_line, ':\d+$', '')), trace_ns) AS file_share
    FROM by_engine JOIN Trace USING (trace_id)
    GROUP BY name, trace_ns, source_line
)
FROM lines
QUALIFY source_line IS NULL
    OR row_number() OVER (PARTITION BY trace ORDER BY source_line IS NULL, time_ns DESC, source_line) <= $top
ORDER BY trace, source_line IS NULL, time_ns DESC, source_line
