"""What a dotted name means where it stands: by scope, then imports, then its ecosystem's rules."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from forelore.code import ecosystems
from forelore.code.ecosystems.base import FOREIGN, Ecosystem, Meaning, Module
from forelore.code.ecosystems.layout import Layout
from forelore.code.grammars import family_of
from forelore.code.lookup import Node
from forelore.code.outline import TYPES, UNKNOWN, VALUES, Import, Symbol
from forelore.code.snapshot import Snapshot

_MAX_DEPTH = 48


class Table(NamedTuple):
    symbols: dict[str, Symbol]
    bases: dict[str, list[str]]
    aliases: dict[str, Import]
    wildcards: list[Import]


class Resolver:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.layout = Layout(snapshot)
        self._ecosystems: dict[str, Ecosystem] = {}
        self._tables: dict[str, Table] = {}
        self._memo: dict[tuple[object, ...], Meaning] = {}
        self._unsettled: dict[tuple[object, ...], Meaning] = {}
        self._depth = self._loops = 0

    def ecosystem(self, path: str) -> Ecosystem:
        if (family := family_of(path)) not in self._ecosystems:
            self._ecosystems[family] = ecosystems.of(family)(self)
        return self._ecosystems[family]

    def symbol(self, node: Node) -> Symbol | None:
        return self.table(node.path).symbols.get(node.qualname)

    def resolve(self, scope: Node, dotted: str) -> Meaning:
        parts = dotted.split(".")
        if parts[0] == UNKNOWN:
            return None
        ecosystem = self.ecosystem(scope.path)
        found, used = ecosystem.head(scope, parts)
        for part in parts[used:]:
            if isinstance(found, Module):
                found = self.export(found, part)
            elif isinstance(found, Node):
                found = self.member(found, part)
        return ecosystem.value_of(found) if isinstance(found, Module) else found

    def export(self, module: Module, name: str) -> Meaning:
        return self.once(self.ecosystem(module.origin).export, module, name)

    def in_file(self, path: str, name: str) -> Meaning:
        return self.once(self.ecosystem(path).in_file, path, name)

    def member(self, holder: Node, name: str) -> Meaning:
        return self.once(self._member, holder, name)

    def definers(self, name: str, family: str) -> list[str]:
        """The files that define a name. Without an index, a file named after it is the lead."""
        if not self.snapshot.is_indexed:
            self.snapshot.defining(name, self.layout.with_stem(name)[:8])
        return [path for path in self.snapshot.defining(name) if family_of(path) == family]

    def once(self, find: Callable[..., Meaning], *args: object) -> Meaning:
        """Remember each answer. A question that leads back to itself has none, and a failure that
        rests on that holds only until the first question has been answered."""
        key = (find.__name__, *args)
        if key in self._memo:
            return self._memo[key]
        if key in self._unsettled or self._depth >= _MAX_DEPTH:
            self._loops += 1
            return self._unsettled.get(key)
        loops, self._unsettled[key] = self._loops, None
        self._depth += 1
        found = self._unsettled[key] = find(*args)
        self._depth -= 1
        if not self._depth:
            self._unsettled.clear()
        if isinstance(found, Node | Module) or loops == self._loops or not self._depth:
            self._memo[key] = found
        return found

    def table(self, path: str) -> Table:
        if path not in self._tables:
            outline = self.snapshot.outline(path)
            bases: dict[str, list[str]] = {}
            for each in outline.references:
                if each.relation == "inherits" and each.owner >= 0:
                    bases.setdefault(outline.symbols[each.owner].qualname, []).append(each.target)
            # Of namesakes, a method goes before a field, and then the first before the rest.
            ranked = sorted(outline.symbols, key=lambda symbol: symbol.kind in VALUES)
            self._tables[path] = Table(
                {symbol.qualname: symbol for symbol in reversed(ranked)},
                bases,
                {each.alias: each for each in reversed(outline.imports) if each.alias},
                [each for each in outline.imports if each.name == "*"],
            )
        return self._tables[path]

    def holders(self, paths: Iterable[str], qualname: str) -> list[str]:
        return [path for path in paths if qualname in self.table(path).symbols]

    def own(self, paths: Iterable[str], qualname: str) -> Node | None:
        return next((Node(p, qualname) for p in paths if qualname in self.table(p).symbols), None)

    def enclosing_type(self, scope: Node) -> Node | None:
        for holder in scope.outwards():
            symbol = self.symbol(holder)
            if symbol is None:
                # Members declared away from their type: Rust's `impl`, C++'s `Type::method`.
                found = self.resolve(holder.outer, holder.name)
                return found if isinstance(found, Node) else holder
            if symbol.kind in TYPES:
                return holder
            # In JavaScript a function or an object can have methods.
            if symbol.kind == "method" and self.symbol(holder.outer):
                return holder.outer
        return None

    def in_scope(self, scope: Node, name: str, *, implicit_self: bool) -> Node | None:
        """A name among those of the functions and, perhaps, the types around a place."""
        for holder in scope.outwards():
            symbol = self.symbol(holder)
            if symbol and symbol.kind not in TYPES:
                found: Meaning = self.own([scope.path], f"{holder.qualname}.{name}")
            elif implicit_self and name != holder.name:
                found = self.member(self.enclosing_type(holder) or holder, name)
            else:
                continue
            # A property that is named after its type offers no more than the type does.
            if isinstance(found, Node) and (held := self.symbol(found)) and held.type != name:
                return found
        return None

    def inherited(self, holder: Node, name: str) -> Meaning:
        foreign = None
        for written in self.table(holder.path).bases.get(holder.qualname, []):
            base = self.resolve(holder.outer, written)
            found = self.member(base, name) if isinstance(base, Node) else base
            if isinstance(found, Node):
                return found
            foreign = FOREIGN if found is FOREIGN else foreign
        return foreign

    def _member(self, holder: Node, name: str) -> Meaning:
        member = Node(holder.path, f"{holder.qualname}.{name}")
        own, symbol = self.symbol(member), self.symbol(holder)
        if own and own.kind != "prototype":
            return member
        if symbol is None or symbol.kind in TYPES:
            found = self.ecosystem(holder.path).detached(holder, name) or (own and member)
            if found or not (symbol and symbol.type):
                return found or self.inherited(holder, name)
        held = self.resolve(holder.outer, symbol.type) if symbol.type else None
        if isinstance(held, Node) and held != holder:
            return self.member(held, name)
        return FOREIGN if held is FOREIGN else None
