"""Go: a package is the files of one folder, which `go.mod` and `go.work` give an import path."""

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from forelore.code.ecosystems.base import FOREIGN, Ecosystem, Meaning, Module, first
from forelore.code.ecosystems.layout import folder_of, is_within, join, name_of, stem_of, upwards
from forelore.code.lookup import Node
from forelore.code.outline import Import, Reference

if TYPE_CHECKING:
    from forelore.code.resolver import Resolver

_CLAUSE = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?package\s+(\w+)")
_SYSTEM = re.compile(
    r"_(aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris"
    r"|wasip1|windows|zos)(?:_\w+)?\.go$"
)


class _Manifest(NamedTuple):
    module: str
    required: set[str]
    replaced: dict[str, str]
    """The folders that stand in for modules."""
    used: list[str]


class Go(Ecosystem):
    def __init__(self, resolver: "Resolver") -> None:
        super().__init__(resolver)
        self._manifest = functools.cache(self._read)
        self._modules = functools.cache(self._find_modules)
        self._folder = functools.cache(self._find_folder)
        self._clause = functools.cache(self._find_clause)
        self._peers = functools.cache(self._find_peers)
        self._aliases = functools.cache(self._find_aliases)
        self._used = functools.cache(self._find_used)

    def files(self, origin: str, module: str) -> list[str]:
        found = self._folder(folder_of(origin), module)
        # A package's own tests also see what its other tests export.
        is_own_test = _is_test(origin) and found and folder_of(found[0]) == folder_of(origin)
        return [path for path in found if is_own_test or not _is_test(path)]

    def export(self, module: Module, name: str) -> Meaning:
        if not (paths := self.files(*module)):
            return FOREIGN
        found = self.resolver.holders(self.snapshot.defining(name, paths), name)
        return self.resolver.own([path for path in found if self._is_importable(path)], name)

    def targets(self, path: str, statement: Import) -> Iterator[str]:
        """The files of a package that define what is used of it."""
        if not (paths := self.files(path, statement.module)):
            return
        if not statement.alias and not statement.name:
            yield from self.resolver.holders(self.snapshot.defining("init", paths), "init")
        module = Module(path, statement.module)
        for name in self._used(path).get(self._alias(path, statement), ()):
            if isinstance(found := self.resolver.export(module, name), Node):
                yield from (each.path for each in self._builds(path, found))

    def in_file(self, path: str, name: str) -> Meaning:
        if module := self._aliases(path).get(name):
            return Module(path, module)
        own = self.resolver.own([path], name) or self._in_package(path, name)
        return own or self.ambient(path, name)

    def detached(self, holder: Node, name: str) -> Meaning:
        return self._in_package(holder.path, f"{holder.qualname}.{name}", tests=True)

    def variants(self, source: Node, reference: Reference, found: Meaning) -> list[Node]:
        return self._builds(source.path, found) if isinstance(found, Node) else []

    def leads(self, path: str) -> set[str]:
        roots = [m for m in self.layout.above(path, "go.mod") if folder_of(m) == folder_of(path)]
        names = (re.sub(r"/v\d+$", "", self._manifest(each).module) for each in roots)
        return {stem_of(name) for name in (folder_of(path), *names)}

    def may_import(self, path: str, statement: Import, other: str) -> bool:
        folder = folder_of(other)
        is_named = statement.module.endswith(f"/{name_of(folder)}")
        is_root = not is_named and self.layout.text(join(folder, "go.mod"))
        return is_named or bool(is_root and other in self.files(path, statement.module))

    def _builds(self, origin: str, node: Node) -> list[Node]:
        """A symbol, and those that replace it under other build constraints."""
        if node.path == origin:
            return [node]
        peers = self._peers(folder_of(node.path), self._clause(node.path), _is_test(origin))
        others = self.snapshot.defining(node.name, peers) if self.snapshot.is_indexed else []
        paths = self.resolver.holders(others, node.qualname) or [node.path]
        system = _system(origin)
        fitting = [path for path in paths if _system(path) == system] if system else []
        return [Node(path, node.qualname) for path in fitting or paths]

    def _in_package(self, path: str, qualname: str, *, tests: bool = False) -> Node | None:
        peers = self._peers(folder_of(path), self._clause(path), tests or _is_test(path))
        found = self.snapshot.defining(qualname.rpartition(".")[2], peers)
        return self.resolver.own(sorted(found, key=_is_test), qualname)

    def _find_peers(self, folder: str, package: str, tests: bool) -> list[str]:
        paths = [path for path in self._in(folder) if tests or not _is_test(path)]
        return [path for path in paths if self._clause(path) == package]

    def _find_clause(self, path: str) -> str:
        if self.snapshot.is_indexed:
            return "".join(self.snapshot.outline(path).packages[:1])
        found = _CLAUSE.search(self.snapshot.read([path])[0] or b"")
        return found[1].decode() if found else ""

    def _is_importable(self, path: str) -> bool:
        return self._clause(path) != "main" and not self._clause(path).endswith("_test")

    def _find_aliases(self, path: str) -> dict[str, str]:
        return {
            self._alias(path, each): each.module for each in self.snapshot.outline(path).imports
        }

    def _alias(self, path: str, statement: Import) -> str:
        """A package is known by the name that it declares, unless the import gives it one."""
        if statement.alias != re.sub(r"[/.]v\d+$", "", statement.module).rpartition("/")[2]:
            return statement.alias
        if statement.alias in self._used(path):
            return statement.alias
        importable = filter(self._is_importable, self.files(path, statement.module))
        return next(map(self._clause, importable), statement.alias)

    def _find_used(self, path: str) -> dict[str, set[str]]:
        """By the name before a dot, the names after it."""
        found: dict[str, set[str]] = {}
        for reference in self.snapshot.outline(path).references:
            head, *rest = reference.target.split(".", 2)
            if rest:
                found.setdefault(head, set()).add(rest[0])
        return found

    def _in(self, folder: str) -> list[str]:
        return [path for path in self.layout.in_folder(folder) if path.endswith(".go")]

    def _find_folder(self, origin: str, module: str) -> list[str]:
        if module.startswith("."):
            return self._in(join(origin, module))
        manifests = self.layout.above(join(origin, "go.mod"), "go.mod")
        if not manifests or not self._manifest(manifests[0]).module:
            # Under GOPATH, the start of an import path is where the repository was put.
            tails = (module[cut.end() :] for cut in re.finditer("/", module))
            return first(tails, self._in) if "." in module.partition("/")[0] else []
        modules = self._modules(manifests[0])
        names = sorted((name for name in modules if is_within(module, name)), key=len, reverse=True)
        folders = [join(modules[name], module[len(name) + 1 :]) for name in names]
        return first([*folders, join(folder_of(manifests[0]), "vendor", module)], self._in)

    def _find_modules(self, manifest: str) -> dict[str, str]:
        """The folders of the modules that are built from this repository's files."""
        own, folder = self._manifest(manifest), folder_of(manifest)
        every = {
            self._manifest(path).module: folder_of(path) for path in self.layout.named("go.mod")
        }
        # A module that is not required can only come from a workspace, committed or not.
        found = {name: at for name, at in every.items() if name not in own.required} | own.replaced
        for up in upwards(folder):
            work = self._manifest(join(up, "go.work"))
            if folder in work.used:
                found |= {self._manifest(join(at, "go.mod")).module: at for at in work.used}
                found |= work.replaced
                break
        return {name: at for name, at in (found | {own.module: folder}).items() if name}

    def _read(self, path: str) -> _Manifest:
        module, found, block = "", _Manifest("", set(), {}, []), ""
        for line in self.layout.text(path).split("\n"):
            words = [
                word.strip('"`')
                for word in re.findall(r'"[^"]*"|[()]|[^\s()]+', line.partition("//")[0])
            ]
            if words[-1:] in (["("], [")"]):
                block = words[0] if words[-1] == "(" else ""
                continue
            match [block, *words] if block else words:
                case ["module", name]:
                    module = name
                case ["require", name, *_]:
                    found.required.add(name)
                case ["use", place]:
                    found.used.append(join(folder_of(path), place))
                case ["replace", name, *_, "=>", place] if place.startswith("."):
                    found.replaced[name] = join(folder_of(path), place)
        return found._replace(module=module)


def _is_test(path: str) -> bool:
    return path.endswith("_test.go")


def _system(path: str) -> str:
    return found[1] if (found := _SYSTEM.search(name_of(path))) else ""
