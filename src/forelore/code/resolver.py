"""What a dotted name means where it stands: by scope, then imports, then the language's rules."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from forelore.code.grammars import GRAMMARS, family_of, graph_language
from forelore.code.lookup import Node
from forelore.code.modules import Modules, nearest, stem_of
from forelore.code.outline import TYPES, UNKNOWN, VALUES, Import, Symbol
from forelore.code.snapshot import Snapshot

_MAX_DEPTH = 24
_MAX_HEADERS = 200
# Families whose modules are names that files declare, and those whose folders are one scope.
_NAMESPACED = ("java", "csharp")
_BY_FOLDER = ("go", "terraform")


class Module(NamedTuple):
    origin: str
    name: str


class Foreign:
    """Imported from outside the repository, so that no name inside it is even a guess."""


FOREIGN = Foreign()
Meaning = Node | Module | Foreign | None


class _Table(NamedTuple):
    symbols: dict[str, Symbol]
    bases: dict[str, list[str]]
    aliases: dict[str, Import]
    wildcards: list[Import]


class Resolver:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.modules = Modules(snapshot)
        self._tables: dict[str, _Table] = {}
        self._memo: dict[tuple[object, ...], Meaning] = {}
        self._headers: dict[str, list[str]] = {}
        self._definers: dict[str, list[str]] = {}
        self._depth = 0

    def symbol(self, node: Node) -> Symbol | None:
        return self._table(node.path).symbols.get(node.qualname)

    def resolve(self, scope: Node, dotted: str) -> Meaning:
        parts = dotted.split(".")
        if parts[0] == UNKNOWN:
            return None
        if family_of(scope.path) == "terraform":
            return self._terraform(scope.path, parts)
        found, used = self._head(scope, parts)
        for part in parts[used:]:
            if isinstance(found, Module):
                found = self.export(found, part)
            elif isinstance(found, Node):
                found = self._member(found, part)
        return self._default(found) if isinstance(found, Module) else found

    def imported(self, path: str, statement: Import) -> Meaning:
        module = Module(path, statement.module)
        if statement.name not in ("", "*"):
            return self.export(module, statement.name)
        return module

    def export(self, module: Module, name: str) -> Meaning:
        return self._once(self._export, module, name)

    def definers(self, name: str, family: str) -> list[str]:
        """The files that define a name. Without an index, a file named after it is the lead."""
        if self.snapshot.is_indexed:
            if name not in self._definers:
                self._definers[name] = self.snapshot.defining(name)
            found = self._definers[name]
        else:
            self.snapshot.defining(name, self.modules.with_stem(name)[:8])
            found = self.snapshot.defining(name)
        return [path for path in found if family_of(path) == family]

    def _once(self, find: Callable[..., Meaning], *args: object) -> Meaning:
        """Remember each answer. A question that leads back to itself has none."""
        key = (find.__name__, *args)
        if key not in self._memo and self._depth < _MAX_DEPTH:
            self._memo[key] = None
            self._depth += 1
            self._memo[key] = find(*args)
            self._depth -= 1
        return self._memo.get(key)

    def _table(self, path: str) -> _Table:
        if path not in self._tables:
            outline = self.snapshot.outline(path)
            bases: dict[str, list[str]] = {}
            for each in outline.references:
                if each.relation == "inherits" and each.owner >= 0:
                    bases.setdefault(outline.symbols[each.owner].qualname, []).append(each.target)
            # Of namesakes, a method goes before a field, and then the first before the rest.
            ranked = sorted(outline.symbols, key=lambda symbol: symbol.kind in VALUES)
            self._tables[path] = _Table(
                {symbol.qualname: symbol for symbol in reversed(ranked)},
                bases,
                {each.alias: each for each in reversed(outline.imports) if each.alias},
                [each for each in outline.imports if each.name == "*"],
            )
        return self._tables[path]

    def _own(self, paths: Iterable[str], qualname: str) -> Node | None:
        return next((Node(p, qualname) for p in paths if qualname in self._table(p).symbols), None)

    def _head(self, scope: Node, parts: list[str]) -> tuple[Meaning, int]:
        """What a name starts with, and how many of its parts that takes."""
        path, head, family = scope.path, parts[0], family_of(scope.path)
        if head == "self" and (holder := self._enclosing_type(scope)):
            return holder, 1
        is_super = (head, family) == ("base", "csharp") or (head == "super" and family != "rust")
        if is_super and len(parts) > 1:
            holder = self._enclosing_type(scope)
            return self._inherited(holder, parts[1]) if holder else None, 2
        aliases = self._table(path).aliases
        for count in range(len(parts) - 1, 1, -1):
            if statement := aliases.get(".".join(parts[:count])):
                return self.imported(path, statement), count
        if found := self._in_scope(scope, head) or self._once(self._in_file, path, head):
            return found, 1
        if len(parts) > 1 and family in ("rust", "c", *_NAMESPACED):
            for count in range(1, len(parts)):
                found = self.export(Module(path, ".".join(parts[:count])), parts[count])
                if isinstance(found, Node):
                    return found, count + 1
        return None, len(parts)

    def _enclosing_type(self, scope: Node) -> Node | None:
        for holder in _outwards(scope):
            symbol = self.symbol(holder)
            if symbol is None:
                # Members declared away from their type: Rust's `impl`, C++'s `Type::method`.
                found = self._once(self._in_file, scope.path, holder.name)
                return found if isinstance(found, Node) else holder
            if symbol.kind in TYPES:
                return holder
            # In JavaScript a function or an object can have methods.
            if symbol.kind == "method" and self.symbol(_outer(holder)):
                return _outer(holder)
        return None

    def _in_scope(self, scope: Node, name: str) -> Meaning:
        implicit = GRAMMARS[str(graph_language(scope.path))].implicit_self
        for holder in _outwards(scope):
            symbol = self.symbol(holder)
            if symbol and symbol.kind not in TYPES:
                found: Meaning = self._own([scope.path], f"{holder.qualname}.{name}")
            elif implicit and name != holder.name:
                found = self._member(self._enclosing_type(holder) or holder, name)
            else:
                continue
            if isinstance(found, Node):
                return found
        return None

    def _in_file(self, path: str, name: str) -> Meaning:
        table = self._table(path)
        own = table.symbols.get(name)
        # `try: from x import y / except ImportError: y = None` means the import.
        if name in table.aliases and (own is None or own.kind == "variable"):
            return self.imported(path, table.aliases[name])
        if own:
            return Node(path, name)
        if any(alias.startswith(f"{name}.") for alias in table.aliases):
            return Module(path, name)
        return self._among_peers(path, name) or self._from_wildcards(path, name)

    def _from_wildcards(self, path: str, name: str) -> Meaning:
        if family_of(path) == "c":
            return None
        shared = self.modules.global_usings(path) if family_of(path) == "csharp" else []
        wildcards = (each for file in (path, *shared) for each in self._table(file).wildcards)
        found = (self.export(Module(path, each.module), name) for each in wildcards)
        return next((each for each in found if isinstance(each, Node)), None)

    def _among_peers(self, path: str, name: str) -> Node | None:
        """What a file sees without an import."""
        family = family_of(path)
        if family in _BY_FOLDER:
            return self._own(self.snapshot.defining(name, self.modules.siblings(path)), name)
        if family not in ("sql", "c", *_NAMESPACED):
            return None
        paths = self._linked(path, name) if family == "c" else self.definers(name, family)
        if family in _NAMESPACED:
            mine = self.snapshot.outline(path).packages or [""]
            paths = [p for p in paths if _sees(family, mine, self.snapshot.outline(p).packages)]
        return self._own(nearest(path, [p for p in paths if self._own([p], name)]), name)

    def _linked(self, path: str, name: str) -> list[str]:
        """The C or C++ files with a definition of `name` that `path` can reach through a header."""
        headers = self._included(path)
        beside = [p for header in headers for p in self.modules.with_stem(stem_of(header))]
        if not self.snapshot.is_indexed:
            self.snapshot.defining(name, beside)
        reachable = [
            p
            for p in self.definers(name, "c")
            if (symbol := self._table(p).symbols.get(name))
            and not symbol.signature.startswith("extern")
            and (p in headers or not symbol.signature.startswith("static"))
            and (p in headers or not p.endswith((".h", ".hpp")))
        ]
        return (
            [p for p in reachable if p in headers]
            or [p for p in reachable if p in beside]
            or [p for p in reachable if set(headers).intersection(self._included(p))]
        )

    def _included(self, path: str) -> list[str]:
        if path not in self._headers:
            found = [path]
            for each in found:
                for statement in self._table(each).wildcards:
                    new = self.modules.files(each, statement.module)
                    found += [p for p in new if p not in found and len(found) < _MAX_HEADERS]
            self._headers[path] = found[1:]
        return self._headers[path]

    def _export(self, module: Module, name: str) -> Meaning:
        family = family_of(module.origin)
        if family in ("c", *_NAMESPACED):
            return self._in_namespace(module, name)
        paths = self.modules.files(module.origin, module.name)
        if family in _BY_FOLDER:
            return self._own(self.snapshot.defining(name, paths), name) if paths else FOREIGN
        if paths and name == "default":
            name = self.snapshot.outline(paths[0]).default or name
        found = self._once(self._in_file, paths[0], name) if paths else None
        if isinstance(found, Node | Module) or (found and family == "js"):
            return found
        dot = "." if module.name.strip(".") else ""
        inner = Module(module.origin, f"{module.name}{dot}{name}")
        if family != "js" and self.modules.files(*inner):
            return inner
        return found if paths else FOREIGN

    def _in_namespace(self, module: Module, name: str) -> Meaning:
        family = family_of(module.origin)
        # C# and C++ may leave out the namespaces that the caller is in.
        paths = [
            path
            for path in self.definers(name, family)
            for packages in [self.snapshot.outline(path).packages]
            if any(f".{p}".endswith(f".{module.name}") for p in packages)
        ]
        if found := self._own(
            nearest(module.origin, [p for p in paths if self._own([p], name)]), name
        ):
            return found
        outer, _, last = module.name.rpartition(".")
        holder = self.export(Module(module.origin, outer), last) if outer else None
        return self._member(holder, name) if isinstance(holder, Node) else FOREIGN

    def _default(self, module: Module) -> Meaning:
        """Calling what `require` returned calls the module's export."""
        return self.export(module, "default") if family_of(module.origin) == "js" else None

    def _member(self, holder: Node, name: str) -> Meaning:
        return self._once(self._find_member, holder, name)

    def _find_member(self, holder: Node, name: str) -> Meaning:
        qualname, family = f"{holder.qualname}.{name}", family_of(holder.path)
        own, symbol = self._table(holder.path).symbols.get(qualname), self.symbol(holder)
        if own and own.kind != "prototype":
            return Node(holder.path, qualname)
        if symbol and symbol.kind not in TYPES:
            held = self.resolve(_outer(holder), symbol.type) if symbol.type else None
            if isinstance(held, Node) and held != holder:
                return self._member(held, name)
            return FOREIGN if held is FOREIGN else None
        if family in ("go", "rust", "c", "csharp"):
            near = self.modules.siblings(holder.path) if family == "go" else None
            paths = (
                self.definers(name, family) if near is None else self.snapshot.defining(name, near)
            )
            others = [p for p in paths if p != holder.path and self._own([p], qualname)]
            if family == "rust":
                others = [p for p in others if not self._own([p], holder.qualname)]
            if others:
                return Node(nearest(holder.path, others)[0], qualname)
        return Node(holder.path, qualname) if own else self._inherited(holder, name)

    def _inherited(self, holder: Node, name: str) -> Meaning:
        foreign = None
        for written in self._table(holder.path).bases.get(holder.qualname, []):
            base = self.resolve(_outer(holder), written)
            found = self._member(base, name) if isinstance(base, Node) else base
            if isinstance(found, Node):
                return found
            foreign = FOREIGN if found is FOREIGN else foreign
        return foreign

    def _terraform(self, path: str, parts: list[str]) -> Meaning:
        is_output = parts[0] == "module" and len(parts) == 3
        name = ".".join(parts[:2] if is_output else parts)
        found = self._own([path], name) or self._among_peers(path, name)
        if is_output and found and (call := self._table(found.path).aliases.get(parts[1])):
            return self.export(Module(found.path, call.module), f"output.{parts[2]}")
        return found


def _outer(node: Node) -> Node:
    return Node(node.path, node.qualname.rpartition(".")[0])


def _outwards(scope: Node) -> Iterator[Node]:
    while scope.qualname:
        yield scope
        scope = _outer(scope)


def _sees(family: str, mine: list[str], theirs: list[str]) -> bool:
    """Java sees its own package, and C# also the namespaces around its own."""
    return any(
        own == other or (family == "csharp" and (not other or own.startswith(f"{other}.")))
        for own in mine
        for other in theirs or [""]
    )
