"""Python: modules are looked for along the path that a file has when its project is installed."""

import functools
import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from forelore.code.ecosystems.base import FOREIGN, Ecosystem, Meaning, Module, first
from forelore.code.ecosystems.layout import (
    folder_of,
    is_within,
    join,
    name_of,
    shared_steps,
    stem_of,
    string,
    strings,
    table,
    tables,
    upwards,
)
from forelore.code.lookup import Node
from forelore.code.outline import Import

if TYPE_CHECKING:
    from forelore.code.resolver import Resolver

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
# No project means to install these, so they are no other project's modules.
_PRIVATE = re.compile(
    r"tests?|testing|testdata|fixtures|docs?|examples?|samples|scripts|benchmarks"
)
_ROOT_IN_SCRIPT = re.compile(
    r"""package_dir\s*=\s*\{\s*(?:""|'')\s*:\s*["']([^"']+)"""
    r"""|find_(?:namespace_)?packages\(\s*(?:where\s*=\s*)?["']([^"']+)"""
)
_ROOT_IN_INI = re.compile(r"(?m)^(?:package_dir\s*=\s*=|where *=|pythonpath *=)(.*(?:\n[ \t]+.+)*)")
_VALUE = r" *= *(\[[^\]]*|\{[^}]*|.*(?:\n[ \t]+.+)*)"
_MODULES = re.compile(r"py[-_]modules" + _VALUE)
_PACKAGE_DIRS = re.compile("package_dir" + _VALUE)
_PACKAGE_AND_DIR = re.compile(r"""(?<![\w.])([\w.]++)["']? *[:=] *["']?([\w./-]+)""")
_FROM_A_PARENT = re.compile(rb"from\s+\.+\s+import")


