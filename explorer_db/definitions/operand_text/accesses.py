"""The rows of InstructionAccess, and the columns of Instruction that sum them up."""

from explorer_db.common.sql import literal
from explorer_db.definitions.address_map import (
    CORE_BYTES,
    ON_CHIP_BIT,
    PARTITIONS,
    PSUM_BANK_BYTES,
    PSUM_BASE,
    PSUM_STRIDE,
    SBUF_STRIDE,
)

SEQUENCER_OPCODES = (
    *("EVENT_SEMAPHORE", "EVENT_SEMAPHORE_RANGE_CLEAR", "POLL_SEM", "TEST_EVENT_SEM", "NOTIFY"),
    *("HALT", "DRAIN", "INSTRUCTION_FLUSH", "NOP", "COMPARE_BRANCH", "BRANCH_PREFETCH_HINT"),
    *("WRITE", "MOVE", "MOVE_SHAPE", "ALU_OP", "TENSOR_LOAD", "TENSOR_STORE", "SET_ORDERING_MODE"),
)
"""Flow control, synchronisation and work on registers."""

_ADDRESS = r"(0x[0-9a-f]{1,8})\b"
_PATTERN = r"(\[-?\d{1,10}(?:,-?\d{1,10}){0,4}\])(\[\d{1,5}(?:,\d{1,5}){0,4}\])"
_ACCESS_COLUMNS = """static_id, if(operand = 'dst', 'write', 'read') AS direction, operand,
    is_pointer, memory, start_address, end_address, partition_start, partition_end, dtype,
    has_negative_step, elements"""


def _field(pattern: str) -> str:
    return f"nullif(regexp_extract(operands, '{pattern}', 1), '')"


def _data_type(spelling: str) -> str:
    name = f"replace(replace({spelling}, 'bfloat', 'bf'), 'float', 'fp')"
    return rf"nullif(regexp_extract({name}, '^(fp|bf|tf|u?int)(8|16|32|64)(r|e[345])?$'), '')"


def _reach(extreme: str, step: str = "step") -> str:
    """Add up the moves that go down (`least`) or up (`greatest`) from an operand's address."""
    moves = f"lambda step, i: {extreme}(({step}) * (counts[i] - 1), 0)"
    return f"list_sum(list_transform(steps, {moves}))::BIGINT"


def _texts(rows: str) -> str:
    """A MATMUL gets the types that its LDWEIGHTS tells, if they are the same each time it runs.

    From Trn2 on that has a transpose mode, in which the output keeps the type of the input.
    """
    load = f"""{{
        dtype: {_field("src=([a-z0-9]+)@")},
        transposes: contains(operands, 'transpose_mode=ENABLED')
    }}"""
    return f"""
    texts AS MATERIALIZED (
        SELECT trace_id, static_id, any_value(opcode) AS opcode, any_value(operands) AS operands
        FROM {rows} GROUP BY ALL
    ),
    weights AS (SELECT trace_id, static_id, {load} AS load FROM texts WHERE opcode = 'LDWEIGHTS'),
    loads AS (
        SELECT trace_id, static_id, opcode, last_value(load IGNORE NULLS) OVER (
            PARTITION BY trace_id, pcore_idx, engine_instance_idx ORDER BY start_ts, pc
            ROWS UNBOUNDED PRECEDING
        ) AS loaded
        FROM {rows} LEFT JOIN weights USING (trace_id, static_id)
        WHERE opcode IN ('LDWEIGHTS', 'MATMUL')
    ),
    matmuls AS (
        SELECT trace_id, static_id,
            if(min(loaded.dtype) = max(loaded.dtype), min(loaded.dtype), NULL) AS stationary,
            CASE WHEN bool_and(loaded.transposes) THEN true
                WHEN NOT bool_or(loaded.transposes) THEN false END AS transposes
        FROM loads WHERE opcode = 'MATMUL' GROUP BY ALL
    )"""


