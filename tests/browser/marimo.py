"""A real marimo on loopback, with a notebook open in the browser that JupyterLab's tests share."""

import contextlib
import os
import secrets
import socket
import sys
import tempfile
import textwrap
import time
from pathlib import Path

from tests.browser.lab import PATIENCE, PROJECT, Tab, free_port, serving

SETTINGS = """
[runtime]
auto_instantiate = true
[display]
theme = "system"
"""


def notebook_text(cells):
    head = 'import marimo\n\napp = marimo.App(width="full")\n'
    bodies = [textwrap.indent(cell.strip(), "    ") for cell in cells]
    middle = "".join(f"\n\n@app.cell\ndef _():\n{body}\n    return\n" for body in bodies)
    return f'{head}{middle}\n\nif __name__ == "__main__":\n    app.run()\n'


@contextlib.contextmanager
def marimo_notebook(browser, mode, *cells, **options):
    """Serve these cells with `marimo edit` or `marimo run`, and open them."""
    with tempfile.TemporaryDirectory() as temporary:
        home, port, token = Path(temporary), free_port(), secrets.token_hex(16)
        (home / "notebook.py").write_text(notebook_text(cells), encoding="utf-8")
        (home / ".marimo.toml").write_text(SETTINGS)
        environment = os.environ | {
            f"XDG_{n}_HOME": temporary for n in ("CONFIG", "STATE", "CACHE")
        }
        environment |= {"PYTHONPATH": str(PROJECT), "MARIMO_SERVER_SKIP_UPDATE_CHECK": "1"}
        command = [
            *(sys.executable, "-m", "marimo", "--yes", mode, "notebook.py", "--headless"),
            *("--host=127.0.0.1", f"--port={port}", "--token", f"--token-password={token}"),
        ]
        with serving(command, home, environment, home / "log") as server:
            _wait_for(server, port, home / "log")
            tab = Tab(browser, **options)
            tab.log = home / "log"
            with contextlib.closing(tab.context):
                tab.page.goto(f"http://127.0.0.1:{port}/?access_token={token}")
                yield tab


def _wait_for(server, port, log):
    deadline = time.monotonic() + PATIENCE
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    raise RuntimeError(f"marimo did not start:\n{log.read_text()}")
