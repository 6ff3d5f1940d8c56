"""Whatever a kernel takes from Python, changing it takes effect on the next call."""

import gc
import sys
import types
import warnings
import weakref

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
    "plain property of a struct": (
        "a = 1\n@ex.dataclass\nclass S:\n b: int\n @property\n def p(self): return a",
        "S(0).p",
        "a = 2",
    ),
    "property through super": (
        "class B:\n p = property(lambda self: self.n)\n"
        "class C(B):\n n = 1\n @ex.func\n def f(self): return super().p\no = C()",
        "o.f()",
        "o.n = 2",
    ),
    "constant of a struct": ("@ex.dataclass\nclass S:\n b: int\n N = 1", "S(0).N", "S.N = 2"),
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


def program(text):
    names = {"__name__": "program", "ex": ex}
    imports = "import collections, dataclasses, functools, logging, random, time, types"
    run_text(f"{imports}\nimport numpy as np\n{text}", names)
    return names


def guards(kernel):
    (instance,) = kernel._instances.values()
    return [guard for _, _, guard in instance.guards]


STATE = """
@dataclasses.dataclass
class State:
    dx: int = 1
    t: int = 0
    history: list = dataclasses.field(default_factory=list)
    def get(self): return self.dx
    def nested(self): return helper(self, scale=1)
    def total(self): return sum(self.dx for _ in range(1))
    def __call__(self): return self.t
    @property
    def half(self): return self.dx
    @property
    def even(self): return (self.t * 2 + 1) % 2
def helper(of, scale): return of.dx * scale
s, d, big = State(), {"dx": 1, "t": 0}, np.ones(5000, int)
"""
FRAME = "s.t += 1; s.history.append(0); d['t'] += 1; big[0] += 1"
BODIES = "@dataclasses.dataclass\nclass Body:\n mass: int\n t: int\nbodies = [Body(1, 0)]\n"

# What is set up, a body for the plain function `f` that gives 1, and what happens at each frame.
NO_REASON_TO_COMPILE = {
    "another attribute": (STATE, "return s.get()", FRAME),
    "passed on": (STATE, "return s.nested()", FRAME),
    "in a generator": (STATE, "return s.total()", FRAME),
    "property": (STATE, "return s.half", FRAME),
    "local name": (STATE, "a = s; return a.dx", FRAME),
    "getattr": (STATE, "return getattr(s, 'dx')", FRAME),
    "another key": (STATE, "return d['dx'] * d.get('dx') * ('dx' in d)", FRAME),
    "key as an argument": (STATE + "def at(key): return d[key]", "return at('dx')", FRAME),
    "another item": (STATE, "return big[7] * (len(big) == big.shape[0])", FRAME),
    "members of a list": (BODIES, "return sum(b.mass for b in bodies)", "bodies[0].t += 1"),
    "an equal list": ("a = [1]", "return sum(a)", "a = [1]"),
    "counter": ("n = 0", "global n; n += 1; return 1", "f()"),
    "counting attribute": (STATE, "s.t += 1; return s.dx", "f()"),
    "counting item": (STATE, "d['t'] += 1; return d['dx']", "f()"),
    "log": ("log = []", "log.append(0); return 1", "f()"),
    "logging": ("log = logging.getLogger('a')", "log.debug('a'); return 1", "f()"),
    "random": ("", "return 1 + int(random.gauss(0, 1e-9) * np.random.rand())", "f()"),
    "generator": ("r = random.Random(0)", "return 1 + int(r.gauss(0, 1e-9))", "f()"),
    "time": ("", "return int(time.time() > 0)", "f()"),
    "cache": ("c = {}", "return c.setdefault(0, 1)", "f()"),
    "lru_cache": ("g = functools.cache(lambda n: 1)", "return g(0)", "g(time.time())"),
}


