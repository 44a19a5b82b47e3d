"""The reference says what the code says, and leaves nothing out."""

import re

import pytest

import explorer_db
from docs.generate import DOCS, PAGES, SECTIONS, render, section
from explorer_db.definitions.macros import all_macros
from tests.compatibility import surface


def headings(name):
    return sorted(re.findall(r"^### (.+)", section(name), re.MULTILINE))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_is_current(page):
    is_current = page.read_text(encoding="utf-8") == render(page)
    assert is_current, f"{page} is stale: run `make docs`"


def test_every_generated_section_is_on_one_page():
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    assert sorted(re.findall(r"<!-- generated: (.+) -->", text)) == sorted(SECTIONS)


def test_every_table_query_and_public_macro_has_a_heading():
    assert headings("tables") == sorted(table.name for table in explorer_db.schema())
    assert headings("queries") == sorted(query.name for query in explorer_db.queries())
    assert headings("macros") == sorted(m.name for m in all_macros() if not m.name.startswith("_"))


def test_every_route_is_documented():
    page = (DOCS / "reference/http-api.md").read_text(encoding="utf-8")
    routes = [line.removeprefix("route ") for line in surface.recorded() if line[:6] == "route "]
    spelled = [re.sub(r"{(\w+).*?}", lambda found: found[1].upper(), route) for route in routes]
    assert spelled
    assert [route for route in spelled if f"`{route}`" not in page] == []


def test_the_users_own_queries_stay_out_of_the_reference(tmp_path, monkeypatch):
    (tmp_path / "mine.sql").write_text("SELECT 1")
    monkeypatch.setenv("EXPLORER_DB_QUERIES", str(tmp_path))
    assert explorer_db.queries("mine")
    assert "mine" not in headings("queries")
