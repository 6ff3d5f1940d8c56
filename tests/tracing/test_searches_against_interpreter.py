"""`check` on random kernels, beside plain searches of all that the interpreter does."""

import itertools
import math
import os
from collections import defaultdict

import pytest

import explorer as ex
from explorer.interpreter import Interpreter, LogicalTree
from explorer.interpreter.frames import has_own_streams
from explorer.ir import ArraySymbol, ops
from explorer.ir.arithmetic import fit
from explorer.layouts.tree_layout import MemoryOrder
from explorer.tracing import access_recorder
from tests.generated import generate
from tests.reference import Reference

KINDS = {ops.READ: "read", ops.WRITE: "write", ops.UPDATE: "atomic"}
SEEDS = range(int(os.environ.get("EXPLORER_SEEDS", 12)))
pytestmark = pytest.mark.filterwarnings("ignore:.*runs in order")


class Made(float):
    """A NaN or an infinity that knows its `origin`: the op that made it, and its operands."""

    def __new__(cls, value, origin):
        made = super().__new__(cls, value)
        made.origin = origin
        return made


class Watching(Interpreter):
    """Lists each access of a parallel loop, each number that is made, and each that is stored."""

    ran = None, None  # The latest op and its operands' numbers, until its result is followed.

    def __init__(self, *given):
        super().__init__(*given)
        self.listener = self.note
        self.accesses, self.made, self.stored = [], [], []
        self.loops = 0

    @property
    def values(self):
        return self.frame.values

    @property
    def turn(self):
        loops = [each for each in self.frame.chain() if each.owner and has_own_streams(each.owner)]
        return tuple(entry for each in loops[::-1] for entry in self.look_up(each.region.params))

    def note(self, op, operands):
        if op.kind in KINDS and self.turn:
            symbol = op.attr.target
            index = tuple(operands[1 : 1 + symbol.ndim])
            if isinstance(symbol, ArraySymbol):
                array = self.data.arrays[symbol.position]
                cell = element = array.ctypes.data + sum(map(int.__mul__, index, array.strides))
            else:
                cell, element = (symbol.name, operands[0], index), index
            party = op.span.user_chain()[0].line, KINDS[op.kind], symbol.name
            self.accesses.append((self.loops, cell, element, self.turn, party, op.attr.combine))

    def step(self):
        op = self.op
        self.loops += has_own_streams(op) and not self.turn
        self.ran = op, self.look_up(op.operands)
        super().step()
        self.follow()

    def settle(self):
        self.follow()  # Before a region's last result is handed on.
        super().settle()

    def follow(self):
        (op, given), self.ran = self.ran, (None, None)
        if op and op.kind.evaluate and op.kind not in (ops.SELECT, ops.BITCAST):
            self.values[op.result] = self.followed(op, self.values[op.result], given)
        elif op and op.kind is ops.SELECT:
            self.values[op.result] = given[1 if given[0] else 2]
        elif op and op.kind in KINDS:
            self.after_access(op, given)

    def followed(self, op, result, given):
        if math.isfinite(result):
            return result
        if all(map(math.isfinite, given)):
            self.made.append((op.span, [float(each) for each in given], float(result)))
            return Made(result, self.made[-1])
        origins = [each.origin for each in given if isinstance(each, Made)]
        return Made(result, origins[0]) if origins else float(result)

    def after_access(self, op, given):
        value = given[-1]
        if op.results and isinstance(self.values[op.result], float):
            self.values[op.result] = float(self.values[op.result])  # Memory keeps no origins.
        if op.kind is ops.UPDATE:
            old, type = self.values[op.result], op.result.type
            new = fit(ops.TABLE[op.attr.combine].evaluate(type, type, old, value), type)
            value = self.followed(op, new, [old, value])
        if op.kind is not ops.READ and isinstance(value, Made):
            self.stored.append((value.origin, tuple(given[1 : 1 + op.attr.target.ndim])))


def brute_force_races(accesses):
    by_cell, found = defaultdict(set), defaultdict(set)
    for loop, cell, *rest in accesses:
        by_cell[loop, cell].add(tuple(rest))
    for touches in by_cell.values():
        for (element, turn, one, how), (_, other_turn, other, other_how) in itertools.combinations(
            touches, 2
        ):
            commute = how and other_how and {how, other_how} in ({how}, {"add", "sub"})
            if turn != other_turn and not commute and {one[1], other[1]} != {"read"}:
                found[frozenset([(*one, how), (*other, other_how)])].add(element)
    return sorted((sorted({p[:2] for p in pair}), len(cells)) for pair, cells in found.items())


@pytest.fixture
def both(monkeypatch):
    """Runs a case's step through the interpreter, and through `check`."""
    cells = LogicalTree.active_cells
    monkeypatch.setattr(
        LogicalTree,
        "active_cells",
        lambda tree, site: sorted(cells(tree, site), key=MemoryOrder(None, site).rank),
    )
    monkeypatch.setattr(access_recorder, "_BATCH", 37)  # So that much happens between batches.

    def run(seed, carried):
        ex.init(fast_math=False, cpu_max_num_threads=1)
        case, reference = (
            generate(seed, failing=False, carried=carried, not_finite=not carried),
            Reference(),
        )
        case.seed(*case.arguments())
        reference.run(case.seed, *case.arguments())
        reference.run(case.step, *case.arguments(), kind=Watching)
        return reference.interpreter, ex.check(case.step, *case.arguments()), case.source

    return run


@pytest.mark.parametrize("seed", SEEDS)
def test_races_equal_a_brute_force_search(both, seed):
    interpreter, found, source = both(seed, carried=True)
    pairs = [({(e.line, e.kind) for e in (race.write, race.other)}, race) for race in found.races]
    expected = brute_force_races(interpreter.accesses)
    assert sorted((sorted(pair), race.cells) for pair, race in pairs) == expected, source
    for race in found.races:
        assert race.write.iteration != race.other.iteration and race.write.kind != "read"
        assert race.write.index == race.other.index or race.write.address == race.other.address


@pytest.mark.parametrize("seed", SEEDS)
def test_the_first_nan_is_the_interpreters(both, seed):
    # The first case from here on in which the interpreter does make one.
    cases = (both(1000 + 50 * seed + n, carried=False) for n in range(50))
    interpreter, found, source = next(case for case in cases if case[0].made or case[1].first_nan)

    def facts(number):
        return number and repr((number.span, list(map(float, number.operands)), number.value))

    assert facts(found.first_nan) == next(map(repr, interpreter.made), None), source
    stored = found.first_stored_nan
    landed = stored and (facts(stored), stored.landing.index)
    assert landed == next(((repr(made), at) for made, at in interpreter.stored), None), source
    cells = (at for made, at in interpreter.stored if made is interpreter.made[0])
    assert (found.first_nan.landing and found.first_nan.landing.index) == next(cells, None)
