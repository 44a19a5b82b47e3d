"""The query `overheads`, and the advice that the rules of the critical path give."""

import re
from collections import defaultdict

import pytest

from explorer_db.analysis.templates import fields, fill
from explorer_db.definitions.rules import load_rules
from explorer_db.definitions.saved import find_query
from tests.queries.database import execute, records

ON_PATH = {name: rule for name, rule in load_rules().items() if rule.on_path}
FLAGS = {
    "gpsimd_overhead": ("for_addresses", "for_descriptors"),
    "hot_spot": ("copies", "computes"),
    "stalls": ("is_outside",),
    "tensor_efficiency": ("is_narrow",),
}


def test_overlapping_work_counts_once_and_the_runtime_not_at_all():
    stored = {
        "Trace": ("trace_id name kind", (1, "a", "device")),
        "Instruction": (
            "trace_id engine opcode start_ts end_ts src2_dtype tensor_instruction_type is_runtime",
            (1, "Tensor", "MATMUL", 0, 100, "fp32", "TRANSPOSE", False),
            (1, "Tensor", "MATMUL", 50, 130, "fp32", "REGULAR", False),
            (1, "GpSimd", "TENSOR_LOAD", 0, 40, None, None, True),
            (1, "GpSimd", "ALU_OP", 190, 260, None, None, False),
        ),
    }
    query = find_query("overheads")
    rows = records(execute(query.sql, stored, query.bind({"end_ts": 200})))
    assert [(row["work"], row["instructions"], row["active_ns"]) for row in rows] == [
        ("fp32 matmuls", 2, 130),
        ("transposes", 1, 100),
        ("addresses", 1, 10),
    ]


@pytest.mark.parametrize("name", ON_PATH)
def test_every_cause_gets_whole_sentences_of_advice(name):
    rule = ON_PATH[name]
    assert bool(fields(rule.advice)) == (name in FLAGS)
    for flag in FLAGS.get(name, ("",)):
        row = defaultdict(lambda: None, {flag: True})
        for template in (rule.advice, rule.effort, rule.trade_off):
            assert re.fullmatch(r"[A-Z][^{}\[\]]{15,}\.", fill(template, row, {}))


@pytest.mark.parametrize("name", ON_PATH)
def test_no_bound_needs_the_graph(name):
    assert not re.search("idle_gaps|critical_path|Causal|PathSegment", ON_PATH[name].definition.sql)
