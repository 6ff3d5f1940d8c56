import gc
import operator
import os
import signal
import threading

import numpy as np
import pytest

import explorer as ex
from explorer.interpreter import LogicalTree
from explorer.ir import ArraySymbol, ops
from explorer.layouts.tree_layout import MemoryOrder
from tests.generated import generate
from tests.reference import Reference

KINDS = {ops.READ: "read", ops.WRITE: "write", ops.UPDATE: "atomic"}


@pytest.mark.parametrize("seed", range(int(os.environ.get("EXPLORER_SEEDS", 10))))
def test_traced_accesses_equal_the_interpreters(seed, monkeypatch):
    # A parallel loop may run in any order. Have the interpreter take the compiled code's.
    cells = LogicalTree.active_cells

    def in_memory_order(tree, site):
        return sorted(cells(tree, site), key=MemoryOrder(None, site).rank)

    monkeypatch.setattr(LogicalTree, "active_cells", in_memory_order)
    ex.init(fast_math=False)
    case, reference = generate(seed, failing=False), Reference()
    case.seed(*case.arguments())
    reference.run(case.seed, *case.arguments())
    target, arguments, expected = case.step.plan(*case.arguments()).target, case.arguments(), []

    def listen(op, operands):
        if op.kind in KINDS:
            symbol, component = op.attr.target, operands[0]
            index = tuple(operands[1 : 1 + symbol.ndim])
            if isinstance(symbol, ArraySymbol):
                before, active = arguments[2 + symbol.position][index], True
            else:
                binding = target.bound(symbol)[component]
                tree, site = reference.trees[target.layouts[binding.tree]], target.site(binding)
                cell = tuple(map(operator.sub, index, symbol.origin))
                before, active = tree.read(site, cell), tree.is_active(site, cell)
            name = None if isinstance(symbol, ArraySymbol) else site.label
            line = op.span.user_chain()[0].line
            expected.append((KINDS[op.kind], name, index, line, repr(float(before) + 0), active))

    reference.run(case.step, *arguments, listener=listen)
    trace = ex.trace(case.step, *case.arguments())
    layout = case.fields["total"]._leaf.storage.layout
    places = layout.tree.places
    events = [trace.log[step] for step in range(len(trace.accesses))]
    found = [
        (
            e.kind,
            e.field if e.field in places else None,
            e.index,
            e.line,
            repr(float(e.before) + 0),
            e.active,
        )
        for e in events
        if e.kind in KINDS.values()
    ]
    assert trace.error is None
    assert found == expected, case.source

    # The last value that the trace saw in each cell is the interpreter's, unless it was cleared.
    if not trace.counts["deactivate"]:
        tree = reference.trees[layout]
        for (name, index), event in {(e.field, e.index): e for e in events}.items():
            if name in places:
                cell = tuple(map(operator.sub, index, places[name].origin))
                np.testing.assert_equal(float(event.after), float(tree.read(places[name], cell)))


def test_addresses_are_those_that_the_kernel_uses():
    x, v = ex.field(ex.i16), ex.Vector.field(2, ex.f64)
    ex.root.dense(ex.j, 3).dense(ex.i, 4).place(x, v)
    array = np.zeros((4, 3), np.float32)[::-1]

    @ex.kernel
    def step(array: ex.types.ndarray()):
        for i, j in x:
            v[i, j][j % 2] = x[i, j]
            array[i, j] = ex.random()

    layout, rows = ex.layout(x), ex.trace(step, array).accesses
    ours = rows[rows["field"] != "array"]
    offsets = [layout.offset(row["field"], row["index"].tolist()) for row in ours]
    assert (ours["address"] - ours["address"][0]).tolist() == offsets
    for row in rows[rows["field"] == "array"]:
        assert row["address"] == array.ctypes.data + row["index"] @ array.strides
    assert (rows["iteration"] == rows["index"]).all() and not array.any()


