"""Names the series that each number of a report belongs to."""

import re

_CORE = r"neuroncore_counters\.neuroncores_in_use\.(\d+)"
_PHYSICAL = rf"{_CORE}\.v\d+\w*\.nc_v\d+\.(\d+)"
_EXECUTIONS = r"(?:execution|inference)_stats"
_USED = r"memory_used\.neuron_runtime_used_bytes"
_MODEL = r"memory_used\.loaded_models\.([^.]+)"
_PERCENTS = "user|nice|system|idle|io_wait|irq|soft_irq"

# A pattern for the number's path, then its track, name and unit. The first that fits is used.
_RULES = (
    (
        rf"{_PHYSICAL}\.neuroncore_utilization",
        r"nc \1 physical \2",
        "physical_utilization",
        "percent",
    ),
    (rf"{_PHYSICAL}\.(?:effective_)?flops", r"nc \1 physical \2", "physical_flops", "FLOPs/s"),
    (rf"{_CORE}\.neuroncore_utilization", r"nc \1", "utilization", "percent"),
    (rf"{_CORE}\.((?:effective_)?flops)", r"nc \1", r"\2", "FLOPs/s"),
    (rf"{_CORE}\.(.+)", r"nc \1", r"\2", None),
    (rf"{_EXECUTIONS}\.(?:execution|inference)_summary\.(\w+)", "executions", r"\1", "count"),
    (rf"{_EXECUTIONS}\.error_summary\.(\w+)", "errors", r"\1", "count"),
    (rf"{_EXECUTIONS}\.latency_stats\.(\w+)\.(p\d+)", "latency", r"\1.\2", "s"),
    (rf"{_USED}\.host", "host memory", "used", "bytes"),
    (rf"{_USED}\.neuron_device", "device memory", "used", "bytes"),
    (rf"{_USED}\.usage_breakdown\.host\.(\w+)", "host memory", r"\1", "bytes"),
    (
        rf"{_USED}\.usage_breakdown\.neuroncore_memory_usage\.(\d+)\.(\w+)",
        r"nc \1 memory",
        r"\2",
        "bytes",
    ),
    (rf"{_MODEL}\.subgraphs\.(.+)\.memory_used_bytes\.(.+)", r"model \1 \2 memory", r"\3", "bytes"),
    (rf"{_MODEL}\.(.+)", r"model \1", r"\2", None),
    (rf"neuron_runtime_vcpu_usage\.vcpu_usage\.({_PERCENTS})", "cpu", r"\1", "percent"),
    (rf"vcpu_usage\.average_usage\.({_PERCENTS})", "cpu average", r"\1", "percent"),
    (rf"vcpu_usage\.usage_data\.(\d+)\.({_PERCENTS})", r"cpu \1", r"\2", "percent"),
    (r"vcpu_usage\.(context_switch_count)", "cpu", r"\1", "count"),
    (r"memory_info\.(memory|swap)_(\w+)_bytes", r"\1", r"\2", "bytes"),
    (r"neuron_hw_counters\.neuron_devices\.(\d+)\.(\w+_ecc_\w+)", r"device \1", r"\2", "count"),
    (r"neuron_hw_counters\.neuron_devices\.(\d+)\.(.+)", r"device \1", r"\2", None),
)


def series_of(group: str, key: str) -> tuple[str, str, str | None]:
    """Return the track, name and unit for the number at a JSON path of a group."""
    path = key.removeprefix("$").replace('"', "")
    for pattern, track, name, unit in _RULES:
        if found := re.fullmatch(pattern, group + path):
            return found.expand(track), found.expand(name), unit
    return group, path.removeprefix("."), None
