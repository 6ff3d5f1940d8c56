"""`read_types`: work out what a source is, and hand it to its reader."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from explorer import typeir
from explorer.errors import FormatError, LayoutError, did_you_mean
from explorer.formats import host, sources
from explorer.formats.found import Types
from explorer.formats.sources import Options, Source
from explorer.typeir.json_form import parse_json

SUFFIXES = {
    "glsl": "glsl glslh vert frag comp geom tesc tese mesh task rgen rchit rahit rmiss rint rcall "
    "vs fs vsh fsh",
    "wgsl": "wgsl",
    "hlsl": "hlsl hlsli fx fxh compute cginc usf ush",
    "c": "h c",
    "c++": "hpp hh hxx cpp cc cxx",
    "json": "json",
}


def read_types(
    source: object,
    language: str | None = None,
    *,
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
) -> Types:
    """The structs and buffer blocks of a source, as a dict from name to type.

    `source` is a path, a NumPy structured dtype, a ctypes class, or text. `language` is "glsl",
    "wgsl", "hlsl", "c", "c++" or "json"; for a path it defaults to what the suffix says.
    `defines` and `include_dirs` are a compiler's -D and -I.
    """
    if isinstance(source, np.ndarray | np.void):
        source = source.dtype
    if isinstance(source, np.dtype):
        return host.read_dtype(source)
    if host.is_ctypes_record(source):
        return host.read_ctypes(source)
    text, language = _text_of(source, language)
    if language == "json":
        return _read_json(text)
    if not isinstance(defines, Mapping | None):
        raise FormatError('`defines` maps names to values, as in {"MAX_LIGHTS": 8}')
    if isinstance(include_dirs, str | os.PathLike):
        include_dirs = [include_dirs]
    values = {name: int(v) if isinstance(v, bool) else v for name, v in (defines or {}).items()}
    options = Options({name: str(v) for name, v in values.items()}, tuple(map(Path, include_dirs)))
    # A parser is loaded only when its language is met.
    if language in ("c", "c++"):
        from explorer.formats import c_headers

        return c_headers.read(text, options, language)
    from explorer.formats import glsl, hlsl, wgsl

    return {"glsl": glsl.read, "hlsl": hlsl.read, "wgsl": wgsl.read}[language](text, options)


def language_of(path: Path) -> str:
    """The language that a file's suffix stands for."""
    for language, suffixes in SUFFIXES.items():
        if path.suffix[1:].lower() in suffixes.split():
            return language
    raise FormatError(
        f"the suffix of {str(path)[:200]} does not say what language it is in",
        help=f"give `language` (--language on the command line): {', '.join(SUFFIXES)}",
    )


def _text_of(source: object, language: str | None) -> tuple[Source, str]:
    if language is not None:
        language = str(language).lower().replace("cpp", "c++")
        if language not in SUFFIXES:
            raise FormatError(
                f"there is no reader for `{language}`",
                help=did_you_mean(language, SUFFIXES) or f"the languages are {', '.join(SUFFIXES)}",
            )
    if isinstance(source, str) and not os.path.isfile(source):
        # A lone word with a suffix is a misspelt path, not a program.
        is_text = not source or any(sign in source for sign in '\n;{#"') or "." not in source
        if language and is_text:
            return sources.from_text(source), language
        if any(sign in source for sign in "\n;{"):
            raise FormatError("text needs a `language`", help=f"one of {', '.join(SUFFIXES)}")
    if not isinstance(source, str | os.PathLike):
        raise FormatError(
            f"types cannot be read from a value of type `{type(source).__name__}`",
            help="give a path, a NumPy structured dtype, a ctypes class, or text with `language`",
        )
    path = Path(source)
    return sources.from_file(path), language or language_of(path)


def _read_json(source: Source) -> Types:
    """The one type of a JSON file, under its own name or else the file's."""
    try:
        type = typeir.from_json(parse_json(source.text))
    except (FormatError, LayoutError) as error:
        raise FormatError(f"{source.name}: {error.message}", help=error.help) from None
    found = Types()
    found[type.debug_name or (source.path.stem if source.path else "type")] = type
    return found
