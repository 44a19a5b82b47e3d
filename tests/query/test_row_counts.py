"""Counting rows computes no table, and does not take a computed table for an empty one."""

import json

import pandas as pd
import pytest

import explorer_db
from explorer_db.computed.base import Computation
from explorer_db.computed.registry import COMPUTED

pytestmark = pytest.mark.usefixtures("without_summary")
INSTRUCTION = {"instruction": [{"timestamp": 1, "duration": 2, "subgroup": "Tensor"}]}
SAMPLES = {"instruction_usage": [{"type": "sb", "timestamp": n, "usage_avg": 0.5} for n in (1, 2)]}


@pytest.fixture
def only_sbuf_is_computed(monkeypatch):
    for name in list(COMPUTED):
        monkeypatch.delitem(COMPUTED, name)
    monkeypatch.setitem(COMPUTED, "SbufUsage", Computation("fails_if_it_runs", ("SbufUsage",)))


def counts(path, **options):
    with explorer_db.open(path, **options) as profile:
        found = profile.tables().set_index("name")["rows"]
    names = ("Instruction", "CcOp", "SbufUsage", "Counter")
    return [None if pd.isna(found[name]) else found[name] for name in names]


@pytest.mark.usefixtures("only_sbuf_is_computed")
def test_a_computed_table_is_counted_only_where_every_trace_came_with_it(tmp_path):
    (tmp_path / "with.json").write_text(json.dumps(SAMPLES))
    (tmp_path / "without.json").write_text(json.dumps(INSTRUCTION))
    assert counts(tmp_path) == [1, 0, None, None]
    assert counts(tmp_path, trace="with") == [0, 0, 2, 2]
