"""The edit that `tune` advises, word for word, for each way of declaring fields."""

import textwrap

import pytest
from IPython.core.interactiveshell import InteractiveShell

import explorer as ex
from explorer.tuning import designs
from tests.tuning import editing

HEAD = "import explorer as ti\n\nn, nx, ny = 32, 8, 16\n"


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touches(group, names):
    return not names or any(place.startswith(names) for place in group.places)


def apart(*names):
    def change(design):
        return [
            group._replace(places=places)
            for group in design
            for places in (zip(group.places) if touches(group, names) else [group.places])
        ]

    return change


def together(design):
    return [design[0]._replace(places=tuple(name for group in design for name in group.places))]


def having(*names, **traits):
    return lambda design: [e._replace(**traits) if touches(e, names) else e for e in design]


def advised(change):
    space, current, uses = editing.space_and_design()
    return editing.advice(space, tuple(change(current)), uses)


def written(folder, text, fields):
    path = folder / "my solver.py"
    path.write_text(f"{HEAD}{textwrap.dedent(text)}fields = [{fields}]\n", encoding="utf-8")
    return path


EDITS = {
    "layout": (
        apart(),
        "v",
        """
        v = ti.Vector.field(3, float, shape=(nx, ny))  # vélocité
        """,
        """
        v = ti.Vector.field(3, float, shape=(nx, ny), layout=ti.Layout.SOA)  # vélocité
        """,
    ),
    "keywords that are no longer needed": (
        lambda design: having(order="ij")(together(design)),
        "v",
        """
        v = ti.Vector.field(2, float, order="ji", shape=(nx, ny), layout=ti.Layout.SOA)
        """,
        """
        v = ti.Vector.field(2, float, shape=(nx, ny))
        """,
    ),
    "order, over several lines": (
        having(order="ji"),
        "x",
        """
        x = ti.field(
            ti.f32,
            shape=(nx, ny),  # The grid.
        )
        """,
        """
        x = ti.field(
            ti.f32,
            shape=(nx, ny),  # The grid.
            order="ji",
        )
        """,
    ),
    "a struct has no order in Taichi": (
        having(order="ji"),
        "p",
        """
        p = ti.Struct.field({"a": float, "b": float}, shape=(nx, ny))
        """,
        """
        p = ti.Struct.field({"a": float, "b": float})
        ti.root.dense(ti.j, ny).dense(ti.i, nx).place(p)
        """,
    ),
    "together, in a class": (
        together,
        "s.x, s.v",
        """
        class Solver:
            def __init__(self):
                self.n = n
                self.x = ti.field(float, self.n)
                self.v = ti.Vector.field(2, float, shape=self.n)
        s = Solver()
        """,
        """
        class Solver:
            def __init__(self):
                self.n = n
                self.x = ti.field(float)
                self.v = ti.Vector.field(2, float)
                ti.root.dense(ti.i, self.n).place(self.x, self.v)
        s = Solver()
        """,
    ),
    "tiles": (
        having(tile=(4, 4)),
        "x",
        """
        x = ti.field(float, (nx + 4, ny), offset=(-2, 0))
        """,
        """
        x = ti.field(float)
        ti.root.dense(ti.ij, ((nx + 4) // 4, ny // 4)).dense(ti.ij, 4).place(x, offset=(-2, 0))
        """,
    ),
    "no more tiles": (
        having(tile=()),
        "x",
        """
        x = ti.field(float)
        blocks = ti.root.dense(ti.ij, (nx // 4, ny // 4))
        blocks.dense(ti.ij, 4).place(x)
        """,
        """
        x = ti.field(float)
        ti.root.dense(ti.ij, (nx, ny)).place(x)
        """,
    ),
    "apart, under a sparse node": (
        apart(),
        "u, w",
        """
        u, w = ti.field(float), ti.field(float)
        ti.root.pointer(ti.i, 4).dense(ti.i, n).place(u, w)
        """,
        """
        u, w = ti.field(float), ti.field(float)
        block = ti.root.pointer(ti.i, 4)
        block.dense(ti.i, n).place(u)
        block.dense(ti.i, n).place(w)
        """,
    ),
    "in turns, under a builder": (
        having(tile=(8,), split=True),
        "*both",
        """
        builder = ti.FieldsBuilder()
        both = [ti.field(float) for _ in range(2)]
        builder.dense(ti.i, n).place(*both)
        builder.finalize()
        """,
        """
        builder = ti.FieldsBuilder()
        both = [ti.field(float) for _ in range(2)]
        tiles = builder.dense(ti.i, n // 8)
        tiles.dense(ti.i, 8).place(both[0])
        tiles.dense(ti.i, 8).place(both[1])
        builder.finalize()
        """,
    ),
    "all the fields of a loop": (
        having(order="ji"),
        "*levels",
        """
        levels = []
        for k in range(2):
            levels.append(ti.field(float, (nx >> k, ny >> k)))
        """,
        """
        levels = []
        for k in range(2):
            levels.append(ti.field(float, (nx >> k, ny >> k), order="ji"))
        """,
    ),
    "one field of a comprehension": (
        having("field1", order="ji"),
        "a, b",
        """
        a, b = (ti.field(float, (nx, ny)) for _ in range(2))
        """,
        """
        a, b = (ti.field(float, (nx, ny), order=order) for order in [None, "ji"])
        """,
    ),
    "one field of a helper": (
        apart("v"),
        "x, v",
        """
        def make(n):
            return ti.Vector.field(3, float, n)
        x = make(n)
        v = make(n)
        """,
        """
        def make(n, layout=ti.Layout.AOS):
            return ti.Vector.field(3, float, n, layout=layout)
        x = make(n)
        v = make(n, layout=ti.Layout.SOA)
        """,
    ),
    "the module as an argument": (
        apart(),
        "build(ti)",
        """
        def build(lib):
            return lib.Vector.field(3, float, n)
        """,
        """
        def build(lib):
            return lib.Vector.field(3, float, n, layout=lib.Layout.SOA)
        """,
    ),
}


