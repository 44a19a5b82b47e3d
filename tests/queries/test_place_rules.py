"""The rules `hot_spot`, `nki_coverage` and `spills`, on given results of their saved queries."""

import pytest

from explorer_db.analysis.templates import fill
from explorer_db.definitions.rules import load_rules
from tests.queries.database import execute, records

RULES = load_rules()


def check(name, stored=None, **saved):
    """Run a rule on results given as `query=(column names, row, ...)`, all of one trace."""
    tables = [
        f"saved_{query} AS (SELECT 'a' AS trace, * FROM (VALUES {str(rows)[1:-1]}) t({header}))"
        for query, (header, *rows) in saved.items()
    ]
    rule = RULES[name].definition
    sql = f"WITH {', '.join(tables).replace('None', 'NULL')} FROM ({rule.sql})"
    used = {name: value for name, value in rule.bind({}).items() if f"${name}" in sql}
    return records(execute(sql, stored or {}, used))


@pytest.mark.parametrize(
    ("engine", "opcode", "share", "unplaced", "active_ns", "busiest", "fired", "advice"),
    [
        ("Vector", "COPY", 0.6, 0.1, 80, "Vector", True, "Drop the copy"),
        ("Vector", "TENSOR_TENSOR", 0.6, 0.1, 80, "Vector", True, "Use fewer and larger tiles"),
        ("GpSimd", "DMA_DIRECT2D", 0.6, 0.1, 80, "DMA", True, "The engine is busy starting"),
        ("GpSimd", "TENSOR_LOAD", 0.6, 0.1, 80, "GpSimd", True, "That is work on addresses"),
        ("Vector", "COPY", 0.6, 0.1, 80, "DMA", False, ""),
        ("Vector", "COPY", 0.6, 0.1, 20, "Vector", False, ""),
        ("Vector", "COPY", 0.5, 0.1, 80, "Vector", False, ""),
        ("Tensor", "MATMUL", 0.9, 0.1, 80, "Tensor", False, ""),
        ("Vector", "COPY", 0.3, 0.7, 80, "Vector", None, ""),
    ],
)
def test_hot_spot(engine, opcode, share, unplaced, active_ns, busiest, fired, advice):
    [row] = check(
        "hot_spot",
        hot_spots=(
            "engine, source_line, layer, opcode, share",
            (engine, None, "mlp", opcode, share),
            (engine, "k.py:1", None, "CAST", 0.0),
            (engine, None, None, "DRAIN", unplaced),
        ),
        overlap=("time_ns, busiest_engine_ns, busiest", (100, active_ns, busiest)),
    )
    assert (row["fired"], row["place"]) == (fired, "layer mlp")
    assert "recoverable_ns" not in row
    assert fill(RULES["hot_spot"].advice, row, {}).startswith(advice)


@pytest.mark.parametrize(
    ("active_share", "nki", "unknown", "outcome"),
    [
        (0.2, 3, 1, (True, "Vector engine")),
        (0.2, 3, 2, (None, "Vector engine")),
        (0.2, None, 10, (None, "Vector engine")),
        (0.2, 5, 5, (False, "Tensor engine")),
        (0.05, 0, 0, (False, "Tensor engine")),
    ],
)
def test_nki_coverage(active_share, nki, unknown, outcome):
    [row] = check(
        "nki_coverage",
        nki_coverage=(
            "engine, active_share, instructions, nki_instructions, unknown_instructions",
            ("Tensor", 0.9, 10, 10, 0),
            ("GpSimd", 0.9, 10, 0, 0),
            ("Vector", active_share, 10, nki, unknown),
        ),
    )
    assert (row["fired"], row["place"]) == outcome


@pytest.mark.parametrize(
    ("format", "version", "fired"),
    [("parquet", "2.32.1", True), ("device-json", "2.28.23.0", False), ("ntff", None, False)],
)
def test_spills_are_not_held_against_the_bytes_of_one_partition(format, version, fired):
    stored = {
        "Trace": ("trace_id name format", (1, "a", format)),
        "Metadata": ("trace_id explorer_version", (1, version)),
    }
    columns = "spill_save_bytes, spill_reload_bytes, hbm_read_bytes, sbuf_read_bytes"
    columns += ", sbuf_write_bytes, payload_bytes, time_ns, dma_ns, slack_ns"
    [row] = check(
        "spills",
        stored,
        traffic=(columns, (10, 10, 100, 20, 120, 110, 50, 40, 40)),
        tensors=("type, tensor, source_line, moved_bytes", ("SPILL", "t", "k.py:1", 20)),
    )
    assert row["fired"] is fired
