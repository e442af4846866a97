"""Finding a file's tests by their names and by the usual layouts."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import apsw

from forelore.code.grammars import lack_of, language_of
from forelore.code.intents import LANGUAGES, Intent, intents_of
from forelore.code.paths import Name, name_of
from forelore.code.usage import Helper, Usage, usage_of

_OTHER_CODE = frozenset(
    {"rb", "php", "swift", "ex", "exs", "dart", "lua", "tcl", "sh", "bats", "pl", "t", "clj", "hs"}
)
_HELPERS = re.compile(
    r"(^|/)(fixtures?|testdata|data|__snapshots__|__mocks__|helpers?|support)/"
    r"|(^|/)(conftest|__init__)\.py$|/(utils?|helpers?|common)\.\w+$"
)
_SOURCE_FOLDERS = frozenset({"src", "lib", "main", "app", "source", "unit", "java", "kotlin"})
_MOST = 4

# The comment is part of the cache's name: change it when the parsers find something else.
SCHEMA = """
    -- parsers 4
    CREATE TABLE intents (content BLOB PRIMARY KEY, intents TEXT NOT NULL)
"""
LARGEST_FILE = 2_000_000


class Intents:
    def __init__(self, root: Path, cache: apsw.Connection) -> None:
        self.root, self._cache = root, cache

    def of(self, path: str) -> list[Intent]:
        """A file's tests in order."""
        rows = self._parsed(path, intents_of) or []
        return [Intent(*row)._replace(names=tuple(row[3]), sizes=tuple(row[4])) for row in rows]

    def usage(self, path: str) -> Usage:
        uses, helpers = self._parsed(path, usage_of) or ({}, [])
        return Usage(uses, list(map(Helper._make, helpers)))

    def _parsed(self, path: str, parse: Callable[[bytes, str], object]) -> Any:
        """What `parse` makes of the file, as JSON gives it back."""
        language = language_of(path)
        source = read_source(self.root, path) if language in LANGUAGES else b""
        # Any Rust file may hold tests, and most do not.
        if (
            not language
            or not source
            or lack_of(language)
            or (language == "rust" and b"test" not in source)
        ):
            return None
        content = hashlib.sha256(f"{parse.__name__} {language}".encode() + source).digest()
        query = "SELECT intents FROM intents WHERE content = ?"
        for (stored,) in self._cache.execute(query, (content,)).fetchall():
            return json.loads(str(stored))
        parsed = json.dumps(parse(source, language), separators=(",", ":"))
        with suppress(apsw.BusyError, apsw.FullError, apsw.IOError, apsw.ReadOnlyError):
            self._cache.execute("INSERT OR IGNORE INTO intents VALUES (?, ?)", (content, parsed))
        return json.loads(parsed)


def may_hold_tests(path: str) -> bool:
    name = name_of(path)
    is_code = language_of(path) or name.suffix in _OTHER_CODE
    return bool(is_code and (name.marked or (name.is_test and not _HELPERS.search(path))))


def tests_named_after(root: Path, path: str, known: Iterable[str]) -> list[str]:
    """The closest of the tests that bear a file's name, among `known` paths and on disk."""
    name = name_of(path)
    if not (language_of(path) or name.suffix in _OTHER_CODE | {"vue", "svelte"}) or name.is_test:
        return []
    nearby = set(_nearby(root, name))
    tests = {
        other: _closeness(name, name_of(other))
        for other in sorted(nearby.union(known))
        if may_hold_tests(other)
        and (
            name_of(other).subject == name.subject or (other in nearby and _same_stem(name, other))
        )
        and (other in nearby or (root / other).is_file())
    }
    best = max(tests.values(), default=0)
    return [test for test, closeness in tests.items() if closeness >= max(best - 0.2, 0)][:_MOST]


def read_source(root: Path, path: str) -> bytes:
    """Nothing for a file that is missing, huge, or a link out of the checkout."""
    try:
        file = (root / path).resolve()
        readable = file.is_relative_to(root) and file.is_file()
        return file.read_bytes() if readable and file.stat().st_size <= LARGEST_FILE else b""
    except (OSError, RuntimeError):
        return b""


def _same_stem(name: Name, other: str) -> bool:
    return name_of(other).stem == name.stem and name_of(other).marked


def _closeness(source: Name, test: Name) -> float:
    """Below zero where the two lie in different packages that merely use the same file name."""
    ours, theirs = source.folder_words - _SOURCE_FOLDERS, test.folder_words - _SOURCE_FOLDERS
    shared, foreign = len(ours & theirs), len(theirs - ours - source.words)
    elsewhere = source.suffix == "go" and source.folder != test.folder
    return (shared + 1) / (len(ours | theirs) + 1) - 0.2 * foreign - elsewhere


def _nearby(root: Path, name: Name) -> Iterator[str]:
    """Files in the usual places, which history does not know while they are new or very old."""
    parts = name.folder.split("/") if name.folder else []
    places = {name.folder}
    for tests in ("test", "tests", "__tests__", "spec"):
        for depth in range(len(parts) + 1):
            above, below = parts[:depth], parts[depth + 1 :]
            places |= {"/".join([*above, tests]), "/".join([*above, tests, *below])}
    word = max(name.words, key=len, default="")
    for place in places:
        try:
            entries = os.listdir(f"{root}/{place}")  # noqa: PTH208 - no Path for each entry
        except OSError:
            continue
        for entry in entries:
            if word in entry.lower() or name.stem in entry:
                yield f"{place}/{entry}" if place else entry
