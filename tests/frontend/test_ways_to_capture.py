"""However a kernel reads a Python value, it gives what Python gives for the same expression."""

import re
import sys
import textwrap
import types

import pytest

from explorer.language.source import run_text

PRELUDE = """
import array, collections, copy, dataclasses, enum, functools, operator, os, types, weakref
import numpy as np
import explorer as ex
import other

def cls(body="", bases="", **attributes):
    names = dict(globals())
    exec(f"class C({bases}):\\n g = 2\\n {body}", globals(), names)
    globals()["C"] = names["C"]
    made = C()
    vars(made).update(attributes)
    return made
"""
OTHER = "g = 2\ndef get(): return g\ndef outer(): return get()\ndef part(of): return of.g\n"
GET = "def get(self): return self.g"
BIG, LONG = "o = np.full(5000, 2)", "o = [2] * 5000"
PLAIN = "class P:\n def __init__(self): self.g = 2\n"


def function(body, before="g = 2", change="g = 3"):
    return f"{before}\ndef o():\n{textwrap.indent(body, ' ')}", "o()", change


def special(method, expression, result="self.g"):
    return f"o = cls('def __{method}__(self, *_): return {result}')", expression, "o.g = 3"


# Code that makes `o`, an expression that reads it, and a change that Python's answer shows.
WAYS = {
    "function": function("return g"),
    "function of another module": ("o = other.get", "o()", "other.g = 3"),
    "nested call": ("o = other", "o.outer()", "other.g = 3"),
    "nested call replaced": ("o = other", "o.outer()", "other.get = lambda: 3"),
    "code replaced": ("o = lambda: 2", "o()", "o.__code__ = (lambda: 3).__code__"),
    "argument": (PLAIN + "o = P()", "other.part(o)", "o.g = 3"),
    "keyword argument": (PLAIN + "o = P()", "other.part(of=o)", "o.g = 3"),
    "starred arguments": ("o = [1, 2]", "max(*o)", "o[0] = 3"),
    "starred keywords": ("o = {'a': 2}; f = lambda a: a", "f(**o)", "o['a'] = 3"),
    "open parameters": (PLAIN + "o = P(); f = lambda *a: a[0].g", "f(o)", "o.g = 3"),
    "nested keywords": function("return other.part(of=p)", PLAIN + "p = P()", "p.g = 3"),
    "closure": (
        "def make(g):\n def put(n):\n  nonlocal g; g = n\n return lambda: g, put\no, put = make(2)",
        "o()",
        "put(3)",
    ),
    "closure made by the call": ("g = 2; o = lambda: lambda: g", "o()()", "g = 3"),
    "default": ("d = {'g': 2}; o = lambda p=d: p['g']", "o()", "d['g'] = 3"),
    "default replaced": ("o = lambda g=2: g", "o()", "o.__defaults__ = (3,)"),
    "keyword default": ("d = [2]; o = lambda *, p=d: p[0]", "o()", "d[0] = 3"),
    "generator expression": function("return sum(g * j for j in range(2))"),
    "list comprehension": function("return [g * j for j in range(2)][1]"),
    "dict comprehension": function("return {j: g for j in range(2)}[1]"),
    "generator": ("g = 2\ndef o(): yield g", "sum(o())", "g = 3"),
    "inner function": function("def f(): return g\nreturn f()"),
    "inner class": function("class K: n = g\nreturn K.n"),
    "local name": function("a = d\nreturn a['g']", "d = {'g': 2}", "d['g'] = 3"),
    "name assigned twice": function("a = [0]\na = d\nreturn a[0]", "d = [2]", "d[0] = 3"),
    "name assigned late": function(
        "for j in (0, 1):\n if j: return a[0]\n a = d", "d = [2]", "d[0] = 3"
    ),
    "name assigned inside": function(
        "a = [0]\ndef f():\n nonlocal a; a = d\nf()\nreturn a[0]", "d = [2]", "d[0] = 3"
    ),
    "either of two": function("return (d if g else e)[0]", "g, d, e = 1, [2], [0]", "d[0] = 3"),
    "computed key": function("return d[g - 1]", "g, d = 2, [0, 2]", "d[1] = 3"),
    "loop": function("for p in ps: return p.g", PLAIN + "ps = [P()]", "ps[0].g = 3"),
    "result": (PLAIN + "p = P(); o = lambda: p", "o().g", "p.g = 3"),
    "recursion": ("g = 2\ndef o(n): return o(n - 1) if n else g", "o(3)", "g = 3"),
    "import inside": function("import other as m\nreturn m.g", "", "other.g = 3"),
    "import of a name": function("from other import g\nreturn g", "", "other.g = 3"),
    "globals()": function("return globals()['g']"),
    "name defined later": function("try: return late\nexcept NameError: return 2", "", "late = 3"),
    "pattern": function("match p:\n case P(g=n): return n", PLAIN + "p = P()", "p.g = 3"),
    "function attribute": ("def o(): return o.g\no.g = 2", "o()", "o.g = 3"),
    "function in a table": ("g = 2; o = {'f': lambda: g}", "o['f']()", "g = 3"),
    "function as an argument": ("g = 2; o = lambda j: g", "sum(map(o, [0]))", "g = 3"),
    "partial": ("d = [2]; o = functools.partial(lambda p, j: p[j], d)", "o(0)", "d[0] = 3"),
    "partial's function": ("g = 2; o = functools.partial(lambda j: g, j=0)", "o()", "g = 3"),
    "decorated": (
        "g = 2\ndef wrap(f): return lambda *a: f(*a)\n@wrap\ndef o(): return g",
        "o()",
        "g = 3",
    ),
    "lru_cache": ("g = 2; o = functools.cache(lambda: g)", "o()", "g = 3; o.cache_clear()"),
    "single dispatch": ("g = 2; o = functools.singledispatch(lambda j: g)", "o(0)", "g = 3"),
    "np.vectorize": ("g = 2; o = np.vectorize(lambda j: g)", "int(o(0))", "g = 3"),
    "method": (f"o = cls('{GET}')", "o.get()", "o.g = 3"),
    "method's class attribute": (f"o = cls('{GET}')", "o.get()", "C.g = 3"),
    "method shadowed": (f"o = cls('{GET}')", "o.get()", "o.get = lambda: 3"),
    "another's method": (f"o = cls('{GET}'); p = C(); p.g = 3", "o.get()", "o.get = p.get"),
    "bound method": (f"p = cls('{GET}'); o = p.get", "o()", "p.g = 3"),
    "method of a new object": (f"o = type(cls('{GET}'))", "o().get()", "C.g = 3"),
    "constructor": ("g = 2\nclass o:\n def __init__(self): self.n = g", "o().n", "g = 3"),
    "super": (
        f"class B:\n {GET}\no = cls('def get(self): return super().get()', 'B')",
        "o.get()",
        "o.g = 3",
    ),
    "class method": ("o = cls('f = classmethod(lambda c: c.g)')", "o.f()", "C.g = 3"),
    "static method": ("g = 2; o = cls('f = staticmethod(lambda: g)')", "o.f()", "g = 3"),
    "cached method": (
        "o = cls('f = functools.cache(lambda s: s.g)')",
        "o.f()",
        "o.g = 3; C.f.cache_clear()",
    ),
    "partial method": (
        "o = cls('f = functools.partialmethod(lambda s, j: s.g, 0)')",
        "o.f()",
        "o.g = 3",
    ),
    "property": ("o = cls('p = property(lambda s: s.g)')", "o.p", "o.g = 3"),
    "vector property": ("o = cls('p = property(lambda s: ex.Vector([s.g]))')", "o.p[0]", "o.g = 3"),
    "list property": ("o = cls('p = property(lambda s: s.a)', a=[2])", "o.p[0]", "o.a[0] = 3"),
    "property replaced": ("o = cls('p = property(lambda s: 2)')", "o.p", "C.p = 3"),
    "cached property": ("o = cls('p = functools.cached_property(lambda s: 2)')", "o.p", "o.p = 3"),
    "cached property reset": (
        "o = cls('p = functools.cached_property(lambda s: s.g)')",
        "o.p",
        "o.g = 3; del o.p",
    ),
    "descriptor": (
        "class D:\n def __get__(self, of, kind): return of.g\no = cls('p = D()')",
        "o.p",
        "o.g = 3",
    ),
    "__getitem__": special("getitem", "o['g']"),
    "__call__": special("call", "o()"),
    "__len__": special("len", "len(o)"),
    "__iter__": special("iter", "sum([j for j in o])", "iter([self.g])"),
    "__bool__": special("bool", "5 if o else 7", "self.g == 2"),
    "__float__": special("float", "int(float(o))", "self.g * 1.0"),
    "__index__": special("index", "[4, 5, 6, 7][o]"),
    "__add__": special("add", "o + 1"),
    "__rmul__": special("rmul", "2 * o"),
    "__neg__": special("neg", "-o"),
    "__lt__": special("lt", "o < 1"),
    "__contains__": special("contains", "5 if ex.static(1 in o) else 7", "self.g == 2"),
    "__eq__": special("eq", "5 if o == o else 7", "self.g == 2"),
    "__eq__ with a number": special("eq", "5 if o == 1 else 7", "self.g == 2"),
    "__eq__ in a loop": function(
        "return sum(p == 2 for p in ps)", "ps = [cls('__eq__ = lambda s, n: s.g == n')]", "C.g = 3"
    ),
    "is": function("return int(a is b)", "a, b = [1], [1]", "b = a"),
    "setter": function(
        "p = C(); p.p = 1; return p.n",
        "g = 2\nclass C:\n def put(self, n): self.n = n * g\n p = property(None, put)",
    ),
    "__str__": special("str", "len(str(o))", "chr(65) * self.g"),
    "f-string": function(
        "return len(f'{p}')", "p = cls('__str__ = lambda s: s.t', t='')", "p.t='a'"
    ),
    "__getattr__": (
        "class C:\n d = {'g': 2}\n def __getattr__(self, name):\n  if name in self.d: "
        "return self.d[name]\n  raise AttributeError(name)\no = C()",
        "o.g",
        "C.d['g'] = 3",
    ),
    "__getattribute__": (
        "g = 2\nclass C:\n def __getattribute__(self, name):\n"
        "  return g if name == 'n' else object.__getattribute__(self, name)\no = C()",
        "o.n",
        "g = 3",
    ),
    "getattr": ("o = cls()", "getattr(o, 'g')", "o.g = 3"),
    "getattr's default": ("o = cls()", "getattr(o, 'n', 2)", "o.n = 3"),
    "hasattr": ("o = cls()", "5 if hasattr(o, 'n') else 7", "o.n = 3"),
    "computed name": function("return getattr(p, 'G'.lower())", "p = cls()", "C.g = 3"),
    "vars": (PLAIN + "o = P()", "vars(o)['g']", "o.g = 3"),
    "__dict__": (PLAIN + "o = P()", "o.__dict__['g']", "o.g = 3"),
    "attrgetter": (PLAIN + "o = P(); f = operator.attrgetter('g')", "f(o)", "o.g = 3"),
    "copy": (PLAIN + "o = P()", "copy.copy(o).g", "o.g = 3"),
    "type": function("return type(p).g", "p = cls()", "C.g = 3"),
    "weak reference": (PLAIN + "p = P(); o = weakref.ref(p)", "o().g", "p.g = 3"),
    "weak proxy": (f"p = cls('{GET}'); o = [weakref.proxy(p)]", "o[0].get()", "p.g = 3"),
    "slots": (f"class C:\n __slots__ = 'g'\n {GET}\no = C(); o.g = 2", "o.get()", "o.g = 3"),
    "dataclass": ("o = dataclasses.make_dataclass('D', ['g'])(2)", "o.g", "o.g = 3"),
    "asdict": (
        "@dataclasses.dataclass\nclass D: g: int\no = D(2)",
        "dataclasses.asdict(o)['g']",
        "o.g = 3",
    ),
    "named tuple": ("o = collections.namedtuple('T', 'a')([2])", "o.a[0]", "o.a[0] = 3"),
    "named tuple's method": (
        "g = 2\nclass T(collections.namedtuple('T', 'a')):\n def f(self): return g\no = T(0)",
        "o.f()",
        "g = 3",
    ),
    "namespace": ("o = types.SimpleNamespace(g=2)", "other.part(o)", "o.g = 3"),
    "enum": ("E = enum.Enum('E', 'A B'); o = cls(e=E.A)", "o.e.value", "o.e = E.B"),
    "enum as a key": ("E = enum.Enum('E', 'A'); o = {E.A: 2}", "o[E.A]", "o[E.A] = 3"),
    "class attribute": ("o = type(cls())", "o.g", "C.g = 3"),
    "base class": ("class B: n = 2\no = cls('', 'B')", "o.n", "B.n = 3"),
    "shadowed": ("o = cls()", "o.g", "o.g = 3"),
    "no longer shadowed": ("o = cls(g=3)", "o.g", "del o.g"),
    "module attribute": function("return other.g", "", "other.g = 3"),
    "dict": function("return d['g']", "d = {'g': 2}", "d['g'] = 3"),
    "dict.get": ("o = {}", "o.get('g', 2)", "o['g'] = 3"),
    "bound dict.get": ("d = {}; o = d.get", "o('g', 2)", "d['g'] = 3"),
    "dict.values": ("o = {'g': 2}", "sum(o.values())", "o['h'] = 3"),
    "view of a dict": ("d = {'g': 2}; o = d.values()", "sum(o)", "d['g'] = 3"),
    "key in a dict": function("return 5 if 'g' in d else 7", "d = {}", "d['g'] = 3"),
    "object as a key": (PLAIN + "p = P(); o = {p: 2}", "o[p]", "o[p] = 3"),
    "large dict": ("o = dict.fromkeys(range(5000), 2)", "sum(o.values())", "o[4999] = 3"),
    "dict with attributes": (
        "class D(dict):\n def __init__(self): self.__dict__ = self\no = D(); o.g = 2",
        "o.g",
        "o['g'] = 3",
    ),
    "subclass of list": ("o = cls('def f(self): return sum(self)', 'list')", "o.f()", "o += [3]"),
    "deque": ("o = collections.deque([2])", "o[0]", "o.appendleft(3)"),
    "set": ("o = {2}", "max(o)", "o.add(3)"),
    "defaultdict": ("o = collections.defaultdict(int)", "o['g']", "o['g'] = 3"),
    "Counter": ("o = collections.Counter()", "o['g']", "o['g'] += 3"),
    "OrderedDict": ("o = collections.OrderedDict({2: 0, 3: 0})", "list(o)[0]", "o.move_to_end(2)"),
    "ChainMap": ("o = collections.ChainMap({}, {'g': 2})", "o['g']", "o['g'] = 3"),
    "UserDict": ("o = collections.UserDict(g=2)", "o.get('g')", "o['g'] = 3"),
    "mapping proxy": ("d = {'g': 2}; o = types.MappingProxyType(d)", "o['g']", "d['g'] = 3"),
    "array.array": ("o = array.array('i', [2])", "sum(o)", "o[0] = 3"),
    "bytearray": ("o = bytearray([2])", "o[0]", "o[0] = 3"),
    "nested": ("o = {'a': [(collections.deque([2]),)]}", "o['a'][0][0][0]", "o['a'][0][0][0] = 3"),
    "nested, whole": ("o = [[0], [{2}]]", "max([a for a in o][1][0])", "o[1][0].add(3)"),
    "objects in a list": (PLAIN + "o = [P(), P()]", "sum([p.g for p in o])", "o[1].g = 3"),
    "namespaces in a list": (
        "o = [[types.SimpleNamespace(g=2)]]",
        "sum([p[0].g for p in o])",
        "o[0][0].g = 3",
    ),
    "objects in an array": (PLAIN + "o = np.array([P()])", "sum([p.g for p in o])", "o[0].g = 3"),
    "one list by two names": ("o = cls(a=[1]); o.b = o.a", "o.a[0] + o.b[0]", "o.b = [2]"),
    "vector in a function": function("return v.x", "v = ex.Vector([2, 0])", "v.x = 3"),
    "object in a struct": (PLAIN + "o = ex.Struct(p=P())", "o.p.g", "o.p.g = 3"),
    "long list's item": (LONG, "o[4999]", "o[4999] = 3"),
    "long list's slice": (LONG, "sum(o[10:20])", "o[15] = 3"),
    "long tuple": ("o = [(2,) * 5000]", "o[0][77] + sum(o[0])", "o[0] = (3,) * 5000"),
    "long list's length": (LONG, "len(o)", "o.append(0)"),
    "long list's sum": (LONG, "sum(o)", "o[4999] = 3"),
    "long list's items": (LONG, "sum([o[j] for j in range(5000)])", "o[4999] = 3"),
    "long list of objects": (PLAIN + "o = [P() for _ in range(5000)]", "o[-1].g", "o[-1].g = 3"),
    "big array's item": (BIG, "o[4999]", "o[4999] = 3"),
    "big array's slice": (BIG, "o[10:20].sum()", "o[15] = 3"),
    "big array's row": ("o = np.full((99, 99), 2)", "o[5][6]", "o[5, 6] = 3"),
    "big array's max": (BIG, "o.max()", "o[77] = 3"),
    "big array's sum": (BIG, "np.sum(o)", "o[77] = 3"),
    "big array's shape": ("o = [np.ones(5000)]", "o[0].shape[0]", "o[0] = np.ones(6000)"),
    "big array's transpose": (BIG, "o.T[7]", "o[7] = 3"),
    "big array's iterator": (BIG, "o.flat[7]", "o[7] = 3"),
    "big array, static": (BIG, "sum([a for a in ex.static(o)])", "o[4999] = 3"),
    "big array in a function": function("return a[1:].max()", "a = np.zeros(5000, int)", "a[9]=3"),
    "record of an array": ("o = np.zeros(5000, [('g', int)])", "o[3]['g']", "o['g'][3] = 3"),
    "polynomial": ("o = np.poly1d([2])", "o(0)", "o[0] = 3"),
    "os.environ": ("o = os.environ", "int(o['CAPTURED'])", "o['CAPTURED'] = '3'"),
    "os.environ.get": function("return int(os.environ.get('CAPTURED'))", "", "os.environ[N] = '3'"),
    "os.getenv": function("return int(os.getenv('CAPTURED'))", "", "os.environ[N] = '3'"),
    "field's element": function("return x[None]", "x = ex.field(int, ())", "x[None] = 3"),
    "field in a function": function(
        "return x[0][None]", "x = [ex.field(int, ()), ex.field(int, ())]; x[1].fill(3)", "del x[0]"
    ),
}

