import warnings

import pytest

import explorer_db

WHERE = "FROM Instruction WHERE "


def hints(call, *arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        call(*arguments)
    return " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("sql", "params", "expected"),
    [
        (WHERE + "engine = 'tensor'", None, "spells it 'Tensor'"),
        (WHERE + "'GPSIMD' <> engine", None, "spells it 'GpSimd'"),
        (WHERE + "engine NOT IN ('Tensor', 'vector')", None, "spells it 'Vector'"),
        (WHERE + "engine LIKE 'tens%'", None, "spells it 'Tensor'"),
        (WHERE + "engine = $e", {"e": "sync"}, "spells it 'Sync'"),
        (WHERE + "engine IN $e", {"e": ["sync"]}, "spells it 'Sync'"),
        (WHERE + "id > ? AND engine = ?", [0, "sync"], "spells it 'Sync'"),
        ("FROM ActiveTime a WHERE a.engine = 'Tensor'", None, "spells it 'tensor'"),
        ("WITH i AS (FROM Instruction) FROM i WHERE engine = 'tensor'", None, "'Tensor'"),
        ("FROM Instruction i JOIN ActiveTime a ON i.engine = a.engine", None, "lower(engine)"),
    ],
)
def test_engine_in_the_wrong_case(profile, sql, params, expected):
    assert expected in hints(profile.sql, sql, params)


@pytest.mark.parametrize(
    "sql",
    [
        WHERE + "engine = 'Tensor'",
        WHERE + "lower(engine) = 'tensor'",
        WHERE + "engine ILIKE 'tensor'",
        WHERE + "engine = 'Tensor' AND opcode = 'tensor'",
        "FROM (SELECT lower(engine) AS engine FROM Instruction) WHERE engine = 'tensor'",
        "FROM Instruction i, ActiveTime a WHERE i.engine = 'Tensor' AND a.engine = 'tensor'",
    ],
)
def test_sound_comparisons_get_no_hint(profile, sql):
    assert hints(profile.sql, sql) == ""


@pytest.mark.parametrize(
    ("sql", "mixes"),
    [
        ("SELECT max(end_ts) FROM Instruction", True),
        ("SELECT max(end_ts) FROM Instruction -- by trace_id", True),
        ("SELECT trace_id, max(end_ts) FROM Instruction GROUP BY ALL", False),
        ("SELECT name FROM Trace", False),
        ("SELECT count(*) FROM CpuUsage", False),
        ("SELECT count(*) FROM DmaPacket", False),
        ("DESCRIBE Instruction", False),
    ],
)
def test_mixing_device_traces(exports, profile, sql, mixes):
    with explorer_db.open(exports) as both:
        assert ("mixes several device traces" in hints(both.sql, sql)) == mixes
    assert hints(profile.sql, sql) == ""


def test_a_saved_query_on_empty_tables_gives_its_advice(profile):
    assert explorer_db.queries("cpu")[0].if_empty in hints(profile.run, "cpu")
    assert hints(profile.run, "engines") == ""


def test_rows_of_an_earlier_query_are_not_dropped_in_silence(profile):
    assert "Only the last statement" in hints(profile.sql, "SELECT 1; SELECT 2")
