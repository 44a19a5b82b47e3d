-- How well do compute, DMA and collectives overlap, and when is nothing running?
--
-- Compute is Tensor, Vector, Scalar and GpSimd, on either physical core. DMA leaves out the fetching
-- of code. The lead-in of an execution lasts until its first instruction that is not set-up, a DMA
-- trigger or a table load.
--
-- @keywords hidden, hide, exposed DMA, behind, concurrent, parallel, same time, software pipelining, double
--     buffering, prefetch, data loading with computation, completely idle
-- @window
-- @column trace: The trace's name.
-- @column executions: [count] Executions that reach into the window.
-- @column time_ns: [ns] Their time in it, without the host's time between them.
-- @column compute_ns: [ns] When any compute engine was active.
-- @column compute_only_ns: [ns] The part of that with no DMA.
-- @column dma_ns: [ns] When data was moving.
-- @column exposed_dma_ns: [ns] The part of that with no compute and no collective.
-- @column collective_ns: [ns] When a collective was in flight.
-- @column exposed_collective_ns: [ns] The part of that with no compute.
-- @column idle_ns: [ns] When none of the three was active.
-- @column lead_in_ns: [ns] The lead-ins.
-- @column lead_in_idle_ns: [ns] The idle time within them.
-- @column busiest: The unit that was active longest: DMA or a compute engine.
-- @column busiest_ns: [ns] Its time, which is the floor with perfect overlap.
-- @column busiest_engine_ns: [ns] The time of the busiest compute engine.
-- @column after_startup_ns: [ns] time_ns less lead_in_idle_ns.
-- @per_trace
-- @needs Instruction, ActiveTime, Summary
-- @if_empty Capture a device profile (NEURON_RT_INSPECT_DEVICE_PROFILE=1).
SELECT
    trace, executions, time_ns, compute_ns, compute_only_ns, data_dma_ns AS dma_ns, exposed_dma_ns,
    collective_ns, exposed_collective_ns, idle_ns, lead_in_ns,
    if(lead_in_ns IS NULL, NULL, lead_in_idle_ns) AS lead_in_idle_ns,
    busiest, busiest_ns, busiest_engine_ns,
    if(lead_in_ns IS NULL, NULL, time_ns - lead_in_idle_ns) AS after_startup_ns
FROM _activity($window)
ORDER BY trace
