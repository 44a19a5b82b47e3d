-- A sample of the DMA between the host and the chip, which belongs to no one core. Its packets are those of DmaPacket
-- with is_host_device_dma; DmaUsage leaves them out.
-- @raw none: The format of host-device packets is unknown.
CREATE TABLE HostDeviceDmaUsage (
    "timestamp" BIGINT, -- [ns] When the sample was taken, on the trace's own clock.
    current_throughput DOUBLE, -- [bytes/s] The rate at that moment.
    total_transfer_bytes BIGINT, -- [bytes] Moved since the trace began. It is a running total, so take its maximum and not its sum.
    trace_id INTEGER, -- The trace that the row belongs to; see Trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
