"""Executes a script or a notebook as the main program, and leaves Python's own state as it was."""

# IPython and nbformat have no annotations on these.
# mypy: disable-error-code="no-untyped-call"

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from explorer.errors import ArgumentError, FormatError
from explorer.frontend.captures import is_library
from explorer.language import run_text
from explorer.language.worlds import World
from explorer.programs import taichi
from explorer.programs.aliases import Aliases

# These magics run the Python that follows them. The others, and shell commands, are passed over.
_RUNNING_MAGICS = ("time", "timeit", "capture", "prun")


class Script:
    """A file that has been read. Its globals will be those of `module`."""

    def __init__(
        self, path: str | os.PathLike[str], arguments: Sequence[str], world: World
    ) -> None:
        self.path, self.argv = Path(path).resolve(), [os.fspath(path), *arguments]
        if not self.path.is_file():
            what = "is a folder" if self.path.is_dir() else "does not exist"
            raise ArgumentError(f"`{path}` {what}", help="give the path of a script or a notebook")
        self.cells = _cells_of(self.path) if self.path.suffix.lower() == ".ipynb" else None
        self.module, self.world = ModuleType("__main__"), world
        world.claim(vars(self.module))

    def execute(self) -> None:
        names = vars(self.module)
        if self.cells is None:
            names["__file__"] = str(self.path)
            exec(compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True), names)
            return
        from IPython.display import display

        magics = _Magics(names)
        names |= {"display": display, "get_ipython": lambda: magics}
        os.chdir(self.path.parent)  # As Jupyter does.
        for cell in self.cells:
            magics.run_cell(cell)

    @contextlib.contextmanager
    def as_main(self) -> Iterator[None]:
        """Around `execute`. Its modules are imported afresh, so they get this package."""
        folder = self.path.parent
        argv, path, working = sys.argv, sys.path[:], os.getcwd()
        set_aside = {
            name: sys.modules.pop(name)
            for name, module in list(sys.modules.items())
            if name == "__main__" or (_is_in(module, folder) and not is_library(name))
        }
        known, aliases = set(sys.modules), Aliases(folder.parents)
        aliases.install()
        sys.modules["__main__"], sys.argv = self.module, list(self.argv)
        sys.path.insert(0, str(folder))
        try:
            yield
        finally:
            aliases.remove()
            _forget([name for name in sys.modules if name not in known], self.world)
            sys.modules |= set_aside
            sys.argv, sys.path[:] = argv, path
            os.chdir(working)


def _is_in(module: ModuleType, folder: Path) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(file, str) and Path(file).is_relative_to(folder)


def _forget(imported: Sequence[str], world: World) -> None:
    """Leave to the program its own modules, and each library that took this package for Taichi."""
    own = [name for name in imported if not is_library(name) and _has_file(name)]
    users = {
        name.partition(".")[0]
        for name in imported
        if any(each is taichi for each in getattr(sys.modules[name], "__dict__", {}).values())
    }
    for name in imported:
        if name in own or name.partition(".")[0] in users - {"explorer"}:
            world.claim(vars(sys.modules.pop(name)))


def _has_file(name: str) -> bool:
    """Whether a module is Python source, or a folder of it. One in C cannot be loaded again."""
    names = getattr(sys.modules[name], "__dict__", {})
    return str(names.get("__file__")).endswith(".py") or "__path__" in names


def _cells_of(path: Path) -> list[str]:
    import nbformat

    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
        return [cell.source for cell in notebook.cells if cell.cell_type == "code"]
    except (ValueError, AttributeError, nbformat.ValidationError) as error:
        raise FormatError(f"`{path.name}` is not a notebook that can be read: {error}") from None


class _Magics:
    """Stands in for IPython's shell in a notebook's cells."""

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names

    def run_cell(self, text: str) -> None:
        from IPython.core.inputtransformer2 import TransformerManager

        run_text(TransformerManager().transform_cell(text), self._names)

    def run_line_magic(self, name: str, line: str) -> None:
        if name in _RUNNING_MAGICS and not line.startswith("-"):
            self.run_cell(line)
        elif name not in ("matplotlib", "load_ext"):
            print(f"Passed over `%{name} {line}`.")

    def run_cell_magic(self, name: str, line: str, cell: str) -> None:
        if name in _RUNNING_MAGICS:
            self.run_cell(cell)
        else:
            print(f"Passed over a cell of `%%{name}`.")

    def system(self, command: str) -> list[str]:
        print(f"Passed over `!{command}`.")
        return []

    getoutput = system
