"""What Java and C# share: a file declares its namespace, wherever it lies."""

from collections.abc import Iterable, Iterator

from forelore.code.ecosystems.base import FOREIGN, Ecosystem, Meaning, Module
from forelore.code.ecosystems.layout import nearest
from forelore.code.grammars import family_of
from forelore.code.lookup import Node
from forelore.code.outline import Import


class Namespaced(Ecosystem):
    def spellings(self, origin: str, namespace: str) -> list[str]:
        """The full names that a namespace may have, as a file writes it."""
        return [namespace]

    def can_see(self, origin: str, path: str) -> bool:
        """Whether the build lets one file use another."""
        return True

    def export(self, module: Module, name: str) -> Meaning:
        if self.snapshot.is_indexed and not self.resolver.definers(name, family_of(module.origin)):
            return FOREIGN
        if found := self.in_namespaces(module.origin, self.spellings(*module), name):
            return found
        outer, _, last = module.name.rpartition(".")
        holder = self.resolver.export(Module(module.origin, outer), last) if last else None
        return self.resolver.member(holder, name) if isinstance(holder, Node) else FOREIGN

    def targets(self, path: str, statement: Import) -> Iterator[str]:
        """A member's import also depends on the type that it is taken from."""
        outer, _, last = statement.module.rpartition(".")
        holder = self.resolver.export(Module(path, outer), last) if last[:1].isupper() else None
        found = (holder, self.imported(path, statement))
        return (each.path for each in found if isinstance(each, Node))

    def qualified(self, path: str, parts: list[str]) -> tuple[Meaning, int]:
        for count in range(1, len(parts)):
            namespaces = self.spellings(path, ".".join(parts[:count]))
            if found := self.in_namespaces(path, namespaces, parts[count]):
                return found, count + 1
        return None, len(parts)

    def in_namespaces(self, origin: str, namespaces: Iterable[str], name: str) -> Node | None:
        paths = self.declaring(origin, name, name)
        for namespace in namespaces if paths else ():
            if found := [path for path in paths if namespace in self.namespaces_of(path)]:
                return Node(nearest(origin, found)[0], name)
        return None

    def declaring(self, origin: str, name: str, qualname: str) -> list[str]:
        paths = self.resolver.holders(self.resolver.definers(name, family_of(origin)), qualname)
        return [path for path in paths if self.can_see(origin, path)]

    def namespaces_of(self, path: str) -> list[str]:
        return self.snapshot.outline(path).packages or [""]
