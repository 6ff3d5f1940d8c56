"""Random trees with random kernels on them.

The kernels have no races, and use only arithmetic that is exact, so any correct way of running one
gives the same bits. The fields, which all have one shape, play fixed parts in a parallel loop:
`a` is only read, `b` and `v` are written at the loop's own index, and `sums` and `total` only gain.

A `carried` case drops those parts: its iterations read and write each other's cells, and its arrays
may overlap, so it has one right answer only on one thread.
"""

import random
from typing import NamedTuple

import numpy as np

import explorer as ex
from explorer.language.source import run_text

INTEGERS = ["i32", "i32", "i32", "i8", "u8", "i16", "u16", "u32", "i64", "u64"]
FLOATS = ["f32", "f32", "f32", "f64", "f16"]
EXTENTS = [[1], [5], [8], [16], [37], [64], [2, 8], [3, 8], [3, 5], [2, 16], [8, 2], [2, 2, 8]]


class Case(NamedTuple):
    """Call `seed`, then `step`, each with `arguments()`. Building it froze the fields."""

    source: str
    fields: dict
    seed: object
    step: object
    shape: tuple
    array_style: str

    def arguments(self):
        """New arguments: an integer, a float, an array to read and one to write."""
        size = int(np.prod(self.shape))
        given = (np.arange(2 * size, dtype=np.float32) * 0.37 - 3).reshape(*self.shape, 2)
        if self.array_style == "shifted":
            flat = given.reshape(-1)
            return 3, 1.5, flat[:size].reshape(self.shape), flat[1 : size + 1].reshape(self.shape)
        if self.array_style == "mirrored":
            return 3, 1.5, given[..., ::-1, 0], given[..., 0]
        if self.array_style == "strided":
            return 3, 1.5, given[::-1, ..., 0], np.zeros(self.shape[::-1], np.float32).T
        given = given[..., 0].copy()
        return 3, 1.5, given, given if self.array_style == "aliased" else np.zeros_like(given)


def generate(seed, sparse=None, failing=None, carried=False, not_finite=False):
    """A case. `failing` allows bad indices and divisors, and `not_finite` courts NaNs."""
    rng = random.Random(seed)
    sparse = rng.random() < 0.4 if sparse is None else sparse
    failing = rng.random() < 0.15 if failing is None else failing
    writer = _Writer(rng, sparse, failing, carried)
    writer.not_finite = not_finite
    source = writer.program()
    names = {"ex": ex}
    run_text(source, names)
    fields = {name: names[name] for name in ("a", "b", "v", "sums", "total")}
    fields["total"][None]
    style = rng.choice(["plain", "plain", "strided", "aliased", *["shifted", "mirrored"] * carried])
    return Case(source, fields, names["seed"], names["step"], writer.shape, style)