def test_activation_says_which_line_and_what_it_cost():
    x, items = ex.field(ex.f32), ex.field(ex.i32)
    block = ex.root.pointer(ex.ij, 2)
    block.dense(ex.ij, 4).place(x, offset=(-4, 0))
    ex.root.dynamic(ex.i, 16, chunk_size=2).place(items)

    @ex.kernel
    def step():
        x[1, 5] = x[1, 6] + 1
        x[2, 5] = 2
        ex.deactivate(block, [1, 1])
        ex.deactivate(block, [0, 0])
        items[4] = 7

    trace = ex.trace(step)
    on, write, off = trace.history(x, (2, 5))
    assert (on.kind, on.cell, on.allocated) == ("activate", "x.parent(2)[1, 1]", 64)
    assert (write.line, off.line, off.allocated) == (on.line + 1, on.line + 2, -64)
    grown = trace.history(items, 2)[0]
    assert (grown.before, grown.after, grown.allocated) == (0, 5, 3 * (8 + 2 * 4))
    assert trace.counts == {"read": 1, "write": 3, "atomic": 0, "activate": 2, "deactivate": 1}
    ((first, reads),) = trace.inactive_reads
    assert (first.cell, reads) == ("x[1, 6]", 1)
    assert len(x.active_indices()) == 0


def test_history_tells_apart_fields_and_arrays_whatever_their_names():
    def made():
        x = ex.Vector.field(2, ex.i32, 4)
        x[0] = 0, 0  # Each gets a tree of its own, and so keeps the name `x`.
        return x

    one, two, unused = made(), made(), made()
    ndarray, array = ex.ndarray(ex.i32, 4), np.zeros(4, np.int32)

    @ex.kernel
    def write(given: ex.types.ndarray(), value: ex.i32):
        one[1], two[1] = (1, 2), (3, 4)
        given[1] = value

    trace = ex.trace(lambda: (write(ndarray, 5), write(array, 6)))
    found = [[event.after for event in trace.history(it, 1)] for it in (one, two, ndarray, array)]
    assert found == [[1, 2, 1, 2], [3, 4, 3, 4], [5], [6]]
    assert trace.history(two, 0) == [] != trace.history(two, 1)
    with pytest.raises(ex.ArgumentError, match="did not use this `x`"):
        trace.history(unused, 1)


@pytest.mark.filterwarnings("ignore:.*runs in order")
def test_findings_and_histories_show_as_tables():
    x, total = ex.field(ex.i32, 100, name="<b>x"), ex.field(ex.i32, ())
    sparse = ex.field(ex.i32)
    ex.root.pointer(ex.i, 100).place(sparse)

    @ex.kernel
    def step():
        for i in range(1, 100):
            x[i] = x[i - 1] + 1
            total[None] += 1 + sparse[i]

    def rows(value):
        assert "<table" in value._repr_html_() and "<b>x" not in value._repr_html_()
        return [" ".join(line.split()) for line in repr(value).splitlines()]

    trace = ex.trace(step)
    title, _, write, other, _ = rows(trace.races)
    assert title == "1 race" and other.startswith("against read i = 2 step:")
    assert write.startswith("<b>x[1] write i = 1 step:") and write.endswith("x[i - 1] + 1 98")
    assert rows(trace.inactive_reads)[2].endswith("99 sparse[1] i = 1")
    assert "0 → 3" in rows(trace.history(x, 3))[2]
    long = rows(trace.history(total))
    assert "99 accesses" in long[0] and "98 → 99" in long[-2] and len(long) < 50
    assert repr(ex.trace(ex.kernel("def idle(): pass")).races) == "No races"
    cut = ex.trace(step, limit=2)
    assert rows(cut.races) == rows(trace.races) and "The trace is cut" in repr(cut.history(x, 1))


