"""`tsconfig.json` and `jsconfig.json`: which one holds for a file, and what it inherits."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from forelore.code.ecosystems.layout import (
    Layout,
    folder_of,
    is_within,
    join,
    matches,
    string,
    strings,
    table,
    tables,
    upwards,
)

_MAX_CHAIN = 30
_HERE = "${configDir}"


class Config(NamedTuple):
    """Its paths start at the repository's root."""

    paths: dict[str, list[str]]
    base_url: list[str]
    root_dirs: list[str]
    suffixes: list[str]
    conditions: list[str]
    outputs: list[str]
    inputs: list[str]
    """The folders that `outputs` may be built from."""
    included: list[str]
    excluded: list[str]
    files: list[str]

    def holds(self, path: str) -> bool:
        def covers(pattern: str) -> bool:
            return matches(pattern, path) or matches(join(pattern, "**"), path)

        is_included = any(map(covers, self.included)) and not any(map(covers, self.excluded))
        return is_included or path in self.files


NO_CONFIG = Config({}, [], [], [], [], [], [], [], [], [])


class Configs:
    def __init__(self, layout: Layout, in_package: Callable[[str, str], list[str]]) -> None:
        """`in_package` gives the places that a bare name in `extends` may mean."""
        self._layout = layout
        self._in_package = in_package
        self._inherited: dict[str, dict[str, tuple[Any, str]]] = {}
        self._above = functools.cache(self._find_above)
        self.at = functools.cache(self._read)
        self.of = functools.cache(self._find_owner)

    def _find_owner(self, path: str) -> str:
        """As in an editor: the nearest that lists the file, itself or through its references."""
        configs = self._above(folder_of(path))
        if owner := next((each for each in configs if self.at(each).holds(path)), None):
            return owner
        # A file that none lists, such as a test, is still built with the aliases around it.
        around = (each for each in configs if is_within(path, folder_of(each)))
        return next((each for each in around if self.at(each).paths), configs[0] if configs else "")

    def _find_above(self, folder: str) -> list[str]:
        found: dict[str, None] = {}
        for up in upwards(folder):
            names = ("tsconfig.json", "jsconfig.json", "tsconfig.base.json")
            pending = [path for name in names if self._layout.has(path := join(up, name))][:1]
            for config in pending:
                if config not in found:
                    found[config] = None
                    pending += self._references(config)
        return list(found)

    def _references(self, config: str) -> Iterator[str]:
        for each in tables(self._layout.json(config).get("references")):
            place = join(folder_of(config), string(each.get("path")))
            yield from filter(self._layout.has, (place, join(place, "tsconfig.json")))

    def _read(self, config: str) -> Config:
        if not config:
            return NO_CONFIG
        settings, folder = self._settings(config, 0), folder_of(config)

        def value(key: str) -> Any:
            return settings.get(key, (None, ""))[0]

        def placed(base: str, given: object) -> list[str]:
            return [
                join(folder, each.removeprefix(_HERE).lstrip("/"))
                if each.startswith(_HERE)
                else join(base, each)
                for each in strings(given)
            ]

        def places(key: str) -> list[str]:
            return placed(settings[key][1], value(key)) if key in settings else []

        base = (places("baseUrl") or [settings.get("paths", (None, ""))[1]])[0]
        is_listed = "include" in settings or "files" in settings
        return Config(
            {alias: placed(base, targets) for alias, targets in table(value("paths")).items()},
            places("baseUrl"),
            places("rootDirs"),
            strings(value("moduleSuffixes")),
            strings(value("customConditions")),
            places("outDir") + places("declarationDir"),
            places("rootDir") or [each.partition("*")[0].rstrip("/") for each in places("include")],
            places("include") if is_listed else [folder],
            places("exclude"),
            places("files"),
        )

    def _settings(self, config: str, depth: int) -> dict[str, tuple[Any, str]]:
        """Each setting, with the folder of the file that makes it."""
        if config not in self._inherited:
            found = self._inherited[config] = {}
            written, folder = self._layout.json(config), folder_of(config)
            for name in strings(written.get("extends")) if depth < _MAX_CHAIN else ():
                is_path = name.startswith(".")
                places = [join(folder, name)] if is_path else self._in_package(config, name)
                files = (p + end for p in places for end in ("", ".json", "/tsconfig.json"))
                if base := next(filter(self._layout.has, files), None):
                    found |= self._settings(base, depth + 1)
            lists = {key: written[key] for key in ("include", "exclude", "files") if key in written}
            own = table(written, "compilerOptions") | lists
            found |= {key: (value, folder) for key, value in own.items()}
        return self._inherited[config]


def best_match(patterns: dict[str, Any], name: str) -> tuple[Any, str] | None:
    """The value of the key that is `name`, or else of the pattern with the longest start; and
    what its `*` stands for. Both `paths` and a package's `exports` choose in this way."""
    if name in patterns and "*" not in name:
        return patterns[name], ""
    fitting = [
        (len(start), len(end), key)
        for key in patterns
        for start, star, end in [key.partition("*")]
        if star and name.startswith(start) and name[len(start) :].endswith(end)
    ]
    if not fitting:
        return None
    start, end, key = max(fitting)
    return patterns[key], name[start : len(name) - end]
