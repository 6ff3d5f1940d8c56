"""How quickly the workbench answers, timed inside the browser of a real JupyterLab.

Run `python -m benchmarks.workbench`. It needs Chromium and the `dev` extras. Every edit makes a
tree or kernel that has not been seen before, so no cache of drawings or of code can answer it.
"""

import statistics

from tests.browser.lab import running_lab

EDITS = 9
PLAY_SECONDS = 4
TREE = """
import explorer as ex

fields = [ex.field(ex.u8 if n % 3 else ex.f32, name=f"f{n}") for n in range(13)]
ex.root.dense(ex.ij, 4).dense(ex.ij, 8).place(*fields[:4])
ex.root.dense(ex.i, 16).dense(ex.j, 4).place(*fields[4:8])
ex.root.dense(ex.i, 64).place(*fields[8:11])
ex.root.dense(ex.i, 8).place(*fields[11:])
f0 = fields[0]

@ex.kernel
def step():
    for i, j in f0:
        f0[i, j] = i * j + 1000

bench = ex.explore(fields, step)
assert len(bench.tree.sites) == 20
bench
"""
PLAY = """
import numpy as np

heat = ex.field(ex.f32, (512, 512))
heat.from_numpy(np.random.default_rng(0).random((512, 512)))

@ex.kernel
def stir():
    for i, j in heat:
        heat[i, j] = (heat[i, j] + 0.013) % 1

ex.watch(heat, step=stir)
"""
# From the event to the frame after Python's last answer, by which time every pane is painted.
TIMED = """async (control, [value, key]) => {
    const board = control.closest(".ex-board"), before = board.innerHTML, start = performance.now();
    control.value = value;
    const submit = new KeyboardEvent("keydown", { key, shiftKey: true, bubbles: true });
    control.dispatchEvent(key ? submit : new Event("change", { bubbles: true }));
    await new Promise((done) => new MutationObserver(done).observe(board, { attributes: true }));
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    const taken = performance.now() - start;
    if (board.innerHTML === before || board.querySelector(".ex-problem:not([hidden])")) {
        throw new Error("the edit did not work");
    }
    return taken;
}"""
# A frame counts only if the screen was painted with a picture that it did not have before.
FRAMES = """async (board, seconds) => {
    let [frames, last] = [0, null];
    for (const start = performance.now(); performance.now() - start < 1000 * seconds; ) {
        await new Promise(requestAnimationFrame);
        const picture = board.querySelector("canvas").painted;
        [frames, last] = [frames + (picture !== last), picture];
    }
    return (frames - 1) / seconds;
}"""


def report(what, times, target):
    middle, worst = statistics.median(times), max(times)
    print(f"{what:<44} median {middle:4.0f} ms, worst {worst:4.0f} ms; target {target} ms")


def main():
    with running_lab() as lab, lab.notebook(TREE, PLAY) as tab:
        bench, sizes = tab.board(0), iter(range(5, 1000))
        editor = bench.get_by_label("Kernel text")
        text, extents = editor.input_value(), bench.get_by_label("Extents").first
        for upper, lower in (
            ("Layout", "Values"),
            ("Tree", "Values"),
            ("Types", "Values"),
            ("Layout", "Code"),
        ):
            for name in (upper, lower):
                bench.get_by_role("tab", name=name).click()
            tab.settle()
            times = [extents.evaluate(TIMED, [f"{next(sizes)}, 4", None]) for _ in range(EDITS)]
            report(f"tree edit to repaint, {upper} and {lower}", times, 150)
        bench.get_by_role("tab", name="Values").click()
        tab.settle()
        texts = [text.replace("1000", str(n)) for n in range(EDITS)]
        report(
            "kernel edit to new values", [editor.evaluate(TIMED, [t, "Enter"]) for t in texts], 250
        )

        watcher = tab.board(1)
        watcher.get_by_label("Play").click()
        rate = watcher.evaluate(FRAMES, PLAY_SECONDS)
        print(f"{'512 × 512 of noise, playing':<44} {rate:.0f} frames a second; target 20")


if __name__ == "__main__":
    main()
