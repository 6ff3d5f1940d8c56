"""Shader-style types and functions, for kernels and for Python: `import explorer.math as tm`."""

from math import e as e, inf as inf, nan as nan, pi as pi
from types import ModuleType as _ModuleType

# `name as name` tells editors and type checkers that a name is public.
from explorer.language import MatrixType as _MatrixType
from explorer.language.functions import (
    acos as acos,
    asin as asin,
    atan2 as atan2,
    ceil as ceil,
    clz as clz,
    cos as cos,
    exp as exp,
    floor as floor,
    log as log,
    max as max,
    min as min,
    popcnt as popcnt,
    pow as pow,
    round as round,
    sin as sin,
    sqrt as sqrt,
    tan as tan,
    tanh as tanh,
)
from explorer.language.scope import DefaultUnsigned as _Unsigned
from explorer.math.complex import (
    cconj as cconj,
    cdiv as cdiv,
    cexp as cexp,
    cinv as cinv,
    clog as clog,
    cmul as cmul,
    cpow as cpow,
    csqrt as csqrt,
)
from explorer.math.shader import (
    clamp as clamp,
    cross as cross,
    degrees as degrees,
    determinant as determinant,
    distance as distance,
    dot as dot,
    fract as fract,
    inverse as inverse,
    isinf as isinf,
    isnan as isnan,
    length as length,
    log2 as log2,
    mix as mix,
    mod as mod,
    normalize as normalize,
    radians as radians,
    reflect as reflect,
    refract as refract,
    sign as sign,
    smoothstep as smoothstep,
    step as step,
)
from explorer.math.transforms import (
    eye as eye,
    rot_by_axis as rot_by_axis,
    rot_yaw_pitch_roll as rot_yaw_pitch_roll,
    rotation2d as rotation2d,
    rotation3d as rotation3d,
    scale as scale,
    translate as translate,
    vdir as vdir,
)

vec2, vec3, vec4 = (_MatrixType((n,), float) for n in (2, 3, 4))
ivec2, ivec3, ivec4 = (_MatrixType((n,), int) for n in (2, 3, 4))
uvec2, uvec3, uvec4 = (_MatrixType((n,), _Unsigned) for n in (2, 3, 4))
mat2, mat3, mat4 = (_MatrixType((n, n), float) for n in (2, 3, 4))

# Every name above without an underscore is public, apart from the modules.
__all__ = sorted(
    name
    for name, value in globals().items()
    if not name.startswith("_") and not isinstance(value, _ModuleType)
)
