"""Random stencils, scatters and walks along lists, on random sparse trees with holes in them.

Each program has kernels `seed` and `step`. Their numbers are small and whole, so sums are exact in
any order. A `serial` step may read what it writes, and stops exactly where it fails.
"""

import itertools
import math
import random
from typing import NamedTuple

import explorer as ex
from explorer.language.source import run_text


class Case(NamedTuple):
    source: str
    fields: list
    seed: object
    step: object
    serial: bool


def generate(style, seed):
    """A case of one style: "stencil", "scatter" or "lists"."""
    writer = _Writer(random.Random(seed))
    getattr(writer, style)()
    source, names = "\n".join(writer.lines) + "\n", {"ex": ex}
    run_text(source, names)
    fields = [names[name] for name in writer.fields]
    fields[0].to_numpy()  # This freezes the tree.
    return Case(source, fields, names["seed"], names["step"], writer.serial)


class _Writer:
    def __init__(self, rng):
        self.rng, self.lines, self.fields = rng, [], []
        self.masked = []  # Fields whose activity has one right answer during the step.
        self.serial, self.failing = rng.random() < 0.4, rng.random() < 0.3
        self.rank = rng.choice([1, 2, 2, 3])
        self.axes = "ijk"[: self.rank]
        self.own = ", ".join(self.axes)
        self.origin = [rng.randint(-5, 5) * (rng.random() < 0.4) for _ in self.axes]

    def add(self, *lines):
        self.lines += lines

    def declare(self, **kinds):
        for name, kind in kinds.items():
            self.add(f"{name} = ex.{kind}")
            self.fields.append(name)

    def loop(self, header):
        self.add("@ex.kernel", "def step():", f"    ex.loop_config(serialize={self.serial})")
        self.add(f"    for {header}:")

    def choose_blocks(self, sides):
        rng = self.rng
        self.block = [rng.choice(sides if self.rank < 3 else sides[:3]) for _ in self.axes]
        self.block[-1] = rng.choice(sides)
        self.count = [rng.choice([2, 3, 4] if self.rank < 3 else [2]) for _ in self.axes]
        self.shape = [n * size for n, size in zip(self.count, self.block, strict=True)]

    def blocks(self, name, *kinds):
        """The nodes above the blocks: one level, or two."""
        rng, axes = self.rng, f"ex.{self.axes}"
        if rng.random() < 0.6:
            self.add(f"{name} = ex.root.{rng.choice(kinds)}({axes}, {self.count})")
            return
        outer = [rng.choice([d for d in (1, 2, 3) if n % d == 0]) for n in self.count]
        inner = [n // d for n, d in zip(self.count, outer, strict=True)]
        top = f"ex.root.{rng.choice(['dense', 'pointer', 'bitmasked'])}({axes}, {outer})"
        self.add(f"{name} = {top}.{rng.choice(kinds)}({axes}, {inner})")

    def leaf(self, parent, fields, origin=None):
        rng, axes = self.rng, f"ex.{self.axes}"
        node = f"{rng.choice(['dense', 'dense', 'bitmasked'])}({axes}, {self.block})"
        if rng.random() < 0.15 and self.block[-1] % 2 == 0:
            node = f"dense({axes}, {[*self.block[:-1], self.block[-1] // 2]})"
            node += f".dense(ex.{self.axes[-1]}, 2)"
        if node.startswith("bitmasked") and (self.serial or fields == "u"):
            self.masked.append(fields[0])
        self.add(f"{parent}.{node}.place({fields}, offset={origin or self.origin})")

    def seed_with_holes(self, *statements):
        rows = list(zip(self.axes, self.origin, self.shape, self.block, strict=True))
        ranges = ", ".join(f"({low}, {low + size})" for _, low, size, _ in rows)
        block = " + ".join(f"({a} - {low}) // {n} * {n + 2}" for a, low, _, n in rows)
        self.add("@ex.kernel", "def seed():", f"    for {self.own} in ex.ndrange({ranges}):")
        self.add(
            f"        n = ({' + '.join(f'{a} * {3 + 4 * n}' for n, a in enumerate(self.axes))})"
        )
        self.add(f"        if ({block} + {self.rng.randrange(7)}) % 7 > 1 and n % 5:")
        self.add(*(f"            {statement}" for statement in statements))

    # Stencils

    def neighbour(self, origin):
        """An index near the loop's own, and the test that it needs to be in bounds."""
        rng, entries, tests = self.rng, [], ["True"]
        moved = rng.sample(self.axes, rng.choice([1, 1, self.rank]))
        for axis, low, size in zip(self.axes, origin, self.shape, strict=True):
            entry = f"{axis} + {rng.choice([-2, -1, -1, 1, 1, 2]) if axis in moved else 0}"
            if axis in moved and rng.random() < 0.15:
                entry = f"{axis} + ex.select(total % 2 == 0, 1, -1)"
            if rng.random() < 0.25:
                entry = f"ex.max({low}, ex.min({entry}, {low + size - 1}))"
            elif not (self.failing and rng.random() < 0.2):
                tests.append(f"{low} <= {entry} < {low + size}")
            entries.append(entry)
        return ", ".join(entries), " and ".join(tests)

    def stencil(self):
        rng = self.rng
        self.choose_blocks([2, 3, 4, 5, 8, 8, 16][: 7 if self.rank < 3 else 5])
        type = rng.choice(["f32", "f32", "f64", "i16"])
        self.declare(u=f"field(ex.{type})", w="field(ex.f32)", v="Vector.field(2, ex.f32)")
        self.blocks("blocks", "pointer", "pointer", "bitmasked")
        self.blocks("others", "pointer")
        shifted = [low + rng.choice([0, 0, 1]) for low in self.origin]
        if rng.random() < 0.5:
            self.leaf("blocks", "u, w")
        else:
            self.leaf("blocks", "u")
            self.leaf(rng.choice(["blocks", "others"]), "w")
        self.leaf(rng.choice(["blocks", "others"]), "v", shifted)
        moved = ", ".join(f"{a} + {s - o}" for a, s, o in zip(self.axes, shifted, self.origin))  # noqa: B905
        self.seed_with_holes(f"u[{self.own}] = n % 9", f"v[{moved}] = [n % 4, n % 7]")
        self.loop(f"{self.own} in u")
        self.add(f"        total = ex.f32(u[{self.own}])")
        for number in range(rng.randint(2, 5)):
            reads_v = rng.random() < 0.3
            index, test = self.neighbour(shifted if reads_v else self.origin)
            term = f"v[{index}].dot(ex.Vector([1, 3]))" if reads_v else f"u[{index}]"
            self.add(f"        if {test}:", f"            total += {number + 2} * {term}")
        for name in [name for name in self.masked if rng.random() < 0.7]:
            index, test = self.neighbour([0] * self.rank)
            self.add(f"        if {test}:")
            self.add(f"            total += 7 * ex.is_active({name}.parent(), [{index}])")
        if rng.random() < 0.3:
            index = ", ".join([*self.axes[:-1], f"{self.axes[-1]} + d"])
            low, end = self.origin[-1], self.origin[-1] + self.shape[-1]
            self.add("        for d in range(-1, 3):")
            self.add(f"            if {low} <= {self.axes[-1]} + d < {end}:")
            self.add(f"                total += u[{index}]")
        index, test = self.neighbour(self.origin)
        endings = [[f"w[{self.own}] = total"]] * 3 + [[f"if {test}:", f"    w[{index}] += total"]]
        if self.serial:
            endings += [
                [f"u[{self.own}] {how} ex.cast(total % 5, ex.{type})"] for how in ("=", "+=")
            ]
        self.add(*(f"        {line}" for line in rng.choice(endings)))

    # Scatters and gathers

    def scatter(self):
        rng = self.rng
        self.choose_blocks([2, 3, 4, 1, 5, 8])
        self.declare(m="field(ex.f32)", v="Vector.field(2, ex.f32)", u="field(ex.i32)")
        self.declare(out="field(ex.f32, shape=12)")
        self.blocks("blocks", "pointer")
        self.blocks("others", "pointer")
        for fields in rng.choice([["v, m"], ["v", "m"]]):
            self.leaf("blocks", fields)
        self.leaf("others", "u")
        self.seed_with_holes(f"u[{self.own}] = n % 9")
        sides = [min(rng.choice([2, 3, 3, 4][: 4 if self.rank < 3 else 2]), n) for n in self.shape]
        cells = list(itertools.product(*map(range, sides)))
        order = rng.sample(range(self.rank), self.rank)
        cells.sort(key=lambda cell: [cell[axis] for axis in order])
        if rng.random() < 0.2:
            cells = rng.sample(cells, len(cells) - 1)
        self.loop("p in range(12)")
        for axis, low, size, side in zip(self.axes, self.origin, self.shape, sides, strict=True):
            room = size if self.failing else size - side + 1
            self.add(f"        {axis} = (p * p * {rng.randint(1, 9)} + p) // 2 % {room} + {low}")
        self.add("        total = 0.0")
        gathers, meddles = rng.random() < 0.6, self.serial and rng.random() < 0.5
        marks = "v" in self.masked and rng.random() < 0.7
        for number, cell in enumerate(cells):
            at = ", ".join(f"{axis} + {d}" for axis, d in zip(self.axes, cell, strict=True))
            if gathers:
                self.add(f"        total += u[{at}] * {number + 1}")
            if marks:
                rows = zip(self.axes, cell, self.origin, strict=True)
                from_zero = ", ".join(f"{axis} + {d - low}" for axis, d, low in rows)
                self.add(f"        ex.activate(v.parent(), [{from_zero}])")
            self.add(f"        v[{at}] += ex.Vector([p, {number}])", f"        m[{at}] += 1")
            if meddles and rng.random() < 2 / len(cells):
                self.add(f"        {self.meddling(at)}")
        self.add("        out[p] = total")

    def meddling(self, at):
        """Something between two cells that must not be overtaken, or see them out of turn."""
        rng = self.rng
        block = [rng.randrange(n) for n in self.count]
        return rng.choice([
            f"ex.deactivate(blocks, {block})",
            f"ex.deactivate(others, {block})",
            f"total += ex.is_active(blocks, {block})",
            f"assert p != {rng.randrange(12)}",
            f"u[{at}] += 1",
            f"total += m[{at}] + v[{at}].x",
        ])  # fmt: skip

    # Lists

    def lists(self):
        rng = self.rng
        rows, room, chunk = 6, rng.choice([7, 20, 32]), rng.choice([1, 3, 4, 8, 8, 32])
        low = self.origin[0]
        self.declare(a="field(ex.i32)", b="Vector.field(2, ex.f32)")
        self.declare(out=f"field(ex.f32, shape={rows * 3})")
        above = f"ex.root.{rng.choice(['dense', 'pointer', 'bitmasked'])}(ex.i, {rows})"
        self.declare(heads="field(ex.i32)")
        self.add(f"above = {above}", "above.place(heads)")
        self.add(f"lists = above.dynamic(ex.j, {room}, chunk_size={chunk})")
        self.add(f"lists.place(a, b, offset=({low}, 0))")
        self.add("@ex.kernel", "def seed():", f"    for i in range({rows}):")
        self.add(f"        for k in range(i * {rng.choice([5, 11, 13])} % {room + 1}):")
        self.add(f"            a[i + {low}, k], b[i + {low}, k] = i + k * k, [k, i]")
        if rng.random() < 0.3:
            self.growing_lists(rows, low)
            return
        self.loop(f"p in range({rows * 3})")
        self.add(f"        i, total = p % {rows}, 0.0")
        length = "ex.length(lists, [i])"
        end = rng.choice([length, length, f"p % {room + 1} - 1", str(room)])
        row = f"i + {low}"
        if self.failing:
            end, row = rng.choice([(f"{end} + p // 2", row), ("p % 7 * (p // 8)", f"{row} + 1")])
        begin = rng.choice(["0", "0", "p % 5", str(math.ceil(room / 2))])
        self.add(f"        row = {row}", f"        for k in range({begin}, {end}):")
        self.add("            total += a[row, k] * (k + 1)")
        if rng.random() < 0.6:
            self.add("            if k % 3:", "                total += b[row, k].sum()")
        if self.serial and rng.random() < 0.3:
            self.add(f"            a[row, ex.min(k + 3, {room - 1})] = k")
        self.add("        out[p] = total")

    def growing_lists(self, rows, low):
        """A loop over the lists that activates the nodes above them, or lengthens them."""
        self.loop("i, k in a")
        self.add(f"        out[i - {low}] += a[i, k] + b[i, k].y")
        other = f"(i - {low} + 5) % {rows}"
        self.add(f"        heads[{other}] += k", "        b[i, k].x += 1")
        if self.serial and self.rng.random() < 0.5:
            self.add(f"        a[{other} + {low}, ex.min(k + 2, 6)] += 1")
