"""Make the manual's picture of the extension. Run `python -m tests.editors.screenshot`."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.editors.code_server import ROOT, editor_on


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "kernels")
        (folder / ".vscode").mkdir(parents=True)
        settings = {"explorerDb.path": sys.executable, "editor.fontSize": 12}
        settings |= {"workbench.editor.openSideBySideDirection": "down"}
        (folder / ".vscode/settings.json").write_text(json.dumps(settings))
        os.environ["EXPLORER_DB_WORKSPACE"] = str(Path(scratch, "workspace"))
        demo = [sys.executable, "-m", "explorer_db", "demo", "--output", folder / "before"]
        subprocess.run(demo, check=True, stdout=subprocess.DEVNULL)
        with editor_on(folder, Path(scratch, "editor"), size=(1500, 940)) as editor:
            editor.trust()
            editor.right_click(editor.item("before"), "Open in explorer-db")
            editor.viewer.get_by_role("heading", name="Spills to HBM").wait_for()
            editor.item("Spills to HBM").click()
            editor.lens("Show events").last.click()
            editor.viewer.get_by_text("matches").wait_for()
            editor.page.wait_for_timeout(3000)
            editor.page.screenshot(path=ROOT / "docs/guide/vscode.png")


if __name__ == "__main__":
    main()
