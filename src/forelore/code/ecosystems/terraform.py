"""Terraform: a module is the files of one folder, and calls others by their `source`."""

import re

from forelore.code.ecosystems.base import FOREIGN, Ecosystem, Meaning, Module
from forelore.code.ecosystems.layout import folder_of, join, name_of
from forelore.code.lookup import Node
from forelore.code.outline import Import

_BY_POSITION = re.compile(rb'\bsource\s*=\s*"[./]+"')


class Terraform(Ecosystem):
    def files(self, origin: str, module: str) -> list[str]:
        """Any source that does not start with a dot is fetched from elsewhere."""
        is_local = re.match(r"\.\.?(?:[/\\]|$)", module)
        return self._in(join(folder_of(origin), module)) if is_local else []

    def export(self, module: Module, name: str) -> Meaning:
        paths = self.files(*module)
        return self.resolver.own(self.snapshot.defining(name, paths), name) if paths else FOREIGN

    def head(self, scope: Node, parts: list[str]) -> tuple[Meaning, int]:
        is_output = parts[0] == "module" and len(parts) == 3
        name = ".".join(parts[:2] if is_output else parts)
        found = self.resolver.own([scope.path], name) or self.export(Module(scope.path, "."), name)
        if is_output and isinstance(found, Node):
            call = self.resolver.table(found.path).aliases.get(parts[1])
            found = call and self.export(Module(found.path, call.module), f"output.{parts[2]}")
        return found, len(parts)

    def leads(self, path: str) -> set[str]:
        return {name_of(folder_of(path))}

    def neighbours(self, path: str) -> list[str]:
        return self.holding(_BY_POSITION, self.layout.below(folder_of(path)))

    def may_import(self, path: str, statement: Import, other: str) -> bool:
        return join(folder_of(path), statement.module) == folder_of(other)

    def _in(self, folder: str) -> list[str]:
        return [path for path in self.layout.in_folder(folder) if path.endswith(".tf")]
