"""C#: the namespaces around a file, its own and its project's `using`s, and project references."""

import functools
import re
from typing import TYPE_CHECKING, NamedTuple

from forelore.code.ecosystems.base import Meaning
from forelore.code.ecosystems.layout import folder_of, join, name_of, upwards
from forelore.code.ecosystems.namespaces import Namespaced
from forelore.code.lookup import Node
from forelore.code.outline import GLOBAL, TYPES, Import, Reference, Symbol, type_name

if TYPE_CHECKING:
    from forelore.code.resolver import Resolver

_ITEM = re.compile(
    r"<!--.*?(?:-->|\Z)|<(Using|ProjectReference|Compile|Import)\s([^<>]*)>", re.DOTALL
)
_ATTRIBUTE = re.compile(r"""\b(\w++)\s*=\s*["']([^"']*)["']""")
_EXTENDED = re.compile(r"\((?:\[[^\]]*\] ?)*this (?:ref |in )?([\w.]+)")
_IMPLICIT = ("", "Collections.Generic", "IO", "Linq", "Net.Http", "Threading", "Threading.Tasks")


class _Project(NamedTuple):
    usings: list[Import]
    references: list[str]
    """Other projects' file names, since their paths are often written with variables."""
    is_open: bool
    """Whether it takes in files or settings from places that are not followed."""


