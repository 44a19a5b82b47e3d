-- What is each trace of, and on what hardware and software was it taken?
--
-- `diff` pairs traces by rank, core, model and stable name, and warns where the rest differs. A stable
-- name has `*` for hashes, long numbers and pids.
--
-- @keywords instance type, compiler version, runtime version, driver, SDK, environment, machine, recorded on,
--     configuration
-- @column trace: The trace's name.
-- @column kind: `device`, `system`, `framework`, `monitor` or `model`.
-- @column rank: Its rank in the job, else the runtime's lowest global number for a core of its process.
-- @column core: The logical core traced, else the chip and its core, as `chip.core`.
-- @column model: The stable name of a device trace's NEFFs. Traces of one core that share it are
--     numbered in the order in which a system trace saw them run.
-- @column stable_name: The trace's stable name.
-- @column capture: For a device trace: `raw trace`, `export` or `summary`.
-- @column instance_type: The EC2 instance type.
-- @column lnc_size: [count] Physical cores in the logical core.
-- @column runtime_version: The Neuron runtime's.
-- @column driver_version: The Neuron driver's.
-- @column collectives_version: The collectives library's.
-- @column compiler_version: The compiler's.
-- @column explorer_version: That of the vendor's tool that exported it.
-- @column is_synthetic: Whether it was simulated.
-- @column is_sampled: Whether events are missing.
-- @column is_simulated: Whether its times come from a simulator, the vendor's or that of `demo`, so that they do
--     not compare with times from hardware.
-- @column capture_type: `hardware`, `s0` or `perf-sim`, where the export says.
-- @needs Trace
-- @if_empty Ingest a capture.
WITH told AS (
    SELECT
        trace_id, max(neuron_device_idx || '.' || neuroncore_idx) AS chip_core,
        max(instance_type) AS instance_type, max(num_physical_cores) AS lnc_size,
        max(runtime_version) AS runtime_version, max(driver_version) AS driver_version,
        max(collectives_version) AS collectives_version, max(compiler_version) AS compiler_version,
        max(explorer_version) AS explorer_version, max(lower(capture_type)) AS capture_type
    FROM Metadata GROUP BY trace_id
),
workers AS (
    SELECT profile, Trace.instance_id AS host, Trace.process_id AS pid, min(worker_gid) AS worker
    FROM SystemProfileEvents JOIN Trace USING (trace_id) GROUP BY ALL
),
graphs AS (
    SELECT trace_id, list(DISTINCT _stable_name(parse_filename(neff_name))).list_sort().array_to_string(', ') AS stable
    FROM ExecutionInfo WHERE neff_name IS NOT NULL GROUP BY trace_id
),
firsts AS (SELECT device_trace_id AS trace_id, min(start_ts) AS first_ts FROM Execution GROUP BY ALL)
SELECT
    name AS trace, kind,
    coalesce(rank, worker)::BIGINT AS rank,
    coalesce(nc_idx::VARCHAR, chip_core) AS core,
    _model_label(stable, row_number() OVER (alike ORDER BY first_ts), if(
        count(first_ts) OVER alike = count(*) OVER alike, count(*) OVER alike, 1
    )) AS model,
    _stable_name(name) AS stable_name,
    CASE
        WHEN kind <> 'device' THEN NULL
        WHEN format = 'ntff' THEN 'raw trace'
        WHEN starts_with(format, 'summary') THEN 'summary'
        ELSE 'export'
    END AS capture,
    instance_type, lnc_size, runtime_version, driver_version, collectives_version, compiler_version,
    explorer_version, is_synthetic, is_sampled, coalesce(is_synthetic, false) AS is_simulated, capture_type
FROM Trace
LEFT JOIN told USING (trace_id)
LEFT JOIN graphs USING (trace_id)
LEFT JOIN firsts USING (trace_id)
LEFT JOIN workers ON workers.profile = Trace.profile AND host IS NOT DISTINCT FROM instance_id AND pid = process_id
WINDOW alike AS (PARTITION BY Trace.profile, kind, instance_id, process_id, nc_idx, chip_core, stable)
ORDER BY trace
