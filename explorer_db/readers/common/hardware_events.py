"""The names of the events in a system profile that the device records, not the runtime."""

HARDWARE_EVENTS = (
    "cc_exec_barrier",
    "cc_running",
    "hw_notify",
    "nc_exec_running",
    "nc_model_switch",
    "numerical_err",
    "timestamp_sync_point",
)
