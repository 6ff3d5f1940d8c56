"""The commands `explorer layout` and `explorer diff`."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from explorer.errors import ExplorerError, FormatError, LayoutError
from explorer.formats import read_types, sources
from explorer.formats.reading import SUFFIXES, language_of, types_in_json
from explorer.layouts import RULE_NAMES, BaseLayout, Diff, diff, layout
from explorer.trees import Tree
from explorer.views.diff_views import diff_html, diff_text
from explorer.views.layout_views import layout_html, layout_text
from explorer.views.markup import page

if TYPE_CHECKING:
    from explorer.cli import Commands


def declare_layout(commands: Commands) -> None:
    """Add `explorer layout`."""
    parser = commands.add_parser(
        "layout",
        help="print where every member of a shader, header or tree lies",
        description="Print the layout of each type in a shader or C header, or of a tree in JSON.",
    )
    parser.add_argument("file", metavar="FILE")
    _declare_source_options(parser, "each is shown under every rule set given")
    parser.set_defaults(run=_layout)


def _layout(args: argparse.Namespace) -> int:
    things = _read(args.file, args.type, args)
    if not things:
        raise FormatError(f"{args.file} declares no struct or buffer block")
    layouts, refusals = [], []
    for (name, thing), rules in itertools.product(things.items(), args.rules or [None]):
        try:
            layouts.append(layout(thing, rules))
        except LayoutError as error:
            refusals.append(f"{args.file}: {name}: {error}")
    if layouts:
        _show(layouts, args, f"Layout of {args.file}")
    for refusal in refusals:
        print(f"explorer: {refusal}", file=sys.stderr)
    # A file may hold structs that are never put in a buffer. Only what was asked for must work.
    return 2 if refusals and (args.type or not layouts) else 0


def declare_diff(commands: Commands) -> None:
    """Add `explorer diff`."""
    parser = commands.add_parser(
        "diff",
        help="check that layouts agree; exit with 1 if they do not",
        description="Compare layouts with the first. Write FILE:NAME to pick a type from a file; "
        "otherwise every name that the files share is compared.",
    )
    parser.add_argument("files", metavar="FILE[:NAME]", nargs="+")
    _declare_source_options(parser, "one for all files, one for each, or several for one file")
    parser.set_defaults(run=_diff)


def _diff(args: argparse.Namespace) -> int:
    count = max(len(args.files), len(args.rules))
    if count < 2:
        raise ExplorerError("give two files, or one file and two rule sets")
    files = _one_each(args.files, count, "files")
    names = _one_each(args.type, count, "types")
    rules = _one_each(args.rules, count, "rule sets")
    sides = []
    for file, name in zip(files, names, strict=True):
        if not os.path.exists(file) and (split := re.fullmatch(r"(.+?):([^/\\]+)", file)):
            file, name = split.groups()
        sides.append(_read(file, [name] if name else [], args))
    diffs = [diff(*map(layout, things, rules)) for things in _pair_up(sides)]
    _show(diffs, args, "Layouts compared")
    return 0 if all(each.matches for each in diffs) else 1


def _one_each(values: list[Any], count: int, what: str) -> list[Any]:
    if len(values) not in (0, 1, count):
        raise ExplorerError(f"{len(values)} {what} cannot be shared among {count} layouts")
    return values if len(values) == count else (values or [None]) * count


def _pair_up(sides: list[dict[str, object]]) -> list[list[object]]:
    """What to compare: each file's only type, or else the types whose names the files share."""
    if all(len(side) == 1 for side in sides):
        return [[thing for side in sides for thing in side.values()]]
    shared = [name for name in sides[0] if all(name in side for side in sides)]
    if not shared:
        listed = "; ".join(", ".join(list(side)[:10]) or "nothing" for side in sides)
        raise FormatError(f"the files share no name ({listed})", help="pick types with FILE:NAME")
    return [[side[name] for side in sides] for name in shared]


def _declare_source_options(parser: argparse.ArgumentParser, about_rules: str) -> None:
    add = parser.add_argument
    add("--type", metavar="NAME", action="append", default=[], help="a struct or block to pick")
    add(
        "--rules",
        metavar="RULES",
        nargs="+",
        action="extend",
        default=[],
        choices=RULE_NAMES,
        help=f"{', '.join(RULE_NAMES)} (default: the source's own); {about_rules}",
    )
    add("--language", choices=list(SUFFIXES), help="default: what the file's suffix says")
    add("-D", dest="defines", metavar="NAME[=VALUE]", action="append", default=[], help="a macro")
    add("-I", dest="folders", metavar="DIR", action="append", default=[], help="an include folder")
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print JSON")
    output.add_argument(
        "--html", metavar="PATH", nargs="?", const="-", help="write a web page (default: print it)"
    )


def _read(file: str, names: list[str], args: argparse.Namespace) -> dict[str, object]:
    """A file's tree, or its types: all of them, or those that are named."""
    path = sources.path_of(file)
    if (args.language or language_of(path)) == "json":
        value = sources.json_of(path)
        if isinstance(value, dict) and "kind" in value:
            with sources.blaming(path):
                return {"tree": Tree.from_json(value)}
        types = types_in_json(value, path)
    else:
        pairs = (define.partition("=") for define in args.defines)
        defines = {name: value if equals else 1 for name, equals, value in pairs}
        types = read_types(path, args.language, defines=defines, include_dirs=args.folders)
    if not names:
        for name, reason in types.skipped.items():
            print(f"explorer: skipped {name}: {reason}", file=sys.stderr)
    return {name: types[name] for name in names or types}


def _show(
    results: Sequence[BaseLayout] | Sequence[Diff], args: argparse.Namespace, title: str
) -> None:
    """Print every row of some results. In JSON, one result is an object and more are a list."""
    if args.json:
        objects = [result.to_json() for result in results]
        print(json.dumps(objects if objects[1:] else objects[0], indent=2))
    elif args.html:
        views = [
            diff_html(r, None) if isinstance(r, Diff) else layout_html(r, None) for r in results
        ]
        document = page(title, "<br>".join(views))
        if args.html == "-":
            print(document.encode("ascii", "xmlcharrefreplace").decode(), end="")
        else:
            Path(args.html).write_text(document, encoding="utf-8")
    else:
        texts = [
            diff_text(r, None) if isinstance(r, Diff) else layout_text(r, None) for r in results
        ]
        # One `?` for a character that the terminal lacks keeps the columns in line.
        encoding = sys.stdout.encoding or "utf-8"
        print("\n\n".join(texts).encode(encoding, "replace").decode(encoding))
