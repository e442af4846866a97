"""C and C++: headers along the build's include path, and definitions that a header leads to."""

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from forelore.code.ecosystems.base import FOREIGN, Ecosystem, Meaning, Module
from forelore.code.ecosystems.layout import (
    folder_of,
    is_within,
    join,
    name_of,
    nearest,
    shared_steps,
    stem_of,
)
from forelore.code.lookup import Node

if TYPE_CHECKING:
    from forelore.code.resolver import Resolver

_MAX_HEADERS = 200
_BUILD_FILES = (
    r"CMakeLists\.txt|.*\.cmake|meson\.build|(?:GNUm|M|m)akefile(?:\.am|\.in)?|.*\.mk"
    r"|compile_flags\.txt|\.clangd|BUILD(?:\.bazel)?|.*\.vcxproj"
)
_LISTED = re.compile(
    r"include_directories\s*\(([^()]*)\)|\bincludes\s*=\s*\[([^\[\]]*)\]"
    r"|<AdditionalIncludeDirectories>([^<]*)|(?<![\w-])-(?:I|isystem|iquote) *(\S+)"
    r"|\b(?:set\s*\(|list\s*\(\s*APPEND)\s*\w{0,60}INCLUDE\w{0,20}\s([^()]*)\)",
    re.IGNORECASE,
)
_VARIABLE = re.compile(r"\$[{(](\w+)[})]/?")


class C(Ecosystem):
    def __init__(self, resolver: "Resolver") -> None:
        super().__init__(resolver)
        self._find = functools.cache(self._find_header)
        self._included = functools.cache(self._find_included)

    def files(self, origin: str, module: str) -> list[str]:
        return self._find(folder_of(origin), module)

    def export(self, module: Module, name: str) -> Meaning:
        # The namespaces that the caller is in may be left out.
        paths = [
            path
            for path in self.resolver.holders(self.resolver.definers(name, "c"), name)
            if any(
                f".{p}".endswith(f".{module.name}") for p in self.snapshot.outline(path).packages
            )
        ]
        return self.resolver.own(nearest(module.origin, paths), name) or FOREIGN

    def qualified(self, path: str, parts: list[str]) -> tuple[Meaning, int]:
        for count in range(1, len(parts)):
            found = self.resolver.export(Module(path, ".".join(parts[:count])), parts[count])
            if isinstance(found, Node):
                return found, count + 1
        return None, len(parts)

    def ambient(self, path: str, name: str) -> Meaning:
        """A definition that the file can reach through a header."""
        headers = self._included(path)
        beside = [p for header in headers for p in self.layout.with_stem(stem_of(header))]
        if not self.snapshot.is_indexed:
            self.snapshot.defining(name, beside)
        reachable = [
            p
            for p in self.resolver.definers(name, "c")
            if (symbol := self.resolver.symbol(Node(p, name)))
            and not symbol.signature.startswith("extern")
            and (p in headers or not symbol.signature.startswith("static"))
            and (p in headers or not p.endswith((".h", ".hpp")))
        ]
        paths = (
            [p for p in reachable if p in headers]
            or [p for p in reachable if p in beside]
            or [p for p in reachable if set(headers).intersection(self._included(p))]
        )
        return self.resolver.own(nearest(path, paths), name)

    def detached(self, holder: Node, name: str) -> Meaning:
        qualname = f"{holder.qualname}.{name}"
        paths = self.resolver.holders(self.resolver.definers(name, "c"), qualname)
        return self.resolver.own(nearest(holder.path, set(paths) - {holder.path}), qualname)

    def _find_included(self, path: str) -> list[str]:
        found = [path]
        for each in found:
            for statement in self.resolver.table(each).wildcards:
                new = self.files(each, statement.module)
                found += [p for p in new if p not in found and len(found) < _MAX_HEADERS]
        return found[1:]

    def _find_header(self, folder: str, spelled: str) -> list[str]:
        name, is_angled = join(spelled.strip("<>")), spelled.startswith("<")
        if not is_angled and (beside := self.layout.sources([join(folder, name)])):
            return beside
        ending = "/" + re.sub(r"^(\.\./)+", "", name)
        roots = {
            f"/{path}".removesuffix(ending)[1:]: path
            for path in self.layout.with_stem(stem_of(name))
            if f"/{path}".endswith(ending)
        }

        def rank(root: str) -> tuple[int, bool, int, int]:
            # A build file speaks for what lies below it, and the nearest speaks last.
            homes = [home for home in self._search_path.get(root, ()) if is_within(folder, home)]
            listed = bool(homes) + (root in self._search_path)
            return listed, name_of(root) == "include", shared_steps(folder, root), -len(root)

        if is_angled:
            # `<time.h>` is the system's, unless the build or the layout says otherwise.
            is_own = "/" in name and not name.startswith(("sys/", "linux/", "net"))
            roots = {root: path for root, path in roots.items() if is_own or any(rank(root)[:2])}
        return [roots[max(roots, key=rank)]] if roots else []

    @functools.cached_property
    def _search_path(self) -> dict[str, list[str]]:
        """Each folder that a build file puts on the include path, and where those files are."""
        found: dict[str, list[str]] = {}
        for path in self.layout.like(_BUILD_FILES):
            for root in _folders_in(self.layout.text(path), folder_of(path)):
                found.setdefault(root, []).append(folder_of(path))
        return found


def _folders_in(text: str, folder: str) -> Iterator[str]:
    for groups in _LISTED.findall(re.sub(r"(?m)^[ \t]*#.*", "", text)):
        listed = re.sub(r"\$<\w+:", "", "".join(groups))
        for word in re.findall(r"""[^\s"',;>]+""", listed):
            variable = _VARIABLE.match(word)
            is_from_top = variable and re.search(
                r"(?<!CURRENT)_SOURCE_DIR|^top_|Solution", variable[1]
            )
            rest = word[variable.end() :] if variable else word
            if not variable or is_from_top or re.search("CURRENT_[SL]|srcdir|Dir$", variable[1]):
                yield join("" if is_from_top else folder, rest)
