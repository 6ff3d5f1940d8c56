"""The command `explorer run`."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from explorer.errors import ArgumentError

if TYPE_CHECKING:
    from explorer.cli import Commands


def declare_run(commands: Commands) -> None:
    """Add `explorer run`."""
    parser = commands.add_parser(
        "run",
        help="run a Taichi script or notebook, unchanged, and report on it",
        description="Run a script or notebook with `import taichi` giving IR Explorer. Windows are "
        "drawn off screen. Put the program's own arguments after `--`. Ctrl-C stops it.",
    )
    parser.add_argument("path", metavar="FILE", help="a script or a notebook")
    parser.add_argument("--frames", type=int, metavar="N", help="stop after so many frames")
    parser.add_argument("--seconds", type=float, metavar="S", help="stop after so long")
    parser.add_argument("--bounds", choices=["warn"], help="only warn of an index out of bounds")
    parser.add_argument("--html", type=Path, metavar="REPORT", help="write a report to this file")
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    from explorer.programs.running import run

    if args.html and (args.html.is_dir() or not args.html.parent.is_dir()):
        raise ArgumentError(f"`{args.html}` cannot be written", help="name a file in a folder")
    limits = {"frames": args.frames, "seconds": args.seconds, "bounds": args.bounds}
    program = run(args.path, *args.own_arguments, **limits)
    print(program, program.overview, sep="\n\n")
    if args.html:
        program.save_html(args.html)
    return 1 if program.error else 0
