"""The command `explorer module`."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from explorer.cli import Commands


def declare_module(commands: Commands) -> None:
    """Add `explorer module`."""
    parser = commands.add_parser(
        "module",
        help="check a saved module and list what it holds",
        description="Check every file of a saved module and list what it holds. None of it runs.",
    )
    parser.add_argument("path", metavar="PATH", help="the module's folder")
    parser.set_defaults(run=_module)


def _module(args: argparse.Namespace) -> int:
    # No other command needs these, and they are slow to load.
    from explorer.aot import folders
    from explorer.views import module_text

    print(module_text(folders.read(args.path).manifest, limit=None))
    return 0
