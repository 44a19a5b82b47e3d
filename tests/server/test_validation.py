"""Request fields are exact, or are refused with their name and the cause."""

import pytest

from explorer_db.errors import UsageError
from explorer_db.server.http.routes.analysis import ReportBody
from explorer_db.server.mcp.dispatch import TOOLS

LARGE = 2**63 - 1


@pytest.mark.parametrize("given", [LARGE, str(LARGE), -LARGE, str(-LARGE)])
def test_a_large_integer_stays_exact(given):
    assert ReportBody.parse({"profile": "a", "start_ts": given}).start_ts == int(given)


def test_parameters_keep_their_types():
    params = {"a": 2**100 + 1, "b": True, "c": 1.0, "d": "1", "e": None, "f": 1, "g": ""}
    assert repr(ReportBody.parse({"profile": "a", "params": params}).params) == repr(params)


def test_null_and_empty_text_are_absent_and_zero_is_not():
    fields = {"trace": "", "start_ts": "", "end_ts": 0, "params": None, "unknown": 1}
    body = ReportBody.parse({"profile": "a", **fields})
    assert (body.trace, body.start_ts, body.end_ts, body.params) == (None, None, 0, {})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        *(
            ({"end_ts": value}, "`end_ts` must be a whole number.")
            for value in (1.7e18, 1.0, False, "1e3", "1_0", " 1", "1\n", 10**19, "9" * 5000, [])
        ),
        ({"profile": ""}, "The request lacks `profile`."),
        ({"trace": "a\0"}, "`trace` must be text."),
        ({"trace": "\ud800"}, "`trace` must be text."),
        ({"params": {"a": [1]}}, "`params` must be an object of numbers, text and flags."),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_field_is_named(fields, message):
    with pytest.raises(UsageError) as error:
        ReportBody.parse({"profile": "a"} | fields)
    assert str(error.value) == message


@pytest.mark.parametrize("value", ["a", None])
def test_a_misspelled_argument_comes_before_the_one_that_is_missing(value):
    with pytest.raises(UsageError, match=r"no argument `profle`\. Did you mean profile"):
        TOOLS["report"].arguments.parse({"profle": value})


def test_every_argument_has_only_a_type_and_a_description():
    for tool in TOOLS.values():
        assert set(tool.schema) == {"type", "properties", "required", "additionalProperties"}
        for argument in tool.schema["properties"].values():
            items = {"items": {"type": "string"}} if argument["type"] == "array" else {}
            assert argument == {key: argument[key] for key in ("type", "description")} | items
