-- Does one physical core of a pair do most of the work?
--
-- The saving is half the difference between their busy times.
--
-- @title Unequal use of the two cores
-- @query core_balance
-- @param balance DOUBLE = 0.5: [fraction] It fires when one core is busy for less than this share of the other's time.
-- @on_path To be written.
-- @column pcore0_ns: [ns] When core 0 was busy.
-- @column pcore1_ns: [ns] When core 1 was.
-- @evidence [Physical core 0 is busy for {pcore0_ns} and core 1 for {pcore1_ns}, set-up included.][{is_single}There is one physical core.]
-- @advice Shard the kernel over both cores: launch it on a grid of two, and split its outer loop by nl.program_id.
-- @effort Medium: the kernel's loop and its outputs must be divided between the cores.
-- @trade_off Each core has its own SBUF, so what both need is loaded twice, from HBM bandwidth that they share.
--     A reduction across the split needs an exchange between them.
-- @if_empty It needs instructions and DMA packets: give the NTFF, or a full export.
SELECT
    trace, overlap.time_ns, pcore0_ns, pcore1_ns,
    compute_ns IS NOT NULL AND pair.trace IS NULL AS is_single,
    if(is_single, false, balance < $balance) AS fired,
    abs(pcore0_ns - pcore1_ns) // 2 AS recoverable_ns,
    'physical core ' || if(pcore0_ns < pcore1_ns, 0, 1) AS place
FROM saved_overlap AS overlap LEFT JOIN saved_core_balance AS pair USING (trace)
