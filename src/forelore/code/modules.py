"""From the module that an import names to the files that make it up, by each language's rules."""

import functools
import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from forelore.code.grammars import family_of
from forelore.code.snapshot import Snapshot

_JS_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts")
_RUST_ROOTS = ("lib.rs", "main.rs")
_JSON_EXTRAS = re.compile(r'("(?:\\.|[^"\\\n])*+")|//.*|/\*[\s\S]*?(?:\*/|\Z)|,(?=\s*[}\]])')


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def stem_of(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _join(*parts: str) -> str:
    joined = posixpath.normpath("/".join(filter(None, parts)))
    return "" if joined == "." else joined


def _upwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder_of(folder)
    yield ""


def nearest(origin: str, paths: Iterable[str]) -> list[str]:
    """Those of the paths that share the most folders with `origin`."""
    steps = origin.split("/")
    shared = {p: len(posixpath.commonprefix([steps, p.split("/")[:-1]])) for p in paths}
    most = max(shared.values(), default=0)
    return sorted(path for path, count in shared.items() if count == most)


class Modules:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._found: dict[tuple[str, str], list[str]] = {}
        self._dotted: dict[str, list[tuple[str, str]]] = {}
        self._manifests: dict[str, dict[str, str]] = {}
        self._aliases: dict[str, list[tuple[str, str]]] = {}
        self._finders: dict[str, Callable[[str, str], list[str]]] = {
            "python": self._python,
            "js": self._javascript,
            "go": self._go,
            "rust": self._rust,
            "c": self._include,
            "terraform": self._terraform,
        }

    def files(self, origin: str, module: str) -> list[str]:
        """Nothing for a module from outside the repository, or one that is only a namespace."""
        if (origin, module) not in self._found:
            finder = self._finders.get(family_of(origin))
            self._found[origin, module] = finder(origin, module) if finder else []
        return self._found[origin, module]

    def siblings(self, path: str) -> list[str]:
        return self._in_folder(folder_of(path), family_of(path))

    def global_usings(self, path: str) -> list[str]:
        """The C# files that by convention hold the `global using` lines of a file's project."""
        return [
            p
            for p in self._usings
            if path.startswith(p.rpartition("/")[0].removesuffix("Properties"))
        ]

    @functools.cached_property
    def _usings(self) -> list[str]:
        return sorted(path for path in self._snapshot.paths if path.endswith("Usings.cs"))

    def with_stem(self, stem: str) -> list[str]:
        return self._by_stem.get(stem, [])

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return self._grouped(stem_of)

    @functools.cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        return self._grouped(folder_of)

    @functools.cached_property
    def _packages(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.with_stem("__init__"):
            found.setdefault(stem_of(folder_of(path)), []).append(path)
        return found

    def _grouped(self, key: Callable[[str], str]) -> dict[str, list[str]]:
        groups: dict[str, list[str]] = {}
        for path in sorted(self._snapshot.paths):
            groups.setdefault(key(path), []).append(path)
        return groups

    def _in_folder(self, folder: str, family: str) -> list[str]:
        return [path for path in self._by_folder.get(folder, []) if family_of(path) == family]

    def _first(self, candidates: Iterable[str]) -> list[str]:
        return next(([path] for path in candidates if path in self._snapshot.paths), [])

    def _named_in(self, manifest: str, pattern: str) -> dict[str, str]:
        """The folder of each package that a manifest such as `go.mod` declares, by name."""
        if manifest not in self._manifests:
            paths = [p for p in self._snapshot.all_paths if p.rpartition("/")[2] == manifest]
            texts = zip(paths, self._snapshot.read(paths), strict=True)
            self._manifests[manifest] = {
                found[1]: folder_of(path)
                for path, data in texts
                if (found := re.search(pattern, (data or b"").decode(errors="replace")))
            }
        return self._manifests[manifest]

    def _python(self, origin: str, module: str) -> list[str]:
        name = module.lstrip(".")
        tail = name.replace(".", "/")
        endings = (f"{tail}/__init__.py".lstrip("/"), f"{tail}.py", f"{tail}.pyi")
        if dots := len(module) - len(name):
            base = _join(folder_of(origin), *[".."] * (dots - 1))
            return self._first(_join(base, ending) for ending in endings)
        last = name.rpartition(".")[2]
        if name not in self._dotted:
            named = (*self._packages.get(last, []), *self.with_stem(last))
            self._dotted[name] = [
                (p, e) for p in named for e in endings if f"/{p}".endswith(f"/{e}")
            ]
        found = []
        for path, ending in self._dotted[name]:
            root = path.removesuffix(ending)
            # `import json` does not mean `serializers/json.py`, which lies inside a package.
            is_root = not root or f"{root}__init__.py" not in self._snapshot.paths
            is_near = origin.startswith(root) or root.endswith(("src/", "lib/"))
            if is_root and (is_near or "/" in ending):
                found.append(path)
        return nearest(origin, found)[:1]

    def _javascript(self, origin: str, module: str) -> list[str]:
        if module.startswith("."):
            return self._script(_join(folder_of(origin), module))
        places = [
            _join(target.replace("*", module[len(start) :]))
            for pattern, target in self._aliases_at(folder_of(origin))
            if module == pattern
            or ("*" in pattern and module.startswith(pattern.partition("*")[0]))
            for start in [pattern.partition("*")[0]]
        ]
        if module.startswith(("@/", "~/")):
            folders = _upwards(folder_of(origin))
            places += [_join(up, src, module[2:]) for up in folders for src in ("src", "")]
        for name, folder in self._named_in("package.json", r'"name"\s*:\s*"([^"]+)"').items():
            if f"{module}/".startswith(f"{name}/"):
                places += [_join(folder, src, module[len(name) + 1 :]) for src in ("src", "")]
        return next(filter(None, map(self._script, places)), [])

    def _script(self, place: str) -> list[str]:
        # TypeScript imports `./a.js` and means `./a.ts`.
        bases = (place, re.sub(r"\.[cm]?jsx?$", "", place), _join(place, "index"))
        return self._first([place, *(base + ending for base in bases for ending in _JS_ENDINGS)])

    def _aliases_at(self, folder: str) -> list[tuple[str, str]]:
        """The `paths` and `baseUrl` of the `tsconfig.json` files above a folder, nearest first."""
        if folder not in self._aliases:
            names = ("tsconfig.json", "tsconfig.base.json", "jsconfig.json")
            paths = [path for name in names if (path := _join(folder, name)) in self._configs]
            own = [a for data in self._snapshot.read(paths) for a in _aliases(folder, data or b"")]
            self._aliases[folder] = own + (self._aliases_at(folder_of(folder)) if folder else [])
        return self._aliases[folder]

    @functools.cached_property
    def _configs(self) -> set[str]:
        return {path for path in self._snapshot.all_paths if path.endswith(".json")}

    def _go(self, _origin: str, module: str) -> list[str]:
        declared = self._named_in("go.mod", r'(?m)^\W*module\s+"?([^\s"]+)')
        folders = [
            _join(declared[name], module[len(name) + 1 :])
            for name in sorted(declared, key=len, reverse=True)
            if f"{module}/".startswith(f"{name}/")
        ]
        if not declared:
            folders = [module[cut.end() :] for cut in re.finditer("/", module)]
        found = next(filter(None, (self._in_folder(folder, "go") for folder in folders)), [])
        return [path for path in found if not path.endswith("_test.go")]

    def _rust(self, origin: str, module: str) -> list[str]:
        parts = module.split(".") if module else []
        folder = folder_of(origin)
        is_root = stem_of(origin) in ("lib", "main", "mod")
        is_root |= stem_of(folder) in ("tests", "examples", "benches", "bin")
        own = folder if is_root else origin.removesuffix(".rs")
        roots = (up for up in _upwards(folder) if self._first(_join(up, r) for r in _RUST_ROOTS))
        crates = self._named_in("Cargo.toml", r'\[package\][^\[]*?\bname\s*=\s*"([^"]+)"')
        starts = {name.replace("-", "_"): _join(home, "src") for name, home in crates.items()}
        starts |= {"crate": next(roots, folder), "self": own}
        if parts and parts[0] in starts:
            own = starts[parts.pop(0)]
        place = _join(own, *(".." if part == "super" else part for part in parts))
        inside = (_join(place, name) for name in ("mod.rs", *_RUST_ROOTS))
        return self._first([f"{place}.rs", *inside])

    def _include(self, origin: str, module: str) -> list[str]:
        ending = "/" + re.sub(r"^(\.\.?/)+", "", module)
        elsewhere = [p for p in self.with_stem(stem_of(module)) if f"/{p}".endswith(ending)]
        return self._first([_join(folder_of(origin), module)]) or nearest(origin, elsewhere)[:1]

    def _terraform(self, origin: str, module: str) -> list[str]:
        is_local = module.startswith(("./", "../"))
        return self._in_folder(_join(folder_of(origin), module), "terraform") if is_local else []


def _aliases(folder: str, data: bytes) -> list[tuple[str, str]]:
    text = data.decode("utf-8-sig", errors="replace")
    # Twice, as a comment may stand between a trailing comma and its bracket.
    for _ in range(2):
        text = _JSON_EXTRAS.sub(lambda found: found[1] or "", text)
    try:
        options = json.loads(text)["compilerOptions"]
        base = _join(folder, options.get("baseUrl", ""))
        paths = options.get("paths", {}) | ({"*": ["*"]} if "baseUrl" in options else {})
        return [(alias, _join(base, target)) for alias in paths for target in paths[alias]]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return []
