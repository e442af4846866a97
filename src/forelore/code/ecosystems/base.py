"""What the graph asks of a family of languages, and the answers where a module is one file."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from forelore.code.ecosystems.layout import stem_of
from forelore.code.grammars import GRAMMARS, graph_language
from forelore.code.lookup import Node
from forelore.code.outline import Import, Reference, Symbol, module_words

if TYPE_CHECKING:
    from forelore.code.resolver import Resolver

T = TypeVar("T")


class Module(NamedTuple):
    origin: str
    name: str
    """As the file `origin` spells it."""


class Foreign:
    """Imported from outside the repository, so that no name inside it is even a guess."""


FOREIGN = Foreign()
Meaning = Node | Module | Foreign | None


class Ecosystem:
    def __init__(self, resolver: "Resolver") -> None:
        self.resolver = resolver
        self.snapshot = resolver.snapshot
        self.layout = resolver.layout

    def files(self, origin: str, module: str) -> list[str]:
        """Nothing for a module from outside the repository, or one that is only a namespace."""
        return []

    def export(self, module: Module, name: str) -> Meaning:
        """What a module offers under a name."""
        return FOREIGN

    def imported(self, path: str, statement: Import) -> Meaning:
        module = Module(path, statement.module)
        is_whole = statement.name in ("", "*")
        return module if is_whole else self.resolver.export(module, statement.name)

    def targets(self, path: str, statement: Import) -> Iterator[str]:
        """The files that an import depends on: the one that it names, and the one that defines."""
        yield from self.files(path, statement.module)
        meaning = self.imported(path, statement)
        if isinstance(meaning, Node):
            yield meaning.path
        elif isinstance(meaning, Module):
            yield from self.files(*meaning)

    def head(self, scope: Node, parts: list[str]) -> tuple[Meaning, int]:
        """What a dotted name starts with, and how many of its parts that takes."""
        resolver, head = self.resolver, parts[0]
        if head == "self" and (holder := resolver.enclosing_type(scope)):
            return holder, 1
        if head == self.word_for_base() and len(parts) > 1:
            holder = resolver.enclosing_type(scope)
            return resolver.inherited(holder, parts[1]) if holder else None, 2
        grammar = GRAMMARS.get(str(graph_language(scope.path)))
        found = resolver.in_scope(
            scope, head, implicit_self=bool(grammar and grammar.implicit_self)
        )
        meaning = found or resolver.in_file(scope.path, head)
        return (meaning, 1) if meaning else self.qualified(scope.path, parts)

    def word_for_base(self) -> str:
        return "super"

    def in_file(self, path: str, name: str) -> Meaning:
        """What a name means at the top of a file."""
        table = self.resolver.table(path)
        own = table.symbols.get(name)
        # `try: from x import y / except ImportError: y = None` means the import.
        if name in table.aliases and (own is None or own.kind == "variable"):
            return self.imported(path, table.aliases[name])
        return Node(path, name) if own else self.ambient(path, name)

    def ambient(self, path: str, name: str) -> Meaning:
        """What a file sees that it has neither defined nor imported by name."""
        return self.among(path, self.resolver.table(path).wildcards, name)

    def among(self, path: str, wildcards: Iterable[Import], name: str) -> Meaning:
        found = (self.resolver.export(Module(path, each.module), name) for each in wildcards)
        return next((each for each in found if isinstance(each, Node | Module)), None)

    def qualified(self, path: str, parts: list[str]) -> tuple[Meaning, int]:
        """As `head`, for a name that starts with a namespace which needs no import."""
        return None, len(parts)

    def value_of(self, module: Module) -> Meaning:
        """What calling a module calls."""
        return None

    def detached(self, holder: Node, name: str) -> Meaning:
        """A member that is declared in another file than its type."""
        return None

    def variants(self, source: Node, reference: Reference, found: Meaning) -> list[Node]:
        """The symbols that a reference leads to, given what its name resolved to."""
        return [found] if isinstance(found, Node) else []

    def leads(self, path: str) -> set[str]:
        """Words, one of which is in each import of a file. `neighbours` has the exceptions."""
        return {stem_of(path)}

    def neighbours(self, path: str) -> list[str]:
        """The files that may import this one by its position alone, as `..` does."""
        return []

    def may_import(self, path: str, statement: Import, other: str) -> bool:
        """Whether an import can name a file. Hooks wait for it, so it reads as little as it can."""
        words, stem = module_words(statement.module), stem_of(other)
        return stem in words or stem in (statement.name, statement.alias)

    def passes_on(self, path: str, statement: Import) -> bool:
        """Whether other files may import from this one what it has imported."""
        return False

    def is_used_unqualified(self, member: Node, symbol: Symbol) -> bool:
        """Whether a file may use a member without naming its type anywhere, or a value of it."""
        return False

    def holding(self, pattern: re.Pattern[bytes], paths: list[str]) -> list[str]:
        texts = zip(paths, self.snapshot.read(paths), strict=True)
        return [path for path, data in texts if data and pattern.search(data)]


def first(candidates: Iterable[T], find: Callable[[T], list[str]]) -> list[str]:
    """What the first candidate that leads anywhere leads to."""
    return next(filter(None, map(find, candidates)), [])
