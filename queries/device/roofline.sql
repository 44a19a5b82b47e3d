-- How near are the Tensor engine and HBM to their peaks?
--
-- Raw FLOPs count each multiply-add as 2. Adjusted FLOPs weigh them by data type, as the BF16 work
-- that would take as long, so they are the ones to compare with time. The peak is that of all the
-- physical cores. The roofline knows only Tensor and HBM, so see also which engine is busiest.
--
-- @keywords MFU, HFU, MBU, compute bound, memory bound, bandwidth bound, arithmetic intensity, ridge point,
--     peak HBM bandwidth, FLOPs, FLOPs utilisation, achieved, efficiency
-- @window
-- @column trace: The trace's name.
-- @column time_ns: [ns] The time of the executions.
-- @column raw_flops: [FLOPs] All matmuls, transposes and padding included.
-- @column raw_transpose_flops: [FLOPs] The transposes among them.
-- @column adjusted_flops: [FLOPs] All matmuls, weighed.
-- @column adjusted_transpose_flops: [FLOPs] The transposes, weighed.
-- @column model_flops: [FLOPs] The compiler's count. NULL for NKI kernels, windows and several executions.
-- @column hbm_bytes: [bytes] Read from and written to HBM.
-- @column hfu_raw: [fraction] Raw FLOPs over the peak: HFU as the vendor's tools 2.28 give it.
-- @column hfu_adjusted: [fraction] Adjusted FLOPs over the peak: HFU as tools 2.32, `summary` and the report give it.
-- @column mfu_raw: [fraction] hfu_raw without transposes.
-- @column mfu_adjusted: [fraction] hfu_adjusted without transposes.
-- @column mfu_model: [fraction] model_flops over the peak.
-- @column mbu: [fraction] HBM traffic over the peak of its stack.
-- @column intensity: [ratio] Raw FLOPs without transposes, for each byte of HBM traffic.
-- @column ridge: [ratio] The intensity at which both peaks are reached together.
-- @column bound: `memory` below the ridge, else `compute`. FLOPs are weighed here where types are known,
--     since the ridge is that of BF16.
-- @column mfu_limit: [fraction] The best mfu_raw at this intensity.
-- @column active_efficiency: [fraction] Adjusted FLOPs without transposes, over what each core's Tensor
--     engine could have done while it was active.
-- @column busiest_engine: The compute engine that was active longest.
-- @column busiest_share: [fraction] Its share of the time.
-- @column peak_flops_per_s: The BF16 peak of the logical core, in FLOPs a second.
-- @column peak_hbm_bandwidth: [bytes/s] The peak of its HBM stack.
-- @column constants: `profile` if the trace states its peaks; `published` if they are AWS's for its instance type.
-- @per_trace
-- @needs Instruction, Summary
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1).
WITH work AS (
    SELECT
        *,
        peak_flops * time_ns / 1e9 AS possible,
        hbm_read_bytes + hbm_write_bytes AS hbm_bytes,
        -- A summary does not say how many cores it is of, but states one kind of utilisation.
        if(adjusted_flops IS NULL, 1, NULL) AS states_raw, if(adjusted_flops IS NULL, NULL, 1) AS states_adjusted
    FROM _work($window)
)
SELECT
    trace, time_ns, raw_flops, raw_transpose_flops, adjusted_flops, adjusted_transpose_flops,
    model_flops, hbm_bytes,
    coalesce(_ratio(raw_flops, possible), stated_hfu * states_raw) AS hfu_raw,
    coalesce(_ratio(adjusted_flops, possible), stated_hfu * states_adjusted) AS hfu_adjusted,
    coalesce(_ratio(raw_flops - raw_transpose_flops, possible), stated_mfu * states_raw) AS mfu_raw,
    coalesce(_ratio(adjusted_flops - adjusted_transpose_flops, possible), stated_mfu * states_adjusted) AS mfu_adjusted,
    coalesce(_ratio(model_flops, possible), stated_model_mfu * sign(model_flops)) AS mfu_model,
    _ratio(hbm_bytes, hbm_peak * time_ns / 1e9) AS mbu,
    _ratio(raw_flops - raw_transpose_flops, hbm_bytes) AS intensity,
    _ratio(peak_flops, hbm_peak) AS ridge,
    CASE coalesce(_ratio(adjusted_flops - adjusted_transpose_flops, hbm_bytes), intensity) < ridge
        WHEN true THEN 'memory' WHEN false THEN 'compute'
    END AS bound,
    _roofline_limit(raw_flops - raw_transpose_flops, hbm_bytes, ridge) AS mfu_limit,
    _ratio(adjusted_flops - adjusted_transpose_flops, core_peak * tensor_core_ns / 1e9) AS active_efficiency,
    busiest_engine, _ratio(busiest_engine_ns, time_ns) AS busiest_share,
    peak_flops AS peak_flops_per_s, hbm_peak AS peak_hbm_bandwidth, constants
FROM work
ORDER BY trace
