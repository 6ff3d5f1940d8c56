"""What re-running a cell costs in memory, and how soon the stop button ends a kernel.

Run from the project's root: python -m benchmarks.resilience [memory | interrupts]
Both use a real IPython kernel. Memory is read from /proc, so that part needs Linux.
"""

import sys
import textwrap
import threading
import time

from tests.notebook import ENDLESS, ENDLESS_SET_UP, Notebook, kernel_cell

RERUNS = 2000
# The number changes with every run, so no run can reuse the machine code of another.
CELL = """
x = ex.field(ex.f32, 1 << 18)
y = ex.field(ex.i32)
ex.root.pointer(ex.i, 64).dense(ex.i, 4096).place(y)

@ex.kernel
def step():
    for i in x:
        x[i] += {run}
    y[{run}] = 1

step()
"""
RESIDENT = "print(int(open('/proc/self/statm').read().split()[1]) * 4096 / 1e6)"


def memory(notebook, reruns=RERUNS):
    for run in range(10):
        notebook.run(CELL.format(run=run))
    before = float(notebook.run(RESIDENT))
    for run in range(reruns):
        assert notebook.run(CELL.format(run=run)) == ""
    print(f"{reruns:,} re-runs: {float(notebook.run(RESIDENT)) - before:+.1f} MB resident")


def interrupts(notebook):
    pressed = []

    def press():
        pressed.append(time.perf_counter())
        notebook.manager.interrupt_kernel()

    for name, body in ENDLESS.items():
        delays = []
        for threads in (1, 2):
            notebook.run(f"ex.init(cpu_max_num_threads={threads})\n{ENDLESS_SET_UP}")
            cell = kernel_cell("print('running')\n" + textwrap.indent(body, "    "))
            shown = notebook.run(cell, when_running=threading.Timer(0.3, press).start)
            assert "KeyboardInterrupt" in shown
            delays.append(f"{1000 * (time.perf_counter() - pressed[-1]):5.0f} ms")
        print(f"{name:20} one thread {delays[0]}, two {delays[1]}")


if __name__ == "__main__":
    with Notebook() as notebook:
        for part in sys.argv[1:] or ["interrupts", "memory"]:
            {"memory": memory, "interrupts": interrupts}[part](notebook)
