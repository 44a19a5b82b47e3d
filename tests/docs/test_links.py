"""The manual's links lead somewhere, and the README leads to every page."""

import re
from functools import cache

import pytest

from tests import manual

anchors = cache(manual.anchors)


@pytest.mark.parametrize("page", manual.PAGES, ids=manual.name)
def test_links_and_anchors_resolve(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = (page.parent / path).resolve() if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    assert [link for link in manual.links(page) if not resolves(link)] == []


@pytest.mark.parametrize("page", manual.PAGES, ids=manual.name)
def test_the_tests_that_a_page_names_exist(page):
    named = re.findall(r"`(tests/[\w./-]+)`", page.read_text(encoding="utf-8"))
    assert [path for path in named if not (manual.ROOT / path).exists()] == []


def test_the_readme_links_to_every_page():
    readme, *pages = manual.PAGES
    assert set(pages) - {manual.ROOT / link for link in manual.links(readme)} == set()
