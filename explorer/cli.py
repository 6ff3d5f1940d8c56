"""The `explorer` command. Each subcommand is a function that declares it and one that runs it."""

from __future__ import annotations

import argparse
import io
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from explorer.aot import folders
from explorer.errors import ExplorerError
from explorer.layout_commands import declare_diff, declare_layout
from explorer.views.module_views import module_text

if TYPE_CHECKING:
    Commands = argparse._SubParsersAction[argparse.ArgumentParser]

PACKAGE = Path(__file__).resolve().parent
TOUR = "00_tour.ipynb"
DEFAULT_FOLDER = "ir-explorer-lessons"


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0 for success, 1 for a mismatch and 2 for bad input."""
    parser = argparse.ArgumentParser(
        prog="explorer", description="See where data lives and what a compiler does with it."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for declare in (_declare_lab, declare_layout, declare_diff, _declare_module):
        declare(commands)
    args, extra = parser.parse_known_args(argv)
    if extra and "extra" not in args:
        parser.error(f"unrecognized arguments: {' '.join(extra)}")
    args.extra = extra
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal's encoding may lack a character of a name, or an arrow.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return int(args.run(args))
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would complain again on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ExplorerError, OSError) as error:
        print(f"explorer: {error}", file=sys.stderr)
        return 2


def _declare_module(commands: Commands) -> None:
    parser = commands.add_parser(
        "module",
        help="check a saved module and list what it holds",
        description="Check every file of a saved module and list what it holds. None of it runs.",
    )
    parser.add_argument("path", metavar="PATH", help="the module's folder")
    parser.set_defaults(run=_module)


def _module(args: argparse.Namespace) -> int:
    print(module_text(folders.read(args.path).manifest, limit=None))
    return 0


def _declare_lab(commands: Commands) -> None:
    parser = commands.add_parser(
        "lab",
        help="open the lessons in JupyterLab",
        description="Open the lessons in JupyterLab. Any other flag is passed on to it.",
        allow_abbrev=False,
    )
    parser.add_argument(
        "--dir",
        type=Path,
        help=f"where to keep your copy of the lessons (default: ./{DEFAULT_FOLDER}, "
        "or notebooks/ in a checkout)",
    )
    parser.set_defaults(run=_lab, extra=[])


def _lab(args: argparse.Namespace) -> int:
    command = lab_command(prepare_lessons(args.dir), args.extra)
    if os.name != "posix":
        return subprocess.call(command)
    # Becoming JupyterLab lets it handle Ctrl-C and other signals itself.
    return os.execv(command[0], command)


def prepare_lessons(folder: Path | None) -> Path:
    """The folder to work in, holding every lesson. A file that is already there is left alone."""
    lessons = PACKAGE / "lessons"
    if not lessons.is_dir():
        lessons = PACKAGE.parent / "notebooks"
        folder = folder or lessons
    folder = (folder or Path(DEFAULT_FOLDER)).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    for source in lessons.rglob("*"):
        relative = source.relative_to(lessons)
        hidden = any(part.startswith((".", "__")) for part in relative.parts)
        if source.is_file() and not hidden and not os.path.lexists(folder / relative):
            (folder / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, folder / relative)
    return folder


def lab_command(folder: Path, extra: Sequence[str]) -> list[str]:
    """The command that serves a folder on loopback, with JupyterLab's own random token."""
    defaults = {
        ("--ip", "--ServerApp.ip"): "127.0.0.1",
        ("--ServerApp.root_dir", "--notebook-dir"): str(folder),
        ("--LabApp.default_url",): f"/lab/tree/{TOUR}",
    }
    # JupyterLab refuses a setting that is given twice, so the user's replaces ours.
    given = {flag.partition("=")[0] for flag in extra}
    flags = [f"{names[0]}={value}" for names, value in defaults.items() if given.isdisjoint(names)]
    if hasattr(os, "geteuid") and os.geteuid() == 0 and "--allow-root" not in given:
        flags.append("--allow-root")
    return [sys.executable, "-m", "jupyterlab", *flags, *extra]


if __name__ == "__main__":
    sys.exit(main())
