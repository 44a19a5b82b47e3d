-- Does one physical core of a pair do most of the work?
--
-- The bound is half the difference between their busy times. A core with no part in the kernel counts only if a
-- unit of the other is active for three quarters of the time, and no other bound reaches 5%.
--
-- @title Unequal use of the two cores
-- @query core_balance
-- @param balance DOUBLE = 0.5: [fraction] It fires when one core ends after less than this share of the other's
--     time or, for a bound, is busy for less.
-- @on_path With two cores at work, the bound is half the time between their ends. An unused core is a finding only
--     when no other rule gains 5% and one unit is three quarters of the critical path. Its bound is a replay at
--     twice the speed, limited by the bandwidth of HBM.
-- @column pcore0_ns: [ns] When core 0 was busy.
-- @column pcore1_ns: [ns] When core 1 was.
-- @evidence [Physical core 0 is busy for {pcore0_ns} and core 1 for {pcore1_ns}, set-up included.][{is_single}There
--     is one physical core.]
-- @advice Shard the kernel over both physical cores: run it at LNC 2 (NEURON_LOGICAL_NC_CONFIG=2; older NKI needs a
--     launch grid of 2), and split its outer loop evenly by nl.program_id(0).
-- @effort Medium: the kernel's loop and its outputs must be divided between the cores.
-- @trade_off Each core has its own SBUF, so what both need is loaded twice, from HBM bandwidth that they share.
--     A reduction across the split needs an exchange between them.
-- @if_empty It needs instructions and DMA packets: give the NTFF, or a full export.
WITH used AS (SELECT trace, count(*) AS cores FROM saved_cores GROUP BY trace)
SELECT
    trace, overlap.time_ns, pcore0_ns, pcore1_ns,
    compute_ns IS NOT NULL AND pair.trace IS NULL AS is_single,
    pair.trace IS NOT NULL AND cores = 1 AS is_unused, coalesce(cores = 2, false) AS is_shared,
    if(is_single, false, balance < $balance AND (is_shared OR busiest_ns >= 0.75 * overlap.time_ns)) AS fired,
    abs(pcore0_ns - pcore1_ns) // 2 AS recoverable_ns,
    'physical core ' || if(pcore0_ns < pcore1_ns, 0, 1) AS place
FROM saved_overlap AS overlap LEFT JOIN saved_core_balance AS pair USING (trace) LEFT JOIN used USING (trace)
