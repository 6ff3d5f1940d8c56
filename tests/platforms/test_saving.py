"""Saves that are killed, or that meet each other or an open file. No test here starts a process."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import explorer as ex
from explorer.aot import folders


def contents(*names):
    """A module with no kernels, whose files all hold the list of their names."""
    return ex.aot.Module().manifest, dict.fromkeys(names, " ".join(names).encode())


def holds_only(folder, files, *others):
    names = {name.lower() for name in (*files, "manifest.json", *others)}
    return folders.read(folder).files == files and set(map(str.lower, os.listdir(folder))) == names


def test_the_next_save_clears_what_one_killed_at_any_step_has_left(tmp_path, monkeypatch):
    """A copy of the folder, made before a step, is what a kill there would leave."""
    old, new, last = contents("a", "b", "Step"), contents("b", "c", "step"), contents("d")
    folder, wrecks = folders.write(tmp_path / "m", *old), []
    (folder / "notes").write_text("mine")

    def copy(source, target):
        # Windows does not let a locked file be read, even if it is empty.
        return shutil.copy(source, target) if os.path.getsize(source) else open(target, "w").close()

    def watched(function):
        def step(*args, **kwargs):
            wrecks.append(shutil.copytree(folder, tmp_path / str(len(wrecks)), copy_function=copy))
            return function(*args, **kwargs)

        return step

    with monkeypatch.context() as patch:
        for name in ("fsync", "replace", "unlink", "rmdir"):
            patch.setattr(os, name, watched(getattr(os, name)))
        folders.write(folder, *new)
    assert holds_only(folder, new[1], "notes")
    outcomes = [[old[1], new[1]].index(folders.read(each).files) for each in wrecks]
    assert outcomes == sorted(outcomes) and outcomes.count(0) > 3 < outcomes.count(1)
    for each in wrecks:
        assert holds_only(folders.write(each, *last), last[1], "notes")


def test_saves_into_one_folder_take_turns(tmp_path):
    modules = [contents("shared", f"own{number}") for number in range(4)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda each: folders.write(tmp_path, *each), modules * 5))
    assert any(holds_only(tmp_path, files) for _, files in modules)


@pytest.mark.parametrize("name", ["a", "b", "manifest.json"])
def test_a_save_outwaits_a_program_that_has_a_file_open(tmp_path, monkeypatch, name):
    new = contents("b", "c")
    with open(folders.write(tmp_path, *contents("a", "b")) / name) as held:
        monkeypatch.setattr(time, "sleep", lambda seconds: held.close())
        folders.write(tmp_path, *new)
    assert holds_only(tmp_path, new[1])


@pytest.mark.skipif(os.name != "nt", reason="only Windows will not replace an open file")
def test_a_file_that_stays_open_is_named_and_the_module_stays_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    new = contents("a", "b.h", "c")
    with open(folders.write(tmp_path, *contents("a", "b.h")) / "b.h"):
        with pytest.raises(ex.FormatError, match=r"b\.h: (.|\n)*close any program"):
            folders.write(tmp_path, *new)
        assert folders.read(tmp_path).files == new[1]
    assert holds_only(folders.write(tmp_path, *new), new[1])
