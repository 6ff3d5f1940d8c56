"""`parse_ir` and `edit_stage`, as they are used."""

import numpy as np
import pytest

import explorer as ex
from explorer.handwritten import edit_stage
from explorer.inspection import Compilation
from explorer.ir import ops, walk
from explorer.views import to_html
from explorer.views.kernels.listings import Listings
from tests.handwritten.stages import round_trip, stages_of


def texts_of(kernel, *args):
    return {name: round_trip(program) for name, program in stages_of(kernel, *args)[1].items()}


def doubling(shape=64, **options):
    x = ex.field(ex.f32, shape=shape, name="x", **options)

    @ex.kernel
    def fill():
        for cell in ex.grouped(x):
            x[cell] = cell[0] * 2.0 + 7.0

    return x, fill


def test_calls_prints_and_several_results(capsys):
    @ex.real_func
    def fib(n: ex.i32) -> ex.i64:
        if n < 2:
            return n
        return fib(n - 1) + fib(n - 2)

    @ex.kernel
    def both(a: ex.types.ndarray(), v: ex.math.vec2, n: ex.i32) -> tuple[ex.i64, ex.f32]:
        assert n < 20, f"{n} is too many"
        print(f"{{{v.y:.2f}}}")
        return fib(n), a[1] + v.x

    a = np.arange(4, dtype=np.float32)
    for text in texts_of(both, a).values():
        kernel = ex.parse_ir(text)
        assert kernel(a, ex.Vector([0.5, 2.0]), 10) == [55, 1.5]
        assert capsys.readouterr().out == "{2.00}\n"
        with pytest.raises(ex.KernelAssertionError, match="30 is too many") as raised:
            kernel(a, 0.5, 2.0, n=30)
        assert raised.value.span.parts()[1].startswith("check")


