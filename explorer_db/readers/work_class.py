"""Says what kind of work a framework's event is, for Neuron and GPUs alike."""

_KERNELS = "('kernel', 'concurrent_kernel', 'privateuse1_driver')"
_COPIES = "('gpu_memcpy', 'gpu_memset', 'memcpy', 'memset')"
_COLLECTIVE = "^[nr]ccl|^c10d|(^|[^a-z])(all.?(reduce|gather|to.?all)|reduce.?scatter)"
_COPY = "^mem(cpy|set)|^(nrt_)?tensor_(read|write|copy)|(^|[^a-z])(h2d|d2h|d2d|htod|dtoh|dtod)"


def work_class_sql(category_sql: str, name_sql: str) -> str:
    """Return SQL for `SystemProfileEvents.work_class`: NULL for annotations and host work.

    A GPU kernel is a collective only if its library says so: its name lists template arguments,
    which may hold any word. Neuron names an execution after its operator.
    """
    category, name = f"lower({category_sql})", f"lower({name_sql})"
    return f"""CASE
        WHEN {category} IN {_COPIES} THEN 'memory'
        WHEN {category} IN {_KERNELS} THEN CASE
            WHEN regexp_matches({name}, '^(void )?[nr]ccl') THEN 'collective'
            WHEN {category} <> 'privateuse1_driver' THEN 'compute'
            WHEN regexp_matches({name}, '{_COLLECTIVE}') THEN 'collective'
            WHEN regexp_matches({name}, '{_COPY}') THEN 'memory'
            ELSE 'compute' END
        WHEN starts_with({category}, 'privateuse1_') AND {category} <> 'privateuse1_runtime'
            THEN 'other'
        WHEN starts_with({name_sql}, 'gloo:') AND {category} IS DISTINCT FROM 'gpu_user_annotation'
            THEN 'collective'
        END"""
