"""Small traces, and the answers that arithmetic gives for them."""

TRACES = ("trace_id name kind is_sampled", (1, "a", "device", None), (2, "b", "device", True))

# Trace a lasts 100 ns. Tensor covers [0, 30) on core 0, by nested and touching rows, and [25, 45)
# on core 1; then it waits. Vector has [50, 60), an empty row and an unfinished one.
DEVICE = {
    "Trace": TRACES,
    "ExecutionInfo": ("trace_id execution_start_ts execution_end_ts", (1, 0, 100)),
    "Instruction": (
        "trace_id pcore_idx engine opcode start_ts end_ts raw_flops tensor_instruction_type"
        " hbm_read_bytes",
        (1, 0, "Tensor", "MATMUL", 0, 20, 600, "REGULAR", None),
        (1, 0, "Tensor", "MATMUL", 2, 5, 200, "TRANSPOSE", None),
        (1, 0, "Tensor", "LDWEIGHTS", 10, 12, None, None, None),
        (1, 0, "Tensor", "LDWEIGHTS", 20, 30, None, None, None),
        (1, 1, "Tensor", "MATMUL", 25, 45, 200, "REGULAR", None),
        (1, 1, "Tensor", "EVENT_SEMAPHORE", 45, 95, None, None, None),
        (1, 0, "Vector", "COPY", 50, 60, None, None, 400),
        (1, 0, "Vector", "COPY", 70, 70, None, None, None),
        (1, 0, "Vector", "COPY", 80, None, None, None, None),
        (2, None, "Tensor", "MATMUL", 10, 15, 64, None, None),
        (2, None, "Tensor", "MATMUL", 25, 30, 64, None, None),
    ),
    "DmaPacket": (
        "trace_id pcore_idx queue_idx queue_type start_ts end_ts transfer_bytes",
        (1, 0, 0, "software_dynamic", 40, 60, 200),
        (1, 0, 0, "software_dynamic", 55, 65, 100),
        (1, 1, 14, "instruction", 90, 100, 100),
    ),
    "DmaQueuesInfo": ("trace_id pcore_idx idx name", (1, 0, 0, "qLoad"), (1, 1, 14, "qTable")),
    "CcOp": (
        "trace_id operation start_ts end_ts",
        (1, None, 70, 80),
        (1, None, 72, 74),
        (1, "Invalid", 0, 99),
    ),
    # One core peaks at 2 x 5 x 5 x 1 GHz = 50 FLOPs a ns; HBM moves 10 bytes a ns.
    "Metadata": (
        "trace_id tensor_engine_num_rows tensor_engine_num_cols tensor_engine_clock_freq"
        " num_physical_cores hbm_ddr_bandwidth neuroncore_clock_freq",
        (1, 5, 5, 1.0, 2, 10e9, 1.2),
    ),
}

ADJUSTED = DEVICE | {
    "Instruction": (
        "trace_id engine start_ts end_ts raw_flops adjusted_flops tensor_instruction_type",
        (1, "Tensor", 0, 10, 500, 2000, "REGULAR"),
        (1, "Tensor", 10, 20, 100, 100, "TRANSPOSE"),
    )
}

LONE_SUMMARY = {
    "Trace": TRACES[:2],
    "Summary": (
        "trace_id total_time tensor_engine_active_time tensor_engine_instruction_count",
        (1, 2e-6, 5e-7, 7),
    ),
}