def test_quantised_fields_at_every_stage():
    quant, digits = ex.types.quant, ex.types.quant.float(exp=5, frac=9)
    count, pair = ex.field(quant.int(5)), ex.Vector.field(2, digits)
    flag, word = ex.field(quant.int(1, False)), ex.BitpackedFields(32)
    word.place(count)
    word.place(pair, shared_exponent=True)
    ex.root.dense(ex.i, 32).place(word)
    ex.root.quant_array(ex.i, 32, max_num_bits=32).place(flag)

    @ex.kernel
    def step():
        for i in range(32):
            count[i // 4] += 1
            pair[i] = [i, 0.5 * i]
            flag[i] = i % 3 == 0

    texts = texts_of(step)
    assert "member 1" in texts["lower_access"] and "swap" in texts["lower_quantised"]
    for stage in "front end", "lower_access", "lower_quantised", list(texts)[-1]:
        count.fill(0), pair.fill(0), flag.fill(0)
        ex.parse_ir(texts[stage], count=count, pair=pair, flag=flag)()
        assert count.to_numpy().tolist() == [4] * 8 + [0] * 24
        assert pair.to_numpy().tolist() == [[i, i / 2] for i in range(32)]
        assert flag.to_numpy().tolist() == [i % 3 == 0 for i in range(32)]


def test_fields_are_found_in_an_object_with_their_members_and_nodes():
    @ex.data_oriented
    class Solver:
        def __init__(self):
            self.levels = [ex.field(ex.i32, shape=4), ex.field(ex.i32)]
            self.blocks = ex.root.pointer(ex.i, 4)
            self.blocks.place(self.levels[1])
            self.p = ex.Struct.field({"mass": ex.i32}, shape=4)

        @ex.kernel
        def step(self) -> ex.i32:
            self.levels[1][2] = self.levels[0][1] + self.p[3].mass + 5
            return ex.is_active(self.blocks, 2)

    solver = Solver()
    solver.p[3].mass = 10
    assert ex.parse_ir(ex.inspect(solver.step).stage("front end").text, solver)() == 1
    assert solver.levels[1][2] == 15


def test_fields_must_be_as_they_are_declared():
    texts = texts_of(doubling((8, 8))[1])
    by_columns = doubling((8, 8), order="ji")[0]
    for text, given, said in [
        (texts["front end"], {"x": 3}, "must be a field"),
        (texts["front end"], {"x": ex.field(ex.i32, (8, 8))}, r"given `field x\[8, 8\]: i32`"),
        (texts["front end"], {"x": ex.field(ex.f32, 8)}, r"given `field x\[8\]: f32`"),
        (texts["lower_access"], {"x": by_columns}, "another layout of `x`"),
    ]:
        with pytest.raises(ex.ArgumentError, match=said):
            ex.parse_ir(text, **given)
    with pytest.raises(ex.ArgumentError, match="pass it as `x="):
        ex.parse_ir(texts["front end"])
    ex.parse_ir(texts["front end"], x=by_columns)()
    assert by_columns[3, 1] == 13


def test_only_text_that_is_not_lowered_suits_any_array():
    @ex.kernel
    def add(a: ex.types.ndarray(), b: ex.types.ndarray()):
        for i in a:
            a[i] += b[i]

    a, b = np.ones(4, np.int32), np.arange(8, dtype=np.int32)
    texts = texts_of(add, a, b[:4])
    ex.parse_ir(texts["front end"])(a, b[::2])
    assert a.tolist() == [1, 3, 5, 7]
    lowered = ex.parse_ir(texts["lower_access"])
    with pytest.raises(ex.ArgumentError, match="`b` that is contiguous"):
        lowered(a, b[::2])
    with pytest.raises(ex.ArgumentError, match="shares its memory"):
        lowered(a, a)
    a.flags.writeable = False
    with pytest.raises(ex.ArgumentError, match="read-only"):
        lowered(a, b)


def test_text_never_runs_on_more_threads_than_it_was_lowered_for():
    ex.init(cpu_max_num_threads=1)
    text = texts_of(doubling()[1])["lower_access"]
    ex.init(cpu_max_num_threads=2)
    assert ex.parse_ir(text, x=doubling()[0]).plan().target.threads == 1


def test_the_tools_take_it():
    x, fill = doubling()
    texts = texts_of(fill)
    logical, lowered = (ex.parse_ir(texts[name], x=x) for name in ("front end", "lower_access"))
    assert str(logical) == logical.text == texts["front end"]
    assert "64" in str(ex.trace(logical)) and ex.debug(lowered).run().counts["store"] == 64
    with pytest.raises(ex.CompileError, match="lowered already"):
        ex.trace(lowered)
    for kernel in logical, lowered:
        compiled = ex.inspect(kernel)
        assert compiled.loops[0].vectorised and compiled.stages[-1].name == "guard_memory"
        assert "fill" in str(ex.record(kernel)) and ex.profile(kernel).kernels[0].name == "fill"
        assert "chunks" in to_html(kernel)
    assert not x.to_numpy().any()


def test_an_address_that_is_proved_is_not_checked():
    x, fill = doubling()
    text = texts_of(fill)["lower_access"]
    assert "wild_address" not in ex.inspect(ex.parse_ir(text, x=x)).stages[-1].text
    beyond = ex.parse_ir(text.replace("0..64", "0..6400"), x=x)
    assert "wild_address" in ex.inspect(beyond).stages[-1].text


def test_a_rule_that_drops_the_checks_is_guarded():
    x = ex.field(ex.i32, shape=4)

    @ex.kernel
    def poke(n: ex.i32):
        x[n] = 1

    def reckless(op, builder):
        return [] if op.kind is ops.CHECK else None

    poke.add_pass(reckless, after="check_bounds")
    with pytest.raises(ex.BoundsError, match="offset 16 is outside") as raised:
        poke(4)
    assert "x[n]" in str(raised.value)


def edited(kernel, stage, old, new):
    compiled = ex.inspect(kernel)
    before = compiled.stage(stage)
    assert old in before.text
    text = before.text.replace(old, new)
    return edit_stage(kernel.passes, stage, before.program, compiled.plan.target, text)


@pytest.mark.parametrize("stage", ["front end", "check_bounds", "lower_access", "tidy_up"])
def test_an_edit_of_any_stage_runs_and_keeps_its_links(stage):
    x, fill = doubling()
    edit = edited(fill, stage, "7.0", "9.0")
    fill.with_passes(edit.passes)()
    assert x[5] == 19
    fill()
    assert x[5] == 17

    in_text = [op for op in walk(edit.program.kernel.body) if op.span.source.filename == "<ir>"]
    assert ["9.0" in op.span.parts()[1] for op in in_text] == [True]
    compiled = Compilation(fill.plan(), edit.passes)
    assert compiled.stage("your_edit").changed and compiled.assembly
    rows = Listings(compiled).ir(compiled.stage("your_edit").program)
    assert [row.text for row in rows if row.text.startswith(" ") and not row.key] == [
        row.text for row in rows if "9.0" in row.text
    ]


def test_an_access_by_index_can_be_written_into_a_late_stage():
    x, fill = doubling()
    text = ex.inspect(fill).stage("tidy_up").text + "\n  write x[3], -1.0"
    compiled = ex.inspect(fill)
    program, target = compiled.stage("tidy_up").program, compiled.plan.target
    fill.passes = edit_stage(fill.passes, "tidy_up", program, target, text).passes
    fill()
    assert (x[2], x[3]) == (11, -1)


def test_an_edit_keeps_the_head_and_the_declarations():
    _, fill = doubling()
    with pytest.raises(ex.CompileError, match="kernel's head"):
        edited(fill, "front end", "fill()", "fill(%n: i32)")
    with pytest.raises(ex.CompileError, match="what is declared"):
        edited(fill, "front end", "x[64]", "x[6400]")


@pytest.mark.parametrize("size", [3, 30])
@pytest.mark.parametrize("access", ["%b: i32 = get %v[%a]", "set %v[%a], 7\n  %b: i32 = get %v[2]"])
def test_a_component_out_of_range_is_an_error_as_it_is_in_the_debugger(size, access):
    text = f"kernel f(%a: i32) -> i32:\n  %v = slot i32[{size}]\n  {access}\n  return %b"
    kernel = ex.parse_ir(text)
    assert kernel(2) == ex.debug(kernel, 2).run().result
    assert isinstance(ex.debug(kernel, size).run().error, ex.BoundsError)
    with pytest.raises(ex.BoundsError, match=f"component {size} is out of range"):
        kernel(size)
