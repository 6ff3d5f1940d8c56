"""Declare a real program's fields, see its types and offsets, run it and read the results."""

import runpy
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import explorer as ex
from explorer.language.source import run_text
from explorer.views.data.type_graphs import reduction_graph

TESTS = Path(__file__).parent.parent


@pytest.fixture
def program(fresh_runtime):
    return runpy.run_path(str(TESTS / "many_fields.py"))


def test_the_readmes_example():
    readme = (TESTS.parent / "README.md").read_text(encoding="utf-8")
    names = {}
    run_text(readme.split("```python\n")[1].split("```")[0], names)
    pos, fall = names["pos"], names["fall"]
    np.testing.assert_array_equal(pos.to_numpy(), np.tile(np.float32([0, -0.1]), (1024, 1)))
    assert ex.layout(pos).size == 1024 * 12
    assert "ret" in ex.inspect(fall).assembly
    assert "1,024 atomic updates" in ex.trace(fall, 0.1)._repr_html_()


def test_the_layout_of_many_fields(program):
    layout = ex.layout(ex.root)
    figures = layout.size, layout.payload, layout.padding, layout.bookkeeping
    assert figures == (1_321_216, 1_317_184, 3_008, 1_024)
    assert "particles[0].alive" in layout._repr_html_()

    # Values written from Python are found at the offsets that the layout gives.
    particles = program["particles"]
    particles[7].mass, particles[7].alive = 2.5, 9
    buffer = particles.mass._placements(True)[0].storage.memory.buffer
    assert buffer[7 * 32 + 24 :][:4].view(np.float32) == 2.5 and buffer[7 * 32 + 28] == 9


def test_the_type_graphs_of_many_fields(program):
    block = ex.Tree.of(ex.root).types()
    assert (len(block), len(block.reduce())) == (159, 33)
    picture = ElementTree.fromstring(reduction_graph(block).to_svg(live=False))
    shown = {each.text for each in picture.findall(".//{*}text")}
    assert shown >= {site.node.field_name for site in block.subject.places.values()}


def test_the_step_of_many_fields(program):
    particles, gravity = program["particles"], np.float32([0.5, -9.8, 2])
    pos, vel = np.random.default_rng(0).uniform(-1, 1, (2, 1000, 3)).astype(np.float32)
    particles.pos.from_numpy(pos)
    particles.vel.from_numpy(vel)
    program["gravity"][None] = gravity
    for _ in range(3):
        program["step"](0.01)
        vel += 0.01 * gravity
        pos += 0.01 * vel
    np.testing.assert_allclose(particles.pos.to_numpy(), pos, atol=1e-6)
    np.testing.assert_allclose(particles.vel.to_numpy(), vel, atol=1e-6)


def test_a_trace_has_every_access_and_a_cache_model():
    x = ex.field(ex.f32, 1024)

    @ex.kernel
    def count():
        for i in x:
            x[i] = i

    trace = ex.trace(count)
    np.testing.assert_array_equal(trace.accesses["after"], np.arange(1024))
    assert trace.cache.lines_touched == 4096 // trace.cache.levels[0].line
    assert not x.to_numpy().any()


def test_a_sparse_tree_holds_only_what_is_written():
    x = ex.field(ex.i32)
    blocks = ex.root.pointer(ex.ij, 64)
    blocks.bitmasked(ex.ij, 8).place(x)

    @ex.kernel
    def diagonal():
        for n in range(512):
            x[n, n] = n + 1

    for _ in range(2):
        diagonal()
        np.testing.assert_array_equal(x.to_numpy(), np.diag(np.arange(1, 513)))
        assert len(x.active_indices()) == 512
        blocks.deactivate_all()


def test_a_kernel_prints(capsys):
    @ex.kernel
    def report(n: ex.i64, x: ex.f64):
        print("größe ≈", n, x, ex.Vector([1, 2]))

    report(-(2**40), 0.25)
    assert capsys.readouterr().out == f"größe ≈ {-(2**40)} 0.250000000000 [1, 2]\n"