def test_past_the_limit_counts_stay_exact():
    x = ex.field(ex.i32, 100_000)

    @ex.kernel
    def step():
        for i in x:
            x[i] = x[i] + i

    trace = ex.trace(lambda: (step(), step()), limit=70_001)
    assert trace.is_cut and len(trace.accesses) == 70_001 and "cut after 70,001" in repr(trace)
    assert trace.counts["read"] == trace.counts["write"] == 200_000
    assert trace.accesses["index"][:, 0].tolist() == [n // 2 for n in range(70_001)]
    assert "400,000 accesses" in ex.trace(lambda: (step(), step()), limit=0)._repr_html_()


def test_a_failure_keeps_the_trace_up_to_it():
    x = ex.field(ex.i64, 4)

    @ex.kernel
    def step():
        for i in x:
            x[i + 1] = ex.i64(2) ** 60 + i

    trace = ex.trace(step)
    assert isinstance(trace.error, ex.BoundsError) and "x[4]" in trace._repr_html_()
    assert trace.accesses["index"].ravel().tolist() == [1, 2, 3]
    assert trace.history(x, 2)[0].after == 2**60 + 1
    assert not x.to_numpy().any()


@pytest.mark.filterwarnings("ignore:.*runs in order")
def test_races_need_two_iterations_and_a_write():
    x, y, total, flag = (ex.field(ex.i32, 8, name=name) for name in ("x", "y", "total", "flag"))

    @ex.real_func
    def put(i: ex.i32):
        y[i // 2] = i

    @ex.kernel
    def safe():
        for i in x:
            for k in range(3):
                x[i] = x[i] + k
            total[0] += y[0]
        for i in x:
            y[7 - i] = x[7 - i]
        ex.loop_config(serialize=True)
        for i in range(7):
            x[i + 1] = x[i]

    @ex.kernel
    def racy():
        for i in range(7):
            x[i + 1] = x[i]
            put(i)
            flag[0] = 1

    @ex.kernel
    def shift(source: ex.types.ndarray(), target: ex.types.ndarray()):
        for i in source:
            target[i] = source[i]

    assert ex.trace(lambda: (safe(), safe())).races == []
    found = [(r.write.cell, r.other.kind, r.cells, r.harmless) for r in ex.trace(racy).races]
    assert found == [
        ("x[1]", "read", 6, False),
        ("y[0]", "write", 3, False),
        ("flag[0]", "write", 1, True),
    ]
    array = np.arange(5)
    assert ex.trace(shift, array[:-1], array[1:]).races[0].cells == 3
    assert ex.trace(shift, array, array).races == []


def test_an_update_races_with_another_iterations_read():
    h = ex.field(ex.f32, (8, 8))

    @ex.kernel
    def diffuse():
        for i, j in ex.ndrange((1, 7), (1, 7)):
            h[i, j] += 0.2 * (h[i - 1, j] - h[i, j])

    with pytest.warns(UserWarning, match="runs in order"):
        (race,) = ex.trace(diffuse).races
    assert (race.write.kind, race.other.kind, race.cells) == ("atomic", "read", 5 * 6)
    assert not race.harmless and "updates it" in repr(race)


def test_an_interrupt_inside_a_traced_kernel_changes_nothing():
    x = ex.field(ex.i32, 4)

    @ex.kernel
    def forever():
        while x[0] >= 0:
            x[1] = 1

    def step():
        # Python drops an interrupt that lands in a finalizer, so compile and collect beforehand.
        x[0] = -1
        forever()
        x[0] = 0
        gc.collect()
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        forever()

    with pytest.raises(KeyboardInterrupt):
        ex.trace(step, limit=10)
    assert not x.to_numpy().any()


def test_printing_happens_once_and_results_come_back(capsys):
    x = ex.field(ex.f32, ())

    @ex.kernel
    def step() -> ex.f32:
        print("x is", x[None])
        return x[None] + 2

    trace = ex.trace(lambda: print(step()))
    assert capsys.readouterr().out == "x is 0.000000\n2.0\n"
    assert trace.cache.time.median > 0 and "Measured" in repr(trace.cache)


def test_mistakes_are_named():
    x = ex.field(ex.f32, 4, name="<b>x")

    @ex.kernel
    def step():
        x[0] = 1

    for call, message in [
        (lambda: ex.trace(step()), "takes a kernel"),
        (lambda: ex.trace(lambda: None), "launched no kernel"),
        (lambda: ex.trace(step, limit=-1), "`limit`"),
        (lambda: ex.trace(step, cache=[(100, 3)]), "no whole number of sets"),
        (lambda: ex.trace(step, cache=[(1 << 60, 8)]), "at most"),
        (lambda: ex.trace(step, cache=(1024, 2)), "not a level"),
        (lambda: ex.trace(step).history("y", 0), "did not use `y`"),
        (lambda: ex.trace(step).history(x, (0, 0)), "1 axis"),
        (lambda: ex.trace(step).history(x, 4), "axis 0 runs from 0 to 3"),
        (lambda: ex.trace(step).history(3, 0), "takes a field, an array or a name"),
    ]:
        with pytest.raises(ex.ArgumentError, match=message):
            call()
    assert "<b>x" not in ex.trace(step)._repr_html_()
    assert "0 accesses" in repr(ex.trace(ex.kernel("def idle(): pass")))
