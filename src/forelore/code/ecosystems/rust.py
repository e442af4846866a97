"""Rust: paths through the tree of modules that `mod` declarations make of a crate.

A `Module` here is a file, and the name of a module written inside it, if any.
"""

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from forelore.code.ecosystems.base import FOREIGN, Ecosystem, Meaning, Module
from forelore.code.ecosystems.cargo import Cargo
from forelore.code.ecosystems.layout import folder_of, is_within, join, name_of, nearest, stem_of
from forelore.code.lookup import Node
from forelore.code.outline import FUNCTIONS, VALUES, Import

if TYPE_CHECKING:
    from forelore.code.resolver import Resolver

_STANDARD = ("std", "core", "alloc", "proc_macro")
_OWNERS = ("mod.rs", "lib.rs", "main.rs")
_BY_POSITION = re.compile(rb"\b(?:super|crate)::")
_MAX_ALTERNATIVES = 50
_NO_PREFIXES = FUNCTIONS | VALUES


class Rust(Ecosystem):
    def __init__(self, resolver: "Resolver") -> None:
        super().__init__(resolver)
        self._cargo = Cargo(self.layout)
        self._package = functools.cache(self._cargo.package_of)
        self._scoped = functools.cache(self._find_scoped)
        self._implemented = functools.cache(self._find_implemented)
        self._parent = functools.cache(self._find_parent)
        self._tree = functools.cache(self._find_tree)
        self._root = functools.cache(self._find_root)

    def export(self, module: Module, name: str) -> Meaning:
        return self._in(Node(*module), name, is_prefix=False)

    def imported(self, path: str, statement: Import) -> Meaning:
        return self._imported(path, statement, is_prefix=False)

    def targets(self, path: str, statement: Import) -> Iterator[str]:
        if not statement.name:
            yield from self._declared(path, statement)
            return
        steps = list(self._steps(Node(path, statement.scope), _parts(statement)))
        # The module that offers an item counts too, and a module may share an item's name.
        named = steps[-1:] if isinstance(steps[-1], Module) else steps[-2:]
        namesake = None if self._is_macro(steps[-1]) else self._imported(path, statement, True)
        for each in (*named, namesake):
            if isinstance(each, Node | Module):
                yield each[0]
        if statement.name != "*" and len(steps) > 1 and isinstance(steps[-2], Module):
            yield from self._alternatives(Node(*steps[-2]), statement.name, set())

    def head(self, scope: Node, parts: list[str]) -> tuple[Meaning, int]:
        if parts[0] == "self" and (holder := self.resolver.enclosing_type(scope)):
            return holder, 1
        steps = list(self._steps(scope, parts))
        return steps[-1], len(steps)

    def detached(self, holder: Node, name: str) -> Meaning:
        """An `impl` may be in any module of its type's crate."""
        for path in self.resolver.definers(name, "rust"):
            for member in self._implemented(path).get(name, ()):
                if self.resolver.once(self._owner, member.outer) == holder:
                    return member
        return None

    def leads(self, path: str) -> set[str]:
        names = {name_of(folder_of(path)) if name_of(path) in _OWNERS else stem_of(path)}
        if not (parent := self._parent(path)):
            return names | self._cargo.names_of(path)
        declared = self.snapshot.outline(parent.path).imports
        return names | {e.alias for e in declared if path in self._declared(parent.path, e)}

    def neighbours(self, path: str) -> list[str]:
        return self.holding(_BY_POSITION, self.layout.below(self._folders(path)[0]))

    def may_import(self, path: str, statement: Import, other: str) -> bool:
        last = statement.module.rpartition(".")[2]
        if name_of(other) == "mod.rs":
            other = f"{folder_of(other)}.rs"
        elif name_of(other) in _OWNERS:
            return "." not in statement.module
        # `#[path]` can put a parent anywhere near.
        is_above = last in ("super", "crate") and is_within(path, folder_of(other))
        return is_above or super().may_import(path, statement, other)

    def passes_on(self, path: str, statement: Import) -> bool:
        return statement.alias not in (statement.name, "_")

    def _alternatives(self, module: Node, name: str, seen: set[Node]) -> Iterator[str]:
        """The files that define an item in some build, where `cfg` chooses among several."""
        own = Node(module.path, f"{module.qualname}.{name}".lstrip("."))
        if own in seen or len(seen) > _MAX_ALTERNATIVES:
            return
        seen.add(own)
        scoped = self._scoped(module.path)
        named = scoped.get((module.qualname, name), [])
        if is_own := self.resolver.symbol(own) is not None:
            yield module.path
        for each in named or ([] if is_own else scoped.get((module.qualname, ""), [])):
            parts = _parts(each._replace(name="*"))
            *_, source = self._steps(module, parts, is_prefix=True)
            if each.module and each.name and isinstance(source, Module):
                inner = name if each.name == "*" else each.name
                yield from self._alternatives(Node(*source), inner, seen)

    def _find_implemented(self, path: str) -> dict[str, list[Node]]:
        """By name, a file's members of types that it does not define."""
        found: dict[str, list[Node]] = {}
        for qualname, symbol in self.resolver.table(path).symbols.items():
            member = Node(path, qualname)
            if member.outer.qualname and not self.resolver.symbol(member.outer):
                found.setdefault(symbol.name, []).append(member)
        return found

    def _owner(self, block: Node) -> Meaning:
        return self.resolver.resolve(block.outer, block.name)

    def _steps(self, scope: Node, parts: list[str], is_prefix: bool = False) -> Iterator[Meaning]:
        """What each part of a path means, for as long as the one before it is a module."""
        found: Meaning = None
        for number, part in enumerate(parts):
            leads_on = is_prefix or number < len(parts) - 1
            if number == 0:
                found = self._first(scope, part, leads_on)
            elif not isinstance(found, Module):
                return
            elif part == "super":
                found = self._super(Node(*found))
            elif part != "self":
                found = self._in(Node(*found), part, leads_on)
            yield found

    def _first(self, scope: Node, name: str, is_prefix: bool) -> Meaning:
        module = self._module_around(scope)
        if name in ("crate", "$crate"):
            return Module(self._root(scope.path), "")
        if name in ("self", "super"):
            return Module(*module) if name == "self" else self._super(module)
        for holder in scope.outwards():
            if holder == module:
                break
            # A type's members are not in scope in its methods.
            symbol = self.resolver.symbol(holder)
            if symbol and symbol.kind in FUNCTIONS and (found := self._in(holder, name, is_prefix)):
                return found
        return self._in(module, name, is_prefix) or self._prelude(scope.path, name, is_prefix)

    def _prelude(self, path: str, name: str, is_prefix: bool) -> Meaning:
        root = self._root(path)
        externs = self._cargo.externs(self._package(root)) if self._package(root) else {}
        renamed = (
            e.name for e in self._scoped(root).get(("", name), ()) if e.name and not e.module
        )
        crate = next(renamed, name)
        if crate == "self":
            return Module(root, "")
        if crate in externs or crate in _STANDARD:
            return Module(library, "") if (library := externs.get(crate)) else FOREIGN
        if not is_prefix:
            # `#[macro_use] extern crate` brings in all of a crate's macros.
            used = (e.name for e in self.snapshot.outline(root).imports if not e.module)
            libraries = (Node(each) for each in map(externs.get, used) if each)
            macros = (self._in(each, name, is_prefix=False) for each in libraries)
            return self._macro(path, name) or next(filter(self._is_macro, macros), None)
        # Before the 2018 edition, a path in `use` starts at the crate's root.
        found = self._in(Node(root), name, is_prefix) if name.islower() else None
        return found if isinstance(found, Module) else None

    def _macro(self, path: str, name: str) -> Node | None:
        """A macro is not found through modules, but in all of its crate and at its root."""
        found = (
            each
            for each in self.resolver.definers(name, "rust")
            if self._is_macro(Node(each, name)) and self._root(each) == self._root(path)
        )
        return self.resolver.own(nearest(path, found), name)

    def _in(self, holder: Node, name: str, is_prefix: bool) -> Meaning:
        return self.resolver.once(self._find_in, holder, name, is_prefix)

    def _find_in(self, holder: Node, name: str, is_prefix: bool) -> Meaning:
        """A name of a module or function. Only modules and types can have a `::` after them."""
        other: Meaning = None
        for found in self._candidates(holder, name, is_prefix):
            symbol = self.resolver.symbol(found) if isinstance(found, Node) else None
            if isinstance(found, Module):
                fits = is_prefix
            else:
                fits = bool(symbol and not (is_prefix and symbol.kind in _NO_PREFIXES))
            if fits:
                return found
            other = other if isinstance(other, Node | Module) else found or other
        is_root = not is_prefix and holder == Node(self._root(holder.path))
        if is_root and (macro := self._macro(holder.path, name)):
            return macro
        if other and not (is_prefix and isinstance(other, Node)):
            return other
        for statement in self._scoped(holder.path).get((holder.qualname, ""), ()):
            source = self.resolver.once(self._imported, holder.path, statement, True)
            found = self._in(Node(*source), name, is_prefix) if isinstance(source, Module) else None
            if isinstance(found, Node | Module):
                return found
        return other

    def _is_macro(self, meaning: Meaning) -> bool:
        symbol = self.resolver.symbol(meaning) if isinstance(meaning, Node) else None
        return symbol is not None and symbol.kind == "macro"

    def _candidates(self, holder: Node, name: str, is_prefix: bool) -> Iterator[Meaning]:
        own = Node(holder.path, f"{holder.qualname}.{name}".lstrip("."))
        if symbol := self.resolver.symbol(own):
            yield Module(*own) if symbol.kind == "module" else own
        for statement in self._scoped(holder.path).get((holder.qualname, name), ()):
            yield self._imported(holder.path, statement, is_prefix)

    def _imported(self, path: str, statement: Import, is_prefix: bool) -> Meaning:
        if not statement.name:
            return next((Module(file, "") for file in self._declared(path, statement)), None)
        return list(self._steps(Node(path, statement.scope), _parts(statement), is_prefix))[-1]

    def _find_scoped(self, path: str) -> dict[tuple[str, str], list[Import]]:
        """A file's imports by their scope and alias. A wildcard has no alias."""
        found: dict[tuple[str, str], list[Import]] = {}
        for each in self.snapshot.outline(path).imports:
            found.setdefault((each.scope, each.alias), []).append(each)
        return found

    def _module_around(self, scope: Node) -> Node:
        for holder in scope.outwards():
            if (symbol := self.resolver.symbol(holder)) and symbol.kind == "module":
                return holder
        return Node(scope.path)

    def _super(self, module: Node) -> Meaning:
        outer = self._module_around(module.outer) if module.qualname else self._parent(module.path)
        return Module(*outer) if outer else None

    def _folders(self, path: str) -> list[str]:
        """Where a file's submodules are. One that `#[path]` names has them beside it."""
        beside, below = folder_of(path), path.removesuffix(".rs")
        is_owner = name_of(path) in _OWNERS or path in self._roots(path)
        return [beside] if is_owner else [below, beside]

    def _roots(self, path: str) -> list[str]:
        return self._cargo.roots(package) if (package := self._package(path)) else []

    def _declared(self, path: str, statement: Import) -> list[str]:
        if statement.name:
            return []
        inline = statement.scope.split(".") if statement.scope else []
        folders = self._folders(path) if inline or not statement.module else [folder_of(path)]
        names = (
            [statement.module]
            if statement.module
            else [f"{statement.alias}{end}" for end in (".rs", "/mod.rs")]
        )
        places = (join(folder, *inline, name) for folder in folders for name in names)
        return self.layout.sources(place for place in places if place != path)

    def _find_parent(self, path: str) -> Node | None:
        """The module that declares a file. Where convention does not lead to it, all are read."""
        if path in self._roots(path):
            return None
        folder = folder_of(folder_of(path) if name_of(path) == "mod.rs" else path)
        usual = [f"{folder}.rs", *(join(folder, name) for name in _OWNERS)]
        beside = [root for root in self._roots(path) if folder_of(root) == folder]
        for parent in (each for each in (*usual, *beside) if each in self.snapshot.paths):
            for statement in self.snapshot.outline(parent).imports:
                if path in self._declared(parent, statement):
                    return Node(parent, statement.scope)
        return self._tree(self._package(path)).get(path)

    def _find_tree(self, package: str) -> dict[str, Node]:
        found: dict[str, Node] = {}
        pending = list(self._cargo.roots(package)) if package else []
        for parent in pending:
            for statement in self.snapshot.outline(parent).imports:
                for child in self._declared(parent, statement):
                    if child not in found:
                        found[child] = Node(parent, statement.scope)
                        pending.append(child)
        return found

    def _find_root(self, path: str) -> str:
        seen = {path}
        while (parent := self._parent(path)) and parent.path not in seen:
            seen.add(path := parent.path)
        if path in (roots := self._roots(path)) or name_of(path) in ("lib.rs", "main.rs"):
            return path
        # A file that nothing is seen to declare, as when a macro does, is in the crate around it.
        around = (root for root in roots if path.startswith(f"{folder_of(root)}/"))
        return next(around, path)


def _parts(statement: Import) -> list[str]:
    parts = [*statement.module.split("."), statement.name]
    return [part for part in parts if part not in ("", "*")] or ["crate"]
