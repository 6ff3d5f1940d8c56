"""Describing data costs time by nodes, not by cells.

Run from the project's root: python -m benchmarks.layout_scale
"""

import statistics
import time

from explorer.layouts import layout
from explorer.trees import Node, Place, Tree
from explorer.typeir import SCALARS

DTYPES = [SCALARS[name] for name in ("f32", "u8", "f64", "i16")]


def trillion_cells():
    places = [Place(name, dtype) for name, dtype in zip("abcd", DTYPES, strict=True)]
    tile = Node("dense", "ij", (1000, 1000), places)
    return Tree(Node("root", children=[Node("dense", "ij", (1000, 1000), [tile])]))


def many_nodes(count):
    """Branches of five nodes. Their extents repeat, so reduction has something to merge."""
    branches = []
    for n in range(count // 5):
        places = [Place(f"f{n}_{k}", dtype) for k, dtype in enumerate(DTYPES)]
        branches.append(Node("dense", "i", (2 + n % (count // 10),), places))
    return Node("root", children=branches)


def show_everything():
    tree = trillion_cells()
    return "".join(value._repr_html_() for value in (tree, tree.types(), layout(tree)))


def describe(root):
    tree = Tree(root)
    return layout(tree).rows, tree.types().reduce()


def milliseconds(function, *args, repeats=9):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*args)
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def main():
    first = milliseconds(show_everything, repeats=1)
    kilobytes = len(show_everything().encode()) / 1000
    print("10^12 cells: tree, type IR and layout, built and rendered as HTML")
    print(f"  {milliseconds(show_everything):.0f} ms, {kilobytes:.0f} KB")
    print(f"  {first:.0f} ms the first time, which loads the views")
    print("Checks, layout with its table, type IR and reduction")
    for count in (1000, 2000, 5000, 10_000):
        taken = milliseconds(describe, many_nodes(count))
        print(f"  {count:6,} nodes: {taken:4.0f} ms, {1000 * taken / count:.0f} µs a node")


if __name__ == "__main__":
    main()
