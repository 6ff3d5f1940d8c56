"""Seeded random types and trees, and a way to compile C."""

import itertools
import shutil
import subprocess

from explorer.trees import Node, Place, Tree
from explorer.typeir import SCALARS, Array, Matrix, Member, Quant, Struct, Vector
from tests.measured import need

HOSTILE_NAMES = [
    '<b>"a&b"',
    "x */ #error /*",
    "'); raise SystemExit #",
    '"""\nraise SystemExit\n"""',
    "\\N \\G \\",
    "]]><script>alert(1)</script>",
    "\x00\x1b[2J\u2028\ud800",
    "int",
    "class",
    "9 lives",
    "a.b[0]",
    "größe",
    "ex",
    "uint8_t",
    "__LINE__",
    " ",
]


def random_struct(rng, scalars=("u8", "i16", "f32", "i32", "f64"), depth=2, most=5):
    def member_type():
        scalar = SCALARS[rng.choice(scalars)]
        options = [
            lambda: scalar,
            lambda: scalar,
            lambda: Vector(scalar, rng.randint(2, 4)),
            lambda: Matrix(
                SCALARS["f32"], rng.randint(2, 4), rng.randint(2, 4), rng.random() < 0.3
            ),
            lambda: random_struct(rng, scalars, depth - 1, 3) if depth else scalar,
        ]
        type = rng.choice(options)()
        while rng.random() < 0.25:
            type = Array(type, rng.randint(1, 3))
        return type

    return Struct(tuple(Member(name, member_type()) for name in "abcdefgh"[: rng.randint(1, most)]))


def random_tree(rng, kinds=("dense", "dense", "bitmasked", "pointer", "dynamic"), packed=False):
    names = (f"f{number}" for number in itertools.count())

    def leaf(axes):
        offset = tuple(rng.randint(-3, 3) for _ in axes) if rng.random() < 0.3 else ()
        if packed and rng.random() < 0.3:
            members = [Place(next(names), Quant(rng.randint(1, 8)), offset) for _ in range(2)]
            if rng.random() < 0.5:
                return Node("bit_struct", children=members, bits=rng.choice([16, 32, 64]))
            return Node("quant_array", "l", (3,), [Place(next(names), Quant(5, False))], bits=16)
        return Place(next(names), rng.choice(list(SCALARS.values())), offset)

    def node(used, depth):
        kind, free = rng.choice(kinds), sorted(set("ijk") - used)
        if kind == "dynamic" and free:
            axes, chunk = rng.choice(free), rng.randint(1, 3)
        else:
            axes, chunk = "".join(rng.sample("ijk", rng.randint(1, 2))), None
            kind = "dense" if kind == "dynamic" else kind
        used = used | set(axes)
        children = [
            node(used, depth - 1) if depth and rng.random() < 0.4 else leaf(used)
            for _ in range(rng.randint(1, 3))
        ]
        return Node(kind, axes, [rng.randint(1, 3) for _ in axes], children, chunk)

    return Tree(Node("root", children=[node(set(), 2) for _ in range(rng.randint(1, 3))]))


def random_index(rng, site):
    return tuple(first + rng.randrange(n) for first, n in zip(site.origin, site.shape, strict=True))


def tree_of(*children):
    return Tree(Node("root", children=children))


def struct(**members):
    """A struct from keywords. A string stands for a scalar."""
    return Struct(tuple(Member(name, SCALARS.get(type, type)) for name, type in members.items()))


def run_c(source, folder, *flags):
    """Compile a program with gcc, run it, and return what it prints."""
    need(shutil.which("gcc"), "gcc")
    (folder / "main.c").write_text(source)
    command = ["gcc", "-Wall", "-Werror", *flags, "main.c", "-o", "main"]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr[:3000]
    return subprocess.run([folder / "main"], capture_output=True, check=True).stdout