_FIELDS = {
    "input_type": _field(r"\bsrc=(\w+)@"),
    "widths": _field(r"\] (?:channels=)?(\d{1,3}(?:\*\d{1,3})?)\b"),
    "bias_type": _field(r"bias_ptr=(\w+)@"),
    "bias": _field(rf"bias_ptr=\w+@{_ADDRESS}"),
    "scale": _field(rf" scale=\[{_ADDRESS}"),
    "imm": _field(rf"(?:LEAKY|PARAMETRIC)_RELU .* imm=\[{_ADDRESS}"),
    "imm0": _field(rf" imm={_ADDRESS},\S+ imm_src=PTR,"),
    "imm1": _field(rf" imm=\S+,{_ADDRESS} imm_src=\w+,PTR"),
}
_COMPUTED = rf"""
    computing AS (
        SELECT
            *, {_FIELDS["input_type"]} AS input_type,
            string_split({_FIELDS["widths"]}, '*')::INTEGER[]
                AS widths
        FROM texts LEFT JOIN matmuls USING (trace_id, static_id)
        WHERE contains(operands, '@0x') AND NOT contains(opcode, 'DMA')
            AND opcode NOT IN ({", ".join(map(literal, SEQUENCER_OPCODES))})
    ),
    tensors AS (
        SELECT *, unnest(regexp_extract_all(
            operands, '\b(src[01]?|pred|dst)=(?:(\w+)@)?{_ADDRESS}{_PATTERN}',
            ['operand', 'spelling', 'place', 'step_list', 'count_list']
        ), recursive := true)
        FROM computing
    ),
    pointers AS (
        SELECT *,
            if(regexp_matches(operands, 'ops=\S*(BITWISE|SHIFT)'), input_type, 'fp32') AS imm_type,
            unnest([
                {{
                    operand: 'bias', spelling: {_FIELDS["bias_type"]},
                    place: {_FIELDS["bias"]}
                }},
                ('scale', 'fp32', {_FIELDS["scale"]}),
                ('imm', 'fp32', {_FIELDS["imm"]}),
                ('imm0', imm_type, {_FIELDS["imm0"]}),
                ('imm1', imm_type, {_FIELDS["imm1"]})
            ], recursive := true)
        FROM computing WHERE regexp_matches(operands, 'bias_ptr=|=\[0x|imm_src=')
    ),
    walked AS (
        SELECT
            trace_id, static_id, opcode, operand, stationary, place::BIGINT AS address,
            step_list IS NULL AS is_pointer, coalesce(step_list, '[0]')::BIGINT[] AS steps,
            coalesce(count_list, '[1]')::BIGINT[] AS counts,
            if(operand = 'dst', widths[-1], widths[1]) AS width, widths[1] AS channels,
            CASE WHEN spelling <> '' THEN spelling WHEN opcode <> 'MATMUL' THEN NULL
                WHEN transposes OR input_type = 'fp32' THEN input_type
                WHEN NOT transposes THEN 'fp32' END AS type_name
        FROM (FROM tensors UNION ALL BY NAME FROM pointers WHERE place IS NOT NULL)
    ),
    measured AS (
        SELECT
            *, {_data_type("type_name")} AS dtype, {_reach("least")} AS low,
            {_reach("greatest")} AS high, address >= {PSUM_BASE} AS in_psum,
            address >> 24 <= {PSUM_BASE >> 24} AS is_plain,
            if(in_psum, {PSUM_STRIDE}, {SBUF_STRIDE}) AS stride
        FROM walked
    ),
    placed AS (
        SELECT
            *, TRY_CAST(regexp_extract(dtype, '\d+') AS INTEGER) // 8 AS size,
            address % {PSUM_BASE} // stride AS first_partition,
            is_plain AND width > 0 AND first_partition + width <= {PARTITIONS} AS fits,
            if(is_plain, nullif(TRY_CAST(list_product(counts) AS BIGINT), 0), NULL) AS elements,
            address % stride + low * size AS lowest,
            address % stride + (high + 1) * size - 1 AS highest
        FROM measured
    ),
    computed AS (
        SELECT
            *, CASE WHEN is_plain THEN if(in_psum, 'psum', 'sbuf') END AS memory,
            if(fits AND elements > 0 AND lowest >= 0 AND highest < stride, lowest, NULL)
                AS start_address,
            if(start_address IS NULL, NULL, highest) AS end_address,
            if(fits, first_partition, NULL) AS partition_start,
            partition_start + width - 1 AS partition_end, low < 0 AS has_negative_step
        FROM placed
    )"""


def _side(operand: str, cast: str) -> str:
    run = _field(rf"{operand}_elem_size=(\d{{1,5}})\b")
    address = _field(rf"{operand}_addr_imm=(0x[0-9a-f]{{1,14}})\b")
    spelling = _field(rf"\b{cast}_dtype=(\w+)")
    return rf"""{{
        operand: '{operand}', run: {run}::BIGINT, address: {address}::BIGINT, spelling: {spelling},
        walk: regexp_extract(operands, '{operand}_pattern={_PATTERN}', ['steps', 'counts']),
        is_listed: regexp_matches(operands, '{operand}_(table_|addr_mode=40\b)')
    }}"""


