import io
from types import SimpleNamespace

import pytest

from explorer_db.cli import main
from tests.tiny import write_tiny


@pytest.fixture(scope="session")
def export(tmp_path_factory):
    return write_tiny(tmp_path_factory.mktemp("export") / "ntff.json")


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command in this process."""
    monkeypatch.setattr("explorer_db.cli.terminal.console._PROGRESS_DELAY_SECONDS", 3600)

    def run(*arguments, stdin=""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run