class Python(Ecosystem):
    def __init__(self, resolver: "Resolver") -> None:
        super().__init__(resolver)
        self._find = functools.cache(self._find_from)
        self._own_roots = functools.cache(self._find_own_roots)
        self._declared = functools.cache(self._find_declared)
        self._modules = functools.cache(self._find_modules)
        self._installed = functools.cache(self._find_installed)

    def files(self, origin: str, module: str) -> list[str]:
        return self._find(folder_of(origin), module)

    def export(self, module: Module, name: str) -> Meaning:
        paths = self.files(*module)
        found = self.resolver.in_file(paths[0], name) if paths else None
        if isinstance(found, Node | Module):
            return found
        inner = _submodule(module, name)
        if self.files(*inner) or self._is_namespace(inner):
            return inner
        return found if paths else FOREIGN

    def targets(self, path: str, statement: Import) -> Iterator[str]:
        inner = _submodule(Module(path, statement.module), statement.name)
        found = self.files(*inner) if statement.name not in ("", "*") else []
        return iter(found) if found else super().targets(path, statement)

    def head(self, scope: Node, parts: list[str]) -> tuple[Meaning, int]:
        aliases = self.resolver.table(scope.path).aliases
        for count in range(len(parts) - 1, 1, -1):
            if statement := aliases.get(".".join(parts[:count])):
                return self.imported(scope.path, statement), count
        return super().head(scope, parts)

    def ambient(self, path: str, name: str) -> Meaning:
        if any(alias.startswith(f"{name}.") for alias in self.resolver.table(path).aliases):
            return Module(path, name)
        return super().ambient(path, name)

    def leads(self, path: str) -> set[str]:
        stem = stem_of(path)
        if stem != "__init__":
            return {stem}
        names = (name for name, at in self._mapped if at == folder_of(path))
        return set(map(name_of, (folder_of(path), *names)))

    def neighbours(self, path: str) -> list[str]:
        below = self.layout.below(folder_of(path)) if stem_of(path) == "__init__" else []
        return self.holding(_FROM_A_PARENT, below)

    def may_import(self, path: str, statement: Import, other: str) -> bool:
        if stem_of(other) != "__init__":
            return super().may_import(path, statement, other)
        package = folder_of(other)
        is_above = is_within(path, package) and not statement.module.strip(".")
        return is_above or any(
            super(Python, self).may_import(path, statement, name) for name in self.leads(other)
        )

    def passes_on(self, path: str, statement: Import) -> bool:
        is_renamed = statement.alias != (statement.name or statement.module)
        return is_renamed and (bool(statement.name) or stem_of(path) == "__init__")

    def _find_from(self, folder: str, module: str) -> list[str]:
        name = module.lstrip(".")
        tail = name.replace(".", "/")
        if dots := len(module) - len(name):
            base = join(folder, *[".."] * (dots - 1))
            # A namespace package may go on in another project.
            rests = (base.removeprefix(f"{r}/") for r in self._source_roots(folder) if r != base)
            return self._at(base, tail) or first(
                rests, lambda rest: self._from_any_project(folder, join(rest, tail))
            )
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names:
            # A script's neighbour hides the standard library, and nothing else does.
            is_script = not self._is_package(folder) and not self._source_roots(folder)
            return (
                self._at(folder, tail) if is_script and top not in sys.builtin_module_names else []
            )
        return first(self._own_roots(folder), lambda root: self._at(root, tail)) or (
            self._from_any_project(folder, tail)
        )

    def _at(self, root: str, tail: str) -> list[str]:
        place = f"{root}/{tail}".strip("/")
        endings = ("/__init__.py", ".py", "/__init__.pyi", ".pyi")
        return self.layout.sources(
            (place + ending).lstrip("/") for ending in endings if tail or ending[0] == "/"
        )

    def _is_package(self, folder: str) -> bool:
        return bool(self._at(folder, ""))

    def _is_namespace(self, module: Module) -> bool:
        """Whether a folder without `__init__.py` has this name."""
        folder, name = folder_of(module.origin), module.name.lstrip(".")
        dots = len(module.name) - len(name)
        roots = [join(folder, *[".."] * (dots - 1))] if dots else self._own_roots(folder)
        return any(self.layout.in_folder(join(root, name.replace(".", "/"))) for root in roots)

    def _source_roots(self, folder: str) -> list[str]:
        """The roots such as `src` that a folder lies below."""
        return [
            root
            for up in upwards(folder)
            for root in self._declared(up)
            if root not in (up, folder) and is_within(folder, root)
        ]

    def _find_own_roots(self, folder: str) -> list[str]:
        """A script's folder or a test's root, then the projects and folders that it lies in."""
        above = list(upwards(folder))
        outside = [up for up in above if not self._is_package(up)]
        declared = [root for up in above for root in self._declared(up)]
        usual = [join(up, name) for up in outside for name in ("", "src", "lib")]
        own = self._source_roots(folder)
        outermost = [folder_of(up) for up in above if up and self._is_package(up)][-1:]
        ordered = [*(own or outside[:1]), *declared, *([] if own else outermost)]
        inside = [root for root in usual if any(root.startswith(f"{each}/") for each in own)]
        rest = [root for root in usual if root not in inside and not self._is_package(root)]
        return list(dict.fromkeys([*ordered, *rest, *([] if "" in outside else [""])]))

    def _from_any_project(self, folder: str, tail: str) -> list[str]:
        found = self._installed(tail)
        return [max(found, key=lambda path: shared_steps(folder, path))] if found else []

    def _find_installed(self, tail: str) -> list[str]:
        top = tail.partition("/")[0]
        if _PRIVATE.fullmatch(top) or top in ("setup", "conftest"):
            return []
        found = [path for root in self._projects.get(top, ()) for path in self._at(root, tail)]
        return found or [
            path
            for name, at in self._mapped
            if is_within(tail, name)
            for path in self._at(at, tail[len(name) + 1 :])
        ]

    @functools.cached_property
    def _projects(self) -> dict[str, list[str]]:
        """By top-level name, the roots from which other projects can import it."""
        homes = {folder_of(path) for name in _MANIFESTS for path in self.layout.named(name)}
        declared = {root: home for home in sorted(homes) for root in self._declared(home)}
        found: dict[str, dict[str, None]] = {}
        for path in sorted(self.snapshot.paths):
            for root in upwards(folder_of(path)) if path.endswith((".py", ".pyi")) else ():
                top, slash, rest = path[len(root) :].lstrip("/").partition("/")
                if root in declared:
                    # Of the loose files beside a manifest, it installs those that it names.
                    is_loose = not slash and declared[root] == root
                    is_offered = not is_loose or stem_of(top) in self._modules(root)
                else:
                    is_offered = rest == "__init__.py" and self._is_plain_root(root)
                if is_offered:
                    found.setdefault(top if slash else stem_of(top), {})[root] = None
        return {top: list(roots) for top, roots in found.items()}

    def _find_modules(self, folder: str) -> set[str]:
        """A project's single modules: its namesake, and those that it lists."""
        text = "\n".join(self.layout.text(join(folder, name)) for name in _MANIFESTS[:3])
        manifest = self.layout.toml(join(folder, "pyproject.toml"))
        own = (table(manifest, "project"), table(manifest, "tool", "poetry"))
        names = (name_of(folder), *(string(each.get("name")) for each in own))
        listed = re.findall(r"\w+", " ".join(_MODULES.findall(text)))
        return {*listed, *(name.replace("-", "_") for name in names)}

    def _is_plain_root(self, root: str) -> bool:
        """Without a manifest, a package such as `backend/app` is still imported as `app`."""
        is_private = any(_PRIVATE.fullmatch(step) for step in root.split("/"))
        is_inner = any(map(self._is_package, upwards(root))) or self._source_roots(root)
        return not is_private and not is_inner

    @functools.cached_property
    def _mapped(self) -> list[tuple[str, str]]:
        """Packages that are installed under another name than their folder's."""
        return [
            (name.replace(".", "/"), join(folder_of(path), string(folder)))
            for manifest in _MANIFESTS[:3]
            for path in self.layout.named(manifest)
            for name, folder in self._package_dirs(path).items()
            if name
        ]

    def _package_dirs(self, manifest: str) -> dict[str, Any]:
        text = self.layout.text(manifest)
        if manifest.endswith(".toml"):
            written = self.layout.toml(manifest) if "package-dir" in text else {}
            return table(written, "tool", "setuptools", "package-dir")
        return dict(_PACKAGE_AND_DIR.findall("\n".join(_PACKAGE_DIRS.findall(text))))

    def _find_declared(self, folder: str) -> list[str]:
        """The roots of the project in a folder, if there is one."""
        manifests = [path for name in _MANIFESTS if self.layout.has(path := join(folder, name))]
        if not manifests or self._is_package(folder):
            return []
        roots: list[str] = []
        for path in manifests:
            if path.endswith(".toml"):
                roots += _roots_in(table(self.layout.toml(path), "tool"))
            elif path.endswith(".py"):
                roots += map("".join, _ROOT_IN_SCRIPT.findall(self.layout.text(path)))
            else:
                roots += " ".join(_ROOT_IN_INI.findall(self.layout.text(path))).split()
        usual = [] if self._is_package(join(folder, "src")) else ["src"]
        return list(dict.fromkeys(join(folder, root) for root in (*roots, *usual, "")))


def _submodule(module: Module, name: str) -> Module:
    return Module(module.origin, f"{module.name}{'.' if module.name.strip('.') else ''}{name}")


def _roots_in(tools: dict[str, Any]) -> Iterator[str]:
    """Where each build backend, and pytest, is told that packages are."""
    yield from strings(table(tools, "setuptools", "package-dir").get(""))
    yield from strings(table(tools, "setuptools", "packages", "find").get("where"))
    for package in tables(table(tools, "poetry").get("packages")):
        yield from strings(package.get("from"))
    for hatch in (
        table(tools, "hatch", "build"),
        table(tools, "hatch", "build", "targets", "wheel"),
    ):
        yield from (folder_of(join(package)) for package in strings(hatch.get("packages")))
        yield from strings(hatch.get("sources"))
        yield from (folder for folder, name in table(hatch, "sources").items() if not name)
    yield from strings(table(tools, "pdm", "build").get("package-dir"))
    yield from strings(table(tools, "maturin").get("python-source"))
    yield from strings(table(tools, "uv", "build-backend").get("module-root"))
    for pytest in (table(tools, "pytest"), table(tools, "pytest", "ini_options")):
        yield from " ".join(strings(pytest.get("pythonpath"))).split()
