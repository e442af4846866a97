"""The lines that someone means by `FILE:LINE`, `FILE:LINE-LINE`, `FILE::symbol` or a symbol."""

import re
from typing import TYPE_CHECKING, NamedTuple

from forelore.errors import NotFoundError, ValidationError
from forelore.git import files
from forelore.git.ignore import IGNORE_FILE, IgnoreRules
from forelore.git.patches import Lines
from forelore.impact.asked import lines_meant

if TYPE_CHECKING:
    from forelore.code.snapshot import Snapshot

# Compilers add a column, and forges write `#L10-L20`.
_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,12})(?:[-,]L?(\d{1,12})|:\d{1,12})?:?")
_SYMBOL = re.compile(r"([^:]*(?::[\\/][^:]*)?[./][^:]*)::(.+)")


class Spot(NamedTuple):
    path: str
    content: bytes
    ranges: list[Lines]
    symbols: list[str]
    """The one that was named, or those that the lines are in."""


def split_target(target: str) -> tuple[str, str]:
    """The file, if one is named, and the rest with its separator."""
    target = target.strip().strip("`")
    found = _SYMBOL.fullmatch(target) or _LINES.fullmatch(target)
    return (found[1], target[found.end(1) :]) if found else ("", target)


def find_spot(snapshot: "Snapshot", target: str) -> Spot:
    from forelore.code import extents, lookup
    from forelore.code.grammars import graph_language

    given, rest = split_target(target)
    if not given and snapshot.work_tree.read(rest) is not None:
        raise ValidationError(f"Name lines or a symbol of that file: {rest}:12 or {rest}::name.")
    if not given:
        given, rest = lookup.find_symbol(snapshot, rest)
        rest = f"::{rest}"
    path = lookup.find_file(snapshot, given)
    content = _content(snapshot, path)
    if not rest.startswith("::"):
        numbers = re.findall(r"(?:^:|[-,L])(\d+)", rest)
        ranges = [lines_meant(path, content, "-".join(numbers))]
        holders = extents.holding(extents.extents_of(snapshot.index, path, content), ranges)
        return Spot(path, content, ranges, [one.qualname for one in holders])
    if graph_language(path):
        name = lookup.find_symbol(snapshot, path + rest).qualname
        symbols = snapshot.outline(path).symbols
        return Spot(
            path, content, [(s.line, s.end_line) for s in symbols if s.qualname == name], [name]
        )
    name = lookup.split_spec(rest[2:])[1]
    defined = extents.extents_of(snapshot.index, path, content)
    named = [one for one in defined if f".{one.qualname}".endswith(f".{name}")]
    if len(names := sorted({one.qualname for one in named})) > 1:
        raise ValidationError(f"'{name}' is ambiguous. Name one of: {', '.join(names[:8])}.")
    if not names:
        raise NotFoundError(f"No symbol '{name}' was found in {path}. Give its lines instead.")
    return Spot(path, content, [(one.first, one.last) for one in named], names)


def _content(snapshot: "Snapshot", path: str) -> bytes:
    if IgnoreRules(snapshot.checkout.root, IGNORE_FILE).ignores(path):
        raise ValidationError(f"{path} is left out by {IGNORE_FILE}.")
    if (content := snapshot.work_tree.read(path)) is None:
        raise ValidationError(f"{path} is a folder or a link, or cannot be read. Name a file.")
    if not files.is_source(content):
        raise ValidationError(
            f"{path} is binary, minified or over 2 MB, so it has no lines to trace."
        )
    return content
