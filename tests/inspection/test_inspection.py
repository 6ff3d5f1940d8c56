import itertools
import re

import pytest

import explorer as ex
from explorer.backend import jit
from explorer.inspection.compilations import inspect
from explorer.views.kernels.kernel_views import forms
from explorer.views.kernels.listing_views import listing_text
from explorer.views.kernels.listings import Listings, difference
from explorer.widgets.results import to_widget


@pytest.fixture
def saxpy():
    x, y = ex.field(ex.f32, 1 << 16), ex.field(ex.f32, 1 << 16)

    @ex.kernel
    def saxpy(a: ex.f32):
        for i in x:
            y[i] = a * x[i] + y[i]

    saxpy.y = y
    return saxpy


def test_inspecting_runs_nothing_and_is_the_same_once_compiled(saxpy):
    before = inspect(saxpy)
    assert saxpy.latest is None and saxpy.y._leaf.pending
    saxpy(2.0)
    after = inspect(saxpy, 2.0)
    assert [stage.text for stage in before.stages] == [stage.text for stage in after.stages]
    assert before.assembly == after.assembly


def test_the_assembly_has_the_instructions_that_the_jit_loads(saxpy):
    compilation = inspect(saxpy)
    plain = jit.assembly(compilation.llvm, jit.host_machine())  # This has no debug information.
    loaded = re.findall(r"^\t([a-z]\S*)", plain, re.MULTILINE)
    assert re.findall(r"^  ([a-z]\S*)", compilation.assembly, re.MULTILINE) == loaded


@pytest.mark.parametrize(
    ("machine", "multiply"), [("x86-64", "vfmadd|mul[sp]s"), ("aarch64", "fmadd|fmla")]
)
def test_the_multiplication_leads_back_to_its_line(saxpy, machine, multiply):
    lines = [
        line for line in inspect(saxpy).assembly_lines(machine) if re.search(multiply, line.text)
    ]
    assert {line.span.source.line(line.span.line).strip() for line in lines} == {
        "y[i] = a * x[i] + y[i]"
    }


def test_each_form_of_a_saxpy_fits_on_a_screen(saxpy):
    for title, rows in forms(inspect(saxpy)).items():
        assert len(listing_text(rows).splitlines()) <= 70, title


def test_a_pass_can_be_switched_off():
    @ex.kernel
    def twice(a: ex.f32) -> ex.f32:
        b = a
        b += a
        return b

    whole = inspect(twice)
    less = whole.without("promote_variables")
    assert ["alloca" in each.llvm for each in (whole, less)] == [False, True]
    assert [stage.name for stage in less.stages if not stage.enabled] == ["promote_variables"]
    with pytest.raises(ex.ArgumentError, match="not a pass that can be switched off"):
        whole.without("lower_access")


def test_a_diff_holds_both_stages(saxpy):
    compilation = inspect(saxpy)
    stages = [Listings(compilation).ir(stage.program) for stage in compilation.stages]
    for before, after in itertools.pairwise(stages):
        rows = difference(before, after)
        assert [row.text for row in rows if row.change != "-"] == [row.text for row in after]
        assert [row.key for row in rows if row.change != "+"] == [row.key for row in before]


def test_llvms_own_passes_are_listed(saxpy):
    (first, _), *rest = inspect(saxpy).llvm_passes
    assert first == "parsing" and "InstCombinePass" in [name for name, _ in rest]
    assert any("fmul" in line.text and line.span for line in rest[-1][1])


def test_each_loop_gets_a_verdict():
    x = ex.field(ex.i32, 64)

    @ex.kernel
    def loops():
        for i in x:
            while x[i] > 1:
                x[i] //= 2
        for i in range(4):
            print(x[i])

    shared, inner, printing = inspect(loops).loops
    assert (shared.text, shared.parallel) == ("for i in x:", True)
    assert not inner.parallel and "`while`" in inner.verdict
    assert not printing.parallel and "prints" in printing.verdict


def test_only_kernels_are_inspected():
    with pytest.raises(ex.ArgumentError, match="takes a kernel"):
        inspect(len)


def test_a_stage_is_found_by_name_and_shows_what_its_pass_changed():
    x = ex.field(ex.i32, ())

    @ex.kernel
    def square() -> ex.i32:
        return x[None] * x[None]

    compilation = ex.inspect(square)
    stage = compilation.stage("reuse_values")
    changes = [line for line in repr(stage).splitlines() if line.startswith(("+", "-"))]
    assert len(changes) == 1 and re.match(r"-.* = load x", changes[0])
    assert "reuse_values" in stage._repr_html_()
    assert "No change." in repr(compilation.stage("vectorise"))
    assert compilation.stage("front end") is compilation.stages[0]
    with pytest.raises(ex.ArgumentError, match="did you mean `vectorise`"):
        compilation.stage("vectorize")


def test_a_verdict_is_not_that_of_a_helper_loop_on_the_same_line():
    ex.init(cpu_max_num_threads=2)
    xs, bins = ex.field(ex.i32, 100_000), ex.field(ex.i32, 64)

    @ex.kernel
    def count():
        for i in xs:
            bins[xs[i]] += 1

    compiled = inspect(count)
    lines = compiled.stages[-1].text.splitlines()
    assert any("step 32" in line for line in lines)  # The merging of the threads' copies.
    assert [" i32 = " in line for line in lines if "load xs" in line] == [True]
    assert not compiled.loops[0].vectorised and "mostly updates" in compiled.loops[0].verdict


def test_the_copies_of_a_loop_in_a_static_loop_each_get_their_own_verdict():
    levels = [ex.field(ex.f32, size) for size in (2, 3, 1024)]

    @ex.kernel
    def clear():
        for level in ex.static(levels):
            for i in level:
                level[i] = 0

    assert [loop.vectorised for loop in inspect(clear).loops] == [False, True]
    assert "pass is off" in inspect(clear).without("vectorise").loops[0].verdict


@pytest.mark.parametrize(("rows", "is_shared"), [(2, False), (100_000, True)])
def test_an_inner_loop_blames_a_shared_loop_only_if_there_is_one(rows, is_shared):
    sums = ex.field(ex.f32, 64)

    @ex.kernel
    def add_up():
        for row in range(rows):
            for i in range(64):
                sums[i] += ex.sin(row * 0.5 + i)

    outer, inner = inspect(add_up).loops
    assert outer.parallel == ("inside the loop that is shared out" in inner.verdict) == is_shared


def test_one_element_is_not_said_to_be_far_from_itself():
    last = ex.field(ex.i32, ())

    @ex.kernel
    def remember():
        for i in range(1000):
            last[None] = i

    assert "all write to one element" in inspect(remember).loops[0].verdict


def test_loops_that_look_alike_are_listed_with_their_lines():
    x = ex.field(ex.f32, 64)

    @ex.kernel
    def twice():
        for i in x:
            x[i] += 1
        for i in x:
            x[i] *= 2

    compiled = inspect(twice)
    listed = re.findall(
        r"line (\d+)</span> <code[^>]*>for i in x:", to_widget(compiled).html_of("code")
    )
    assert listed == [str(loop.line) for loop in compiled.loops]
