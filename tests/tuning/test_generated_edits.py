"""Random declarations and random winners: the edited file must have the winner's layout."""

import os
import random
import re
import subprocess

import pytest

from explorer.fields import leaves_of
from tests.tuning import editing, generated


def edited(seed, folder):
    """Edit a program, and check it. Gives its file, the module before the edit, and the advice."""
    rng, path = random.Random(seed), folder / f"program{seed}.py"
    source = generated.program(rng)
    ending, mark = rng.choice(["\n", "\r\n"]), rng.choice(["", "", "\ufeff"])
    path.write_bytes((mark + source.replace("\n", ending)).encode())

    module = editing.run(path)
    before = editing.addresses(module.fields)
    space, current, uses = editing.space_and_design()
    for _ in range(20):
        tuning = editing.advice(space, generated.design(rng, space, current, uses), uses)
        if tuning.diff:
            break
    values = module.values() if seed % 10 == 0 else None
    tuning.apply()
    wanted = editing.addresses(module.fields)
    if tuning.edit.patches:
        editing.apply(tuning, folder, rng.choice(list(editing.TOOLS)))

    module = editing.run(path)
    found = editing.addresses(module.fields)
    if not tuning.edit.left:
        assert found == wanted, tuning.diff
    # What is left to be done by hand is as it was.
    assert all(now in options for now, *options in zip(found, wanted, before, strict=True))
    assert len(found) == sum(len(leaves_of(field)) for field in module.fields)
    assert values is None or module.values() == values
    text = path.read_bytes().decode()
    assert text.startswith(mark + "import") and text.count("\n") == text.count(ending)
    assert sorted(re.findall(r"# note \d+", text)) == sorted(re.findall(r"# note \d+", source))
    return source, text.removeprefix(mark), tuning


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_an_edited_program_has_the_layout_of_the_winner(first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    edits = [edited(seed, tmp_path)[2].edit for seed in range(first, first + 20)]
    assert sum(bool(edit.patches) and not edit.left for edit in edits) >= 12


_BOTH = """
import runpy, sys, taichi
for pair in zip(sys.argv[1::2], sys.argv[2::2]):
    values = []
    for path in pair:
        taichi.init(arch=taichi.cpu, offline_cache=False, log_level="error")
        values.append(runpy.run_path(path)["values"]())
    assert values[0] == values[1], pair
"""


@pytest.mark.skipif("TAICHI_PYTHON" not in os.environ, reason="needs a Python that has Taichi")
def test_an_edited_program_gives_the_same_values_in_taichi(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = []
    for seed in range(100, 120):
        *texts, tuning = edited(seed, tmp_path)
        for text in texts if tuning.edit.patches else ():
            names.append(f"taichi{len(names)}.py")
            (tmp_path / names[-1]).write_bytes(text.replace("explorer", "taichi").encode())
    command = [os.environ["TAICHI_PYTHON"], "-c", _BOTH, *names]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0 and len(names) > 20, done.stderr
