"""Taichi's names for what IR Explorer does not do. Each says so when it is touched."""

from __future__ import annotations

import sys
from typing import NoReturn

from explorer.errors import MemberError, UnsupportedError, did_you_mean

_FEATURES = {
    ("automatic differentiation", None): "ad stop_grad",
    ("meshes", None): "Mesh MeshInstance mesh_local mesh_patch_idx",
    ("sparse matrices", "SciPy has them"): "linalg sparse_matrix_builder",
    ("textures", "use a field"): "Texture Format texture rw_texture",
    ("GPU intrinsics", None): "simt global_thread_idx DeviceCapability",
    ("argument packs", "use a struct type"): "argpack ArgPack",
    ("Taichi's internal modules", None): "lang experimental extension",
}


def refuse_autodiff() -> NoReturn:
    raise UnsupportedError("automatic differentiation is out of scope for IR Explorer")


def refuse(module: str, name: str) -> NoReturn:
    """Raise the right error for a name that a module lacks."""
    for (feature, help), names in _FEATURES.items():
        if name in names.split():
            # An attribute error too, so that `hasattr` works.
            raise UnsupportedError.also(AttributeError)(
                f"`{name}` belongs to {feature}, which IR Explorer leaves out", help=help
            )
    # Python and its tools probe modules for private names all the time.
    help = None if name.startswith("_") else did_you_mean(name, dir(sys.modules[module]))
    raise MemberError(f"`{module}` has no attribute `{name}`", help=help)
