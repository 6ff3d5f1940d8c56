"""marimo renames whatever starts with an underscore. Here it runs notebooks as scripts."""

import ast
import linecache
import subprocess
import sys

import explorer as ex
from tests.browser.lab import PROJECT
from tests.browser.marimo import notebook_text

FIRST = """
import explorer as ex
from math import pi as _pi

_N = 4
_Small, _Whole = ex.u8, ex.i32
_x = ex.field(ex.i32, _N)

@ex.dataclass
class _Pair:
    low: ex.i32
    high: ex.i32

@ex.func
def _twice(n: "_Whole"):
    return 2 * n

@ex.real_func
def _factorial(n: ex.i32) -> ex.i32:
    if n < 2:
        return 1
    return n * _factorial(n - 1)

def _offset():
    return _N * 100

@ex.kernel
def _fill(_by: ex.i32):
    for _i in range(_N):
        _wrapped: _Small = 257
        _x[_i] = _twice(_i) * _by + _wrapped + _offset()

@ex.data_oriented
class _Counter:
    def __init__(self):
        self._x = ex.field(ex.i32, ())

    @ex.kernel
    def _count(self) -> ex.i32:
        self._x[None] += _Pair(_N, int(_pi)).high + sum([_N for _ in range(2)])
        return self._x[None] + _factorial(_N)

@ex.kernel
def first() -> ex.i32:
    return _x[1] + _N

_fill(10)
print(_x.to_numpy().tolist(), _Counter()._count())
print(_x.name, _fill.name, _Pair.name)
_N = 5
print(first())

_N = 4
_bench = ex.explore(_fill)
_bench.kernel(1)
print(_bench.fields["_x"].to_numpy().tolist(), "def _twice" in _bench.to_python())
"""
SECOND = """
_N = 1000

@ex.kernel
def _second() -> ex.i32:
    return _N

print(first(), _second())

@ex.kernel
def _wrong():
    _x[0] = _N

try:
    _wrong()
except NameError as _error:
    print(_error)
"""


def test_each_cell_s_kernels_see_its_own_private_names(tmp_path):
    text, path = notebook_text([FIRST, SECOND]), tmp_path / "notebook.py"
    path.write_text(text)
    script = f"import runpy; runpy.run_path({str(path)!r}, run_name='__main__')"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=PROJECT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    line = text.splitlines().index("        _x[0] = _N") + 1
    assert done.stdout.splitlines()[:8] == [
        "[401, 421, 441, 461] 35",
        "_x _fill _Pair",
        "426",
        "[401, 403, 405, 407] True",
        "425 1000",
        "`_x` is not defined",
        f"  in _wrong, {path}, line {line}",
        f"  {line} | _x[0] = _N",
    ]


def test_a_kernel_that_was_renamed_in_the_syntax_tree_compiles(monkeypatch):
    text = "@ex.kernel\ndef _one() -> ex.i32:\n    return 1\n"
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, text.splitlines(True), "<cell>"))
    tree, names = ast.parse(text), {"ex": ex}
    tree.body[0].name = "_cell_abcd_one"
    exec(compile(tree, "<cell>", "exec"), names)
    assert names["_cell_abcd_one"]() == 1


_cell_size_x, _x = 10, 1


def test_a_name_that_only_looks_renamed_is_left_alone():
    @ex.kernel
    def both() -> ex.i32:
        return _cell_size_x + _x

    _cell_count_y = ex.field(ex.i32, ())
    assert (both(), _cell_count_y.name) == (11, "_cell_count_y")
