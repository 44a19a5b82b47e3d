"""Links what explorer-db requires, and nothing more, into another environment's site-packages."""

import sys
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement


def lend(name: str, site: Path) -> None:
    for requirement in map(Requirement, distribution(name).requires or ()):
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        package = distribution(requirement.name)
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
        lend(requirement.name, site)


lend("explorer-db", Path(sys.argv[1]))