@pytest.mark.parametrize(
    ("before", "body", "frame"), NO_REASON_TO_COMPILE.values(), ids=NO_REASON_TO_COMPILE
)
def test_what_is_not_read_or_is_changed_by_the_function_causes_no_compile(before, body, frame):
    two = "".join(f"@ex.kernel\ndef {name}() -> int: return f()\n" for name in ("one", "two"))
    names = program(f"{before}\ndef f(): {body}\n{two}")
    kernels = names["one"], names["two"]
    assert [each() for each in kernels] == [1, 1]
    compiled = [each.latest for each in kernels]
    for _ in range(3):
        run_text(frame, names)
        assert [each() for each in kernels] == [1, 1]
    assert all(each.latest is plan for each, plan in zip(kernels, compiled, strict=True))


def test_a_property_that_gives_the_same_number_causes_no_compile():
    names = program(STATE + "@ex.kernel\ndef get() -> int: return s.even")
    assert names["get"]() == 1
    compiled = names["get"].latest
    run_text(FRAME, names)
    assert names["get"]() == 1 and names["get"].latest is compiled


def test_plain_python_runs_once_for_each_compile():
    names = program(
        "calls, d = [], {'g': 1, 'n': 0}\n"
        "class C:\n"
        " def f(self): calls.append('f'); d['n'] += 1; return d.get('g')\n"
        " @property\n"
        " def p(self): calls.append('p'); return 0\n"
        " def __getitem__(self, key): calls.append('item'); return 0\n"
        "o = C()\n"
        "@ex.kernel\ndef get() -> int: return o.f() + o.p + o[0]"
    )
    assert [names["get"]() for _ in range(3)] == [1, 1, 1]
    assert names["calls"] == ["f", "p", "item"]
    names["d"]["g"] = 2
    assert [names["get"]() for _ in range(3)] == [2, 2, 2]
    assert names["calls"] == ["f", "p", "item"] * 2


def test_what_a_function_makes_on_its_first_call_is_watched():
    names = program(
        "made = None\n"
        "def f():\n global made\n made = made or {'g': 1}\n return made['g']\n"
        "@ex.kernel\ndef get() -> int: return f()"
    )
    assert names["get"]() == 1
    names["made"]["g"] = 2
    assert names["get"]() == 2


def test_a_cache_that_is_cleared_late_is_noticed():
    names = program(
        "g = 1; f = functools.cache(lambda: g)\n@ex.kernel\ndef get() -> int: return f()"
    )
    assert names["get"]() == 1
    names["g"] = 2
    assert names["get"]() == names["f"]() == 1
    names["f"].cache_clear()
    assert names["get"]() == 2


def test_a_func_that_copies_a_container_or_has_one_as_a_default_watches_it():
    names = program(
        "a, b = [1], [10]\n@ex.func\ndef f(p, q=b): return p[0] + q[0]\n"
        "@ex.kernel\ndef get() -> int: return f(a)"
    )
    assert names["get"]() == 11
    names["a"][0] = 2
    assert names["get"]() == 12
    names["b"][0] = 20
    assert names["get"]() == 22


def test_a_plain_kernel_has_one_guard_for_each_name_and_all_pass_by_identity():
    names = program(
        "x, n, size = ex.field(float, 4), 4, (4, 4)\n"
        "@ex.func\ndef f(a): return ex.sin(a)\n"
        "@ex.data_oriented\nclass Solver:\n"
        " @ex.func\n def g(self, a): return a * self.dx\n"
        " @ex.kernel\n def step(self):\n"
        "  for i in range(n): x[i] = f(self.g(i)) * x.shape[0] * np.pi + size[0]\n"
        "solver = Solver(); solver.dx = 0.5; solver.step()"
    )
    found = guards(names["Solver"].step)
    assert sorted(guard.name for guard in found) == ["dx", "f", "g", "n", "size", "x"]
    assert all(guard.read() is guard.expected() for guard in found)


@pytest.mark.parametrize(
    "expression", ["big[7]", "at(7)", "len(big)", "given[7]", "big[7:9].sum()"]
)
def test_reading_a_part_of_a_big_array_keeps_no_copy_of_it(expression):
    names = program(
        "big = np.ones(100_000, int)\ndef at(i): return big[i]\n"
        f"@ex.kernel\ndef get(given: ex.template()) -> int: return {expression}\nget(big)"
    )
    assert len(repr([guard.fingerprint for guard in guards(names["get"])])) < 1000


