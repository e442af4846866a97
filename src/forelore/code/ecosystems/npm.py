"""`package.json`: which packages of a repository a file can import, and what they point to."""

import functools
import re
from collections.abc import Collection, Iterator
from typing import Any

from forelore.code.ecosystems.layout import (
    Layout,
    folder_of,
    join,
    matches,
    nearest,
    string,
    strings,
    table,
    upwards,
)
from forelore.code.ecosystems.tsconfig import best_match

MANIFEST = "package.json"

_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_ENTRIES = ("source", "types", "typings", "main", "module", "svelte", "react-native", "browser")
_CONDITIONS = {"types", "source", "development", "svelte", "node", "default"}
_LINK = re.compile(r"(?:file|link|portal):(.*)|workspace:(\.\.?/.*)|(\.\.?/.*)")
_RENAMED = re.compile(r"workspace:(@?[^@]+)@")
_MAJOR = re.compile(r"[\^~=v]?(\d+)(?:\.[\w.*-]*)?")
_MAX_NESTING = 20


def split(specifier: str) -> tuple[str, str]:
    """A package's name, and the path in it."""
    steps = specifier.split("/")
    count = 2 if specifier.startswith("@") else 1
    return "/".join(steps[:count]), "/".join(steps[count:])


class Packages:
    """A package is known by its manifest's path."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.linked = functools.cache(self._find_linked)
        self._patterns = functools.cache(self._find_patterns)

    def around(self, path: str) -> list[str]:
        return self._layout.above(path, MANIFEST)

    def name(self, package: str) -> str:
        return string(self._layout.json(package).get("name"))

    def names(self, package: str) -> set[str]:
        """Its own, and those under which other packages link to it."""
        renamed = (name for name, other in self._links if other == package)
        return {self.name(package), *renamed} - {""}

    def entries(self, package: str, subpath: str, conditions: Collection[str]) -> list[str]:
        """The places that a path in a package may stand for, the likeliest first."""
        manifest, folder = self._layout.json(package), folder_of(package)
        exports = manifest.get("exports")
        if exports is None:
            if subpath:
                targets, rest = best_match(self._versioned(package), subpath) or ([], "")
                typed = (each.replace("*", rest) for each in strings(targets))
                return [join(folder, each) for each in (*typed, subpath)]
            return [*self.main(package), join(folder, "index")]
        if not any(key.startswith(".") for key in table(exports)):
            exports = {".": exports}
        found = _mapped(exports, f"./{subpath}" if subpath else ".", conditions)
        return [join(folder, each) for each in found]

    def main(self, package: str) -> list[str]:
        manifest = self._layout.json(package)
        return [
            join(folder_of(package), at) for key in _ENTRIES for at in strings(manifest.get(key))
        ]

    def private(self, package: str, specifier: str, conditions: Collection[str]) -> list[str]:
        """What `imports` gives for a `#name`: paths that start with `./`, or other packages."""
        return _mapped(table(self._layout.json(package), "imports"), specifier, conditions)

    def subpaths(self, package: str) -> list[str]:
        """The keys of `exports`, `imports` and `typesVersions`."""
        manifest = self._layout.json(package)
        keys = (*table(manifest, "exports"), *table(manifest, "imports"))
        typed = (f"./{key}" for key in self._versioned(package))
        return [key for key in (*keys, *typed) if key.startswith(("./", "#"))]

    def _versioned(self, package: str) -> dict[str, Any]:
        """The first range of `typesVersions` is, by custom, that of the newest compilers."""
        ranges = table(self._layout.json(package), "typesVersions")
        return next((table(ranges, key) for key in ranges if not key.startswith("<")), {})

    def depends_on(self, package: str, name: str) -> str | None:
        manifest = self._layout.json(package)
        ranges = (table(manifest, kind) for kind in _DEPENDENCIES)
        return next((string(each[name]) for each in ranges if name in each), None)

    def _find_linked(self, folder: str, name: str) -> str | None:
        """The package of this repository that a name means in a folder, once all is installed."""
        around = self.around(join(folder, MANIFEST))
        wanted = None
        for package in around:
            if (wanted := self.depends_on(package, name)) is not None:
                if (linked := self._link(package, wanted)) is not None:
                    return linked or None
                break
            if self.name(package) == name:
                return package
        namesakes = self._by_name.get(name, [])
        for root in upwards(folder) if namesakes else ():
            members = [each for each in namesakes if self._is_member(root, folder_of(each))]
            if members and self._is_taken(root, members[0], wanted):
                return members[0]
        # Rush, Nx and Bazel keep their lists of packages elsewhere.
        is_local = (wanted or "").startswith("workspace:") or wanted == "*"
        if namesakes and (is_local or (wanted is None and name.startswith("@"))):
            return nearest(join(folder, MANIFEST), namesakes)[0]
        return None

    def _link(self, package: str, wanted: str) -> str | None:
        """Where a dependency's version points, if it is a path or another name."""
        if found := _LINK.fullmatch(wanted):
            path = join(folder_of(package), "".join(found.groups("")), MANIFEST)
            return path if self._layout.has(path) else ""
        if found := _RENAMED.match(wanted):
            return next(iter(nearest(package, self._by_name.get(found[1], []))), "")
        return None

    def _is_taken(self, root: str, member: str, wanted: str | None) -> bool:
        """Whether the package manager links a member, or fetches a published version."""
        if wanted is None or wanted.startswith("workspace:"):
            return True
        if self._layout.has(path := join(root, "pnpm-workspace.yaml")):
            settings, manifest = self._layout.yaml(path), self._layout.json(join(root, MANIFEST))
            overrides = table(settings, "overrides") | table(manifest, "pnpm", "overrides")
            if string(overrides.get(self.name(member))).startswith(("workspace:", "link:")):
                return True
            npmrc = self._layout.text(join(root, ".npmrc"))
            if not (
                settings.get("linkWorkspacePackages") in ("true", "deep")
                or re.search(r"(?m)^link-workspace-packages\s*=\s*(?:true|deep)", npmrc)
                or re.match(r"pnpm@[1-8]\.", string(manifest.get("packageManager")))
            ):
                return False
        asked = _MAJOR.fullmatch(wanted)
        has = _MAJOR.match(string(self._layout.json(member).get("version")))
        return asked[1] == has[1] if asked and has else ":" not in wanted

    def _is_member(self, root: str, folder: str) -> bool:
        found = [is_in for is_in, pattern in self._patterns(root) if matches(pattern, folder)]
        return bool(found) and all(found)

    def _find_patterns(self, root: str) -> list[tuple[bool, str]]:
        layout = self._layout
        listed: list[str] = []
        if layout.has(path := join(root, MANIFEST)):
            workspaces = layout.json(path).get("workspaces")
            listed += strings(table(workspaces).get("packages", workspaces))
        if layout.has(path := join(root, "lerna.json")):
            listed += strings(layout.json(path).get("packages", "packages/*"))
        if layout.has(path := join(root, "pnpm-workspace.yaml")):
            listed += strings(layout.yaml(path).get("packages"))
        spelled = (each for pattern in listed for each in _alternatives(pattern))
        return [(not each.startswith("!"), join(root, each.lstrip("!"))) for each in spelled]

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for package in self._layout.named(MANIFEST):
            found.setdefault(self.name(package), []).append(package)
        return found

    @functools.cached_property
    def _links(self) -> list[tuple[str, str]]:
        return [
            (name, linked)
            for package in self._layout.named(MANIFEST)
            for kind in _DEPENDENCIES
            for name, wanted in table(self._layout.json(package), kind).items()
            if (linked := self._link(package, string(wanted)))
        ]


def _alternatives(pattern: str) -> list[str]:
    found = re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", pattern)
    return [found[1] + each + found[3] for each in found[2].split(",")] if found else [pattern]


def _mapped(mapping: dict[str, Any], key: str, conditions: Collection[str]) -> list[str]:
    value, rest = best_match(mapping, key) or (None, "")
    return [target.replace("*", rest) for target in _targets(value, conditions, 0)]


def _targets(value: object, conditions: Collection[str], depth: int) -> Iterator[str]:
    """Those under active conditions first. The others may be all that leads to a source file."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict) and depth < _MAX_NESTING:
        keys = sorted(
            table(value), key=lambda key: key not in conditions and key not in _CONDITIONS
        )
        for each in value if isinstance(value, list) else [value[key] for key in keys]:
            yield from _targets(each, conditions, depth + 1)
