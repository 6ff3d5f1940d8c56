"""Edits real files as `tune` advises, with the real tools, and runs them again."""

import shutil
import subprocess
from types import ModuleType

import numpy as np
import pytest

import explorer as ex
from explorer.fields import leaves_of, live_storages
from explorer.layouts import TreeLayout
from explorer.sandbox import Timing
from explorer.tuning.arranging import Space
from explorer.tuning.edits.editor import Editor
from explorer.tuning.tuner import Trial, Tuning

TOOLS = {
    "git": ["git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn"],
    "patch": ["patch", "--binary", "--batch", "--fuzz=0", "-p1", "-i"],
}


def run(path):
    """The module that a file makes. Its list of `fields` is in use, so their trees are frozen."""
    ex.init()
    module = ModuleType("edited")
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    for field in module.fields:
        field.to_numpy()
    return module


def space_and_design():
    """The live fields as the search sees them, if a step uses them all."""
    space = Space(live_storages())
    uses = {(n, name): frozenset([0]) for n, t in enumerate(space.trees) for name in t.places}
    return space, space.current(uses), uses


def advice(space, design, uses):
    """What `tune` would return if this design had won."""
    arrangement = space.build(design)
    trees = tuple(arrangement.values())
    edit = Editor(space.groups, uses).edit(trees)
    best, current = Trial("best", Timing(1, 1, 1, 9), trees), Trial("now", Timing(2, 2, 2, 9), ())
    return Tuning(best, current, (best, current), 0, "", (), "", edit, arrangement)


def apply(tuning, folder, tool="git"):
    if not shutil.which(tool):
        pytest.skip(f"there is no {tool}")
    tuning.save_diff(folder / "advice.diff")
    done = subprocess.run([*TOOLS[tool], "advice.diff"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr + tuning.diff


def addresses(fields):
    """For each scalar: where each element is within its array, and which scalars share that array.

    This goes by the layout's own offsets, and shares nothing with the code that writes edits.
    """
    leaves = [leaf for field in fields for leaf in leaves_of(field)]
    found = []
    for leaf in leaves:
        site, layout = leaf.site, TreeLayout(leaf.storage.tree)
        sparse = [step for step in site.path if step.kind not in ("dense", "place")]
        top = site.path[sparse[-1].depth if sparse else 0]
        index, offset = np.indices(site.shape), 0
        for level in site.levels[top.depth - 1 :]:
            node = layout[level.site]
            offset += level.cell(index) * node.cell_size + node.offset * (level.site is not top)
        fellows = [number for number, other in enumerate(leaves) if top in other.site.path]
        above = [step.label for step in sparse]
        found.append((np.asarray(offset).tolist(), fellows, above, site.origin, site.node.dtype))
    return found
