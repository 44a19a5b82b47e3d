import pytest

import explorer_db


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("FROM Instrution", "no table named Instrution. Did you mean Instruction"),
        ("FROM statement", "no table named statement"),
        ("SELECT opcod FROM Instruction", "no column named opcod. Did you mean opcode"),
        ("SELECT i.opcod FROM Instruction i", "Did you mean opcode"),
        ("SELECT subgroup FROM Instruction", "Did you mean engine?"),
        ("SELECT timestamp FROM Instruction", "Did you mean start_ts?"),
        ("SELECT duration FROM DmaPacket", "Did you mean duration_ns?"),
        ("SELECT totl FROM (SELECT 1 AS total)", "Did you mean total"),
        ("SELECT flor(1)", "no function named flor. Did you mean floor"),
        ("SELEC 1", 'syntax error at or near "SELEC"'),
        ("SELECT 1 + engine FROM Instruction", "No function matches"),
        ("SELECT $n", "No value for the parameter n"),
        ("-- nothing", "no SQL statement"),
        ("DELETE FROM Instruction", "read-only"),
        ("UPDATE Instruction SET id = 1", "read-only"),
        ("INSERT INTO Instruction (id) VALUES (1)", "read-only"),
        ("DROP TABLE Instruction", "read-only"),
        ("ALTER TABLE Instruction ADD COLUMN x INT", "read-only"),
    ],
)
def test_an_error_is_a_line_or_two_with_its_remedy(profile, sql, expected):
    with pytest.raises(explorer_db.QueryError) as caught:
        profile.sql(sql)
    assert expected in str(caught.value)
    assert "_profile_" not in str(caught.value)
    assert len(str(caught.value).splitlines()) <= 2


def test_running_out_of_memory_names_the_option(exports):
    with (
        explorer_db.open(exports[0], memory_limit="128MB") as profile,
        pytest.raises(explorer_db.QueryError, match="--memory-limit"),
    ):
        profile.sql("SELECT len(list(range)) FROM range(100_000_000)")
