"""Naming a model: what is refused, and how it is shown. Nothing here sends anything."""

import pytest

from explorer_db.assist.endpoints import is_local
from explorer_db.assist.model import Model
from explorer_db.cli.model_options import model_from_options
from explorer_db.errors import UsageError


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"provider": "OpenAI"}, "Did you mean openai"),
        *[({"name": each}, "name must be") for each in ("", " ", "a\nb", None)],
        *[({"timeout": each}, "timeout") for each in (0, float("nan"), float("inf"), "5", True)],
        *[({"max_tokens": each}, "longest reply") for each in (0, 1.5, 10**7)],
        ({"region": "us-east-1"}, "Only bedrock"),
        ({"provider": "bedrock", "region": "a.example/"}, "such as us-east-1"),
        ({"provider": "bedrock", "base_url": "http://a.example"}, "must use https"),
        ({"provider": "bedrock", "base_url": "https://me:sesame@a.example"}, "takes no user"),
        *[
            ({"base_url": each}, "must be a URL")
            for each in (
                *("", "localhost:8000", "ftp://a.example", "http://", "http://[", "http://a b"),
                *("http://a.example:sesame", "http://me:12/sesame@a.example", 8000),
            )
        ],
    ],
)
def test_a_bad_field_is_refused(fields, expected):
    with pytest.raises(UsageError, match=expected) as caught:
        Model(**{"provider": "openai", "name": "m", **fields})
    assert "sesame" not in str(caught.value)


def test_a_model_says_where_a_prompt_would_go(monkeypatch):
    assert str(Model("openai", "m")) == "m (openai at https://api.openai.com)"
    assert str(Model("bedrock", "m")) == "m (bedrock in the region of your AWS profile)"
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    assert str(Model("bedrock", "m")) == "m (bedrock in eu-west-1)"
    assert str(Model("bedrock", "m", region="us-west-2")) == "m (bedrock in us-west-2)"
    monkeypatch.setenv("AWS_ENDPOINT_URL", "https://a.example")
    assert str(Model("bedrock", "m")) == "m (bedrock at https://a.example)"
    monkeypatch.setenv("OPENAI_BASE_URL", "https://b.example:443/v1")
    assert str(Model("openai", "m")) == "m (openai at https://b.example)"


def test_a_bad_endpoint_in_the_environment_is_named(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "localhost")
    with pytest.raises(UsageError, match="OPENAI_BASE_URL must be a URL"):
        Model("openai", "m")


@pytest.mark.parametrize("show", [str, repr])
def test_only_the_origin_of_a_url_is_shown(show):
    shown = show(Model("openai", "m", base_url="http://sesame:sesame@[::1]:81/sesame?k=sesame"))
    assert "http://[::1]:81" in shown
    assert "sesame" not in shown


def test_only_loopback_is_this_machine():
    assert all(is_local(f"http://{host}:1") for host in ("LocalHost", "127.0.0.1", "[::1]"))
    others = ("localhost.example", "127.0.0.1.example", "localhost@a.example", "192.0.2.1")
    assert not any(is_local(f"http://{host}") for host in others)


def test_the_options_name_a_whole_model_or_none():
    assert model_from_options(None, None, None, None, 1, 2) is None
    assert model_from_options("openai", "m", None, None, 1, 2) == Model(
        "openai", "m", timeout=1, max_tokens=2
    )
    with pytest.raises(UsageError, match="--provider"):
        model_from_options(None, "m", None, None, 1, 2)
    with pytest.raises(UsageError, match="--model"):
        model_from_options("openai", None, None, None, 1, 2)
