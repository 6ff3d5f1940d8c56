"""Dominators against their definition, and phis against where LLVM puts them."""

import random
import re
from collections import Counter

import llvmlite.binding as llvm
import pytest

import explorer as ex
from explorer.backend import jit
from explorer.errors import ArgumentError
from explorer.inspection import FlowGraph
from tests.generated import generate

DIAMOND = {"entry": ["then", "else"], "then": ["end"], "else": ["end"], "end": []}


def reached(edges, start, without=None):
    found = set() if start == without else {start}
    while more := {to for block in found for to in edges[block]} - found - {without}:
        found |= more
    return found


def random_edges(rng, may_return_to_entry=True):
    """Any graph at all, so many have loops with two ways in."""
    names = [f"b{n}" for n in range(rng.randint(3, 12))]
    heads = names if may_return_to_entry else names[1:]
    edges = {name: rng.sample(heads, rng.choice([0, 1, 1, 2, 2, 2, 2])) for name in names}
    return {name: edges[name] for name in names if name in reached(edges, "b0")}


def check_against_definition(graph, edges):
    """`edges` may have further blocks, which the graph leaves out."""
    entry, blocks = graph.entry, set(graph.blocks)
    # A block dominates what cannot be reached once it is taken away.
    below = {block: blocks - reached(edges, entry, block) for block in blocks}
    for block in blocks:
        above = {each for each in blocks if block in below[each]}
        assert (graph.dominated(block), graph.dominators(block)) == (below[block], above)
        nearest = min(above - {block}, key=lambda each: len(below[each]), default=None)
        assert graph.immediate_dominator(block) == nearest
        beyond = {to for each in below[block] for to in edges[each]} & blocks
        assert graph.frontier(block) == beyond - (below[block] - {block})


def test_random_graphs_against_the_definitions():
    seen = Counter()
    for seed in range(400):
        edges = random_edges(random.Random(seed))
        graph = FlowGraph(edges)
        check_against_definition(graph, edges)
        seen["loop"] += any(block in graph.frontier(block) for block in edges)
        seen["two ways into a loop"] += any(
            to in graph.frontier(block) and block in graph.frontier(to) and block != to
            for block in edges
            for to in edges[block]
        )
    assert min(seen.values()) > 20, seen


def phi_blocks_of_llvm(edges, assigned_in):
    """Give LLVM a variable in memory, which every block reads, and have it make that SSA."""
    lines = ["declare i32 @make()", "declare i1 @use(i32)", "define void @f() {"]
    for block, targets in edges.items():
        lines.append(f"{block}:")
        if block == "b0":
            lines += ["%x = alloca i32", "%first = call i32 @make()", "store i32 %first, ptr %x"]
        lines += [f"%{block}.x = load i32, ptr %x", f"%{block}.c = call i1 @use(i32 %{block}.x)"]
        if block in assigned_in:
            lines += [f"%{block}.new = call i32 @make()", f"store i32 %{block}.new, ptr %x"]
        labels = ", ".join(f"label %{target}" for target in targets)
        lines.append(["ret void", f"br {labels}", f"br i1 %{block}.c, {labels}"][len(targets)])
    module = llvm.parse_assembly("\n".join([*lines, "}"]), llvm.create_context())
    passes = llvm.create_new_function_pass_manager()
    passes.add_sroa_pass()
    builder = llvm.create_pass_builder(jit.host_machine(), llvm.create_pipeline_tuning_options(1))
    function = module.get_function("f")
    passes.run(function, builder)
    assert "alloca" not in str(function)
    return {block.name for block in function.blocks if next(block.instructions).opcode == "phi"}


def test_phis_go_where_llvm_puts_them():
    seen = Counter()
    for seed in range(300):
        rng = random.Random(seed)
        edges = random_edges(rng, may_return_to_entry=False)
        graph, assigned_in = FlowGraph(edges), rng.sample(list(edges), min(len(edges), 2))
        found = graph.phi_blocks(*assigned_in)
        assert found == phi_blocks_of_llvm(edges, assigned_in)
        seen["some"] += bool(found)
        seen["for another phi"] += found != set().union(*map(graph.frontier, assigned_in))
    assert min(seen.values()) > 20, seen


@pytest.mark.filterwarnings("ignore:.*loses its fraction")
def test_the_graphs_of_kernels_against_llvms_own_reading_of_them():
    seen = Counter()
    for seed in range(12):
        ex.init()
        case = generate(seed, failing=seed % 2 == 0)
        compilation = ex.inspect(case.step, *case.arguments())
        module = llvm.parse_assembly(compilation.llvm, llvm.create_context())
        for name, graph in compilation.control_flow.items():
            blocks = {
                each.name: list(each.instructions) for each in module.get_function(name).blocks
            }
            edges = {
                at: re.findall(r"label %([\w.]+)", str(code[-1])) for at, code in blocks.items()
            }
            if len(edges) < 70:
                check_against_definition(graph, edges)
                seen["left out"] += len(edges) - len(graph.blocks)
            theirs = {
                (f"%{each.name}", at): {way.name for way in each.incoming_blocks}
                for at in graph.blocks
                for each in blocks[at]
                if each.opcode == "phi"
            }
            assert {(phi.name, phi.block): set(phi.incoming) for phi in graph.phis} == theirs
            for phi in graph.phis:
                if len(set(phi.incoming.values())) > 1:
                    assert phi.block in graph.frontier(phi.because_of)
                    assert f"`{phi.because_of}`" in phi.why
                    seen["computed" if "computed" in phi.why else "on the way"] += 1
                else:
                    assert phi.because_of is None and "copy" in phi.why
                    seen["copy"] += 1
    assert len(seen) == 4 and min(seen.values()) > 0, seen


def test_a_phi_names_the_branch_that_assigns_its_variable():
    x = ex.field(ex.f32, 4)

    @ex.kernel
    def choose(a: ex.f32) -> ex.f32:
        b = 1.5
        if a > 0:
            b = x[0] + a
            x[1] = b
        return b

    (graph,) = ex.inspect(choose).control_flow.values()
    (phi,) = graph.phis
    assert phi.because_of.startswith("then") and graph.phi_blocks(phi.because_of) == {phi.block}
    assert phi.incoming["entry"] == "1.5" and phi.why in repr(graph)


def test_a_long_graph_needs_no_deep_stack():
    graph = FlowGraph({f"b{n}": [f"b{(n + 1) % 20_000}"] for n in range(20_000)})
    assert len(graph.dominators("b19999")) == len(graph.dominated("b0")) == 20_000
    assert graph.frontier("b7") == {"b0"}


def test_a_graph_shows_itself():
    graph = FlowGraph(DIAMOND)
    assert repr(graph).splitlines()[3].split() == ["then", "end", "entry", "end"]
    assert graph._repr_html_().count("<img") == 2
    assert graph.to_pandas().immediate_dominator.tolist()[1:] == ["entry"] * 3


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: FlowGraph({}), "a dict"),
        (lambda: FlowGraph({"a": "b", "b": []}), "goes to a list"),
        (lambda: FlowGraph({"a": ["b"]}), "`b`, which is not a block"),
        (lambda: FlowGraph({"a": [], "b": ["a"]}), "no path leads from `a` to `b`"),
        (lambda: FlowGraph(DIAMOND).frontier("than"), "did you mean `then`"),
        (lambda: FlowGraph(DIAMOND).phi_blocks(["then"]), "has no block"),
    ],
)
def test_mistakes_are_explained(ask, message):
    with pytest.raises(ArgumentError, match=message):
        ask()
