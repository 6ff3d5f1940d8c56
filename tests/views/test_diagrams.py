"""The graphs of trees and types name every field, line up, fit, and tell the truth."""

import itertools
import random
import re
import runpy
from pathlib import Path
from xml.etree import ElementTree

import pytest

import explorer as ex
from explorer.layouts import layout
from explorer.trees import Node, Place
from explorer.typeir import SCALARS, Array, Block, Member, Pointer, Struct, Vector
from explorer.views import Listings, ir_graphs, reduction_graph, to_html, tree_graph
from tests.random_data import random_struct, random_tree, tree_of
from tests.views.test_data_views import Page

f32, u8 = SCALARS["f32"], SCALARS["u8"]


@pytest.fixture
def many():
    program = runpy.run_path(str(Path(__file__).parents[1] / "many_fields.py"))
    yield ex.Tree.of(ex.root)
    del program  # Until now it has kept the fields alive.


def sixty_fields():
    def branch(n):
        places = [
            Place(f"field{n}_{k}", f32, field=f"field{n}", component=k, element_shape=(3, 3))
            for k in range(9)
        ]
        node = Node("dense", "i", (2 + n % 7,), places)
        return Node("pointer", "i", (4,), [node]) if n % 5 == 0 else node

    return tree_of(*map(branch, range(60)))


def boxes(diagram, details=False):
    return [
        (number, placed)
        for number, band in enumerate(diagram.bands)
        for placed in band.boxes
        if details or not band.starts_shut
    ]


def lines_of(placed):
    return [int(key[5:]) for key in placed.box.keys if key.startswith("line:")]


@pytest.mark.parametrize("arrange", [lambda tree: tree, ex.Tree.soa, ex.Tree.aos])
def test_a_static_output_names_sixty_fields(arrange):
    tree = arrange(sixty_fields())
    for value in (tree, tree.types()):
        drawn = {re.sub(r"_\d$", "", text) for text in Page(to_html(value)).drawn}
        assert drawn >= {f"field{n}" for n in range(60)}
        assert not any("folded" in text for text in drawn)


def test_a_run_is_one_box_and_a_chain_one_row_and_both_open(many):
    diagram = reduction_graph(many.types())
    assert sum(not band.starts_shut for band in diagram.bands) == 1 + 28

    def opened(label):
        bands = [band for band in diagram.bands if band.under and band.under.label == label]
        return [band.boxes[0].label.title for band in bands]

    assert opened("Scalars of C") == [f"C_{n}" for n in range(9)]
    assert opened("Wrappers of sdf") == [
        *("array<T85, 64>", "T84 *", "struct {T83}", "array<T82, 512>", "struct {T78 … T81}")
    ]


@pytest.mark.parametrize("room", [640, 780, 1200])
def test_labels_are_chosen_to_fit_the_room(many, room):
    assert 0.7 * room < reduction_graph(many.types(), room=room).width <= room
    assert tree_graph(many, room=room).width <= room


@pytest.mark.parametrize("seed", range(20))
def test_every_line_is_drawn_once_and_each_reduced_type_beside_the_first_that_it_merged(seed):
    tree = random_tree(random.Random(seed), packed=True)
    for block in (tree.types(), Block.of(random_struct(random.Random(seed)))):
        diagram, reduced = reduction_graph(block, room=10_000), block.reduce()
        before = [(row, each) for row, each in boxes(diagram) if each.box.becomes is not None]
        drawn = [(line, row) for row, each in before for line in lines_of(each)]
        assert sorted(line for line, _ in drawn) == list(range(len(block)))
        for row, each in boxes(diagram):
            if each.box.identity is not None and each.box.look != "link":
                olds = [n for n, new in enumerate(reduced.old_to_new) if new == each.box.identity]
                assert lines_of(each) == olds and dict(drawn)[olds[0]] == row
        for band in diagram.bands:
            assert all(a.right <= b.x for a, b in itertools.pairwise(band.boxes))
            assert all(each.right <= diagram.width for each in band.boxes)


def test_a_block_that_shares_operands_links_to_them(many):
    reduced = many.types().reduce()
    diagram = reduction_graph(Block(reduced.entries))
    drawn = [lines_of(each) for _, each in boxes(diagram) if each.box.becomes is not None]
    assert sorted(itertools.chain(*drawn)) == list(range(len(reduced)))
    assert "↑T5" in [each.label.title for _, each in boxes(diagram)]


def facts_by_title(diagram):
    return {each.label.title: list(each.box.facts) for _, each in boxes(diagram) if each.box.facts}


def test_boxes_show_the_numbers_of_the_chosen_rules():
    cell = Place("flag", u8), Place("mass", f32)
    tree = tree_of(Node("bitmasked", "i", (10,), cell))
    for rules, mass, size in (("cpu", "at 4", "84 B"), ("packed", "at 1", "50 B")):
        laid_out = layout(tree, rules)
        types = facts_by_title(reduction_graph(tree.types(), layout=laid_out, room=2000))
        nodes = facts_by_title(tree_graph(tree, layout=laid_out))
        assert types["mass"][:2] == nodes["mass"][:2] == [mass, "4 B"]
        assert types["array 10"][1] == nodes["bitmasked i 10"][1] == size

    members = Member("a", f32), Member("v", Vector(f32, 3)), Member("p", Pointer(Array(u8, 3)))
    type = Struct(members)
    shown = facts_by_title(reduction_graph(Block.of(type), layout=layout(type, "std140")))
    assert shown["vector 3"] == ["at 16", "12 B", "align 16"]
    assert shown["array 3"] == ["48 B", "align 16"]


def test_a_pane_draws_more_fields_when_asked():
    bench = ex.explore(tree_of(Node("dense", "i", (2,), [Place(f"f{n}", u8) for n in range(210)])))
    assert ">f209<" not in bench.html_of("types") and "60 left" in bench.html_of("types")
    bench.act("types", "more")
    assert ">f209<" in bench.html_of("types") and " left)" not in bench.html_of("types")


def test_the_pages_of_a_graph_of_code_hold_all_of_it():
    body = "".join(f"  if x[{n}] > i: x[{n + 1}] += {n}.5\n" for n in range(60))
    kernel = ex.kernel(f"def long(x: ex.template()):\n for i in range(9):\n{body}")
    board = ex.inspect(kernel, ex.field(ex.f32, 128))
    compilation = board.compilation()
    listings, program = Listings(compilation), compilation.stages[0].program
    lines = {f"s0.{line}" for line in range(3, 63)}
    for draw in (
        lambda page: ir_graphs.data_flow(program, listings, page=page),
        lambda page: ir_graphs.control_flow(listings, page=page),
    ):
        pages = [ElementTree.fromstring(draw(n).svg) for n in range(len(draw(0).pages))]
        keys = {key for svg in pages for g in svg.iter() for key in g.get("data-k", "").split()}
        assert len(pages) > 1 and keys >= lines

    # A line that is selected elsewhere turns both graphs to its page.
    assert "s0.62" not in board.html_of("graphs")
    board.act("", "select", keys=["s0.62"])
    assert all("s0.62" in svg for svg in board.html_of("graphs").split("<svg")[1:])
