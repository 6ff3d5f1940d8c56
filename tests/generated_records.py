"""Random kernels on arrays of structures: strided and gathered records, scatters and list sums.

Every number is a small whole one, so sums are exact in any order, and any correct way of running a
kernel gives the same bits. `a` and `b` are only read, `c` and `d` are written at the loop's own
index or at a permutation of it, and `grid` and `mass` only gain.
"""

import random
from typing import NamedTuple

import explorer as ex
from explorer.language.source import run_text

SHAPES = ("strided", "coloured", "gathered", "scattered", "lists", "pooled")
FIELDS = ("a", "b", "c", "d", "grid", "mass")


class Case(NamedTuple):
    """Call `seed`, then `step`. Building it froze the fields."""

    source: str
    fields: dict
    seed: object
    step: object


def generate(seed, shape, failing=False):
    """A case of one of the `SHAPES`. If it is `failing`, some of its indices are out of bounds."""
    source = _Writer(random.Random(seed), failing).program(shape)
    names = {"ex": ex}
    run_text(source, names)
    names["b"].to_numpy()
    return Case(source, {name: names[name] for name in FIELDS}, names["seed"], names["step"])


class _Writer:
    def __init__(self, rng, failing):
        self.rng, self.failing = rng, failing
        self.n = rng.choice([32, 35, 37, 48])
        self.low = rng.choice([0, 0, -5, 3])
        self.type = rng.choice(["f32", "f32", "f32", "f64", "i32", "i16"])
        self.size = rng.choice([1, 2, 3, 3, 3, 4, 5])

    def program(self, shape):
        if shape in ("scattered", "pooled"):
            self.type = self.rng.choice(["f32", "f32", "f64"])
        body = getattr(self, shape)()
        if shape != "coloured" and self.rng.random() < 0.4:
            body = ["if b[i] % 3 != 1:", *_indented(body)]
        loop = [f"for i in range({self.low + 1}, {self.low + self.n - 1}):", *_indented(body)]
        if shape not in ("strided", "coloured"):
            loop[0] = "for i in a:"
        return "\n".join(
            [*self.trees(), *self.seed(), "@ex.kernel", "def step():", *_indented(loop)]
        )

    def trees(self):
        rng, n, low = self.rng, self.n, self.low
        vector, scalar = (
            f"ex.Vector.field({self.size}, ex.{self.type})",
            f"ex.field(ex.{self.type})",
        )
        lines = [f"{name} = {vector}" for name in ("a", "c", "grid")]
        lines += [f"{name} = {scalar}" for name in ("b", "d", "mass")]
        lines += [f"{name} = ex.field(ex.i32)" for name in ("link", "count", "members")]
        # The order decides which field is at an end of the buffer.
        groups = rng.choice([["a", "b", "c", "d"], ["a, b", "c, d"], ["a, c", "b", "d"]])
        places = [f"dense(ex.i, {n}).place({g}, offset={low})" for g in (*groups, "link", "count")]
        places.append(f"dense(ex.ij, ({n}, 11)).place(members, offset=({low}, 0))")
        sparse = rng.choice(["dense", "pointer", "bitmasked"])
        places.append(f"{sparse}(ex.i, 11).dense(ex.i, 5).place(grid, mass, offset={low})")
        rng.shuffle(places)
        return lines + [f"ex.root.{place}" for place in places]

    def seed(self):
        n, low = self.n, self.low
        lines = [
            "for i in a:",
            f"    a[i] = [(i * (k + 2) + k) % 5 for k in ex.static(range({self.size}))]",
            "    b[i], c[i], d[i] = i * 3 % 7, 9, 8",
            f"    link[i] = (i - {low}) * 11 % {n} + {low}",
            "    count[i] = i * 7 % 12",
            "    for k in range(11):",
            f"        members[i, k] = (i * 5 + k * k) % {n} + {low} if k < count[i] else 1 << 30",
            f"mass[{low + 7}], grid[{low + 21}] = 2, 3",
        ]
        if self.failing:
            at = low + self.rng.choice([2, 14, 26])
            lines += [f"link[{at}] = 700", f"count[{at}], members[{at}, 1] = 13, -90"]
            lines += [f"members[{at}, k] = {low}".replace("k", str(k)) for k in range(2, 11)]
        return ["@ex.kernel", "def seed():", *_indented(lines)]

    def read(self, index):
        """A vector from some of the components of `a`, in any order."""
        picks = self.rng.choices(range(self.size), k=self.size)
        if self.rng.random() < 0.5:
            return f"a[{index}]"
        return f"ex.Vector([{', '.join(f'a[{index}][{k}]' for k in picks)}])"

    def writes(self, index):
        rng = self.rng
        lines = [f"c[{index}] = v"]
        if rng.random() < 0.3:
            some = rng.sample(range(self.size), rng.randint(1, self.size))
            lines = [f"c[{index}][{k}] = v[{k}]" for k in some]
        if rng.random() < 0.6:
            lines.append(f"d[{index}] = v[0] + b[i]")
        if rng.random() < 0.3 and index == "i":
            lines.append("c[i][0] += c[i].sum()")
        return lines

    def strided(self):
        near = "i + 2" if self.failing else self.rng.choice(["i - 1", "i + 1", "i"])
        return [f"v = {self.read('i')} * b[i] - {self.read(near)}", *self.writes("i")]

    def coloured(self):
        return [f"if (i + 3) % 2 == {self.rng.randint(0, 1)}:", *_indented(self.strided())]

    def gathered(self):
        lines = ["j = link[i]", f"v = {self.read('j')} * b[j] - {self.read('i')}"]
        if self.rng.random() < 0.5:
            return lines + self.writes("i")
        return lines + self.writes("j")

    def arithmetic(self):
        return [
            "for _ in range(13):",
            "    v = ex.abs(v * v - 3 * v) - ex.min(v, 2) * v",
            "    v = ex.min(v, 4)",
        ]

    def scattered(self):
        lines = ["v = a[i] + 1", *self.arithmetic(), "j = link[i]"]
        if self.rng.random() < 0.4:  # What is fetched from a sparse tree goes back into the lanes.
            return [*lines, "v += grid[j + 1] * mass[j]", *self.arithmetic(), *self.writes("i")]
        for k in range(self.rng.randint(1, 3)):
            lines += [f"grid[j + {k}] += v * (b[i] + {k})", f"mass[j + {k}] += v[0]"]
        return lines + self.writes("i") * self.rng.randint(0, 1)

    def lists(self):
        rng = self.rng
        gain = rng.choice(["v += w", "v -= w * b[j]", "v = ex.max(v, w + b[i])"])
        inner = ["j = members[i, k]", f"w = {self.read('j')} - a[i]"]
        inner += rng.choice([[gain], ["if w[0] < 1 and j != i:", f"    {gain}"]])
        loop = [f"for k in range({rng.choice(['', '1, '])}count[i]):", *_indented(inner)]
        if rng.random() < 0.3:
            loop = ["for _ in range(2):", *_indented(loop)]
        return ["v = a[i]", *loop, *self.writes("i")]

    def pooled(self):
        rng, low = self.rng, self.low
        inner = ["j = members[cell, k]", f"w = {self.read('j')} - a[i]"]
        inner += [
            "w = ex.min(ex.abs(w * w - 3 * w) - ex.min(w, 2) * w + ex.max(w, 1) * w - w * 2, 6)"
        ]
        inner += rng.choice([["v += w"], ["if w[0] < 4 and j != i:", "    v -= w * b[j]"]])
        loop = ["for k in range(count[cell]):", *_indented(inner)]
        if rng.random() < 0.5:
            cell = [f"cell = (i + o - {low}) % {self.n} + {low}", *loop]
        else:
            cell = ["cell = i + o", f"if {low} <= cell < {low + self.n}:", *_indented(loop)]
        return ["v = a[i]", "for o in range(-1, 2):", *_indented(cell), *self.writes("i")]


def _indented(lines):
    return [f"    {line}" for line in lines]
