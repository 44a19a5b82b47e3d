-- How far is the time from its floor, and where are the gaps?
--
-- The bounds are those of AWS's method for NKI kernels, except that fetching code is a gap of its own and
-- not slow movement of data. Gaps of the memory family and of the compute family do not add up, and none
-- is a promised saving.
--
-- @keywords lower bound, speed of light, theoretical, theory, bottleneck, ideal, best case, headroom, speedup,
--     how much faster, potential, limit
-- @window
-- @column trace: The trace's name.
-- @column time_ns: [ns] The time of the executions.
-- @column memory_ns: [ns] When any DMA packet was in flight, of data or of code: the summary's dma_active_time.
-- @column memory_ideal_ns: [ns] The data moved, at ideal_bandwidth, or at the measured rate if a burst passed that.
-- @column memory_no_reloads_ns: [ns] Each tensor moved once, at that rate. NULL if less than that was
--     moved, as when only a part of a cache is read.
-- @column compute_ns: [ns] When the Tensor engine was active.
-- @column compute_ideal_ns: [ns] Its adjusted FLOPs, at the peak.
-- @column compute_useful_ns: [ns] The same without transposes.
-- @column pipeline_ns: [ns] The floor with perfect overlap: the longest of data_dma_ns and the compute engines' times.
-- @column bottleneck: Which that is.
-- @column other_engines_ns: [ns] The busiest of Vector, Scalar and GpSimd.
-- @column dma_idle_ns: [ns] time_ns less memory_ns.
-- @column dma_inefficiency_ns: [ns] data_dma_ns less memory_ideal_ns.
-- @column excess_traffic_ns: [ns] memory_ideal_ns less memory_no_reloads_ns.
-- @column tensor_idle_ns: [ns] time_ns less compute_ns.
-- @column tensor_underuse_ns: [ns] compute_ns less compute_ideal_ns.
-- @column transpose_ns: [ns] compute_ideal_ns less compute_useful_ns.
-- @column serialization_ns: [ns] time_ns less pipeline_ns.
-- @column memory_speedup: [ratio] The most that mending data movement alone can give.
-- @column compute_speedup: [ratio] The most that mending the Tensor engine's work alone can give.
-- @column data_dma_ns: [ns] The part of memory_ns in which data moved: dma_ns in `traffic` and `overlap`. From a summary, all of it.
-- @column code_fetch_ns: [ns] The rest, in which DMA only fetched code.
-- @column ideal_bandwidth: [bytes/s] The peak of one core's DMA engines, as in `traffic`. For a pair of cores, that of
--     their HBM stack, which takes both to reach.
-- @per_trace
-- @needs Instruction, DmaPacket, Summary
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1).
WITH work AS (
    SELECT
        *, if(cores = 2, hbm_peak, if(cores = 1, dma_peak, NULL)) AS peak,
        -- A burst can pass the peak, and a floor is never above what was measured.
        if(peak > 0, greatest(peak, _ratio(payload_bytes * 1e9, data_dma_ns)), NULL) AS rate
    FROM _work($window) LEFT JOIN _payload($window) USING (trace_id)
)
SELECT
    trace, time_ns,
    work.dma_ns AS memory_ns,
    (payload_bytes * 1e9 / rate)::BIGINT AS memory_ideal_ns,
    if(necessary_bytes <= payload_bytes, necessary_bytes * 1e9 / rate, NULL)::BIGINT AS memory_no_reloads_ns,
    tensor_ns AS compute_ns,
    _ratio(adjusted_flops * 1e9, peak_flops)::BIGINT AS compute_ideal_ns,
    _ratio((adjusted_flops - adjusted_transpose_flops) * 1e9, peak_flops)::BIGINT AS compute_useful_ns,
    busiest_ns AS pipeline_ns,
    busiest AS bottleneck,
    greatest(vector_ns, scalar_ns, gpsimd_ns) AS other_engines_ns,
    time_ns - memory_ns AS dma_idle_ns,
    data_dma_ns - memory_ideal_ns AS dma_inefficiency_ns,
    memory_ideal_ns - memory_no_reloads_ns AS excess_traffic_ns,
    time_ns - tensor_ns AS tensor_idle_ns,
    tensor_ns - compute_ideal_ns AS tensor_underuse_ns,
    compute_ideal_ns - compute_useful_ns AS transpose_ns,
    time_ns - pipeline_ns AS serialization_ns,
    CASE WHEN pipeline_ns + memory_ideal_ns IS NOT NULL THEN
        _ratio(time_ns, greatest(coalesce(memory_no_reloads_ns, memory_ideal_ns), tensor_ns, other_engines_ns))
    END AS memory_speedup,
    CASE WHEN pipeline_ns + compute_useful_ns IS NOT NULL THEN
        _ratio(time_ns, greatest(compute_useful_ns, data_dma_ns, other_engines_ns))
    END AS compute_speedup,
    data_dma_ns, code_fetch_ns, peak AS ideal_bandwidth
FROM work
ORDER BY trace
