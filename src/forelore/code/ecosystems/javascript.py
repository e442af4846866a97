"""JavaScript and TypeScript: specifiers, as TypeScript, Node and bundlers resolve them."""

import functools
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from forelore.code.ecosystems import npm
from forelore.code.ecosystems.base import FOREIGN, Ecosystem, Meaning, Module, first
from forelore.code.ecosystems.bundlers import Aliases, Bundlers
from forelore.code.ecosystems.layout import (
    folder_of,
    is_within,
    join,
    name_of,
    shared_steps,
    stem_of,
    upwards,
)
from forelore.code.ecosystems.tsconfig import NO_CONFIG, Config, Configs, best_match
from forelore.code.grammars import EMBEDDING, family_of, graph_language
from forelore.code.lookup import Node
from forelore.code.outline import Import, Reference, module_words

if TYPE_CHECKING:
    from forelore.code.resolver import Resolver

_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".d.ts", ".mjs", ".cjs", ".mts", ".cts", ".vue")
_COMPILED = re.compile(r"\.([cm]?)js$|\.jsx$")
_BUILT_ENDING = re.compile(
    r"(?:\.(?:esm?|cjs|umd|min|modern|module|prod|dev)(?:-\w+)?)*\.(?:d\.[cm]?ts|[cm]?jsx?)$"
)
_OUTPUT = re.compile(r"(?:(?:dist|build|lib|out|esm?|cjs|mjs|umd|types|dts)(?:[-.][\w.]+)?/)+")
_SOURCES = ("src", "source", "src/lib", "lib", "")
_BY_POSITION = re.compile(rb"""["'`]\.[./]*+(?:index[.\w]*)?["'`?]""")
_PLATFORMS = [f".{on}{end}" for on in ("android", "ios", "native", "web") for end in _ENDINGS[:4]]
_MAX_HOPS = 5


