"""Whatever a kernel takes from Python, changing it takes effect on the next call."""

import warnings

import pytest

import explorer as ex
from explorer.language.source import run_text

FUNC = "@ex.func\ndef {}():\n    return {}\n"
FIELD = "{0} = ex.field(int, ()); {0}[None] = {1}"
CLASS = "class C:\n    n = 1\n    def get(self): return self.n\no = C()\n"

# What is set up, the expression that gives 1 with it, and a change after which it gives 2.
CHANGES = {
    "number": ("a = 1", "a", "a = 2"),
    "type of a number": ("a = 1", "ex.cast(2.5, ex.i32) * a * 3 // 4", "a = 1.5"),
    "field": (FIELD.format("x", 1), "x[None]", FIELD.format("x", 2)),
    "func": (FUNC.format("f", 1), "f()", FUNC.format("f", 2)),
    "func in a func": (FUNC.format("g", 1) + FUNC.format("f", "g()"), "f()", FUNC.format("g", 2)),
    "number in a func": ("a = 1\n" + FUNC.format("f", "a"), "f()", "a = 2"),
    "list item": ("a = [0, [1]]", "a[1][0]", "a[1][0] = 2"),
    "list length": ("a = [0]", "len(a)", "a.append(0)"),
    "long list": ("a = [1] * 5000", "a[7]", "a[7] = 2"),
    "dict item": ("a = {'k': 1}", "a['k']", "a['k'] = 2"),
    "array item": ("a = np.ones(2, int)", "a[0]", "a[0] = 2"),
    "large array": ("a = np.ones((99, 99), int)", "a[1, 2]", "a[1, 2] = 2"),
    "vector": ("a = ex.Vector([1, 0])", "a.x", "a.x = 2"),
    "struct": ("a = ex.Struct(n=1)", "a.n", "a.n = 2"),
    "dtype": ("t = ex.i32", "ex.cast(1.5, t) * 1.5", "t = ex.f32"),
    "vector type": ("t = ex.types.vector(1, int)", "t(1).sum()", "t = ex.types.vector(2, int)"),
    "attribute": (CLASS, "o.n", "o.n = 2"),
    "class attribute": (CLASS, "o.n", "C.n = 2"),
    "attribute of an item": (CLASS + "a = [o]", "a[0].n", "o.n = 2"),
    "attribute of an attribute": (CLASS + "o.next = C()", "o.next.n", "o.next.n = 2"),
    "attribute by name": (CLASS, "getattr(o, 'n')", "o.n = 2"),
    "method": (CLASS, "o.get()", "C.get = lambda self: 2"),
    "module attribute": ("m = type(np)('settings'); m.n = 1", "m.n", "m.n = 2"),
    "named tuple": ("T = namedtuple('T', 'n'); a = T(1)", "a.n", "a = T(2)"),
    "set": ("a = {0}", "len(a)", "a.add(1)"),
    "Python function": ("f = lambda: 1", "f()", "f = lambda: 2"),
    "number in a Python function": ("a = 1; f = lambda: a", "f()", "a = 2"),
    "built-in": ("", "abs(-1)", "abs = lambda a: 2"),
    "struct method": (
        "def make(n):\n @ex.dataclass\n class S:\n  a: int\n  @ex.func\n  def f(self): return n\n"
        " return S\nS = make(1)",
        "S(0).f()",
        "S = make(2)",
    ),
}


@pytest.mark.parametrize(("before", "expression", "change"), CHANGES.values(), ids=CHANGES)
def test_a_change_takes_effect(before, expression, change):
    names = {"ex": ex}
    run_text(f"import numpy as np\nfrom collections import namedtuple\n{before}", names)
    run_text(f"@ex.kernel\ndef get() -> int:\n    return {expression}\n", names)
    get = names["get"]
    assert get() == 1
    compiled = get.latest
    assert get() == 1 and get.latest is compiled
    run_text(change, names)
    assert get() == 2


def test_fields_of_an_object_can_be_swapped_without_compiling_each_time():
    @ex.data_oriented
    class Buffers:
        def __init__(self):
            self.old, self.new = ex.field(int, ()), ex.field(int, ())

        @ex.kernel
        def advance(self):
            self.new[None] = self.old[None] + 1

    buffers, plans = Buffers(), []
    with warnings.catch_warnings(action="error"):
        for _ in range(20):
            buffers.advance()
            buffers.old, buffers.new = buffers.new, buffers.old
            plans.append(Buffers.advance.latest)
    assert buffers.old[None] == 20
    assert len(set(map(id, plans))) == 2


def test_a_number_that_keeps_changing_draws_one_warning():
    @ex.kernel
    def get() -> int:
        return time

    with pytest.warns(UserWarning, match="`time` keeps changing; pass it as an argument") as seen:
        for time in range(8):
            assert get() == time
    assert [each.filename for each in seen] == [__file__]
