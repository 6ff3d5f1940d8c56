"""The directives of a shader: conditions, includes and definitions. Tokens come out."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from explorer.formats import sources
from explorer.formats.macros import Macros
from explorer.formats.shaders.constants import Constants
from explorer.formats.sources import (
    INCLUDE_REMEDY,
    MAX_NESTING,
    MAX_SOURCE_BYTES,
    Options,
    Source,
    blaming,
)
from explorer.formats.tokens import Cursor, Token, lines_of

MAX_INCLUDES = 2000
# What `#pragma pack_matrix(ORDER)` leaves in the tokens, followed by the order.
PACK_MATRIX = "#pack_matrix"


@dataclass
class _Condition:
    """An open `#if`: whether its current branch is read, and whether a later one still may be."""

    opening: Token
    active: bool
    settled: bool
    has_else: bool = False


def preprocess(source: Source, options: Options, wgsl: bool = False) -> Cursor:
    """The tokens that a compiler's parser would see."""
    reader = _Preprocessor(options, wgsl)
    for name, value in options.defines.items():
        reader.define(name, value)
    reader.read(source, 0)
    return Cursor(reader.output, reader.output[-1] if reader.output else Token("", source.name, 1))


class _Preprocessor:
    def __init__(self, options: Options, wgsl: bool) -> None:
        self.options, self.wgsl = options, wgsl
        self.macros = Macros()
        self.output: list[Token] = []
        self.once: set[Path] = set()
        self.characters = self.includes = 0

    def define(self, name: str, value: str) -> None:
        for line in lines_of(Source(f"{name} {value}".replace("\n", " "), "<defines>")):
            self.macros.define(Cursor(line, line[-1]))

    def read(self, source: Source, depth: int) -> None:
        self.characters += len(source.text)
        conditions: list[_Condition] = []
        # A macro's arguments may span lines, so ordinary lines are expanded together.
        text: list[Token] = []
        for tokens in lines_of(source, self.wgsl):
            active = not conditions or conditions[-1].active
            if tokens[0].text != "#":
                text += tokens if active else []
                continue
            self.output += self.macros.expand(text)
            text = []
            line = Cursor(tokens[1:], tokens[-1])
            if line.at("if", "ifdef", "ifndef", "elif", "else", "endif"):
                self.branch(line.take(), line, conditions, active)
            elif active and line:
                self.directive(line.take(), line, source, depth)
        if conditions:
            raise conditions[-1].opening.error("this `#if` has no `#endif`")
        self.output += self.macros.expand(text)

    def branch(self, word: Token, line: Cursor, open: list[_Condition], active: bool) -> None:
        if word.text.startswith("if"):
            holds = active and self.holds(word, line)
            open.append(_Condition(word, holds, settled=holds or not active))
        elif not open or (open[-1].has_else and word.text != "endif"):
            raise word.error(f"this `#{word.text}` belongs to no `#if`")
        elif word.text == "endif":
            open.pop()
        else:
            current = open[-1]
            current.has_else = word.text == "else"
            current.active = not current.settled and (current.has_else or self.holds(word, line))
            current.settled |= current.active

    def holds(self, word: Token, line: Cursor) -> bool:
        if word.text in ("ifdef", "ifndef"):
            defined = line.name("a macro's name").text in self.macros.defined
            return defined == (word.text == "ifdef")
        tokens = []
        while line:
            token = line.take()
            if token.text == "defined":
                name = (line.group("(") if line.at("(") else line).name("a macro's name")
                token = token._replace(text=str(int(name.text in self.macros.defined)))
            tokens.append(token)
        condition = Cursor(self.macros.expand(tokens), word)
        return bool(Constants(preprocessor=True).evaluate(condition))

    def directive(self, word: Token, line: Cursor, source: Source, depth: int) -> None:
        match word.text:
            case "define":
                self.macros.define(line)
            case "undef":
                self.macros.defined.pop(line.name("a macro's name").text, None)
            case "include":
                self.include(word, line, source, depth)
            case "version":
                self.define("__VERSION__", line.take().text)
                self.define("GL_ES" if line.at("es") else "GL_core_profile", "1")
            case "extension":
                # A source that turns an extension on is meant for a compiler that has it.
                self.define(line.name("an extension's name").text, "1")
            case "pragma" if line.accept("once") and source.path:
                self.once.add(source.path.resolve())
            case "pragma" if line.accept("pack_matrix"):
                self.output += [word._replace(text=PACK_MATRIX), line.group("(").name("an order")]
            case "error":
                said = " ".join(token.text for token in line.copy().tokens)[:200]
                raise word.error(f"#error {said}", "`defines` (-D) may choose another branch")
            case "pragma" | "line" | "warning":
                pass
            case _:
                raise word.error(f"{word.shown} is not a directive that can be followed")

    def include(self, word: Token, line: Cursor, source: Source, depth: int) -> None:
        tokens = self.macros.expand(line.copy().tokens) if line.peek().is_name else line.tokens[1:]
        written = "".join(token.text for token in tokens)
        if len(written) < 3 or written[0] + written[-1] not in ('""', "<>"):
            raise word.error('expected `#include "file"`')
        name = written[1:-1].replace("\\", "/")
        folders = [source.path.parent if source.path else Path(), *self.options.include_dirs]
        path = next((folder / name for folder in folders if os.path.isfile(folder / name)), None)
        if path is None:
            raise word.error(f"the included file `{name[:200]}` is not found", INCLUDE_REMEDY)
        self.includes += 1
        if depth >= MAX_NESTING:
            raise word.error(f"includes nest more than {MAX_NESTING} deep")
        if self.includes > MAX_INCLUDES:
            raise word.error(f"the source has more than {MAX_INCLUDES:,} includes")
        if path.resolve() not in self.once:
            with blaming(word.file, word.line):
                included = sources.from_file(path)
            if self.characters + len(included.text) > MAX_SOURCE_BYTES:
                raise word.error(
                    f"with its includes, the source is over {MAX_SOURCE_BYTES:,} bytes"
                )
            self.read(included, depth + 1)
