"""Edits real files as `tune` advises, with the real tools, and runs them again."""

import shutil
import subprocess
import sys
from types import ModuleType

import numpy as np

import explorer as ex
from explorer.fields import Field, live_storages, rebinding
from explorer.layouts import TreeLayout
from explorer.sandbox import Timing
from explorer.tuning.arranging import Space
from explorer.tuning.edits.editor import Editor
from explorer.tuning.tuner import Trial, Tuning


def run(path):
    """The module that a file makes. Its fields are in use, so their trees are frozen."""
    ex.init()
    module = ModuleType("edited")
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    for field in fields_in(module).values():
        field.to_numpy()
    return module


def fields_in(module):
    found = ex.fields.routes.routes_from(list(vars(module).items()), "edited")
    return {route: each for route, each in found.items() if isinstance(each, Field)}


def space_and_design():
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


TOOLS = {
    "git": ["git", "-c", "core.autocrlf=false", "apply", "--whitespace=nowarn"],
    "patch": ["patch", "--binary", "--batch", "--fuzz=0", "-p1", "-i"],
}


def apply(tuning, folder, tool="git"):
    if not shutil.which(tool):
        sys.modules["pytest"].skip(f"there is no {tool}")
    tuning.save_diff(folder / "advice.diff")
    done = subprocess.run([*TOOLS[tool], "advice.diff"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr + tuning.diff


def addresses(trees):
    """Where each element of each place is within its branch, and which places share that branch.

    This goes by the layout's own offsets, and shares nothing with the code that writes edits.
    """
    found = {}
    for tree in trees:
        layout = TreeLayout(tree)
        for name, site in tree.places.items():
            if not name.startswith(rebinding.PADDING) and not name.startswith("field"):
                sparse = [
                    n for n, step in enumerate(site.path) if step.kind not in ("dense", "place")
                ]
                top = min(max(sparse, default=-1) + 1, len(site.path) - 1)
                index, offset = np.indices(site.shape), 0
                for level in site.levels[top:]:
                    node = layout[level.site]
                    offset = offset + level.cell(index) * node.cell_size
                    offset += node.offset if level.site is not site.path[top] else 0
                fellows = [n for n, other in tree.places.items() if site.path[top] in other.path]
                real = [n for n in fellows if not n.startswith((rebinding.PADDING, "field"))]
                kinds = [site.path[n].label for n in sparse]
                found[name] = (
                    np.asarray(offset).tolist(),
                    real,
                    kinds,
                    site.origin,
                    site.node.dtype,
                )
    return found


def live_addresses():
    return addresses(storage.tree for storage in live_storages())
