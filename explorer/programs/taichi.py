"""What `import taichi` gives a program: this package, and stand-ins for what it leaves out.

A stand-in can be imported and named, so that a program's unused parts do no harm. Using it raises.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

import explorer
from explorer.errors import ExplorerError, UnsupportedError
from explorer.language.scope import host
from explorer.runtime.state import runtime

# Programs compare this with the release that they need. It is the one that we are tested against.
__version__ = (1, 7, 4)
__path__: list[str] = []
__all__ = [*explorer.__all__, *"GUI algorithms hex_to_rgb profiler rgb_to_hex tools ui".split()]
# These are called to annotate a kernel's parameters, whether or not it is ever launched.
_ANNOTATIONS = ("texture", "rw_texture", "sparse_matrix_builder")
_EXTENSIONS = ("assertion", "data64", "quant", "quant_basic", "sparse")
# Many published programs were written for releases of Taichi before 1.7.
_DROPPED_OPTIONS = ("async_mode", "dynamic_index", "excepthook", "packed", "use_unified_memory")
_MOVED = {
    "any_arr": "types.ndarray",
    "ext_arr": "types.ndarray",
    "quant": "types.quant",
    "AOS": "Layout.AOS",
    "SOA": "Layout.SOA",
    "clear_kernel_profile_info": "profiler.clear_kernel_profiler_info",
    "print_kernel_profile_info": "profiler.print_kernel_profiler_info",
    **{n: f"tools.{n}" for n in "PLYWriter VideoManager imread imresize imshow imwrite".split()},
}


class LeftOut:
    """A name of Taichi's that has nothing behind it here."""

    def __init__(self, name: str, error: ExplorerError) -> None:
        self._name, self._error = name, error

    def __getattr__(self, name: str) -> LeftOut:
        if name.startswith("__"):
            raise AttributeError(name)
        return LeftOut(name, self._error)

    def __call__(self, *args: Any, **keywords: Any) -> LeftOut:
        if self._name not in _ANNOTATIONS:
            self._refuse()
        return self

    def _refuse(self, *args: Any, **keywords: Any) -> NoReturn:
        raise UnsupportedError(self._error.message, help=self._error.help)

    __bool__ = __getitem__ = __iter__ = __enter__ = __exit__ = _refuse


def _found_in(module: ModuleType, name: str) -> Any:
    try:
        return getattr(module, name)
    except UnsupportedError as error:
        return LeftOut(name, error)


class Inner(ModuleType):
    """One of Taichi's inner modules. Most of what programs take from them is public too."""

    def __init__(self, name: str, whole: Any = None) -> None:
        super().__init__(f"{__name__}.{name}")
        self.__path__ = []
        self._whole = whole  # What it is a part of, or the `LeftOut` that it stands for.

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        for module in (_QUESTIONS, self._whole, explorer, explorer.types, explorer.math):
            if name in dir(module):
                return getattr(module, name)
        if name in ("core", "impl"):
            return Inner(name)
        if isinstance(self._whole, LeftOut):
            return getattr(self._whole, name)
        said = f"`{name}` belongs to Taichi's internal modules, which IR Explorer leaves out"
        return LeftOut(name, UnsupportedError(said))


def sub_module(parent: ModuleType, name: str) -> ModuleType:
    """What importing a module of Taichi's gives."""
    found = getattr(parent, name, None)
    if isinstance(found, ModuleType):
        return found
    return Inner(name, found if isinstance(found, LeftOut) else parent)


def kernel(function: Callable[..., Any]) -> Any:
    """A kernel or, if a parameter is of a kind that is left out, a stand-in for one."""
    annotations = getattr(function, "__annotations__", {}).values()
    lacking = (
        getattr(each, function.__name__) for each in annotations if isinstance(each, LeftOut)
    )
    for stand_in in lacking:
        return stand_in
    return explorer.kernel(function)


def init(*args: Any, **options: Any) -> None:
    explorer.init(*args, **{k: v for k, v in options.items() if k not in _DROPPED_OPTIONS})


def current_cfg() -> SimpleNamespace:
    return SimpleNamespace(
        arch=explorer.cpu,
        default_fp=host.default_fp,
        default_ip=host.default_ip,
        cpu_max_num_threads=runtime.options.threads,
        fast_math=runtime.options.fast_math,
        debug=False,
    )


def is_extension_supported(arch: Any, name: str) -> bool:
    return name in _EXTENSIONS


# What programs ask in order to choose a back end.
_QUESTIONS = SimpleNamespace(
    GGUI_AVAILABLE=True,
    current_cfg=current_cfg,
    is_extension_supported=is_extension_supported,
    is_arch_supported=lambda arch: arch in (explorer.cpu, explorer.x64, explorer.arm64),
    **{f"with_{gpu}": lambda *_: False for gpu in "amdgpu cuda dx11 metal opengl vulkan".split()},
)
extension = SimpleNamespace(**{name: name for name in (*_EXTENSIONS, "adstack", "bls", "mesh")})
lang, _lib = Inner("lang"), Inner("_lib")


class NDArray:
    """Quadrants writes `NDArray[i32, 1]` for `ndarray(i32, 1)`."""

    def __class_getitem__(cls, given: Any) -> Any:
        return explorer.types.ndarray(*given if isinstance(given, tuple) else (given,))


Template = explorer.template
types = ModuleType(explorer.types.__name__)
vars(types).update(
    __all__=explorer.types.__all__,
    __path__=[],
    NDArray=NDArray,
    __getattr__=lambda name: _found_in(explorer.types, name),
)


def __getattr__(name: str) -> Any:
    if name in _MOVED:
        return operator.attrgetter(_MOVED[name])(explorer)
    return current_cfg() if name == "cfg" else _found_in(explorer, name)


def __dir__() -> list[str]:
    return dir(explorer)
