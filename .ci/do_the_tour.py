"""Starts the installed `explorer lab` in this folder, and runs the tour that it copies here."""

import json
import os
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import nbformat
from nbclient import NotebookClient

TOUR = Path("ir-explorer-lessons/00_tour.ipynb")
runtime = Path("jupyter-runtime").resolve()
open_url = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def status(url):
    try:
        return open_url(url, timeout=30).status
    except urllib.error.HTTPError as error:
        return error.code


def check_server():
    for _ in range(600):
        time.sleep(0.2)
        try:
            server = json.loads(next(runtime.glob("jpserver-*.json")).read_text())
            tour = f"{server['url']}api/contents/{TOUR.name}"
            answers = status(tour), status(f"{tour}?token={server['token']}")
        except (StopIteration, ValueError, OSError):
            continue
        assert server["url"].startswith("http://127.0.0.1:"), server["url"]
        assert answers == (403, 200), answers
        return
    raise SystemExit("JupyterLab did not start")


with open("lab.log", "w") as log:
    environment = os.environ | {"JUPYTER_RUNTIME_DIR": str(runtime)}
    lab = subprocess.Popen(["explorer", "lab", "--no-browser"], env=environment, stderr=log)
    try:
        check_server()
    finally:
        lab.terminate()
        lab.wait()

beside_it = {"metadata": {"path": TOUR.parent}}  # Where Jupyter runs a notebook.
notebook = NotebookClient(nbformat.read(TOUR, 4), timeout=300, resources=beside_it).execute()
outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
pictures = sum("<img" in output.get("data", {}).get("text/html", "") for output in outputs)
assert pictures >= 5, pictures
assert not [output for output in outputs if output.get("name") == "stderr"]
print(f"The installed tour ran, with {pictures} outputs that hold pictures.")
