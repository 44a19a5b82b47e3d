-- Are the tables of activation functions loaded again and again?
--
-- The bound is the time of the loads, less that of the first on each core in each execution.
--
-- @title Activation tables reloaded
-- @query overheads
-- @param loads BIGINT = 2: [count] It fires when a core loads tables more often than this in an execution.
-- @on_path The first ACT_TABLE_LOAD of each table on each core is kept, and the replay removes the others.
-- @column loads: [count] The loads of a table.
-- @column load_ns: [ns] Their time.
-- @evidence Loads of activation tables: {loads}[, which take {load_ns}].
-- @advice The Scalar engine loads a table when nisa.activation needs a function that the present one lacks. Group
--     the calls by function: run one function over all tiles before the next. Or take the odd function off that
--     engine, as with nisa.reciprocal or nisa.tensor_scalar on Vector.
-- @effort Low to move one function; medium to split a loop by function.
-- @trade_off Grouping keeps more tiles in SBUF at once. The Vector engine may be slower at the function, or round
--     differently.
-- @if_empty It needs instructions: give the NTFF, or a full export.
SELECT
    trace, time_ns, coalesce(instructions, 0) AS loads, active_ns AS load_ns,
    loads > $loads * executions * coalesce(cores, 1) AS fired,
    _saving(active_ns * (1 - executions * cores / instructions), time_ns) AS recoverable_ns,
    'Scalar ACT_TABLE_LOAD' AS place, 'Scalar' AS engine, 'ACT_TABLE_LOAD' AS opcode
FROM saved_overlap LEFT JOIN (FROM saved_overheads WHERE work = 'activation tables') USING (trace)
WHERE trace IN (SELECT trace FROM saved_overheads UNION ALL SELECT trace FROM saved_cores)
