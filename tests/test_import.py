"""Importing is cheap: the heavy libraries load only when they are needed."""

import subprocess
import sys


def test_import_loads_neither_jupyter_nor_graphviz_nor_llvm():
    code = """
import sys
import explorer as ex
ex.init()
x = ex.field(ex.f32, shape=4)
x[1] = 2
assert ex.layout(x).size == 16
print(*{name.partition(".")[0] for name in sys.modules})
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    heavy = {"llvmlite", "graphviz", "pygraphviz", "IPython", "ipywidgets", "anywidget", "pygments"}
    assert "numpy" in done.stdout.split()
    assert heavy.isdisjoint(done.stdout.split())


def test_a_first_call_loads_nothing_that_only_shows_or_explains():
    code = """
import sys
import explorer as ex
assert ex.kernel("def one() -> int: return 1")() == 1
print(*sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    unused = {"explorer.ir.text", "explorer.passes.explanations", "explorer.views", "difflib"}
    assert "explorer.backend.jit" in done.stdout.split()
    assert unused.isdisjoint(done.stdout.split())
