"""Dataclasses that derive from others. Taichi has none, so Python's own are the model."""

import copy
import dataclasses
import pickle
from typing import ClassVar

import pytest

import explorer as ex


@ex.dataclass
class Body:
    mass: float
    at: ex.math.vec2
    GRAVITY: ClassVar[float] = 10.0

    @ex.pyfunc
    def load(self):
        return self.mass

    @ex.pyfunc
    def weight(self):
        return self.load() * self.GRAVITY

    @ex.func
    def fatten(self, by):
        self.mass += by

    @classmethod
    def of_unit_mass(cls):
        return cls(1)

    @staticmethod
    def double(a):
        return 2 * a

    @property
    def grams(self):
        return 1000 * self.mass

    @grams.setter
    def grams(self, value):
        self.mass = value / 1000

    def report(self):
        return ["body"]


@ex.dataclass
class Truck(Body):
    cargo: float

    @ex.pyfunc
    def load(self):
        return Body.load(self) + self.cargo

    def report(self):
        return [*super().report(), "truck"]


def test_inherited_members_come_first():
    assert Truck(1, [2, 3], 4).to_dict() == {"mass": 1, "at": [2, 3], "cargo": 4}
    assert list(Truck.field(shape=1).keys) == ["mass", "at", "cargo"]
    assert list(Body.members) == ["mass", "at"]


def test_members_are_in_the_order_of_pythons_dataclasses():
    def family(decorate):
        @decorate
        class Root:
            a: int
            b: int

        @decorate
        class Left(Root):
            c: int

        @decorate
        class Right(Root):
            d: int

        class Plain(Right):
            ignored: int

        @decorate
        class Both(Plain, Left):
            e: int
            a: float

        return Left, Both

    for ours, pythons in zip(family(ex.dataclass), family(dataclasses.dataclass), strict=True):
        scalars = {int: ex.i32, float: ex.f32}
        expected = [(each.name, scalars[each.type]) for each in dataclasses.fields(pythons)]
        assert list(ours.members.items()) == expected


def test_an_inherited_func_calls_the_override():
    trucks = Truck.field(shape=4)

    @ex.func
    def weight_of(body: Body):
        return body.weight()

    @ex.kernel
    def run(truck: Truck) -> tuple[float, float, Truck]:
        for i in trucks:
            trucks[i] = Truck(mass=i, cargo=2)
            trucks[i].fatten(1)
        return weight_of(truck), weight_of(Body(1)), trucks[3]

    of_truck, of_body, last = run(Truck(mass=1, cargo=2))
    assert (of_truck, of_body, last.weight(), trucks[0].weight()) == (30, 10, 60, 30)


def test_super_reaches_the_same_struct_in_a_kernel():
    @ex.dataclass
    class Tanker(Truck):
        @ex.func
        def fatten(self, by):
            super().fatten(2 * by)

    @ex.kernel
    def run() -> float:
        tanker = Tanker(mass=1, cargo=2)
        tanker.fatten(3)
        return tanker.load()

    assert run() == 9


def test_every_kind_of_method_is_inherited():
    truck = Truck.of_unit_mass()
    truck.grams = 2000
    assert (truck.mass, truck.grams, truck.double(1), Truck.double(2)) == (2, 2000, 2, 4)
    assert truck.report() == ["body", "truck"]
    assert isinstance(truck, Truck) and isinstance(truck, Body) and not isinstance(Body(), Truck)

    @ex.kernel
    def run() -> float:
        truck = Truck.of_unit_mass()
        return truck.grams + truck.double(truck.GRAVITY)

    assert run() == 1020


def test_a_class_can_derive_from_a_struct_type_and_define_operators():
    @ex.dataclass
    class Tally(ex.types.struct(total=float)):
        count: int

        @ex.pyfunc
        def __add__(self, other):
            return Tally(self.total + other.total, self.count + other.count)

    @ex.kernel
    def twice(a: Tally) -> Tally:
        return a + a

    assert twice(Tally(1, 2) + Tally(3, 4)).to_dict() == {"total": 8, "count": 12}


@pytest.mark.parametrize(
    "again", [copy.copy, copy.deepcopy, lambda v: pickle.loads(pickle.dumps(v))]
)
def test_a_copy_keeps_its_type(again):
    truck = again(Truck(mass=1, cargo=2))
    assert isinstance(truck, Body) and truck.weight() == 30
    assert again(ex.types.struct(u=ex.math.uvec2)(3)).to_dict() == {"u": [3, 3]}


def test_a_derived_struct_is_never_cut_down_to_its_base():
    bodies = Body.field(shape=1)
    with pytest.raises(ex.ArgumentError, match="mass, at, not a struct with mass, at, cargo"):
        bodies[0] = Truck()


def test_an_inherited_member_cannot_be_given_a_default():
    with pytest.raises(ex.KernelSyntaxError, match="member `mass` of `Heavy`"):

        @ex.dataclass
        class Heavy(Body):
            mass = 5.0


def test_a_change_to_an_inherited_constant_or_func_reaches_kernels():
    class Rules:
        RATE = 2

        @ex.func
        def cost(self):
            return self.RATE * self.n

        def in_python(self):
            return self.RATE

    @ex.dataclass
    class Order(Rules):
        n: int

    orders = Order.field(shape=())
    orders[None].n = 1

    @ex.kernel
    def of_element() -> int:
        return orders[None].cost()

    @ex.kernel
    def of_argument(order: Order) -> int:
        return order.in_python()

    @ex.kernel
    def of_type() -> int:
        return Order.RATE

    def results():
        return of_element(), of_argument(Order(1)), of_type()

    assert results() == (2, 2, 2)
    Rules.RATE = 3
    assert results() == (3, 3, 3)
    Order.RATE = 4
    assert results() == (4, 4, 4)
    Rules.cost = ex.func("def cost(self): return 5")
    assert results() == (5, 4, 4)
