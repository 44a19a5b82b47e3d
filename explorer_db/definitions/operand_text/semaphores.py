"""The rows of InstructionSemaphore."""

_CARRIED = (
    r"\b([SE])\[(\d{1,9})\](?: \([^()]*\))?(\+\+|--|[-+<>=]=|[-+<>=])(\d*)(?:\$R\[\d+\])?"
    r"([-+]?)(@complete)?"
)

SEMAPHORE_ROWS = rf"""
    WITH texts AS MATERIALIZED (
        SELECT static_id, any_value(opcode) AS opcode, any_value(operands) AS operands
        FROM Instruction GROUP BY static_id
    ),
    carried AS (
        SELECT static_id, unnest(regexp_extract_all(
            operands, '{_CARRIED}', ['kind', 'number', 'sign', 'amount', 'flip', 'suffix']
        ), recursive := true)
        FROM texts
    ),
    transfers AS (
        SELECT static_id, unnest(regexp_extract(
            operands, '\bsemaphore=(\d{{1,9}})(?: sem_increment=(\d+))?', ['number', 'amount']
        ))
        FROM texts WHERE contains(opcode, 'DMA')
    ),
    cleared AS (
        SELECT static_id, unnest(regexp_extract(
            operands, '\bmode=(SEMAPHORE_ZERO|EVENT_CLEAR) first=(\d{{1,3}}) last=(\d{{1,3}})\b',
            ['mode', 'low', 'high']
        ))
        FROM texts WHERE opcode = 'EVENT_SEMAPHORE_RANGE_CLEAR'
    )
    SELECT
        static_id, if(sign IN ('==', '<', '<=', '>', '>='), 'wait', 'update') AS action,
        number::INTEGER AS semaphore, kind = 'E' AS is_event,
        CASE sign WHEN '++' THEN '+=' WHEN '--' THEN '-=' WHEN '+' THEN '=' WHEN '-' THEN '='
            ELSE sign END AS operator,
        CASE WHEN sign IN ('++', '--', '+') THEN 1 WHEN sign = '-' THEN 0
            ELSE TRY_CAST(amount AS BIGINT) END AS value,
        CASE WHEN action = 'update' THEN if(suffix <> '', 'complete', 'read') END AS timing
    FROM carried
    UNION ALL
    SELECT static_id, 'update', number::INTEGER, true, '=', (flip = '+')::BIGINT, 'read'
    FROM carried WHERE kind = 'E' AND flip <> ''
    UNION ALL
    SELECT static_id, 'update', number::INTEGER, false, '+=', TRY_CAST(amount AS BIGINT), 'transfer'
    FROM transfers WHERE number <> '' AND amount IS DISTINCT FROM '0'
    UNION ALL
    SELECT
        static_id, 'update', unnest(generate_series(low::INTEGER, high::INTEGER)),
        mode = 'EVENT_CLEAR', '=', 0, 'complete'
    FROM cleared WHERE mode <> ''
    ORDER BY static_id, action DESC, semaphore"""