class JavaScript(Ecosystem):
    def __init__(self, resolver: "Resolver") -> None:
        super().__init__(resolver)
        self._packages = npm.Packages(self.layout)
        self._configs = Configs(self.layout, self._in_package)
        self._find = functools.cache(self._find_from)
        self._is_commonjs = functools.cache(self._requires)
        self._builds = functools.cache(self._find_builds)

    def files(self, origin: str, module: str) -> list[str]:
        """A script's declaration file, if it has one, comes after it."""
        return self._find(origin, module)

    def export(self, module: Module, name: str) -> Meaning:
        paths = self.files(*module)
        found = (self._exported(path, name) for path in paths)
        return next(filter(None, found), None) if paths else FOREIGN

    def value_of(self, module: Module) -> Meaning:
        found = self.resolver.export(module, "default")
        return None if isinstance(found, Module) else found

    def variants(self, source: Node, reference: Reference, found: Meaning) -> list[Node]:
        if not isinstance(found, Node):
            return []
        inner = self.snapshot.outline(found.path).wrappers.get(found.qualname)
        is_through = inner and reference.relation == "calls"
        return [found, Node(found.path, str(inner))] if is_through else [found]

    def leads(self, path: str) -> set[str]:
        names = {folder_of(path) if stem_of(path) == "index" else path}
        for package in self._packages.around(path):
            if path in self._load(folder_of(package), NO_CONFIG, is_folder=True):
                names.add(folder_of(package))
            for own in self._packages.names(package) or {"package"}:
                keys = (k if k[0] == "#" else own + k[1:] for k in self._packages.subpaths(package))
                for name in (own, *(each for key in keys for each in _spellings(key, path))):
                    if any(path in self._in(package, name, each) for each in self._ways):
                        names.add(name)
        for aliases in self._all_aliases:
            for key, places in aliases.items():
                # Only an alias that points near the file is worth resolving.
                if any(shared_steps(at, path) or "/" not in at for at in places):
                    spelled = _spellings(key, path)
                    names |= {n for n in spelled if path in self._aliased(aliases, n, NO_CONFIG)}
        return {word for name in names for word in module_words(name_of(name))[:1]}

    def neighbours(self, path: str) -> list[str]:
        package = next(iter(self._packages.around(path)), "")
        is_main = package and path in self._load(folder_of(package), NO_CONFIG, True)
        if not is_main and stem_of(path) != "index":
            return []
        return self.holding(
            _BY_POSITION, self.layout.below(folder_of(package if is_main else path))
        )

    def may_import(self, path: str, statement: Import, other: str) -> bool:
        if super().may_import(path, statement, other):
            return True
        if statement.module.startswith("."):
            is_near = is_within(other, join(folder_of(path), statement.module))
            return is_near and other in self.files(path, statement.module)
        return not statement.module.startswith("node:") and other in self.files(
            path, statement.module
        )

    def passes_on(self, path: str, statement: Import) -> bool:
        outline = self.snapshot.outline(path)
        if statement.alias in ("default", *outline.exports.values()):
            return True
        # The outline does not say what is exported, but a file rarely also uses what it passes on.
        is_used = any(
            each.target.partition(".")[0] == statement.alias for each in outline.references
        )
        return statement.alias != statement.name and not is_used

    def _exported(self, path: str, name: str) -> Meaning:
        if name == "default" and graph_language(path) in EMBEDDING:
            return Node(path)
        exports = self.snapshot.outline(path).exports
        return self.resolver.in_file(path, exports.get(name, name))

    def _find_from(self, origin: str, specifier: str, hops: int = 0) -> list[str]:
        # A loader before it, or a query after it, does not change which file it is.
        name = re.sub(r"\?.*|(?<=[^/])#[^/]*$", "", specifier.rpartition("!")[2])
        folder, config = folder_of(origin), self._configs.at(self._configs.of(origin))
        if re.match(r"\.\.?(?:/|$)", name):
            return self._relative(origin, name, config)
        if found := self._aliased(config.paths, name, config):
            return found
        if name.startswith("/"):
            # A development server's root is where its page is.
            pages = (up for up in upwards(folder) if self.layout.has(join(up, "index.html")))
            return first(pages, lambda up: self._load(join(up, name[1:]), config))
        if found := first(config.base_url, lambda base: self._load(join(base, name), config)):
            return found
        return self._from_package(origin, name, config, hops) or first(
            self._bundlers.around(folder), lambda aliases: self._aliased(aliases, name, config)
        )

    def _relative(self, origin: str, name: str, config: Config) -> list[str]:
        place = join(folder_of(origin), name)
        if _COMPILED.search(origin) and _COMPILED.search(name) and place in self.snapshot.paths:
            return self._with_declaration(place)
        root = max((r for r in config.root_dirs if is_within(place, r)), key=len, default=None)
        others = (
            []
            if root is None
            else [join(r, place[len(root) :].lstrip("/")) for r in config.root_dirs]
        )
        is_folder = name_of(name) in ("", ".", "..")
        found = first([place, *others], lambda each: self._load(each, config, is_folder))
        return found or self._source_of(place, config)

    def _aliased(self, aliases: Aliases, name: str, config: Config) -> list[str]:
        targets, rest = best_match(aliases, name) or ([], "")
        places = [join(each.replace("*", rest)) for each in targets]
        return self._built_or_not(places, config)

    def _from_package(self, origin: str, name: str, config: Config, hops: int) -> list[str]:
        is_private = name.startswith("#")
        linked = (
            None if is_private else self._packages.linked(folder_of(origin), npm.split(name)[0])
        )
        if not linked and not is_private:
            return []
        kind = "require" if self._is_commonjs(origin) else "import"
        config = config._replace(conditions=[kind, *config.conditions])
        if linked:
            return self._in(linked, name, config)
        for package in self._packages.around(origin)[:1]:
            if found := self._in(package, name, config):
                return found
            others = self._packages.private(package, name, config.conditions)
            bare = (each for each in others if hops < _MAX_HOPS and not each.startswith("."))
            return first(bare, lambda each: self._find(origin, each, hops + 1))
        return []

    def _requires(self, path: str) -> bool:
        references = self.snapshot.outline(path).references if path.endswith(".js") else []
        return path.endswith((".cjs", ".cts")) or any(e.target == "require" for e in references)

    def _in(self, package: str, name: str, config: Config) -> list[str]:
        """What a specifier means in the package that it names, or whose `#name` it is."""
        folder, subpath = folder_of(package), npm.split(name)[1]
        conditions = config.conditions or ["import"]
        if name.startswith("#"):
            targets = self._packages.private(package, name, conditions)
            return self._built_or_not([join(folder, t) for t in targets if t[:1] == "."], config)
        places = self._packages.entries(package, subpath, conditions)
        if found := self._built_or_not(places, config):
            return found
        # A bundle's name need not be its entry's. What is not built from code has no source.
        if not any(_BUILT_ENDING.search(at) or "." not in name_of(at) for at in places):
            return []
        usual = [subpath] if subpath else ["index", "main"]
        entries = (join(folder, root, each) for each in usual for root in _SOURCES)
        return first(entries, lambda at: self._load(at, config))

    def _in_package(self, config: str, name: str) -> list[str]:
        """The places that a tsconfig may mean when it extends a package."""
        package_name, subpath = npm.split(name)
        if not (package := self._packages.linked(folder_of(config), package_name)):
            return []
        own = self.layout.json(package).get("tsconfig") if not subpath else None
        named = join(folder_of(package), own if isinstance(own, str) else subpath)
        entries = self._packages.entries(package, subpath, ["require"])
        return [*(at for at in entries if at.endswith(".json")), named]

    def _built_or_not(self, places: list[str], config: Config) -> list[str]:
        found = first(places, lambda at: self._load(at, config) or self._source_of(at, config))
        if len(found) == 1 and ".d." in name_of(found[0]):
            # Where types are written by hand, an import depends on them and on the script.
            scripts = [at for at in places if ".d." not in name_of(at)]
            if len(scripts) < len(places):
                return list(dict.fromkeys([*self._built_or_not(scripts, config), *found]))
        return found

    def _load(self, place: str, config: Config, is_folder: bool = False) -> list[str]:
        """A file with any of its endings, or else a folder's entry."""
        if found := [] if is_folder else self._file(place, config):
            return found
        manifest = join(place, npm.MANIFEST)
        mains = self._packages.main(manifest) if self.layout.has(manifest) else []
        places = [
            *(at for main in mains for at in (main, join(main, "index"))),
            join(place, "index"),
        ]
        return first(places, lambda at: self._file(at, config)) or first(
            mains, lambda at: self._source_of(at, config)
        )

    def _file(self, place: str, config: Config) -> list[str]:
        if compiled := _COMPILED.search(place):
            # TypeScript imports `./a.js` and means `./a.ts`.
            base, kind = place[: compiled.start()], compiled[1] or ""
            endings: tuple[str, ...] = (f".{kind}ts", ".tsx", compiled[0], ".jsx", f".d.{kind}ts")
        else:
            base, endings = place, ("", *_ENDINGS)
        names = (base + suffix + end for end in endings for suffix in config.suffixes or [""])
        found = self.layout.sources(name for name in names if family_of(name) == "js")
        if found:
            return self._with_declaration(found[0])
        # React Native takes one for each platform.
        return [path for end in _PLATFORMS if (path := base + end) in self.snapshot.paths]

    def _with_declaration(self, path: str) -> list[str]:
        found = _COMPILED.search(path)
        declared = [f"{path[: found.start()]}.d.{found[1] or ''}ts"] if found else []
        return [path, *self.layout.sources(declared)]

    def _source_of(self, place: str, config: Config) -> list[str]:
        """The file that a package's build would write to a place which git does not have."""
        for package in self._packages.around(place)[:1]:
            return first(
                self._unbuilt(package, _BUILT_ENDING.sub("", place)),
                lambda at: self._file(at, config) or self._file(join(at, "index"), config),
            )
        return []

    def _unbuilt(self, package: str, place: str) -> Iterator[str]:
        folder = folder_of(package)
        for config in self._builds(folder):
            for output in config.outputs:
                if output != folder and is_within(place, output):
                    yield from (join(root, place[len(output) + 1 :]) for root in config.inputs)
        inner = place[len(folder) :].lstrip("/")
        if built := _OUTPUT.match(f"{inner}/"):
            steps = inner.split("/")
            for count in range(1, built[0].count("/") + 1):
                yield from (join(folder, root, *steps[count:]) for root in _SOURCES)

    def _find_builds(self, folder: str) -> list[Config]:
        return [self._configs.at(path) for path in self._tsconfigs if folder_of(path) == folder]

    @functools.cached_property
    def _tsconfigs(self) -> list[str]:
        return self.layout.like(r"[jt]sconfig.*\.json")

    @functools.cached_property
    def _bundlers(self) -> Bundlers:
        return Bundlers(self.layout)

    @functools.cached_property
    def _ways(self) -> list[Config]:
        """Each set of conditions under which some file imports."""
        custom = {tuple(self._configs.at(path).conditions) for path in ("", *self._tsconfigs)}
        kinds = ("import", "require")
        return [NO_CONFIG._replace(conditions=[kind, *more]) for kind in kinds for more in custom]

    @functools.cached_property
    def _all_aliases(self) -> list[Aliases]:
        found = [
            *(self._configs.at(p).paths for p in self._tsconfigs),
            *self._bundlers.everywhere(),
        ]
        return list({repr(aliases): aliases for aliases in found}.values())


def _spellings(key: str, path: str) -> list[str]:
    """The specifiers by which a key such as `@acme/*` might reach a file."""
    steps = (*folder_of(path).split("/"), stem_of(path))
    return [key.replace("*", step) for step in steps] if "*" in key else [key]