class CSharp(Namespaced):
    def __init__(self, resolver: "Resolver") -> None:
        super().__init__(resolver)
        self._around = functools.cache(self._find_around)
        self._home = functools.cache(self._find_home)
        self._project = functools.cache(self._read)
        self._reach = functools.cache(self._find_reach)
        self._usings = functools.cache(self._find_usings)

    def word_for_base(self) -> str:
        return "base"

    def spellings(self, origin: str, namespace: str) -> list[str]:
        return [f"{outer}.{namespace}".strip(".") for outer in self._around(origin)]

    def can_see(self, origin: str, path: str) -> bool:
        mine, theirs = self._home(folder_of(origin)), self._home(folder_of(path))
        reach = self._reach(mine) if mine and theirs and mine != theirs else None
        return reach is None or theirs in reach

    def ambient(self, path: str, name: str) -> Meaning:
        shared = self._usings(self._home(folder_of(path)))
        if alias := next((each for each in shared if each.alias == name), None):
            return self.imported(path, alias)
        wildcards = [*self.resolver.table(path).wildcards, *(e for e in shared if e.name == "*")]
        return self.in_namespaces(path, self._around(path), name) or self.among(
            path, wildcards, name
        )

    def detached(self, holder: Node, name: str) -> Meaning:
        """Of a partial type, or of a namesake with other type parameters."""
        for path in self._namesakes(holder):
            other = Node(path, holder.qualname)
            found = self.resolver.own([path], f"{holder.qualname}.{name}")
            if isinstance(meaning := found or self.resolver.inherited(other, name), Node):
                return meaning
        return None

    def variants(self, source: Node, reference: Reference, found: Meaning) -> list[Node]:
        if not isinstance(found, Node):
            return self._extensions(source, reference) if reference.relation == "calls" else []
        symbol = self.resolver.symbol(found)
        if symbol and symbol.kind in TYPES and not self._takes(found, reference.arity):
            others = (Node(path, found.qualname) for path in self._namesakes(found))
            return [next((each for each in others if self._takes(each, reference.arity)), found)]
        return [found]

    def passes_on(self, path: str, statement: Import) -> bool:
        return statement.scope == GLOBAL

    def is_used_unqualified(self, member: Node, symbol: Symbol) -> bool:
        """An extension method is, and so is whatever a `global using static` brings in."""
        shared = (each for project in ("", *self._projects) for each in self._usings(project))
        is_shared = any(each.module.rpartition(".")[2] == member.outer.name for each in shared)
        return is_shared or bool(_EXTENDED.search(symbol.signature))

    def _takes(self, node: Node, arity: int) -> bool:
        symbols = self.snapshot.outline(node.path).symbols
        return any(_arity(each) == arity for each in symbols if each.qualname == node.qualname)

    def _namesakes(self, node: Node) -> list[str]:
        own = set(self.namespaces_of(node.path))
        paths = self.declaring(node.path, node.name, node.qualname)
        return [p for p in paths if p != node.path and own.intersection(self.namespaces_of(p))]

    def _extensions(self, source: Node, reference: Reference) -> list[Node]:
        """The extension method in scope, where the receiver is not seen to have such a member."""
        receiver, _, name = reference.target.rpartition(".")
        shared = self._usings(self._home(folder_of(source.path)))
        imports = (*self.resolver.table(source.path).wildcards, *shared)
        visible = {*self._around(source.path), *(each.module for each in imports)}
        methods = [
            (Node(path, symbol.qualname), _EXTENDED.search(symbol.signature))
            for path in (self.resolver.definers(name, "csharp") if receiver else ())
            for symbol in self.snapshot.outline(path).symbols
            if symbol.name == name and self.can_see(source.path, path)
        ]
        found = {
            (node, extended[1].rpartition(".")[2])
            for node, extended in methods
            if extended and visible.intersection(self.namespaces_of(node.path))
        }
        held = self._type_of(source, receiver) if found else ""
        if fitting := sorted(node for node, extended in found if extended == held):
            return fitting[:1]
        nodes = {node for node, _ in found}
        is_only = len(nodes) == 1 and all(extended for _, extended in methods)
        return list(nodes) if is_only else []

    def _type_of(self, source: Node, receiver: str) -> str:
        found = self.resolver.resolve(source, receiver)
        symbol = self.resolver.symbol(found) if isinstance(found, Node) else None
        written = symbol.type if symbol and symbol.kind not in TYPES else receiver
        return type_name(written).rpartition(".")[2]

    def _find_around(self, path: str) -> list[str]:
        """A file's namespaces and those that hold them, the innermost first."""
        folders = (namespace.replace(".", "/") for namespace in self.namespaces_of(path))
        found = {up.replace("/", ".") for folder in folders for up in upwards(folder)}
        return sorted(found, key=lambda namespace: (-len(namespace), namespace))

    @functools.cached_property
    def _projects(self) -> list[str]:
        return self.layout.like(r".*\.csproj")

    def _find_home(self, folder: str) -> str:
        homes = {folder_of(path): path for path in self._projects}
        return next((homes[up] for up in upwards(folder) if up in homes), "")

    def _find_usings(self, project: str) -> list[Import]:
        written = [
            each
            for path in self._with_global_usings
            if self._home(folder_of(path)) in (project, "")
            for each in self.snapshot.outline(path).imports
            if each.scope == GLOBAL
        ]
        return written + (self._project(project).usings if project else [])

    @functools.cached_property
    def _with_global_usings(self) -> list[str]:
        return [path for path in self.snapshot.mentioning([GLOBAL]) if path.endswith(".cs")]

    def _find_reach(self, project: str) -> set[str] | None:
        """The projects that one refers to, directly or not; `None` if it may be any."""
        found = [project]
        for each in found:
            if self._project(each).is_open:
                return None
            names = self._project(each).references
            found += [p for p in self._projects if name_of(p) in names and p not in found]
        return set(found)

    def _read(self, project: str) -> _Project:
        usings, references = [], []
        is_open = "</Project>" not in self.layout.text(project)
        names = ("Directory.Build.props", "Directory.Build.targets")
        for path in (project, *(p for name in names for p in self.layout.above(project, name))):
            if re.search("<ImplicitUsings>(?:enable|true)", self.layout.text(path)):
                usings += [Import(f"System.{each}".rstrip("."), "*", "", 0) for each in _IMPLICIT]
            for tag, text in _ITEM.findall(self.layout.text(path)):
                attributes = dict(_ATTRIBUTE.findall(text))
                given = attributes.get("Include", "")
                if tag == "Using" and "Alias" in attributes:
                    module, _, name = given.rpartition(".")
                    usings.append(Import(module, name, attributes["Alias"], 0))
                elif tag == "Using":
                    usings += [Import(each, "*", "", 0) for each in given.split(";") if each]
                elif tag == "ProjectReference":
                    references.append(name_of(join(re.sub(r"\$\([^)]*\)", "/", given))))
                    is_open |= "*" in given
                elif tag:
                    is_open |= given.startswith(("..", "$")) or (tag, path) == ("Import", project)
        return _Project(usings, references, is_open)


def _arity(symbol: Symbol) -> int:
    found = re.search(rf"\b{re.escape(symbol.name)}<([^<>]*)>", symbol.signature.partition(":")[0])
    return found[1].count(",") + 1 if found else 0
