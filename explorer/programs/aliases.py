"""Makes `import taichi` and `import quadrants` give this package, and afterwards what they did."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Iterable, Sequence
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from explorer.programs import taichi

PACKAGES = ("taichi", "quadrants")


def _is_aliased(name: str) -> bool:
    return name.partition(".")[0] in PACKAGES


class Aliases:
    """An import hook. A real Taichi that has been imported is set aside while it is `install`ed.

    Taichi's examples import one another, so those are looked for in a real one and in `folders`.
    """

    def __init__(self, folders: Iterable[Path] = ()) -> None:
        self._folders = list(folders)
        self._set_aside: dict[str, ModuleType] = {}

    def install(self) -> None:
        self._set_aside = _taken_out()
        if real := importlib.util.find_spec("taichi"):
            self._folders += map(Path, real.submodule_search_locations or ())
        sys.meta_path.insert(0, self)
        sys.modules |= dict.fromkeys(PACKAGES, taichi)

    def remove(self) -> None:
        sys.meta_path.remove(self)
        _taken_out()
        sys.modules |= self._set_aside

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        parts = name.split(".")
        if not _is_aliased(name) or (len(parts) > 2 and parts[1] == "examples"):
            return None
        spec = ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]
        if parts[1:] == ["examples"]:
            spec.submodule_search_locations = [str(each / "examples") for each in self._folders]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        """An empty one will do."""

    def exec_module(self, module: ModuleType) -> None:
        """An import gives whatever `sys.modules` has afterwards."""
        parent, _, name = module.__name__.rpartition(".")
        if name != "examples":
            sys.modules[module.__name__] = taichi.sub_module(sys.modules[parent], name)


def _taken_out() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if _is_aliased(name)}


_for_notebook = Aliases()


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext explorer` does: from now on, `import taichi` gives this package."""
    _for_notebook.install()


def unload_ipython_extension(shell: Any) -> None:
    """What `%unload_ext explorer` does."""
    _for_notebook.remove()