class _Writer:
    not_finite = False

    def __init__(self, rng, sparse, failing, carried):
        self.rng, self.sparse, self.failing, self.carried = rng, sparse, failing, carried
        rank = rng.choice([1, 1, 2, 2, 3])
        small = [[1], [2], [3], [2, 2]]
        self.splits = [rng.choice(small) for _ in range(rank - 1)] + [rng.choice(EXTENTS)]
        self.shape = tuple(int(np.prod(split)) for split in self.splits)
        self.axes = "ijk"[:rank]
        self.origin = [rng.randint(-3, 3) if rng.random() < 0.2 else 0 for _ in self.shape]
        self.types = {
            "a": rng.choice(INTEGERS + FLOATS * 2),
            "b": rng.choice(INTEGERS + FLOATS * 2),
        }
        self.types |= {"v": "f32", "sums": rng.choice(INTEGERS), "total": "i32"}
        self.nodes = []
        self.lines = []
        self.variables = []
        self.count = 0

    # Trees

    def branch(self, fields):
        rng, parent, left = self.rng, "ex.root", [list(split) for split in self.splits]
        as_list = self.sparse and rng.random() < 0.25
        if rng.random() < 0.3 or as_list:
            left[-1] = [self.shape[-1]]
        while any(left):
            open_axes = [n for n, split in enumerate(left) if split]
            chosen = [n for n in open_axes if rng.random() < 0.7] or open_axes[:1]
            rng.shuffle(chosen)
            kind = rng.choice(["dense", "pointer", "bitmasked"]) if self.sparse else "dense"
            chunk = ""
            if as_list and len(left) - 1 in chosen:
                kind, chosen, chunk = "dynamic", [len(left) - 1], f", {rng.choice([3, 8, 64])}"
            axes = ", ".join(map(str, chosen))
            name = f"node{len(self.nodes)}"
            extents = [left[n].pop(0) for n in chosen]
            self.lines.append(f"{name} = {parent}.{kind}(ex.axes({axes}), {extents}{chunk})")
            self.nodes.append((name, kind, fields))
            parent = name
        self.lines.append(f"{parent}.place({', '.join(fields)}, offset={self.origin})")

    def tree(self):
        for name, type in self.types.items():
            kind = "Vector.field(3, " if name == "v" else "field("
            shape = ", shape=()" if name == "total" else ""
            self.lines.append(f"{name} = ex.{kind}ex.{type}{shape})")
        # What is written must not activate cells of `a`, whose activity the kernels read.
        components = [f"v.get_scalar_field({n})" for n in range(3)]
        groups = [[["b", "v"]], [["b"], ["v"]], [["b"], *([each] for each in components)]]
        for fields in [["a"], ["sums"], *self.rng.choice(groups)]:
            self.branch(fields)

    # Expressions

    def own(self):
        return ", ".join(self.axes)

    def from_zero(self):
        return ", ".join(f"{a} - {low}" for a, low in zip(self.axes, self.origin, strict=True))

    def other(self, depth):
        rng, entries = self.rng, []
        for axis, low, size in zip(self.axes, self.origin, self.shape, strict=True):
            near = f"{axis} + {rng.randint(-2, 2)}"
            options = [
                axis,
                f"ex.max({low}, ex.min({near}, {low + size - 1}))",
                f"({near}) % {size} + {low}",
                f"({axis} - {low}) // 2 + {low}",
                f"{2 * low + size - 1} - {axis}",
                f"ex.cast({self.integer(depth - 1)}, ex.i32) % {size} + {low}",
                str(low + rng.randrange(size)),
            ]
            entries.append(near if self.failing and rng.random() < 0.2 else rng.choice(options))
        return ", ".join(entries)

    def leaf(self, family, depth):
        rng = self.rng
        is_float = family is FLOATS
        options = [name for name, type in self.variables if type in family] * 2
        options += (
            ["x", "given[OWN]", "v[IDX].y", "0.75", "-2.5"] if is_float else [*self.axes, "n", "7"]
        )
        options += ["b[IDX]"] * (self.types["b"] in family)
        if self.types["a"] in family:
            options += ["a[IDX]", f"a[{self.other(depth)}]" if depth > 0 else "a[IDX]"]
        text = rng.choice(options).replace("IDX", self.own()).replace("OWN", self.from_zero())
        return f"ex.cast({text}, ex.{family[0]})" if text[0] in "-07" else text

    def integer(self, depth):
        rng = self.rng
        if depth <= 0 or rng.random() < 0.15:
            return self.leaf(INTEGERS, depth)

        def one():
            return self.integer(depth - 1)

        def divisor():
            return one() if self.failing and rng.random() < 0.3 else f"({one()} | 1)"

        return rng.choice(
            [
                lambda: f"({one()} {rng.choice('+-*+-&|^')} {one()})",
                lambda: f"({one()} {rng.choice(['+', '*', '<<', '>>'])} {rng.randint(0, 9)})",
                lambda: f"({one()} {rng.choice(['//', '%'])} {rng.choice([2, 3, 4, 8, 10, -3])})",
                lambda: f"({one()} {rng.choice(['//', '%', '<<', '>>'])} {divisor()})",
                lambda: f"ex.{rng.choice(['raw_div', 'raw_mod'])}({one()}, {divisor()})",
                lambda: f"{rng.choice(['min', 'max'])}({one()}, {one()})",
                lambda: (
                    f"{rng.choice(['abs', '-', '~', 'ex.math.popcnt', 'ex.math.clz'])}({one()})"
                ),
                lambda: f"ex.cast({self.number(depth - 1)}, ex.{rng.choice(INTEGERS)})",
                lambda: f"({one()} if {self.condition(depth - 1)} else {one()})",
                lambda: f"({self.condition(depth - 1)} + {one()})",
                lambda: f"ex.Vector([{one()}, {one()}, 5])[{one()} & 1]",
                lambda: f"ex.Vector([{one()}, 1, 2, 3, {one()}])[({one()} & 1) + 3]",
                lambda: f"ex.random(ex.{rng.choice(INTEGERS)})",
            ]
        )()

    def real(self, depth):
        rng = self.rng
        if self.not_finite and depth > 0 and rng.random() < 0.4:
            one, turn = self.real(depth - 1), f"({self.axes[-1]} - {rng.randrange(self.shape[-1])})"
            return rng.choice(
                [f"({one} / {turn})", f"ex.sqrt({one} - {turn})", f"({one} * 1e37 * {turn})"]
            )
        if depth <= 0 or rng.random() < 0.15:
            return self.leaf(FLOATS, depth)

        def one():
            return self.real(depth - 1)

        return rng.choice(
            [
                lambda: f"({one()} {rng.choice('+-*/')} {self.number(depth - 1)})",
                lambda: f"({one()} {rng.choice('+-*')} {one()})",
                # Which zero is the smaller is not defined.
                lambda: f"({rng.choice(['min', 'max'])}({one()}, {one()}) + 0.0)",
                lambda: f"ex.{rng.choice(['abs', 'floor', 'ceil', 'round', 'sqrt'])}({one()})",
                lambda: f"ex.cast({self.number(depth - 1)}, ex.{rng.choice(FLOATS)})",
                lambda: f"ex.select({self.condition(depth - 1)}, {one()}, {one()})",
                lambda: f"halved({one()}, {self.integer(depth - 1)})",
                lambda: f"v[{self.own()}][{self.integer(depth - 1)} & 1]",
                lambda: f"({one()} + ex.random())",
                lambda: f"poked({one()}, {self.integer(depth - 1)} & 1)",
            ]
        )()

    def number(self, depth):
        return self.rng.choice([self.integer, self.real])(depth)

    def condition(self, depth):
        rng = self.rng
        comparison = rng.choice(["<", "<=", ">", ">=", "==", "!="])
        if depth > 0 and rng.random() < 0.3:
            join = rng.choice(["and", "or", "and not"])
            return f"({self.condition(depth - 1)} {join} {self.condition(depth - 1)})"
        if rng.random() < 0.3:
            return f"({rng.choice(self.axes)} {comparison} {rng.randint(0, self.shape[-1])})"
        return f"({self.number(depth)} {comparison} {self.number(depth)})"

    # Statements

    def fresh(self):
        self.count += 1
        return f"t{self.count}"

    def block(self, indent, depth, in_loop=False):
        known = len(self.variables)
        for _ in range(self.rng.randint(1, 3)):
            self.statement(indent, depth, in_loop)
        del self.variables[known:]

    def statement(self, indent, depth, in_loop):
        rng, own = self.rng, self.own()

        def line(text, extra=0):
            self.lines.append("    " * (indent + extra) + text)

        kinds = ["new", "new", "set", "write", "write", "vector", "array", "scatter", "reduce"]
        kinds += ["if", "if", "for", "while", "stencil", "row"] * (depth > 0) + ["exit"]
        kind = rng.choice(kinds + ["carried"] * 12 * self.carried)
        if kind == "carried":
            self.carried_statement(line)
        elif kind == "new" or (kind == "set" and not self.variables):
            name, type = self.fresh(), rng.choice(INTEGERS + FLOATS * 2)
            line(f"{name}: ex.{type} = {self.number(2)}")
            self.variables.append((name, type))
        elif kind == "set":
            line(
                f"{rng.choice(self.variables)[0]} {rng.choice(['=', '+=', '*='])} {self.number(2)}"
            )
        elif kind == "write":
            line(f"b[{own}] {rng.choice(['=', '=', '+=', '-='])} {self.number(3)}")
        elif kind == "vector":
            part = rng.choice(["", ".z", ".xy", f"[{self.integer(1)} & 1]"])
            value = self.real(2)
            if not part:
                value = rng.choice(
                    [f"v[{own}] * {value} - x", f"v[{own}].zxy + [x, 1, {value}]", value]
                )
            line(f"v[{own}]{part} {rng.choice(['=', '+='])} {value}")
        elif kind == "array":
            line(f"made[{self.from_zero()}] {rng.choice(['=', '+='])} {self.real(2)}")
        elif kind == "scatter":
            line(f"sums[{self.other(1)}] += {self.integer(2)}")
        elif kind == "reduce":
            value = self.integer(2)
            line(rng.choice([f"total[None] += {value}", f"ex.atomic_max(result, {value})"]))
        elif kind == "exit":
            line(f"if {self.condition(1)}:")
            line(rng.choice(["continue", "break"]) if in_loop else "continue", 1)
        elif kind == "row":
            name, first, low = self.fresh(), self.axes[:-1], self.origin[-1]
            combine = rng.choice(["{} + {}", "max({}, {})", "{} * 3 + {}", "{} + n + {}"])
            term = f"ex.cast(a[{', '.join([*first, f'{name}_k'])}], ex.i32)"
            line(f"{name} = {self.axes[-1]}")
            line(f"for {name}_k in range({low}, {low + self.shape[-1] + self.failing}):")
            line(f"{name} = {combine.format(name, term)}", 1)
            line(f"sums[{', '.join([*first, str(low)])}] += {name}")
        elif kind == "stencil":
            limits = zip(self.axes, self.origin, self.shape, strict=True)
            inside = " and ".join(f"{low} < {a} < {low + n - 1}" for a, low, n in limits if n > 2)
            steps = [
                f"{a} + {rng.randint(-1, 1) * (n > 2)}"
                for a, n in zip(self.axes, self.shape, strict=True)
            ]
            line(f"if {inside or 'n > 0'}:")
            line(f"b[{own}] = a[{', '.join(steps)}] + {self.number(1)}", 1)
        elif kind == "if":
            line(f"if {self.condition(2)}:")
            self.block(indent + 1, depth - 1, in_loop)
            if rng.random() < 0.5:
                line("else:")
                self.block(indent + 1, depth - 1, in_loop)
        else:
            name = self.fresh()
            end = rng.choice(["3", "n", f"ex.cast({self.integer(1)}, ex.i32) & 3"])
            if kind == "for":
                line(f"for {name} in range({end}):")
            else:
                line(f"{name} = 0")
                line(f"while {name} < ({end}):")
                line(f"{name} += 1", 1)
            line(f"{name}_copy = {name}", 1)
            self.variables.append((f"{name}_copy", "i32"))
            self.block(indent + 1, depth - 1, True)
            self.variables.pop()

    def carried_statement(self, line):
        """A statement that may meet another iteration's, or that only looks as if it might."""
        rng, own, other = self.rng, self.own(), self.other(1)
        last, low, size = self.axes[-1], self.origin[-1], self.shape[-1]

        def beside(step):
            return ", ".join([*self.axes[:-1], f"{last} + {step}"])

        def from_zero(index):
            return f"ex.Vector([{index}]) - ex.Vector({self.origin})"

        step, modulus = rng.choice([-3, -2, -1, -1, 1, 1, 2, 4]), rng.choice([2, 2, 3])
        inside = f"{low} <= {last} + {step} < {low + size}"
        colour = f"({' + '.join(self.axes)}) % {modulus} {rng.choice(['==', '==', '!='])} n - 2"
        half = ", ".join([*self.axes[:-1], f"2 * {last} - {low} + {{}}"])
        line(
            rng.choice(
                [
                    f"b[{own}] = b[{other}] + {self.integer(1)}",
                    f"b[{other}] = {self.number(1)}",
                    f"b[{other}] = 7",
                    f"v[{own}].{rng.choice('xy')} = v[{other}].{rng.choice('xyz')} + 1",
                    f"v[{other}][{self.integer(1)} & 1] = {self.real(1)}",
                    f"if {inside}: b[{own}] {rng.choice(['=', '+='])} b[{beside(step)}] + 1",
                    f"if {inside} and {self.condition(1)}: b[{beside(step)}] = b[{own}] + 1",
                    f"if {inside} and {colour}: b[{own}] = b[{beside(step)}] + 1",
                    f"if 2 * ({last} - {low}) + 2 < {size}: "
                    f"b[{half.format(0)}] = b[{half.format(rng.choice([1, 2]))}] + 1",
                    f"b[{own}] = ex.atomic_add(sums[{other}], 1)",
                    f"b[{own}] = ex.atomic_add(total[None], {self.integer(1)})",
                    f"sums[{own}] += sums[{other}]",
                    f"sums[{other}] *= 3",
                    f"b[{own}] = total[None]",
                    f"total[None] = total[None] * 3 + {last}",
                    f"result = result * 3 + ex.cast({self.integer(1)}, ex.i32)",
                    f"made[{self.from_zero()}] = given[{from_zero(other)}] + 1",
                    f"made[{from_zero(other)}] = made[{self.from_zero()}] + 1",
                ]
            )
        )

    def loop_head(self, over_field):
        ranges = ", ".join(
            f"({low}, {low + n})" for low, n in zip(self.origin, self.shape, strict=True)
        )
        return f"    for {self.own()} in {over_field or f'ex.ndrange({ranges})'}:"

    def node_loop(self):
        """Switch off some cells of a sparse node, or use its lists."""
        name, kind, _ = self.rng.choice(self.nodes)
        if kind == "dense":
            return
        self.lines.append(f"    for I in ex.grouped({name}):")
        if kind == "dynamic":
            self.lines.append(f"        total[None] += ex.length({name}, I)")
            self.lines.append(f"    for I in ex.grouped({name}):")
        self.lines.append(f"        if I.sum() % {self.rng.randint(2, 5)} == 1:")
        self.lines.append(f"            ex.deactivate({name}, I)")

    def program(self):
        rng, own = self.rng, self.own()
        self.tree()
        head = "(n: ex.i32, x: ex.f32, given: ex.types.ndarray(), made: ex.types.ndarray())"
        mixed = " + ".join(f"{a} * {3 + 4 * n}" for n, a in enumerate(self.axes))
        self.lines += [
            "@ex.func",
            "def poked(value, where):",
            "    short, long = ex.Vector([1.0, 2.0, 3.0]), ex.Vector.zero(ex.f32, 6)",
            "    if value > 0:",
            "        short[where + 1] += value",
            "    if ex.static(LONG):",
            "        long[where + 2] = value",
            "    return short[1] - 2 * short[2] + long[3]",
            f"LONG = {rng.random() < 0.3}",
            "@ex.func",
            "def halved(value, times):",
            "    for _ in range(ex.cast(times, ex.i32) & 3):",
            "        value *= 0.5",
            "    return value",
            "@ex.kernel",
            f"def seed{head}:",
            self.loop_head(None),
            f"        if ({mixed}) % 11 < {rng.choice([3, 7, 11])}:",
            f"            a[{own}] = ({mixed}) * 1.75 - 9",
            f"        if ({mixed}) % 7 < {rng.choice([2, 7])}:",
            f"            b[{own}], v[{own}] = {mixed}, [{self.axes[0]}, x, -1]",
            "@ex.kernel",
            f"def step{head} -> ex.i32:",
            "    result = -5",
        ]
        for _ in range(rng.randint(1, 2)):
            self.lines.append(self.loop_head(rng.choice(["a", "b", "v", "sums", None])))
            for _ in range(rng.randint(1, 3)):
                self.statement(2, 2, False)
            self.variables.clear()
            if self.sparse and rng.random() < 0.5:
                self.node_loop()
        return "\n".join([*self.lines, "    return result\n"])
