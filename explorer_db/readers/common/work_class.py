"""Classifies a framework's events as compute, collective or memory work, on Neuron and GPUs."""

_KERNELS = "('kernel', 'concurrent_kernel')"
_COPIES = "('gpu_memcpy', 'gpu_memset', 'memcpy', 'memset')"
_OPERATION = "all_?(reduce|gather|to_?all)|reduce_?scatter"

_NEURON_COLLECTIVE = "^[nr]ccl|^c10d|(^|[^a-z])(all.?(reduce|gather|to.?all)|reduce.?scatter)"
_NEURON_COPY = (
    "^mem(cpy|set)|^(nrt_)?tensor_(read|write|copy)|(^|[^a-z])(h2d|d2h|d2d|htod|dtoh|dtod)"
)

# Template arguments and parameters may hold any word, so a match lies before the first of them.
_FUNCTION = r"^([^<(]|\(anonymous namespace\))*"
_GPU_COLLECTIVE = "|".join(
    (
        r"^(void )?(ms|[nr])ccl",
        # vLLM, SGLang, TensorRT-LLM, FlashInfer, AITER, and PyTorch's symmetric memory.
        rf"{_FUNCTION}({_OPERATION}|all2all|cross_device_reduce|quickreduce::|mscclpp::"
        r"|userbuffers_|moea2a\w*(dispatch|combine)kernel|nvshmemi?_\w*(barrier|put|signal|proxy)"
        # DeepEP and its ports.
        r"|(internode(_ll)?|intranode)::\w*(dispatch|combine|notify|barrier))",
    )
)
# Named after a collective, but local: kernels that a compiler fused from the operators beside one,
# reductions within a warp or block, "small_reduce", and those that prepare a collective's buffers.
_GPU_LOCAL = (
    rf"^triton_(poi|red|per|tem|for)_|{_FUNCTION}((warp|block)_?all_?reduce"
    r"|(sm|over)all_?(reduce|gather)|prepare|dispatch_layout|initialize|copy_(in|out))"
)
_GPU_COPY = r"^__amd_rocclr_(copy|fill)|^(copy|fill)buffer|^mem(cpy|set)(\d| |$)"


def work_class_sql(category_sql: str, name_sql: str) -> str:
    """Return SQL for `SystemProfileEvents.work_class`: NULL for annotations and host work.

    A GPU kernel goes by the name of its function. Neuron names an execution after its operator.
    """
    category, name = f"lower({category_sql})", f"lower({name_sql})"
    return f"""CASE
        WHEN {category} IN {_COPIES} THEN 'memory'
        WHEN {category} = 'collective_comm' THEN 'collective'
        WHEN {category} = 'privateuse1_driver' THEN CASE
            WHEN regexp_matches({name}, '{_NEURON_COLLECTIVE}') THEN 'collective'
            WHEN regexp_matches({name}, '{_NEURON_COPY}') THEN 'memory'
            ELSE 'compute' END
        WHEN {category} IN {_KERNELS} THEN CASE
            WHEN regexp_matches({name}, '{_GPU_COLLECTIVE}')
                THEN if(regexp_matches({name}, '{_GPU_LOCAL}'), 'compute', 'collective')
            WHEN regexp_matches({name}, '{_GPU_COPY}') THEN 'memory'
            ELSE 'compute' END
        WHEN starts_with({category}, 'privateuse1_') AND {category} <> 'privateuse1_runtime'
            THEN 'other'
        WHEN starts_with({name_sql}, 'gloo:') AND {category} IS DISTINCT FROM 'gpu_user_annotation'
            THEN 'collective'
        END"""
