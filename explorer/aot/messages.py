"""The checks and prints of a kernel as plain data, so that any host can word their messages."""

from __future__ import annotations

import re

from explorer import errors
from explorer.aot.signatures import Json
from explorer.backend import reported_types
from explorer.ir import Failure, Message, Op, ops
from explorer.kernels import Report
from explorer.typeir import SCALARS

_PYTHON_FORMAT = re.compile(r"(?:(<)|>)?([-+ ]?)(#?0?\d{0,3}(?:\.\d{1,3})?)([dxXoeEfFgG])")


def site_record(op: Op) -> Json:
    """A print has no `error`. Each value is reported as one word of the type in `values`."""
    is_check = op.kind is ops.CHECK
    message = op.attr.message if is_check else op.attr
    error, where = None, ""
    if is_check:
        error = next(c.__name__ for c in op.attr.error.__mro__ if hasattr(errors, c.__name__))
    if op.span:
        span = op.span.user_chain()[0]
        where = f"in {span.source.function}, line {span.line}"
    return {
        "error": error,
        "texts": list(message.texts),
        "formats": list(message.specs),
        "values": [type.name for type in reported_types(op)],
        "where": where,
        "help": op.attr.help if is_check else None,
    }


def report_of(site: Json) -> Report:
    """A site as a launch takes it. A saved check has no span, so its message says where it is."""
    types = [SCALARS[name] for name in site["values"]]
    *texts, last = site["texts"]
    if site["error"] and site["where"]:
        last += f"\n  {site['where']}"
    message = Message((*texts, last), tuple(site["formats"]))
    if not site["error"]:
        return Report(types, message)
    kind = getattr(errors, site["error"], errors.RunError)
    return Report(types, message, Failure(kind, "", message, site["help"]))


def printf_pieces(site: Json) -> list[tuple[str, str | None]]:
    """A message as formats for `printf`, each with the type of its one value. The last has none."""
    *texts, last = (text.replace("%", "%%").replace("\0", "") for text in site["texts"])
    if site["error"] and site["where"]:
        last += f" ({site['where'].replace('%', '%%')})"
    pieces = zip(texts, site["formats"], site["values"], strict=True)
    return [*((text + _conversion(form, type), type) for text, form, type in pieces), (last, None)]


def _conversion(form: str, type: str) -> str:
    """The C spelling of a Python format. One that C lacks becomes the default."""
    usual = {"f64": "f", "i64": "lld", "u64": "llu"}[type]
    match = _PYTHON_FORMAT.fullmatch(form)
    if not match or (match[4] in "dxXo") == (type == "f64"):
        return f"%{usual}"
    left, sign, size, letter = match.groups()
    letter = letter if type == "f64" else usual if letter == "d" else f"ll{letter}"
    return f"%{'-' * bool(left)}{sign.strip('-')}{size}{letter}"