@pytest.mark.parametrize("tool", editing.TOOLS)
@pytest.mark.parametrize("name", EDITS)
def test_the_edit_is_what_a_person_would_write(name, tool, tmp_path):
    change, fields, before, after = EDITS[name]
    expected = written(tmp_path, after, fields).read_text(encoding="utf-8")
    module = editing.run(path := written(tmp_path, before, fields))
    tuning = advised(change)
    editing.apply(tuning, tmp_path, tool)
    assert path.read_text(encoding="utf-8") == expected and not tuning.edit.left
    tuning.apply()
    wanted = editing.addresses(module.fields)
    assert editing.addresses(editing.run(path).fields) == wanted


@pytest.mark.parametrize(
    ("text", "change", "why"),
    [
        ("a = ti.field(float, n)\na.fill(1)\nb = ti.field(float, n)\n", together, "is used before"),
        ("a = ti.field(float, n)\nb = ti.field(float, a.shape)\n", together, "is used before"),
        (
            "a, b = ti.field(float, n), ti.field(float)\n"
            "if n:\n    ti.root.dense(ti.i, n).place(b)\n",
            together,
            "line 4 of `my solver.py` and line 6 of `my solver.py` are not in one block",
        ),
        (
            "c = {}\nfor k in 'ab':\n    c[k] = ti.field(float, (nx, ny))\na, b = c.values()\n",
            having("field0", order="ji"),
            "an edit of line 6 of `my solver.py` would change",
        ),
        (
            "a = ti.field(float, **{'shape': (nx, ny)})\nb = ti.field(float, 4)\n",
            having("a", order="ji"),
            "takes its arguments from",
        ),
    ],
)
def test_only_the_fields_that_need_it_are_declared_in_full(text, change, why, tmp_path):
    last = "v = ti.Vector.field(2, float, ny)\n"
    module = editing.run(path := written(tmp_path, text + last, "a, b, v"))
    tuning = advised(lambda design: [*change(design[:-1]), *apart()(design[-1:])])
    assert why in repr(tuning) and why in tuning.diff and "v" not in tuning.edit.left
    assert "ti.root.dense" in tuning.edit.declarations and "Vector" not in tuning.edit.declarations
    editing.apply(tuning, tmp_path)
    assert text + last.replace("ny)", "ny, layout=ti.Layout.SOA)") in path.read_text()
    assert module.v.shape == (16,)


