"""The generated pages say what the definitions say."""

import re

import pytest

from docs.generate import PAGES, REFERENCE, render
from explorer_db.definitions.macros import all_macros
from explorer_db.definitions.saved import load_queries
from explorer_db.definitions.tables import all_tables


def sections(page):
    return sorted(re.findall(r"^### (.+)", render(page), re.MULTILINE))


@pytest.mark.parametrize("page", PAGES)
def test_a_generated_page_is_current(page):
    is_current = (REFERENCE / page).read_text(encoding="utf-8") == render(page)
    assert is_current, f"docs/reference/{page} is stale: run `python docs/generate.py`"


def test_every_table_has_a_section():
    assert sections("tables.md") == sorted(all_tables())


def test_every_query_and_public_macro_has_a_section():
    public = [macro.name for macro in all_macros() if not macro.name.startswith("_")]
    assert sections("queries.md") == sorted([*load_queries(), *public])


def test_the_users_own_queries_stay_out_of_the_reference(tmp_path, monkeypatch):
    (tmp_path / "mine.sql").write_text("SELECT 1")
    monkeypatch.setenv("EXPLORER_DB_QUERIES", str(tmp_path))
    assert "mine" in load_queries()
    assert "mine" not in sections("queries.md")
