"""The matcher, on model-labelled questions. Tune it on tuning.tsv alone."""

import csv
from pathlib import Path

import pytest

import explorer_db
from explorer_db.assist.query_search import match


@pytest.fixture(scope="module")
def queries():
    return explorer_db.queries()


def labelled(half):
    with (Path(__file__).with_name("questions") / f"{half}.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return {row["question"]: set(filter(None, (row["query"] or "").split("|"))) for row in rows}


@pytest.mark.parametrize("half", ["tuning", "held_out"])
def test_the_right_query_is_among_the_first_three_for_85_percent(queries, half):
    asked = {question: right for question, right in labelled(half).items() if right}
    found = [
        question
        for question, right in asked.items()
        if right & {query.name for query in match(question, queries).nearest[:3]}
    ]
    assert len(asked) == 30
    assert len(found) >= 0.85 * len(asked)


@pytest.mark.parametrize("half", ["tuning", "held_out"])
def test_a_question_that_is_off_topic_runs_nothing(queries, half):
    off_topic = [question for question, right in labelled(half).items() if not right]
    assert len(off_topic) == 10
    assert [question for question in off_topic if match(question, queries).winner] == []


def test_each_query_wins_its_own_question(queries):
    for query in (query for query in queries if query.subject != "viewer"):
        assert match(query.question, queries).winner == query


def test_a_slip_a_compound_and_either_spelling_are_understood(queries):
    for question, name in {
        "show the critcal path": "critical_path",
        "abnormal allreduce": "collective_outliers",
        "engine utilization": "engines",
        "engine utilisation": "engines",
    }.items():
        assert match(question, queries).nearest[0].name == name


def test_a_negation_runs_only_a_query_that_is_about_one(queries):
    for question, name in {
        "which tensors are not reloaded?": "tensors",
        "what is off the critical path": "critical_path",
        "which rank is no straggler": "stragglers",
    }.items():
        found = match(question, queries)
        assert (found.nearest[0].name, found.winner) == (name, None)
    assert match("are tensors reloaded or not?", queries).winner.name == "tensors"
    assert match("communication that is not overlapped", queries).winner.name == "collective_time"


def test_of_two_alike_the_one_with_data_comes_first(queries):
    assert match("headline figures", queries, {"Instruction"}).nearest[0].name == "summary"
    assert match("headline figures", queries, {"SystemProfileEvents"}).nearest[0].name == "overview"


def test_a_users_query_is_found_by_its_keywords_but_not_run_without_its_values(tmp_path):
    (tmp_path / "kv.sql").write_text("-- @keywords paged cache, eviction\nSELECT 1")
    (tmp_path / "rope.sql").write_text("-- @keywords rotary embedding\nSELECT $layer")
    queries = explorer_db.queries(queries=tmp_path)
    assert match("evictions of the paged cache", queries).winner.name == "kv"
    found = match("rotary embedding", queries)
    assert (found.nearest[0].name, found.winner) == ("rope", None)
