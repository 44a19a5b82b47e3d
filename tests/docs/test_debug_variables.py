"""NEURON_FRAMEWORK_DEBUG only saves the NEFF and the HLO, so no advice offers it for lines."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
FOLDERS = ("docs", "examples", "explorer_db", "queries", "schemas")
SUFFIXES = (".md", ".sql", ".py", ".js", ".html", ".ipynb")


def test_only_the_page_on_capturing_names_it_and_says_what_it_does():
    paths = [ROOT / "README.md", *(path for name in FOLDERS for path in (ROOT / name).rglob("*"))]
    found = [
        (path.name, line)
        for path in paths
        if path.suffix in SUFFIXES
        for line in path.read_text(encoding="utf-8").splitlines()
        if "NEURON_FRAMEWORK_DEBUG" in line
    ]
    assert [name for name, _ in found] == ["capturing.md"]
    assert "adds nothing to a profile" in found[0][1]