@pytest.mark.parametrize(
    ("holder", "expression"),
    [
        ("[x]", "self.a[0][None]"),
        ("{'x': x, 'back': self}", "self.a['x'][None]"),
        ("types.SimpleNamespace(x=x, back=self)", "self.a.x[None]"),
        ("[types.SimpleNamespace(x=x, back=self)]", "sum([each.x[None] for each in self.a])"),
        ("lambda: self.x[None]", "self.a()"),
        ("functools.partial(Solver.get, self)", "self.a()"),
        ("self.get", "self.a()"),
        ("None", "self.field[None]"),
        ("None", "self.get()"),
    ],
)
def test_guards_keep_nothing_alive(holder, expression):
    names = program(
        "@ex.data_oriented\nclass Solver:\n"
        f" def __init__(self): x = self.x = ex.field(int, ()); self.a = {holder}\n"
        " def get(self): return self.x[None]\n"
        " field = property(lambda self: self.x)\n"
        f" @ex.kernel\n def read(self) -> int: return {expression}\n"
        "solver = Solver(); solver.read()"
    )
    held = [weakref.ref(names["solver"]), weakref.ref(names["solver"].x)]
    del names["solver"]
    gc.collect()
    assert [each() for each in held] == [None, None]


ODD = {
    "refuses everything": "class C:\n def __getattribute__(self, name): raise OSError\nodd = C()",
    "answers everything": "class C:\n def __getattr__(self, name): return C()\nodd = C()",
    "cannot be compared": "class C:\n def __eq__(self, other): raise OSError\nodd = C()",
    "mock": "from unittest import mock; odd = mock.MagicMock()",
    "dead proxy": "import weakref; odd = weakref.proxy(set())",
    "closed buffer": "odd = memoryview(b''); odd.release()",
    "holds itself": "odd = [{}]; odd[0][0] = odd; odd += [odd] * 50",
    "deep list": "odd = []\nfor _ in range(5000): odd = [odd]",
    "long chain": "class C: pass\nodd = C()\nfor _ in range(1500): n = C(); n.a = odd; odd = n",
    "empty slot": "class C: __slots__ = 'a'\nodd = C()",
    "endless": "import itertools; odd = itertools.count()",
    "no getter": "class C: a = property()\nodd = C()",
    "masked array": "odd = np.ma.masked_array([1, 2], [0, 1])",
    "module": "import os as odd",
    "class": "odd = collections.OrderedDict",
    "empty cell": "def make():\n return lambda: a\n a = 1\nodd = make()",
}


@pytest.mark.parametrize("odd", ODD.values(), ids=ODD)
def test_an_odd_object_that_a_function_names_does_no_harm(odd):
    names = program(
        f"{odd}\ng = 1\n"
        "def f():\n"
        " if g < 0: print(odd.a, odd[0], odd['a'].a, odd(), len(odd), odd == 1, 1 in odd)\n"
        " if g < 0: print(vars(odd))\n"
        " return g\n"
        "@ex.kernel\ndef get() -> int: return f()"
    )
    assert names["get"]() == 1
    compiled = names["get"].latest
    assert names["get"]() == 1 and names["get"].latest is compiled
    names["g"] = 2
    assert names["get"]() == 2


def test_an_installed_package_is_no_library_to_its_own_kernels(monkeypatch):
    module = types.ModuleType("installed")
    module.__file__, module.ex = "/venv/site-packages/installed.py", ex
    monkeypatch.setitem(sys.modules, "installed", module)
    run_text("g = 1\ndef f(): return g\n@ex.kernel\ndef get() -> int: return f()", vars(module))
    assert module.get() == 1
    module.g = 2
    assert module.get() == 2


def test_a_static_loop_sees_a_change_anywhere_in_a_long_list():
    names = program(
        "a = [(0, 0)] * 4200\n@ex.kernel\ndef get() -> int:\n n = 0\n"
        " for _, b in ex.static(a):\n  if ex.static(b): n += b\n return n"
    )
    assert names["get"]() == 0
    names["a"][-1] = (0, 3)
    assert names["get"]() == 3
