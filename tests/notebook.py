"""A real IPython kernel to run cells in, and kernels that never end."""

import os
import re
import textwrap
from pathlib import Path

from jupyter_client.manager import start_new_kernel

import explorer

PATIENCE = 120


class Notebook:
    def __init__(self):
        path = str(Path(explorer.__file__).parents[1])
        self.manager, self.client = start_new_kernel(
            startup_timeout=PATIENCE, env=os.environ | {"PYTHONPATH": path}
        )
        self.run("import explorer as ex, numpy as np")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)

    def run(self, cell, when_running=None):
        """What a cell shows, without colours. `when_running` is called if it prints "running"."""
        shown = []

        def collect(message):
            content = message["content"]
            shown.append(content.get("text", "") + "\n".join(content.get("traceback", ())))
            shown.append(content.get("data", {}).get("text/plain", ""))
            if when_running and "running" in content.get("text", ""):
                when_running()

        self.client.execute_interactive(
            textwrap.dedent(cell).strip(),
            output_hook=collect,
            timeout=PATIENCE,
            stop_on_error=False,
        )
        return re.sub(r"\x1b\[[\d;]*m", "", "".join(shown))


def kernel_cell(body, parameters=""):
    return f"@ex.kernel\ndef k({parameters}):\n    {body}\nk()"


ENDLESS_SET_UP = """
x = ex.field(int, 64)
wide = ex.field(float, (512, 512))
sparse = ex.field(int)
ex.root.pointer(ex.i, 64).bitmasked(ex.i, 64).place(sparse)
sparse[5] = 1
@ex.real_func
def fib(n: int) -> int:
    return n if n < 2 else fib(n - 1) + fib(n - 2)
"""
ENDLESS = {
    "while": "while x[0] == 0: x[1] += 1",
    "empty while": "while True: pass",
    "parallel": "for i, j in ex.ndrange(2**30, 2**30): x[j % 64] = x[i % 64] * 3 + 1",
    "nested": "for i in range(2):\n  for j, k in ex.ndrange(2**30, 2**30): x[i] = x[k % 64] + j",
    "one long iteration": "for i in range(64):\n  while i == 63: x[i] += 1",
    "sparse": "for i in sparse:\n  while sparse[i]: x[0] += 1",
    "recursion": "x[0] = fib(90)",
    "serial": "ex.loop_config(serialize=True)\nfor i, j in ex.ndrange(2**30, 2**30): x[0] += j",
    "reduction": "s = 0.0\nfor i, j in ex.ndrange(2**30, 2**30): s += ex.sqrt(i + j)\nx[0] = s",
    "dense field": "for i, j in wide:\n  for k in range(2**30): wide[i, j] = wide[i, j] * 0.5 + k",
    "printing": "for i in range(2**30): print(end='')",
}