# Stack 0 holds 50, 70, then 10; stack 1 holds 40 from time 20, and 45 from time 40.
HOST = {
    "Trace": ("trace_id name kind", (1, "a", "system"), (2, "b", "device")),
    "CpuUsage": (
        "trace_id instance_id cpu_id timestamp util_percent",
        (1, "h", "0", 10, 10),
        (1, "h", "0", 20, 30),
        (1, "h", "1", 10, 100),
        (1, "h", "1", 20, 50),
        (1, "h", "average", 10, 55),
    ),
    "HostMemUsage": (
        "trace_id instance_id timestamp used_bytes",
        (1, "h", 10, 5),
        (1, "h", 20, 9),
        (1, "h", 40, 7),
    ),
    "SystemProfileHbmUsage": (
        "trace_id instance_id hbm_idx timestamp total_bytes weights_bytes tensors_bytes",
        (1, "h", 0, 0, 50, 50, 0),
        (1, "h", 0, 10, 70, 30, 40),
        (1, "h", 1, 20, 40, 0, 40),
        (1, "h", 0, 40, 10, 10, 0),
        (1, "h", 1, 40, 45, 0, 45),
    ),
    "HbmUsageSummaryByType": (
        "trace_id neuron_device_idx neuroncore_idx usage_type usage_bytes",
        (2, 0, 4, "DRAM Spill", 8),
        (2, 0, 4, "IO", 0),
        (2, 0, 4, "Total", 8),
    ),
}
DEVICE_MEMORY = [
    ("b", "device", "device 0 core 4", "total", 8, None),
    ("b", "device", "device 0 core 4", "dram_spill", 8, None),
]

WINDOW = {"start_ts": 10, "end_ts": 50}

# name: (query, tables, parameters, rows)
ROWS = {
    "engines": (
        "engines",
        DEVICE,
        {},
        [
            ("a", "Tensor", 45, 0.45, 30, 20, 6),
            ("a", "Vector", 10, 0.1, 10, 0, 3),
            ("b", "Tensor", 10, 0.5, None, None, 2),
        ],
    ),
    "engines in a window": (
        "engines",
        DEVICE,
        WINDOW,
        [
            ("a", "Tensor", 35, 0.875, 20, 20, 4),
            ("a", "Vector", 0, 0, 0, 0, 0),
            ("b", "Tensor", 10, 0.5, None, None, 2),
        ],
    ),
    "engines from merged rows alone": (
        "engines",
        {
            "Trace": TRACES,
            "ActiveTime": (
                "trace_id engine pcore_idx start_ts end_ts",
                (1, "gpsimd", 0, 0, 6),
                (1, "gpsimd", 1, 4, 8),
            ),
        },
        {},
        [("a", "GpSimd", 8, 1, 6, 4, None)],
    ),
    "engines of a summary": (
        "engines",
        LONE_SUMMARY,
        {},
        [("a", "Tensor", 500, 0.25, None, None, 7)],
    ),
    "a summary has no windows": ("engines", LONE_SUMMARY, WINDOW, []),
    "opcodes": (
        "opcodes",
        DEVICE,
        {},
        [
            ("a", "Tensor", "MATMUL", 3, 43, 40, 0.4),
            ("a", "Tensor", "LDWEIGHTS", 2, 12, 12, 0.12),
            ("a", "Vector", "COPY", 3, 10, 10, 0.1),
            ("a", "Tensor", "EVENT_SEMAPHORE", 1, 50, 50, 0.5),
            ("b", "Tensor", "MATMUL", 2, 10, 10, 0.5),
        ],
    ),
    "opcodes in a window that outlasts the trace": (
        "opcodes",
        DEVICE,
        {"start_ts": 50, "end_ts": 5000},
        [
            ("a", "Vector", "COPY", 3, 10, 10, 0.2),
            ("a", "Tensor", "EVENT_SEMAPHORE", 0, 45, 45, 0.9),
        ],
    ),
    "dma": (
        "dma",
        DEVICE,
        {},
        [
            ("a", 0, "qLoad", "software_dynamic", 2, 300, 25, 12e9),
            ("a", 1, "Q14", "instruction", 1, 100, 10, 10e9),
        ],
    ),
    "dma in a window": (
        "dma",
        DEVICE,
        WINDOW,
        [("a", 0, "qLoad", "software_dynamic", 1, 100, 10, 10e9)],
    ),
    "cpu": ("cpu", HOST, {}, [("a", "h", "1", 2, 75, 100, 0.5), ("a", "h", "0", 2, 20, 30, 0)]),
    "cpu in a window": (
        "cpu",
        HOST,
        {"end_ts": "20", "saturated_percent": "10"},
        [("a", "h", "1", 1, 100, 100, 1), ("a", "h", "0", 1, 10, 10, 1)],
    ),
    "memory": (
        "memory",
        HOST,
        {},
        [
            ("a", "host", "h", "total", 9, 20),
            ("a", "hbm", "h", "total", 110, 20),
            ("a", "hbm", "h", "tensors", 80, 20),
            ("a", "hbm", "h", "weights", 30, 20),
            *DEVICE_MEMORY,
        ],
    ),
    "memory carried into a window": (
        "memory",
        HOST,
        {"start_ts": 12, "end_ts": 20},
        [
            ("a", "hbm", "h", "total", 70, 12),
            ("a", "hbm", "h", "tensors", 40, 12),
            ("a", "hbm", "h", "weights", 30, 12),
            *DEVICE_MEMORY,
        ],
    ),
}

