import pyarrow as pa
import pytest

import explorer_db


def test_a_stream_too_large_to_hold_stays_open_across_other_queries(profile):
    profile.sql("CREATE TEMP TABLE kept AS SELECT 7 AS n")
    reader = profile.arrow("FROM range(1_000_000_000_000)")
    assert isinstance(reader, pa.RecordBatchReader)
    first = reader.read_next_batch()
    assert profile.sql("FROM kept").n[0] == 7
    assert profile.arrow("FROM Instruction").read_all().num_rows == 3
    assert reader.read_next_batch()[0][0].as_py() == first.num_rows


def test_a_stream_of_a_temp_table_leaves_it_free(profile):
    profile.sql("CREATE TEMP TABLE kept AS FROM range(300_000)")
    reader = profile.arrow("FROM kept")
    assert profile.sql("SELECT count(*) AS n FROM kept").n[0] == 300_000
    assert reader.read_all().num_rows == 300_000


def test_a_sum_past_int64_is_exact(profile):
    reader = profile.arrow("SELECT sum($n::BIGINT) AS s FROM range(3)", {"n": 2**63 - 1})
    assert reader.read_all().to_pylist() == [{"s": 3 * (2**63 - 1)}]


def test_a_bad_statement_fails_at_once(profile):
    with pytest.raises(explorer_db.QueryError, match="Did you mean Instruction"):
        profile.arrow("FROM Instructions")


def test_a_failure_in_mid_stream_is_our_error(profile):
    with pytest.raises(explorer_db.QueryError, match="planted"):
        profile.arrow("SELECT if(range > 9e6, error('planted'), 1) FROM range(1e7::INT)").read_all()
