"""Make the README's picture of the viewer. Run `python docs/screenshot.py` after a change."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

import explorer_db
from explorer_db.server.http.server import listen, serving, url_of
from explorer_db.server.http.settings import Settings
from explorer_db.synth import write_demo

PICTURE = Path(__file__).resolve().parent / "guide/viewer.png"
MAX_BYTES = 250_000


def ingest_demo(folder: Path) -> Path:
    """Return a workspace that has only the synthetic capture."""
    (folder / "capture").mkdir()
    files = write_demo(folder / "capture").rename(folder / "system")
    explorer_db.ingest(sorted(files.iterdir()), "demo", workspace=folder / "workspace")
    return folder / "workspace"


def photograph(address: str, chromium: str) -> bytes:
    """Return a PNG of the device trace's summary."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1366, "height": 800}, color_scheme="light")
        page.goto(f"{address}#view=summary&profile=demo")
        page.get_by_role("table", name="device trace").get_by_role("link").first.click()
        page.locator(".tiles").wait_for()
        page.locator(".plot .main-svg").first.wait_for()
        page.mouse.move(0, 0)
        return page.screenshot(animations="disabled")


def main() -> None:
    """Write the picture."""
    chromium = shutil.which("chromium") or sys.exit("This needs chromium on PATH.")
    with tempfile.TemporaryDirectory() as scratch, listen("127.0.0.1", 0) as listening:
        # As a setting, this path would show in the commands on the page.
        os.environ["EXPLORER_DB_WORKSPACE"] = str(ingest_demo(Path(scratch)))
        with serving(Settings(), [listening]):
            picture = photograph(url_of(listening), chromium)
    if len(picture) > MAX_BYTES:
        sys.exit(f"The picture has {len(picture):,} bytes, and may have {MAX_BYTES:,}.")
    PICTURE.write_bytes(picture)


if __name__ == "__main__":
    main()
