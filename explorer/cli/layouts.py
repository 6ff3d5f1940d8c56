"""The commands `explorer layout` and `explorer diff`."""

from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from explorer.errors import ExplorerError, FormatError, LayoutError
from explorer.formats import SUFFIXES, language_of, read_types, sources, types_in_json
from explorer.layouts import RULE_NAMES, BaseLayout, Diff, diff, layout
from explorer.trees import Tree
from explorer.views import diff_html, diff_text, layout_html, layout_text
from explorer.views.drawing import markup, tag

if TYPE_CHECKING:
    from explorer.cli import Commands

# Shows a layout or a diff, with no limit on its rows.
View = Callable[[Any, None], str]


def declare_layout(commands: Commands) -> None:
    """Add `explorer layout`."""
    parser = commands.add_parser(
        "layout",
        help="print where every member of a shader, header or tree lies",
        description="Print the layout of each type in a shader or C header, or of a tree in JSON.",
    )
    parser.add_argument("file", metavar="FILE[:NAME]")
    _declare_source_options(parser, "each is shown under every rule set given")
    parser.set_defaults(run=_layout)


def _layout(args: argparse.Namespace) -> int:
    file, name = _file_and_name(args.file)
    wanted = [name, *args.type] if name else args.type
    things = _read(file, wanted, args)
    if not things:
        raise FormatError(f"{file} declares no struct or buffer block")
    layouts, refusals = [], []
    for (name, thing), rules in itertools.product(things.items(), args.rules or [None]):
        try:
            layouts.append(layout(thing, rules))
        except LayoutError as error:
            refusals.append(f"{file}: {name}: {error}")
    if layouts:
        _show(layouts, args, f"Layout of {file}", layout_html, layout_text)
    for refusal in refusals:
        print(f"explorer: {refusal}", file=sys.stderr)
    # A file may hold structs that are never put in a buffer. Only what was asked for must work.
    return 2 if refusals and (wanted or not layouts) else 0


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
    for (file, own_name), name in zip(map(_file_and_name, files), names, strict=True):
        name = own_name or name
        sides.append(_read(file, [name] if name else [], args))
    diffs = [diff(*map(layout, things, rules)) for things in _pair_up(sides)]
    _show(diffs, args, "Layouts compared", _titled(diff_html, files), _titled(diff_text, files))
    return 0 if all(each.matches for each in diffs) else 1


def _titled(view: Callable[[Diff, None, Sequence[str]], str], files: list[str]) -> View:
    """A view of diffs that heads each column with its file, if that tells the columns apart."""
    names = [os.path.basename(file) for file in files]
    names = names if len(set(names)) == len(names) else files

    def titled(compared: Diff, limit: None) -> str:
        titles = [f"{name} ({of.rules})" for name, of in zip(names, compared.layouts, strict=True)]
        return view(compared, limit, titles if len(set(names)) > 1 else ())

    return titled


def _file_and_name(argument: str) -> tuple[str, str | None]:
    if not os.path.exists(argument) and (split := re.fullmatch(r"(.+?):([^/\\]+)", argument)):
        return split[1], split[2]
    return argument, None


def with_rules_bound(argv: Sequence[str]) -> list[str]:
    """`--rules a b FILE` as `--rules=a --rules=b FILE`, lest the file pass for a rule set."""
    bound: list[str] = []
    listing = False
    for word in argv:
        is_rule = word in RULE_NAMES or (re.fullmatch(r"\w+", word) and not os.path.exists(word))
        if listing and is_rule:
            if bound[-1] == "--rules":
                bound.pop()
            bound.append(f"--rules={word}")
        else:
            bound.append(word)
            listing = word == "--rules"
    return bound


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
    results: Sequence[BaseLayout] | Sequence[Diff],
    args: argparse.Namespace,
    title: str,
    as_html: View,
    as_text: View,
) -> None:
    """Print every row of some results. In JSON, one result is an object and more are a list."""
    if args.json:
        objects = [result.to_json() for result in results]
        print(json.dumps(objects if len(objects) > 1 else objects[0], indent=2))
    elif args.html:
        document = markup.page(title, tag("br").join(as_html(result, None) for result in results))
        if args.html == "-":
            print(document.encode("ascii", "xmlcharrefreplace").decode(), end="")
        else:
            _write_page(Path(args.html), document)
    else:
        texts = [as_text(result, None) for result in results]
        # One `?` for a character that the terminal lacks keeps the columns in line.
        encoding = sys.stdout.encoding or "utf-8"
        print("\n\n".join(texts).encode(encoding, "replace").decode(encoding))


def _write_page(path: Path, document: str) -> None:
    """Write a page, but never over a source, such as `a.h` in `diff --html a.h b.glsl`."""
    if path.is_file() and path.stat().st_size and path.suffix.lower() not in (".html", ".htm"):
        raise ExplorerError(
            f"--html would overwrite {path}, which is not named like a web page",
            help="give it a path that ends in .html, or put it after the files to print the page",
        )
    path.write_text(document, encoding="utf-8")
