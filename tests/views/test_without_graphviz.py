"""A bare Linux lacks libraries that pygraphviz needs. Only graphs of code go without."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
SCRIPT = """
import json
import explorer as ex

x = ex.field(ex.f32)
node = ex.root.dense(ex.i, 8)
node.place(x)

@ex.kernel
def fill():
    x[0] = 1

builder = ex.graph.GraphBuilder()
builder.dispatch(fill)
bench = ex.explore(fill)
views = {
    "tree": ex.root, "node": node, "types": ex.Tree.of(x).types(), "dispatches": builder.compile()
}
shown = {name: each._repr_html_() for name, each in views.items()}
shown |= {f"{name} pane": bench.html_of(name) for name in ("tree", "types", "graphs", "layout")}
print(json.dumps(shown | {"saved workbench": bench.still()}))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the other wheels hold all that they need")
def test_a_missing_system_library_is_named_with_its_remedy(tmp_path):
    (tmp_path / "libXrender.so.1").touch()  # The loader finds this first, and cannot use it.
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, tmp_path / "script.py"],
        env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path), "PYTHONPATH": str(PROJECT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    shown = json.loads(done.stdout)
    assert "32 bytes" in shown.pop("layout pane")
    for name in ("graphs pane", "dispatches"):
        assert "libXrender.so.1" in shown[name] and "apt install libglib2.0-0" in shown[name], name
    for name in ("tree", "node", "types", "saved workbench"):
        assert "<img" in shown[name] and "libXrender" not in shown[name], name
    assert "<svg" in shown["tree pane"] and "<svg" in shown["types pane"]
    assert "ex.root.dense" in shown["tree"] and "array&lt;" in shown["types"]
    assert "32 bytes" in shown["saved workbench"] and "fill" in shown["dispatches"]
