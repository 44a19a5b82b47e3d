-- The hardware constants and software versions of one device trace. A trace loaded from a summary or from CSV has few
-- or none of them.
-- @raw NTFF: 15 exports, row by row.
CREATE TABLE Metadata (
    profile_schema_version VARCHAR, -- Version of the vendor's table layout, as major.minor.patch.
    ntff_version INTEGER, -- Version of the raw trace format.
    num_physical_cores INTEGER, -- [count] Physical cores in the traced logical core: 1, or 2 under LNC2.
    vnc_enabled BOOLEAN, -- Whether physical cores were grouped into logical (virtual) ones.
    first_hw_timestamp BIGINT, -- [ns] Start of the trace, on its own clock.
    last_hw_timestamp BIGINT, -- [ns] End of the trace, on its own clock.
    first_ts VARCHAR, -- The start written as a date. A date in 1970 is the trace's own clock, not the time of the run.
    last_ts VARCHAR, -- The end, written like first_ts.
    dma_ddr_bandwidth DOUBLE, -- [bytes/s] Peak rate of one physical core's DMA engines together.
    num_dma_engines_per_neuroncore INTEGER, -- [count] DMA engines of one physical core.
    hbm_ddr_bandwidth DOUBLE, -- [bytes/s] Peak rate of one HBM stack. Paired cores share a stack, so do not double it under LNC2.
    tensor_engine_num_rows BIGINT, -- [count] Rows of the systolic array.
    tensor_engine_num_cols BIGINT, -- [count] Columns of the systolic array.
    tensor_engine_clock_freq DOUBLE, -- [GHz] Tensor engine clock. One core's peak FLOPs a second are 2 x rows x columns x this x 1e9.
    vector_engine_clock_freq DOUBLE, -- [GHz] Vector engine clock.
    vector_engine_num_channels BIGINT, -- [count] Parallel lanes of the Vector engine.
    scalar_engine_clock_freq DOUBLE, -- [GHz] Scalar engine clock.
    scalar_engine_num_channels BIGINT, -- [count] Parallel lanes of the Scalar engine.
    gpsimd_engine_clock_freq DOUBLE, -- [GHz] GpSimd engine clock.
    gpsimd_engine_num_channels BIGINT, -- [count] Parallel lanes of the GpSimd engine.
    neuroncore_clock_freq DOUBLE, -- [GHz] Base clock, in which Summary counts cycles.
    ticks_per_nanosec BIGINT, -- [ratio] Ticks of the raw trace's clock in one ns. Times in the tables are already in ns.
    instance_type VARCHAR, -- EC2 instance type, such as `trn2.48xlarge`.
    runtime_version VARCHAR, -- Version of the Neuron runtime.
    collectives_version VARCHAR, -- Version of the collectives library.
    driver_version VARCHAR, -- Version of the Neuron driver.
    explorer_version VARCHAR, -- Version of the vendor's tool that made the export.
    compiler_version VARCHAR, -- Version of the compiler that built the graph.
    neuroncore_idx BIGINT, -- The core's number, as the exporter gave it.
    neuron_device_idx BIGINT, -- The chip's number on its host.
    ultraserver_id BIGINT, -- The UltraServer that the host is part of, if any.
    ultraserver_type VARCHAR, -- The kind of UltraServer.
    ultraserver_size INTEGER, -- [count] Hosts in the UltraServer.
    ultraserver_instance_index INTEGER, -- The host's position in its UltraServer.
    s3_bucket_path VARCHAR, -- S3 location that the exporter recorded for the profile.
    profile_name VARCHAR, -- The exporter's name for the profile.
    explorer_build_time VARCHAR, -- When the vendor's tool was built.
    is_simulation BOOLEAN, -- Whether the trace was simulated and not recorded on hardware. It follows capture_type, where there is one.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR, -- Fields of the source record that have no column, as a JSON object.
    capture_type VARCHAR, -- `hardware`, or a simulation: `s0` (of the instructions) or `perf-sim` (the compiler's estimate). Older exports lack it.
    num_engine_instances INTEGER, -- [count] Engines of each kind on one core, where the export says.
    neuroncore_version VARCHAR, -- The generation of the core: `v2` for Trn1 and Inf2, `v3` for Trn2, `v4` for Trn3.
    nki_version VARCHAR -- Version of NKI that the kernels were built with, where recorded.
);
