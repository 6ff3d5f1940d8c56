import copy
import errno
import json
import os
import random
import shutil
import subprocess
import sys

import pytest

import explorer as ex
from explorer import cli, platform
from explorer.aot import file_locks, folders, loaded_kernels, manifest
from explorer.backend import jit
from explorer.views.kernels.module_views import module_html, module_text
from tests.measured import DATA


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(DATA / "module_v1", tmp_path / "m")


def giving(number, name):
    @ex.kernel
    def answer() -> ex.i32:
        return number

    module = ex.aot.Module()
    module.add_kernel(answer)
    module.add_kernel(answer, name=name)
    return module


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit(folder, change):
    content = json.loads((folder / "manifest.json").read_text())
    change(content)
    (folder / "manifest.json").write_text(json.dumps(content))


def rewrite(path, change):
    path.write_bytes(change(path.read_bytes()))


def link_out(folder):
    (folder / "kept.push.o").rename(folder.parent / "elsewhere.o")
    (folder / "kept.push.o").symlink_to(folder.parent / "elsewhere.o")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda f: rewrite(f / "kept.push.o", lambda b: b[:-9]), "kept.push.o is truncated"),
        (lambda f: rewrite(f / "kept.tree0.bin", lambda b: b[::-1]), "tree0.bin has been altered"),
        (lambda f: rewrite(f / "kept.norm.ll", lambda b: b + b"\n"), "norm.ll has been altered"),
        (lambda f: rewrite(f / "manifest.json", lambda b: b[:900]), "manifest is truncated"),
        (lambda f: (f / "kept.h").unlink(), "kept.h is missing"),
        (lambda f: (f / "manifest.json").unlink(), "no manifest.json"),
        (shutil.rmtree, "no such folder"),
        (lambda f: edit(f, lambda m: m.update(version=2, kernels=0)), "version 2, newer"),
        (lambda f: edit(f, lambda m: m["target"].update(threads=9)), "manifest has been altered"),
        (lambda f: edit(f, lambda m: m["files"][0].update(name="../a.o")), "outside its folder"),
        (
            lambda f: edit(f, lambda m: m["files"][0].update(name=str(f / "a"))),
            "outside its folder",
        ),
        (link_out, "link to a file outside"),
    ],
)
def test_damage_is_refused_before_any_code_is_loaded(saved, monkeypatch, capsys, damage, cause):
    damage(saved)
    monkeypatch.setattr(jit, "Library", None)
    with pytest.raises(ex.FormatError, match=cause):
        ex.aot.load(saved)
    assert cli.main(["module", str(saved)]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_may_pass_through_an_editor(saved, encoding):
    before, path = folders.read(saved), saved / "manifest.json"
    path.write_text(json.dumps(before.manifest, indent=4, sort_keys=True), encoding, newline="\r\n")
    assert folders.read(path) == before


def test_viewing_a_module_does_not_even_load_llvm():
    script = (
        "import sys; from explorer import cli\n"
        "sys.exit(cli.main(sys.argv[1:]) or 'llvmlite.binding' in sys.modules)"
    )
    command = [sys.executable, "-c", script, "module", DATA / "module_v1"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=DATA.parent.parent)
    assert done.returncode == 0, done.stderr
    assert "scale[x=pos, by=0.5]" in done.stdout


def test_saving_again_removes_only_the_old_modules_own_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    giving(1, "old").save(tmp_path)
    (tmp_path / "module.old.ll").write_text("my edits")
    giving(2, "new").save(tmp_path)
    assert ex.aot.load(tmp_path).kernels["new"]() == 2
    own = {*folders.read(tmp_path).files, "manifest.json"}
    assert set(os.listdir(tmp_path)) - own == {"notes.txt", "module.old.ll"}


@pytest.mark.parametrize("name", ["module.h", "manifest.json", ".pending/mine", ".saving-lock"])
def test_saving_overwrites_nobody_elses_file(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("{}")
    with pytest.raises(ex.FormatError, match="cannot be saved"):
        giving(1, "one").save(tmp_path)
    assert contents(tmp_path) == {tmp_path / name: b"{}"}


def test_a_save_cut_short_anywhere_leaves_the_old_module_or_the_new(tmp_path, monkeypatch):
    old, new = (folders.read(giving(n, f"k{n}").save(tmp_path / str(n))) for n in (1, 2))
    outcomes, left = [], [0]

    def counted(function):
        def step(*args, **kwargs):
            left[0] -= 1
            if left[0] == 0:
                raise KeyboardInterrupt
            return function(*args, **kwargs)

        return step

    monkeypatch.setattr(os, "fsync", counted(lambda file: None))
    for name in ("rename", "replace", "unlink", "rmdir"):
        monkeypatch.setattr(os, name, counted(getattr(os, name)))
    while left[0] <= 0:
        left[0] = -1
        folders.write(tmp_path / "m", *old)
        assert set(os.listdir(tmp_path / "m")) == {*old.files, "manifest.json"}
        left[0] = len(outcomes) + 1
        try:
            folders.write(tmp_path / "m", *new)
        except KeyboardInterrupt:
            outcomes.append([old, new].index(folders.read(tmp_path / "m")))
    assert outcomes == sorted(outcomes) and set(outcomes) == {0, 1}


HALTING_SAVE = """
import os, sys
from explorer.aot import folders
def halt(file):
    os.fsync = lambda file: None
    print("halted", flush=True)
    input()
os.fsync = halt
folders.write(sys.argv[2], *folders.read(sys.argv[1]))
"""


@pytest.mark.parametrize("is_killed", [True, False])
def test_another_process_keeps_its_save_until_it_is_killed(tmp_path, monkeypatch, is_killed):
    monkeypatch.setattr(file_locks, "PATIENCE_SECONDS", 0.1)
    (tmp_path / ".saving-mine").mkdir()
    command = [sys.executable, "-c", HALTING_SAVE, DATA / "module_v1", tmp_path]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=DATA.parent.parent, text=True, **pipes) as other:
        assert other.stdout.readline() == "halted\n"
        with pytest.raises(ex.FormatError, match="another save there has not finished"):
            giving(1, "one").save(tmp_path)
        if is_killed:
            other.kill()
        else:
            other.communicate("\n")
            assert folders.read(tmp_path) == folders.read(DATA / "module_v1")
    monkeypatch.undo()
    own = folders.read(giving(1, "one").save(tmp_path)).files
    assert set(os.listdir(tmp_path)) == {*own, "manifest.json", ".saving-mine"}


def test_a_drive_without_locks_takes_a_save_and_keeps_any_other(tmp_path, monkeypatch):
    def refuse(file):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(platform, "try_lock", refuse)
    (tmp_path / f".saving-{'a' * 32}").mkdir()
    own = folders.read(giving(1, "one").save(tmp_path)).files
    assert set(os.listdir(tmp_path)) == {*own, "manifest.json", f".saving-{'a' * 32}"}


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


def test_mutated_manifests_raise_only_our_errors(saved, monkeypatch):
    """The checksum is made right again, so that the checks behind it are reached."""
    monkeypatch.setattr(loaded_kernels, "_Variant", lambda *args: None)
    original = folders.read(saved).manifest
    junk = [
        None,
        True,
        -1,
        0,
        7,
        2**70,
        1.5,
        "",
        "<i>",
        "f32",
        "\ud800",
        [],
        [[]],
        {},
        {"members": 1},
    ]
    rng, refused = random.Random(6), 0
    for _ in range(120):
        mutant = copy.deepcopy(original)
        section = rng.choice(
            [key for key, value in mutant.items() if isinstance(value, list | dict)]
        )
        parent, key = rng.choice([(mutant, section), *places(mutant[section])])
        if rng.random() < 0.2:
            del parent[key]
        else:
            parent[key] = rng.choice(junk)
        (saved / "manifest.json").write_bytes(manifest.written(mutant))
        try:
            found = folders.read(saved).manifest
            assert "<i>" not in module_html(found) and module_text(found).encode()
            ex.aot.load(saved)
        except ex.ExplorerError:
            refused += 1
    assert 50 < refused < 120
