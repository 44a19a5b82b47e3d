import pytest

import explorer_db
from tests.tiny import INSTRUCTIONS, write_tiny


@pytest.fixture(scope="session")
def exports(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    later = [(*what, start + 1, duration) for *what, start, duration in INSTRUCTIONS[:2]]
    return write_tiny(folder / "one.json"), write_tiny(folder / "two.json", later)


@pytest.fixture
def profile(exports):
    with explorer_db.open(exports[0]) as opened:
        yield opened