# How the kernel comes by `o`, and how it is called.
ROUTES = {
    "global": ("@ex.kernel\ndef k() -> int: return {}", "k()"),
    "template": ("@ex.kernel\ndef k(o: ex.template()) -> int: return {}", "k(o)"),
    "self": (
        "@ex.data_oriented\nclass Solver:\n @ex.kernel\n def k(self) -> int: return {}\n"
        "solver = Solver(); solver.o = o; k = Solver.k",
        "solver.k()",
    ),
    "function": ("f_ = lambda: {}\n@ex.kernel\ndef k() -> int: return f_()", "k()"),
}


@pytest.fixture
def names(monkeypatch):
    other = types.ModuleType("other")
    exec(OTHER, vars(other))
    monkeypatch.setitem(sys.modules, "other", other)
    monkeypatch.setenv("CAPTURED", "2")
    names = {"__name__": "program", "N": "CAPTURED"}
    run_text(PRELUDE, names)
    return names


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(("before", "expression", "change"), WAYS.values(), ids=WAYS)
def test_a_kernel_agrees_with_python(names, route, before, expression, change):
    definition, launch = ROUTES[route]
    run_text(before, names)
    read = re.sub(r"\bo\b", "self.o", expression) if route == "self" else expression
    run_text(definition.format(read), names)

    first = eval(launch, names)
    compiled = names["k"].latest
    assert first == eval(expression, names) == eval(launch, names)
    assert names["k"].latest is compiled
    run_text(change, names)
    assert eval(launch, names) == eval(expression, names) != first
