"""JupyterLab on loopback, and what a person does in it."""

import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager

import nbformat

from tests.server.http.browsing import TIMEOUT_MS

_UNUSED = (
    "cell-toolbar celltags completer console csvviewer debugger documentsearch extensionmanager "
    "fileeditor help inspector launcher logconsole lsp mathjax metadataform running "
    "settingeditor terminal toc tooltip"
)
_SETTINGS = {
    "labconfig/page_config.json": {
        "buildAvailable": False,
        "buildCheck": False,
        # These only cost time. Without plotly's, the charts are seen to need no extension.
        "disabledExtensions": {
            "jupyterlab-plotly": True,
            "@jupyterlab/apputils-extension:splash": True,
            **{f"@jupyterlab/{name}-extension": True for name in _UNUSED.split()},
        },
    },
    "lab/user-settings/@jupyterlab/apputils-extension/notification.jupyterlab-settings": {
        "fetchNews": "false"
    },
}


def environment(folder):
    """Return the variables that keep Jupyter's and IPython's files in a folder."""
    names = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    return {name: str(folder / name.lower()) for name in names}


@contextmanager
def jupyter_lab(folder, *options):
    """Serve a folder, and yield the address and the token."""
    env = os.environ | environment(folder) | {"JUPYTER_TOKEN": secrets.token_hex(16)}
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"),
        *("--port=0", "--expose-app-in-browser", f"--ServerApp.root_dir={folder}"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        "--ServerApp.jpserver_extensions=jupyter_lsp=False",
        *options,
    ]
    for name, settings in _SETTINGS.items():
        path = folder / "jupyter_config_dir" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    log = folder / "lab.log"
    with log.open("w") as out, subprocess.Popen(command, env=env, stdout=out, stderr=out) as lab:
        try:
            while "is running at" not in log.read_text():
                assert lab.poll() is None, log.read_text()
                time.sleep(0.05)
            [info] = (folder / "jupyter_runtime_dir").glob("jpserver-*.json")
            yield json.loads(info.read_text())["url"], env["JUPYTER_TOKEN"]
        finally:
            lab.terminate()


class Notebook:
    """A notebook in a browser's page, which notes the requests that the page makes."""

    def __init__(self, page, path, cells):
        self.page, self.path, self.names = page, path, list(cells)
        self.requests = []
        page.set_default_timeout(TIMEOUT_MS)
        page.context.on("request", lambda request: self.requests.append(request.url))
        kernel = {"name": "python3", "display_name": "Python 3"}
        code = [nbformat.v4.new_code_cell(source) for source in cells.values()]
        nbformat.write(nbformat.v4.new_notebook(cells=code, metadata={"kernelspec": kernel}), path)

    def open(self, address, token):
        self.page.goto(f"{address}lab/tree/{self.path.name}?token={token}")
        self.wait_for_kernel()

    def wait_for_kernel(self):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.status === 'idle'")

    def command(self, name, **arguments):
        """Do what a menu's item does, and wait for that."""
        run = "async ([name, given]) => void (await jupyterapp.commands.execute(name, given))"
        self.page.evaluate(run, [name, arguments])

    def reopen(self, name):
        """Close every notebook, and open one without a kernel."""
        self.command("application:close-all")
        self.command("docmanager:open", path=name, kernelPreference={"shouldStart": False})

    def start(self, name):
        """Begin to run a cell."""
        run = """at => {
            jupyterapp.shell.currentWidget.content.activeCellIndex = at;
            window.running = jupyterapp.commands.execute("notebook:run-cell");
        }"""
        self.page.evaluate(run, self.names.index(name))

    def run(self, name):
        """Run a cell to its end, and return its output."""
        self.start(name)
        self.page.evaluate("async () => void (await window.running)")
        return self.output(name)

    def clear(self, *names):
        """Clear the outputs of cells."""
        clear = "at => jupyterapp.shell.currentWidget.model.cells.get(at).clearExecution()"
        for name in names:
            self.page.evaluate(clear, self.names.index(name))

    def output(self, name):
        cell = f'.jp-CodeCell[data-windowed-list-index="{self.names.index(name)}"]'
        return self.page.locator(f"{cell} .jp-OutputArea")

    def frame(self, name):
        """Return the page in a cell's output. A browser draws only one that is in sight."""
        self.show(name)
        return self.output(name).locator("iframe").content_frame

    def show(self, name):
        """Scroll to a cell's output."""
        scroll = """async at => {
            await jupyterapp.shell.currentWidget.context.ready;
            await jupyterapp.shell.currentWidget.content.scrollToItem(at, "start");
        }"""
        self.page.evaluate(scroll, self.names.index(name))
