"""The matcher, on model-labelled questions. Never tune it on those that are held out."""

import csv
from pathlib import Path

import pytest

import explorer_db
from explorer_db.assist.query_search import match


@pytest.fixture(scope="module")
def queries():
    return explorer_db.queries()


def labelled(name):
    with (Path(__file__).with_name("questions") / f"{name}.tsv").open(encoding="utf-8") as file:
        rows = csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
        return {row["question"]: set(filter(None, (row["query"] or "").split("|"))) for row in rows}


def chosen(question, queries):
    found = match(question, queries)
    return found.winner.name if found.winner else found.command


@pytest.mark.parametrize(
    ("name", "min_right", "max_wrong"),
    [
        ("tuning", 0.85, 0),
        ("guides_tuning", 0.85, 0),
        ("held_out", 0.65, 1),
        ("guides_held_out", 0.75, 1),
        ("hard_held_out", 0.33, 4),
    ],
)
def test_most_questions_are_answered_and_few_wrongly(queries, name, min_right, max_wrong):
    asked = labelled(name)
    answers = {question: chosen(question, queries) for question in asked}
    right = [question for question, answer in answers.items() if answer in asked[question]]
    wrong = {q: answer for q, answer in answers.items() if answer and answer not in asked[q]}
    answerable = sum(map(bool, asked.values()))
    print(f"\n{name}: {len(right)} right of {answerable}, {len(wrong)} wrong of {len(asked)}")
    assert len(right) >= min_right * answerable
    assert len(wrong) <= max_wrong, wrong


@pytest.mark.parametrize(
    ("question", "name"),
    [
        ("which tensors were evicted from SBUF?", "tensors"),
        ("tensors swapped out of the state buffer", "tensors"),
        ("partial sum buffer usage", "on_chip_memory"),
        ("SBUF fragmentation", "sbuf_peak"),
        ("how busy is the Pool engine", "engines"),
        ("when is the PE array busy", "timeline"),
        ("why does the DVE stall", "idle_gaps"),
        ("largest tensors", "tensors"),
        ("what is the MFU", "roofline"),
        ("what would removing the spills save", "whatif"),
        ("how can I speed up my attention kernel", "report"),
        # These only look like questions for a command.
        ("could you help me find spills", "tensors"),
        ("I would like to know if any tensors were reloaded", "tensors"),
        ("which rank runs late", "stragglers"),
        # The nearest query has another memory, the opposite order, or no such filter.
        ("HBM fragmentation", None),
        ("smallest tensors", None),
        ("idle gaps longer than 5 us", None),
        ("what is PSUM", None),
    ],
)
def test_the_words_of_the_guides_and_the_form_of_the_question_decide(queries, question, name):
    assert chosen(question, queries) == name


def test_a_query_about_one_event_is_offered_but_not_run_without_its_id(queries):
    found = match("what held up this instruction?", queries)
    assert (found.nearest[0].name, found.winner) == ("event_causes", None)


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
