"""What the results that a report shares do with another window, and with an interrupt."""

import duckdb
import pytest

import explorer_db
from explorer_db.query.errors import query_errors
from tests.tiny import write_tiny


def test_a_query_can_have_a_window_of_its_own(tmp_path):
    with (
        explorer_db.open(write_tiny(tmp_path / "a.json")) as profile,
        profile._results({}) as results,
    ):

        def tensor_ns(**window):
            rows = results.select(results.query("timeline"), window)
            return sum(row["busy_ns"] for row in rows if row["lane"] == "Tensor")

        assert [tensor_ns(), tensor_ns(end_ts=250), tensor_ns()] == [300, 150, 300]


def test_an_interrupt_is_a_stop_and_not_the_failure_of_a_rule():
    with pytest.raises(explorer_db.StoppedError), query_errors("SELECT 1"):
        raise duckdb.InterruptException("INTERRUPT Error: Interrupted!")
