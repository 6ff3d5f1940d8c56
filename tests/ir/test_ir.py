"""The printer and the verifier."""

import textwrap

import pytest

import explorer as ex
from explorer.ir import Builder, Function, Program, Value, ops, print_program, verify, walk
from explorer.passes import PIPELINE, Pass, run_pipeline


def test_the_printer_keeps_names_and_numbers_the_rest():
    x = ex.Vector.field(2, ex.f32, shape=8)

    @ex.kernel
    def scale(factor: ex.f32):
        for i in x:
            if i > 2:
                x[i].y = x[i].x * factor

    assert print_program(scale.plan().program) == textwrap.dedent("""\
        field x[8]: f32[2]

        kernel scale(%factor: f32):
          parallel for %i in x:
            %0: u1 = gt %i, 2
            if %0:
              %1: f32 = read x[%i].0
              %2: f32 = mul %1, %factor
              write x[%i].1, %2""")


def test_every_op_keeps_its_source_span_through_every_pass():
    x, total = ex.field(ex.f32, shape=(64, 64)), ex.field(ex.f32, shape=())

    @ex.kernel
    def busy():
        for i, j in x:
            total[None] += ex.sin(x[i, max(j - 1, 0)]) + ex.random()

    for stage in run_pipeline(*busy.plan()):
        assert all(op.span for op in walk(stage.program.kernel.body)), stage.step.name


def program_of(build):
    b = Builder()
    return Program(Function("broken", b.region([Value(ex.i32)], lambda n: build(b, n))))


def escaping(b, n):
    inside = []
    b.when(b.op(ops.GT, n, 0), lambda: inside.append(b.op(ops.ADD, n, 1)))
    return inside


@pytest.mark.parametrize(
    ("build", "problem"),
    [
        (escaping, "not defined there"),
        (lambda b, n: [b.op(ops.ADD, n, b.cast(n, ex.f32))], "wrong number or type"),
        (lambda b, n: [b.op(ops.SQRT, n)], "wrong number or type"),
        (lambda b, n: b.emit(ops.NEG, [n], [n]), "already defined"),
        (lambda b, n: b.branch(b.op(ops.GT, n, 0), lambda: [n]), "wrong number or type"),
        (lambda b, n: b.emit(ops.CALL, [n], [], "missing"), "wrong number or type"),
    ],
)
def test_the_verifier_refuses(build, problem):
    with pytest.raises(ex.CompileError, match=problem):
        verify(program_of(build))


def test_a_faulty_pass_is_named_and_never_reaches_llvm():
    def drop_first_op(program, target):
        return program.rewritten(lambda f: f.body._replace(ops=f.body.ops[1:]))

    @ex.kernel
    def twice(n: ex.i32) -> ex.i32:
        return 2 * n

    twice.passes = (Pass(drop_first_op), *PIPELINE)
    with pytest.raises(ex.CompileError, match="after `drop_first_op`"):
        twice(1)
    twice.passes = PIPELINE
    assert twice(4) == 8
