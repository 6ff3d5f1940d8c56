"""A module's files in a folder that may hold other people's too.

A save writes everything into a hidden folder, and takes effect by renaming that to `.pending`. The
files then move into place, the manifest last. A reader looks in `.pending` first, so wherever a
save is cut short, the folder holds the whole of the old module or the whole of the new one.

Saves into one folder take turns, so a hidden folder that a save finds was left by a dead one.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import uuid
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from explorer.aot import manifest as manifests
from explorer.aot.file_locks import locked, patiently
from explorer.aot.manifest import MANIFEST, RESTORE, digest
from explorer.aot.signatures import Json
from explorer.errors import ExplorerError, FormatError
from explorer.formats import sources
from explorer.formats.sources import path_of
from explorer.runtime import memory
from explorer.typeir import MAX_JSON_CHARACTERS

PENDING = ".pending"
LOCK = ".saving-lock"
_STAGING = re.compile(r"\.saving-[0-9a-f]{32}")


class Saved(NamedTuple):
    """A checked manifest, and the checked bytes of each file that it lists."""

    manifest: Json
    files: dict[str, bytes]


def read(path: Any) -> Saved:
    """Read and check a module, from its folder or its manifest. None of it runs."""
    folder = path_of(path)
    try:
        if folder.name == MANIFEST and folder.is_file():
            folder = folder.parent
        manifest = _manifest_in(folder)
        return Saved(manifest, {f["name"]: _checked(folder, f) for f in manifest["files"]})
    except OSError as error:
        raise FormatError(f"{folder} cannot be read: {error.strerror}") from None
    except FormatError as error:
        raise FormatError(f"{folder}: {error.message}", help=error.help) from None


def _located(folder: Path, name: str) -> Path:
    """Where a file is, even if its save was cut short."""
    pending = folder / PENDING / name
    path = pending if pending.exists() else folder / name
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise FormatError(f"{name} is a link to a file outside the module's folder")
    return path


def _manifest_in(folder: Path) -> Json:
    if not folder.is_dir():
        raise FormatError("this is not a folder" if folder.exists() else "there is no such folder")
    if not (path := _located(folder, MANIFEST)).exists():
        raise FormatError(f"there is no {MANIFEST} here, so this is not a saved module")
    return manifests.parsed(sources.from_file(path, MAX_JSON_CHARACTERS).text)


def _checked(folder: Path, file: Json) -> bytes:
    """A file's bytes, once they are seen to be those that were saved."""
    name, path = file["name"], _located(folder, file["name"])
    if not path.is_file():
        raise FormatError(f"{name} is missing", help=RESTORE)
    size = path.stat().st_size
    if size < file["size"]:
        raise FormatError(
            f"{name} is truncated: it has {size:,} of its {file['size']:,} bytes", help=RESTORE
        )
    if size == file["size"]:
        memory.need(size, f"reading {name}", "load it on a machine with more memory")
        if digest(data := path.read_bytes()) == file["sha256"]:
            return data
    raise FormatError(
        f"{name} has been altered since it was saved",
        help=f"{RESTORE}; copy its files as binary, so that line endings stay as they are",
    )


def write(path: Any, manifest: Json, files: Mapping[str, bytes]) -> Path:
    """Save a module, in place of any that is there. Files that are not a module's own stay."""
    folder = path_of(path)
    listed = [{"name": n, "size": len(data), "sha256": digest(data)} for n, data in files.items()]
    text = manifests.written(manifest | {"files": listed})
    if len(text) > MAX_JSON_CHARACTERS:
        raise ExplorerError(
            f"the manifest would be larger than the limit of {MAX_JSON_CHARACTERS:,} bytes",
            help="split the module, or shorten its graphs",
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder / LOCK) as is_alone:
            if is_alone:
                _clear_dead_saves(folder)
            _move_into_place(folder)
            _refuse_to_overwrite(folder, files)
            _write_pending(folder, {**files, MANIFEST: text})
            _move_into_place(folder)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or getattr(error, "message", error)
        remedy = "choose another folder"
        if in_the_way := getattr(error, "filename2", None):
            cause = f"{os.path.basename(in_the_way)}: {cause}"
            remedy = "close any program that has its files open, and save again"
        raise FormatError(f"the module cannot be saved in {folder}: {cause}", help=remedy) from None
    return folder


def _clear_dead_saves(folder: Path) -> None:
    for name in filter(_STAGING.fullmatch, os.listdir(folder)):
        shutil.rmtree(folder / name, ignore_errors=True)


def _write_pending(folder: Path, files: Mapping[str, bytes]) -> None:
    """Make `.pending` appear with all of these files, or not at all."""
    staging = folder / f".saving-{uuid.uuid4().hex}"
    try:
        staging.mkdir()
        for name, data in files.items():
            with (staging / name).open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
        patiently(os.replace, staging, folder / PENDING)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _own_files(manifest: Path) -> dict[str, Json]:
    """The files that a manifest lists, by name. There are none if it is not there."""
    if not os.path.lexists(manifest):
        return {}
    text = sources.from_file(manifest, MAX_JSON_CHARACTERS).text
    return {file["name"]: file for file in manifests.parsed(text)["files"]}


def _is_among(folder: Path, name: str, names: Collection[str]) -> bool:
    """Whether a file has one of these names. Windows and macOS mostly ignore a name's case."""
    if name in names:
        return True
    alike = [folder / other for other in names if other.lower() == name.lower()]
    path = folder / name
    return path.exists() and any(other.exists() and other.samefile(path) for other in alike)


def _refuse_to_overwrite(folder: Path, files: Mapping[str, bytes]) -> None:
    own = _own_files(folder / MANIFEST)
    for name in files:
        path = folder / name
        if os.path.lexists(path) and (path.is_dir() or not _is_among(folder, name, own)):
            raise FormatError(f"it would overwrite {name}, which is not part of a module")


def _move_into_place(folder: Path) -> None:
    """Finish the save that has taken effect, if there is one."""
    pending = folder / PENDING
    if pending.is_symlink():
        raise FormatError(f"{PENDING} is a link")
    if (pending / MANIFEST).exists():
        new = _own_files(pending / MANIFEST)
        for name, file in _own_files(folder / MANIFEST).items():
            # A file that someone has changed is no longer the old module's own.
            if not _is_among(folder, name, new):
                with contextlib.suppress(FormatError):
                    _checked(folder, file)
                    patiently(os.unlink, folder / name)
        for name in (*new, MANIFEST):
            if (pending / name).exists():
                patiently(os.replace, pending / name, folder / name)
    if pending.exists():
        pending.rmdir()