# In SBUF a step crosses whole partitions, and bytes within one.
_ACROSS, _WITHIN = f"step // {SBUF_STRIDE}", f"if(memory = 'sbuf', step % {SBUF_STRIDE}, step)"
_COPIED = f"""
    sides AS (
        SELECT static_id, unnest([{_side("src", "in")}, {_side("dst", "out")}], max_depth := 2)
        FROM texts WHERE opcode = 'DMA_DIRECT2D'
    ),
    shaped AS (
        SELECT
            *, TRY_CAST(walk.steps AS BIGINT[]) AS steps,
            TRY_CAST(walk.counts AS BIGINT[]) AS counts,
            CASE WHEN is_listed OR (address >> {ON_CHIP_BIT}) & 1 = 0 THEN 'hbm'
                WHEN address % {CORE_BYTES} < {PSUM_BASE} THEN 'sbuf' END AS memory,
            if(memory = 'sbuf', address % {SBUF_STRIDE}, address) AS origin,
            if(memory = 'sbuf', address % {PSUM_BASE} // {SBUF_STRIDE}, NULL) AS origin_partition
        FROM sides WHERE walk.steps <> ''
    ),
    spanned AS (
        SELECT
            *, origin + {_reach("least", _WITHIN)} AS lowest,
            origin + {_reach("greatest", _WITHIN)} + if(run = 0, 65536, run) - 1 AS highest,
            origin_partition + {_reach("least", _ACROSS)} AS first_partition,
            origin_partition + {_reach("greatest", _ACROSS)} AS last_partition,
            list_min(counts) > 0 AND if(
                memory = 'sbuf', first_partition >= 0 AND last_partition < {PARTITIONS},
                memory = 'hbm'
            ) AS fits
        FROM shaped
    ),
    copied AS (
        SELECT
            *, false AS is_pointer, {_data_type("spelling")} AS dtype, NULL::BIGINT AS elements,
            if(fits AND lowest >= 0 AND (memory = 'hbm' OR highest < {SBUF_STRIDE}), lowest, NULL)
                AS start_address,
            if(start_address IS NULL, NULL, highest) AS end_address,
            if(fits, first_partition, NULL) AS partition_start,
            if(fits, last_partition, NULL) AS partition_end,
            {_reach("least")} < 0 AS has_negative_step
        FROM spanned
    )"""

ACCESS_ROWS = f"""WITH {_texts("Instruction")}, {_COMPUTED}, {_COPIED}
    SELECT {_ACCESS_COLUMNS} FROM computed UNION ALL SELECT {_ACCESS_COLUMNS} FROM copied
    ORDER BY static_id, is_pointer, direction, operand"""
"""The rows of one trace."""


def _summaries() -> dict[str, str]:
    is_input, on_array = "operand IN ('src', 'src0', 'pred')", "opcode IN ('LDWEIGHTS', 'MATMUL')"
    is_measured = f"if({on_array}, {is_input}, operand = 'dst')"
    first = f"if(opcode = 'MATMUL', {_data_type('stationary')}, dtype)"
    columns = {
        "src1_dtype": f"max({first}) FILTER ({is_input})",
        "src2_dtype": "max(dtype) FILTER (operand = if(opcode = 'MATMUL', 'src', 'src1'))",
        "dst_dtype": "max(dtype) FILTER (operand = 'dst')",
        "partition_dimension": f"nullif(max(channels) FILTER ({is_measured}), 0)::BIGINT",
        "free_dimension": f"max(elements) FILTER ({is_measured})",
    }
    banks = f"range(start_address // {PSUM_BANK_BYTES}, end_address // {PSUM_BANK_BYTES} + 1)"
    for verb, chosen in (("read", "operand <> 'dst'"), ("write", "operand = 'dst'")):
        for memory in ("sbuf", "psum"):
            own = f"FILTER ({chosen} AND memory = '{memory}')"
            columns[f"{memory}_{verb}_partition_start"] = f"(min(partition_start) {own})::INTEGER"
            columns[f"{memory}_{verb}_partition_end"] = f"(max(partition_end) {own})::INTEGER"
        listed = f"flatten(list(if({chosen} AND in_psum, {banks}, [])))"
        columns[f"psum_{verb}_banks"] = f"list_sort(list_distinct({listed}))"
    return columns


_SUMMARIES = _summaries()
OPERAND_COLUMNS = ("execution_unit", *_SUMMARIES)


def operand_columns(rows: str) -> str:
    """Return a query for OPERAND_COLUMNS by `trace_id` and `static_id`, of these rows."""
    summaries = ", ".join(f"{sql} AS {name}" for name, sql in _SUMMARIES.items())
    return f"""WITH {_texts(rows)}, {_COMPUTED}
    SELECT trace_id, static_id, {summaries}, CASE
        WHEN max(opcode) IN ({", ".join(map(literal, SEQUENCER_OPCODES))}) THEN 'sequencer'
        WHEN count(operand) > 0 THEN 'compute' END AS execution_unit
    FROM texts LEFT JOIN (
        SELECT * EXCLUDE (opcode) FROM computed WHERE NOT is_pointer
    ) USING (trace_id, static_id)
    GROUP BY trace_id, static_id"""
