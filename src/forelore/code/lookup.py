"""Finding the symbols that a person means by `paginate()`, `Pager.next` or `pager.py::next`."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from forelore.code.grammars import graph_language, require_parser
from forelore.errors import NotFoundError, ValidationError
from forelore.git import files

if TYPE_CHECKING:
    from forelore.code.outline import Symbol
    from forelore.code.snapshot import Snapshot

_WITH_PATH = re.compile(r"(.+?\.\w+)(?:::|[:#])(.+)")


class Node(NamedTuple):
    """A symbol or, with an empty `qualname`, a file. Overloads are one node."""

    path: str
    qualname: str = ""

    def __str__(self) -> str:
        return f"{self.path}::{self.qualname}" if self.qualname else self.path

    @property
    def name(self) -> str:
        return self.qualname.rpartition(".")[2]

    @property
    def outer(self) -> "Node":
        return Node(self.path, self.qualname.rpartition(".")[0])

    def outwards(self) -> "Iterator[Node]":
        """It, and the symbols that it lies in."""
        while self.qualname:
            yield self
            self = self.outer


def split_spec(spec: str) -> tuple[str, str]:
    """The path, if one is given, and the dotted name."""
    path, name = "", spec.strip().strip("`")
    if (found := _WITH_PATH.fullmatch(name)) and graph_language(found[1]):
        path, name = found.groups()
    # In Rust, `r#async` is one name.
    return path, re.sub(
        r"::|(?<=\w)(?<!\br)#", ".", re.sub(r"(?<!operator)\(.*\)$", "", name)
    ).strip()


def matching(snapshot: "Snapshot", name: str, paths: Iterable[str]) -> "dict[Node, Symbol]":
    """The symbols whose full name, with their module's before it, ends in `name`."""
    found: dict[Node, Symbol] = {}
    for path in paths:
        module = path.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")
        folder = path.rpartition("/")[0].replace("/", ".")
        outline = snapshot.outline(path)
        for symbol in outline.symbols:
            if name.endswith(symbol.name) or symbol.name.endswith(name):
                homes = (module, folder, *outline.packages)
                if any(f".{home}.{symbol.qualname}".endswith(f".{name}") for home in homes):
                    found.setdefault(Node(path, symbol.qualname), symbol)
    # A constructor has its class's name, and is not what that name means.
    found = {n: s for n, s in found.items() if n.qualname.split(".")[-2:-1] != [name]} or found
    exact = {node: symbol for node, symbol in found.items() if node.qualname == name}
    return exact if exact and len({node.path for node in found}) == 1 else found


def everywhere(snapshot: "Snapshot", name: str) -> "dict[Node, Symbol]":
    parts = name.split(".")
    if snapshot.is_indexed:
        endings = {".".join(parts[-count:]) for count in (1, 2, 3)}
        paths = sorted({path for ending in endings for path in snapshot.defining(ending)})
    else:
        paths = [p for p in files.grep(snapshot.checkout, parts[-1:]) if p in snapshot.paths]
    return matching(snapshot, name, paths)


def find_symbol(snapshot: "Snapshot", spec: str, near: Iterable[str] = ()) -> Node:
    """The one symbol that `spec` names, in the files `near` if they have it."""
    require_parser(found_path[1] if (found_path := _WITH_PATH.match(spec)) else "")
    path, name = split_spec(spec)
    if not name or name.endswith(".") or not name.isprintable():
        raise ValidationError(f"{spec[:200]!r} is not the name of a symbol.")
    if path:
        path = find_file(snapshot, path)
        found = matching(snapshot, name, [path])
    else:
        found = matching(snapshot, name, near) or everywhere(snapshot, name)
    if len(found) > 1:
        raise ValidationError(f"'{name}' is ambiguous. Name one of: {_listed(found)}.")
    if not found:
        raise NotFoundError(
            f"No symbol '{name}' is defined in {path or snapshot.checkout.root.name}. "
            f"Look for it with: forelore graph search {name}"
        )
    return next(iter(found))


def files_ending(snapshot: "Snapshot", ending: str) -> list[str]:
    found = [path for path in snapshot.all_paths if f"/{path}".endswith(f"/{ending}")]
    return [path for path in found if snapshot.commit or snapshot.work_tree.status(path)]


def find_file(snapshot: "Snapshot", given: str) -> str:
    """The file or folder at a path, or else the only file whose path ends in it."""
    path = snapshot.checkout.relative(given)
    if path in snapshot.all_paths if snapshot.commit else snapshot.work_tree.status(path):
        return path
    found = files_ending(snapshot, path)
    if len(found) > 1:
        raise ValidationError(f"'{given}' is ambiguous. Name one of: {_listed(found)}.")
    if not found:
        raise NotFoundError(f"There is no file {path} in {snapshot.checkout.root}.")
    return found[0]


def _listed(choices: Iterable[object]) -> str:
    names = sorted(map(str, choices))
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
