"""Where a snapshot's files lie, and what its manifests say. A broken manifest says nothing."""

import functools
import json
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from forelore.code.snapshot import Snapshot

_JSON_EXTRAS = re.compile(r'("(?:\\.|[^"\\\n])*+"?)|//.*|/\*[\s\S]*?(?:\*/|\Z)|,(?=\s*+[}\]])')
_SURROGATE = re.compile(r"(?<=\\)u[dD][89a-fA-F]\w\w")
_TOML_TOKEN = re.compile(
    r"""("{3}|'{3})[\s\S]*?(?:\1|\Z)|"(?:\\.|[^"\\\n])*+"?|'[^'\n]*+'?|#.*|[{}\n]|,(?=\s*+\})"""
)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def stem_of(path: str) -> str:
    return name_of(path).partition(".")[0]


def join(*parts: str) -> str:
    joined = posixpath.normpath("/".join(filter(None, parts)).replace("\\", "/"))
    return "" if joined == "." else joined


def upwards(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder_of(folder)
    yield ""


def is_within(path: str, folder: str) -> bool:
    return not folder or f"{path}/".startswith(f"{folder}/")


def shared_steps(one: str, other: str) -> int:
    return len(posixpath.commonprefix([one.split("/"), other.split("/")]))


def nearest(origin: str, paths: Iterable[str]) -> list[str]:
    """Those of the paths that share the most folders with `origin`."""
    shared = {path: shared_steps(folder_of(origin), folder_of(path)) for path in paths}
    most = max(shared.values(), default=0)
    return sorted(path for path, count in shared.items() if count == most)


def matches(pattern: str, path: str) -> bool:
    """`*` stands for part of a name, and `**` for any number of folders."""
    steps, reached = path.split("/"), {0}
    for part in pattern.split("/"):
        if part == "**":
            reached = set(range(min(reached), len(steps) + 1))
        else:
            part = part.replace("[", "[[]")
            reached = {at + 1 for at in reached if at < len(steps) and fnmatchcase(steps[at], part)}
        if not reached:
            return False
    return len(steps) in reached


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table under some keys of a manifest, or an empty one where anything else is written."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def strings(value: object) -> list[str]:
    return [each for each in (value if isinstance(value, list) else [value]) if type(each) is str]


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


class Layout:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._texts: dict[str, str] = {}
        self._parsed: dict[str, dict[str, Any]] = {}

    def sources(self, candidates: Iterable[str]) -> list[str]:
        """The first of the candidates that is a source file."""
        paths = self._snapshot.paths
        return next(([path] for path in candidates if path in paths), [])

    def in_folder(self, folder: str) -> list[str]:
        return self._by_folder.get(folder, [])

    def below(self, folder: str) -> list[str]:
        return [p for at, paths in self._by_folder.items() if is_within(at, folder) for p in paths]

    def with_stem(self, stem: str) -> list[str]:
        return self._by_stem.get(stem, [])

    def has(self, path: str) -> bool:
        """Whether there is such a file, source or not."""
        return path in self._all

    def named(self, name: str) -> list[str]:
        """The manifests of a name."""
        return self._by_name.get(name, [])

    def like(self, pattern: str) -> list[str]:
        """The manifests whose whole name matches a regular expression."""
        names = filter(re.compile(pattern).fullmatch, self._by_name)
        return sorted(path for name in names for path in self._by_name[name])

    def above(self, path: str, name: str) -> list[str]:
        """The manifests of a name in the folders that hold a file, the nearest first."""
        places = (f"{up}/{name}" if up else name for up in upwards(folder_of(path)))
        return [place for place in places if place in self._all]

    def text(self, path: str) -> str:
        if path not in self._texts:
            # A commit's files cost a process for each request, so namesakes are read together.
            is_listed = self._snapshot.commit and path in self._all
            paths = self.named(name_of(path)) if is_listed else [path]
            for each, data in zip(paths, self._snapshot.read(paths), strict=True):
                is_wide = data and data.startswith((b"\xff\xfe", b"\xfe\xff"))
                self._texts[each] = (data or b"").decode(
                    "utf-16" if is_wide else "utf-8-sig", errors="replace"
                )
        return self._texts[path]

    def json(self, path: str) -> dict[str, Any]:
        """With comments and trailing commas."""
        return self._parse(path, _json)

    def toml(self, path: str) -> dict[str, Any]:
        return self._parse(path, _toml)

    def yaml(self, path: str) -> dict[str, Any]:
        return self._parse(path, _yaml)

    def _parse(self, path: str, loads: Callable[[str], object]) -> dict[str, Any]:
        if path not in self._parsed:
            try:
                self._parsed[path] = table(loads(self.text(path)))
            except (ValueError, RecursionError):
                self._parsed[path] = {}
        return self._parsed[path]

    @functools.cached_property
    def _all(self) -> set[str]:
        return set(self._snapshot.all_paths)

    @functools.cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return _grouped(self._snapshot.all_paths, name_of)

    @functools.cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return _grouped(self._snapshot.paths, stem_of)

    @functools.cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        return _grouped(self._snapshot.paths, folder_of)


def _grouped(paths: Iterable[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in sorted(paths):
        groups.setdefault(key(path), []).append(path)
    return groups


def _toml(text: str) -> object:
    import tomllib

    depth = 0

    def flattened(token: re.Match[str]) -> str:
        nonlocal depth
        depth += (token[0] == "{") - (token[0] == "}")
        return " " if depth and token[0][0] in "#\n," else token[0]

    try:
        return tomllib.loads(text)
    except ValueError:
        # TOML 1.1 lets an inline table have lines, comments and a last comma.
        for _ in range(2):
            text = _TOML_TOKEN.sub(flattened, text)
        return tomllib.loads(text)


def _json(text: str) -> object:
    # Half a character could be given to neither git nor SQLite.
    text = _SURROGATE.sub("uFFFD", text)
    try:
        return json.loads(text)
    except ValueError:
        # Twice, as a comment may stand between a trailing comma and its bracket.
        for _ in range(2):
            text = _JSON_EXTRAS.sub(lambda found: found[1] or "", text)
        return json.loads(text, strict=False)


def _yaml(text: str) -> object:
    import yaml

    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise ValueError from error
