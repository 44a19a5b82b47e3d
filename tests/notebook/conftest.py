import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """An IPython shell in this process, which costs far less than a kernel."""
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    made = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    made.display_formatter.active_types = ["text/plain", "text/html"]
    yield made
    made.cleanup()
    InteractiveShell.clear_instance()