# name: (tables, parameters, trace, some of its figures)
SUMMARIES = {
    "two cores": (
        DEVICE,
        {},
        "a",
        {
            "basis": "rows; total_time from the executions",
            "total_time": 100e-9,
            "total_active_time": 85e-9,
            "neuroncore_cycle_count": 120,
            "tensor_engine_active_time": 45e-9,
            "tensor_engine_instruction_time": 55e-9,
            "tensor_engine_instruction_count": 6,
            "sync_engine_active_time": 0,
            "dma_active_time": 35e-9,
            "dma_packet_time": 40e-9,
            "static_dma_size_percent": 0.25,
            "hardware_dynamic_dma_active_time": 0,
            "cc_op_time": 12e-9,
            "cc_op_active_time": 10e-9,
            "flops_basis": "raw",
            "hfu_estimated_percent": 0.1,
            "mfu_inst_estimated_percent": 0.08,
            "mfu_inst_max_achievable_estimated_percent": 0.2,
            "mbu_estimated_percent": 0.4,
            "mm_arithmetic_intensity": 2,
            "hbm_write_bytes": 0,
            "spill_save_bytes": None,
            "mfu_estimated_percent": None,
        },
    ),
    "a window": (
        DEVICE,
        WINDOW,
        "a",
        {
            "total_time": 40e-9,
            "total_exec_time": 40e-9,
            "tensor_engine_active_time": 35e-9,
            "hardware_flops": 600 // 2 + 200,
            "hbm_read_bytes": 0,
            "cc_op_active_time": 0,
            "mm_arithmetic_intensity": None,
        },
    ),
    "absent inputs": (
        DEVICE,
        {},
        "b",
        {
            "basis": "events are missing, so totals are lower bounds; "
            "rows; total_time from the span of events; totals omit DMA: no packets",
            "total_time": 20e-9,
            "hardware_flops": 128,
            "transpose_flops": None,
            "dma_active_time": None,
            "hbm_read_bytes": None,
            "hfu_estimated_percent": None,
            "cc_op_count": None,
        },
    ),
    "adjusted FLOPs": (
        ADJUSTED,
        {},
        "a",
        {
            "flops_basis": "adjusted",
            "hardware_flops": 600,
            "hfu_estimated_percent": 0.21,
            "mfu_inst_estimated_percent": 0.2,
        },
    ),
    "rows win over stored figures": (
        DEVICE | {"Summary": LONE_SUMMARY["Summary"]},
        {},
        "a",
        {"total_time": 2e-6, "tensor_engine_active_time": 45e-9},
    ),
    "a lone summary": (
        LONE_SUMMARY,
        {},
        "a",
        {"basis": "stored summary", "tensor_engine_active_time": 5e-7, "dma_active_time": None},
    ),
    "a lone summary in a window": (
        LONE_SUMMARY,
        WINDOW,
        "a",
        {"basis": "no timed rows", "total_time": None},
    ),
}
