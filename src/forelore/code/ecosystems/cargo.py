"""`Cargo.toml`: where a package's crates start, and which others each can name."""

import functools
from collections.abc import Iterator
from typing import Any

from forelore.code.ecosystems.layout import Layout, folder_of, join, string, table, tables

MANIFEST = "Cargo.toml"

_FOLDERS = {"bin": "src/bin", "test": "tests", "example": "examples", "bench": "benches"}
_DEPENDENCIES = ("dependencies", "dev-dependencies", "build-dependencies")


class Cargo:
    """A package is known by its manifest's path, and a crate by its first file's."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self.roots = functools.cache(self._find_roots)
        self.externs = functools.cache(self._find_externs)

    def package_of(self, path: str) -> str:
        """Empty for a file that lies in no package."""
        manifests = self._layout.above(path, MANIFEST)
        # A broken manifest still marks a package.
        packages = (m for m in manifests if "package" in (toml := self._layout.toml(m)) or not toml)
        return next(packages, "")

    def library(self, package: str) -> str | None:
        given = string(table(self._layout.toml(package), "lib").get("path"))
        return next(
            iter(self._layout.sources([join(folder_of(package), given or "src/lib.rs")])), None
        )

    def names_of(self, library: str) -> set[str]:
        """Whatever any package calls a library."""
        externs = (self.externs(package) for package in self._layout.named(MANIFEST))
        return {name for each in externs for name, root in each.items() if root == library}

    def _find_roots(self, package: str) -> list[str]:
        """The library comes first."""
        manifest, folder = self._layout.toml(package), folder_of(package)
        build = string(table(manifest, "package").get("build")) or "build.rs"
        given = [
            string(each.get("path")) for kind in _FOLDERS for each in tables(manifest.get(kind))
        ]
        found = [
            self.library(package) or "",
            *(join(folder, at) for at in (*given, "src/main.rs", build)),
        ]
        for kind, name in _FOLDERS.items():
            usual = join(folder, name)
            if (
                table(manifest, "package").get(f"auto{kind}{'es' if kind == 'bench' else 's'}")
                is False
            ):
                names = (string(each.get("name")) for each in tables(manifest.get(kind)))
                found += [join(usual, name + end) for name in names for end in (".rs", "/main.rs")]
                continue
            found += self._layout.in_folder(usual)
            found += [p for p in self._layout.named("main.rs") if folder_of(folder_of(p)) == usual]
        return [p for p in dict.fromkeys(found) if p.endswith(".rs") and self._layout.sources([p])]

    def _find_externs(self, package: str) -> dict[str, str | None]:
        """By the name that code uses, a dependency's library, or `None` for an outside one."""
        found: dict[str, str | None] = {}
        for key, spec in self._dependencies(package):
            base = package
            if spec.get("workspace") is True:
                base = self._workspace(package)
                spec = table(self._layout.toml(base), "workspace", "dependencies", key)
            other = self._located(base, string(spec.get("package")) or key, spec)
            name = key if "package" in spec or not other else self._crate_name(other) or key
            found[name.replace("-", "_")] = other and self.library(other)
        if library := self.library(package):
            found.setdefault(self._crate_name(package).replace("-", "_"), library)
        return found

    def _dependencies(self, package: str) -> Iterator[tuple[str, dict[str, Any]]]:
        manifest = self._layout.toml(package)
        for section in (manifest, *table(manifest, "target").values()):
            for kind in _DEPENDENCIES:
                yield from ((key, table(spec)) for key, spec in table(section, kind).items())

    def _located(self, base: str, name: str, spec: dict[str, Any]) -> str | None:
        if "path" not in spec:
            base = self._workspace(base)
            patches = table(self._layout.toml(base), "patch").values()
            spec = next((table(each, name) for each in patches if name in table(each)), {})
        return join(folder_of(base), string(spec["path"]), MANIFEST) if "path" in spec else None

    def _workspace(self, package: str) -> str:
        if given := string(table(self._layout.toml(package), "package").get("workspace")):
            return join(folder_of(package), given, MANIFEST)
        above = self._layout.above(package, MANIFEST)
        return next((each for each in above if "workspace" in self._layout.toml(each)), package)

    def _crate_name(self, package: str) -> str:
        manifest = self._layout.toml(package)
        return string(table(manifest, "lib").get("name") or table(manifest, "package").get("name"))
