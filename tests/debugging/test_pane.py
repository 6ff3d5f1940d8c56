"""The Debug pane of the workbench, driven as the browser drives it."""

import numpy as np

import explorer as ex


def settled(bench, action, **arguments):
    bench.act("debug", action, **arguments)
    if job := bench.running:
        job.finished.wait()
        bench.stop()
    return bench.panes["debug"]


def test_the_workbench_debugs_its_kernel_on_its_own_values():
    x = ex.field(ex.i32, 16, name="x")
    x.fill(5)

    @ex.kernel
    def grow(by: ex.i32):
        for i in x:
            was = x[i]
            x[i] = was + by

    bench = ex.explore(x, grow, by=2)
    settled(bench, "debug")
    row = next(n for n, each in enumerate(bench.panes["debug"]._code.source) if "+ by" in each.text)
    settled(bench, "break", listing="Source", row=row)
    settled(bench, "iteration", value="(9)")
    pane = settled(bench, "move", move="run")
    assert pane.error is None and pane.run.variables == {"by": 2, "i": 9, "was": 5}
    assert 'data-element="x" data-index="9"' in bench.html_of("debug")
    assert np.all(bench.fields["x"].to_numpy() == 5)

    assert "no iteration 99" in str(settled(bench, "iteration", value="99").error)
    assert "an index for each loop" in str(settled(bench, "iteration", value="nine").error)
    bench.fields["x"].fill(7)
    bench.update()
    assert "have changed since" in bench.html_of("debug")
    settled(bench, "debug")
    assert settled(bench, "move", move="run").run.variables == {"by": 2, "i": 0, "was": 7}