def test_an_edit_that_reaches_fields_outside_the_step_says_so(tmp_path):
    text = "def make():\n    return ti.Vector.field(2, float, n)\nmake()\n"
    module = editing.run(written(tmp_path, text, "make()"))
    assert "also changes fields from line 5" in repr(advised(apart())) and module.fields


@pytest.mark.parametrize("tool", editing.TOOLS)
@pytest.mark.parametrize(
    ("first", "ending", "encoding"),
    [("", "\r\n", "utf-8-sig"), ("# coding: latin-1\n", "\n", "latin-1")],
)
def test_a_file_keeps_its_encoding_and_its_line_endings(first, ending, encoding, tool, tmp_path):
    text = first + "import explorer as ex; é = 'é'; fields = [ex.Vector.field(2, float, 8)]\né = 0"
    path = tmp_path / "old.py"
    path.write_bytes(text.replace("\n", ending).encode(encoding))
    module = editing.run(path)
    editing.apply(advised(apart()), tmp_path, tool)
    text = text.replace("8)", "8, layout=ex.Layout.SOA)")
    assert path.read_bytes() == text.replace("\n", ending).encode(encoding) and module.fields


def test_source_that_has_moved_changed_or_gone(tmp_path):
    path = written(tmp_path, "v = ti.Vector.field(2, float, n)\n", "v")
    module, text = editing.run(path), path.read_text()
    path.write_text("# A new first line.\n" + text)
    assert "my solver.py:5 + v = ti.Vector.field(2, float, n, layout" in repr(advised(apart()))
    for changed in (text.replace("(2,", "(3,"), text + "def ("):
        path.write_text(changed)
        assert "`my solver.py` has changed since it ran" in advised(apart()).diff
    path.unlink()
    tuning = advised(apart())
    assert "cannot be found" in tuning.diff and tuning.edit.left == (module.v.name,)
    assert "# ti.root.dense(ti.i, 32).place(v.get_scalar_field(1))\n" in tuning.diff


def test_a_file_outside_the_working_folder_says_where_to_apply_it(tmp_path, monkeypatch):
    for name in ("engine", "demo"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "demo")
    module = editing.run(written(tmp_path / "engine", "v = ti.Vector.field(2, float, n)\n", "v"))
    tuning = advised(apart())
    assert f"Apply it in `{(tmp_path / 'engine').resolve()}`" in tuning.diff and module.fields
    editing.apply(tuning, tmp_path / "engine")


def test_after_apply_the_edit_still_starts_from_the_source(tmp_path):
    module = editing.run(written(tmp_path, "v = ti.Vector.field(2, float, (nx, ny))\n", "v"))
    advised(apart()).apply()
    assert '(nx, ny), order="ji", layout=ti.Layout.SOA)' in advised(having(order="ji")).diff
    assert advised(together).diff == "" and module.fields


def test_a_notebook_cell_is_named_by_its_number():
    shell = InteractiveShell.instance()
    try:
        for cell in (
            "import explorer as tai\nP = tai.types.struct(a=float, b=float)",
            "count = 8\np = P.field(shape=count)\np.a[0] = 1",
        ):
            shell.run_cell(cell, store_history=True).raise_error()
        tuning, number = advised(apart()), shell.execution_count - 1
    finally:
        InteractiveShell.clear_instance()
    line = "p = P.field(shape=count, layout=tai.Layout.SOA)"
    assert f"cell In[{number}]:2 + {line}" in repr(tuning) and f"\n+{line}\n" in tuning.diff


def test_fields_with_no_source_are_declared_in_full():
    names = {"ex": ex}
    exec("v = ex.Vector.field(2, float, 8); v.fill(1)", names)
    space, current, uses = editing.space_and_design()
    tuning = editing.advice(space, designs.groupings(space, current, uses)[0], uses)
    assert "cannot be found" in tuning._repr_html_() and not tuning.edit.patches
    assert tuning.edit.declarations == tuning.to_python()


def test_the_view_shows_source_as_text(tmp_path):
    module = editing.run(written(tmp_path, "v = ti.Vector.field(2, float, n)  # <i>\n", "v"))
    html = advised(apart())._repr_html_()
    assert "<i>" not in html and "&lt;i&gt;" in html and module.fields
