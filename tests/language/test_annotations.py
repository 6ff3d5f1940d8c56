"""Annotations mean the same whether Python evaluates them at once, defers them or keeps text."""

import __future__

import sys
import textwrap

import pytest

import explorer as ex
from explorer.language.source import run_text
from tests.widgets.test_workbench import do

POSTPONED = __future__.annotations.compiler_flag


@pytest.fixture(params=["", "from __future__ import annotations"], ids=["plain", "postponed"])
def run(request):
    """Run some text as the body of a function, beside a global `T` that it must not see."""

    def run(body):
        names = {"ex": ex, "T": ex.i32, "__name__": __name__}
        body = textwrap.indent(textwrap.dedent(body), "    ")
        run_text(f"{request.param}\ndef main():{body}", names)
        return names["main"]()

    return run


def test_parameters_results_and_members_may_name_locals(run):
    program = """
        T = ex.i8
        Pair = ex.types.vector(2, T)

        @ex.dataclass
        class Item:
            pair: Pair
            extra: T

            @ex.func
            def total(self, times: T) -> T:
                return self.pair.sum() * times + self.extra

        @ex.kernel
        def wrapped(item: Item) -> ex.i32:
            return item.total(100)

        return wrapped(Item([1, 2], 1))
    """
    assert run(program) == 301 - 256


def test_each_kernel_of_a_loop_keeps_its_own_types(run):
    program = """
        kernels = []
        for T in (ex.i8, ex.i16):
            @ex.kernel
            def same(n: ex.i32) -> T:
                return n
            kernels.append(same)
        return [kernel(300) for kernel in kernels]
    """
    assert run(program) == [44, 300]


def test_a_variables_annotation_may_name_a_local(run):
    program = """
        T, x = ex.i8, ex.field(ex.i32, ())

        @ex.kernel
        def store(n: ex.i32):
            small: T = n
            x[None] = small

        @ex.data_oriented
        class Holder:
            @ex.kernel
            def wrapped(self, n: ex.i32) -> ex.i32:
                small: T = n
                return small

        return store, x, Holder()
    """
    store, x, holder = run(program)
    store(300)
    assert x[None] == holder.wrapped(300) == 44
    bench = ex.explore(store, n=301)
    assert do(bench, "kernel", "step") == ""
    assert bench.fields["x"][None] == 45


WRAPPED = """
            @ex.kernel
            def wrapped(n: ex.i32) -> ex.i32:
                small: T = n
                return small
"""
HARD_TO_REACH = {
    "its function has returned": f"""
        def outer(T):
          def make():{WRAPPED}
            return wrapped
          return make
        kernel = outer(ex.i8)()
    """,
    "it is assigned afterwards": f"""
        def make():{WRAPPED}
            T = ex.i8
            return wrapped
        T = ex.i16
        kernel = make()
    """,
    "the kernel is marked afterwards": f"""
        def make(T):{WRAPPED.replace("@ex.kernel", "")}
            return wrapped
        kernel = ex.kernel(make(ex.i8))
    """,
}


@pytest.mark.parametrize("why", HARD_TO_REACH)
def test_a_local_that_python_has_not_kept_is_never_taken_for_the_global(run, why):
    kernel = run(f"{HARD_TO_REACH[why]}    return kernel")
    if sys.version_info < (3, 14) and not kernel.function.__code__.co_flags & POSTPONED:
        assert kernel(300) == 44
    else:
        with pytest.raises(ex.KernelNameError, match=r"(?s)`T`.*small: T = n.*ex\.cast"):
            kernel(300)


def test_a_local_is_found_in_the_closure_of_the_function_around(run):
    program = f"""
        def outer(T):
          def make():{WRAPPED}
            return wrapped, T
          return make
        return outer(ex.i8)()[0](300)
    """
    assert run(program) == 44


def test_a_variables_annotation_may_name_a_global_whatever_has_returned(run):
    program = f"""
        def outer(types):
          names = [str(T) for T in types]
          def make():{WRAPPED}
            return wrapped
          return make, make()
        make, kernel = outer([ex.i8])
        return make()(300), kernel(300)
    """
    assert run(program) == (300, 300)


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_a_deferred_result_may_name_a_local_of_a_function_that_has_returned():
    names = {"ex": ex, "T": ex.i32}
    run_text("def make(T):\n  def same(n: ex.i32) -> T:\n    return n\n  return same", names)
    assert ex.kernel(names["make"](ex.i8))(300) == 44


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated at once")
def test_a_funcs_deferred_annotation_may_name_what_comes_later():
    @ex.dataclass
    class Ray:
        length: ex.f32

        @ex.func
        def doubled(self) -> Ray:  # noqa: F821
            return Ray(self.length * 2)

    @ex.kernel
    def twice(length: ex.f32) -> ex.f32:
        return Ray(length).doubled().length

    assert twice(2) == 4
    with pytest.raises(ex.KernelNameError, match=r"annotations of `misspelt`.*Reel"):

        @ex.kernel
        def misspelt(length: Reel):  # noqa: F821
            pass
