"""Which notes could be on some files, judged by the work tree alone.

Finding a note's code as it was takes git and a parser. A change is about few of a project's notes,
and this spares the others.
"""

import functools
import re
from collections.abc import Sequence
from itertools import islice

from forelore.code.anchors.mentions import code_words, file_words
from forelore.code.anchors.versions import Versions
from forelore.code.grammars import graph_language
from forelore.git import files, patterns
from forelore.memory.shared.anchors import declares, name_and_file, tidy
from forelore.memory.shared.format import Note

_MOST_READ, _MOST_HOMES = 300, 20


class Nearness:
    def __init__(self, versions: Versions, paths: Sequence[str], before: str | None) -> None:
        """`before` is a commit, in which the files may have had symbols that they now lack."""
        self._versions, self._paths, self._before = versions, paths, before
        self._spelled = [f"/{path}/".casefold() for path in paths]
        self._found: dict[str, list[str]] = {}

    def of(self, note: Note) -> list[str] | None:
        """Those of the files that it seems to be on. Empty if its code has gone from where it
        names it, and may be anywhere; `None` if it is elsewhere."""
        specs = [name_and_file(one.value) for one in note.symbols]
        given = [*(one.value for one in note.files), *(path for _, path in specs if path)]
        is_bare = not (given or specs)
        spelled = (
            tidy(self._versions.checkout, one) for one in file_words(note.text) * is_bare + given
        )
        named = list(filter(None, spelled))
        if on := [path for at, path in enumerate(self._paths) if self._is_named(at, named)]:
            return on
        names = [name for name, _ in specs] or (code_words(note.text, named) if named else [])
        words = {name.rpartition(".")[2] for name in names} - {""}
        # One that is still in its own file has not moved.
        homes = [path for one in named for path in self._files_at(one)]
        loose = {word for word in words if not any(self._mentions(path, word) for path in homes)}
        if on := [path for word in loose for path in self._defining(word)]:
            return on
        is_lost = not all(self._files_at(one) for one in named if not is_bare or "/" in one)
        return [] if is_lost else None

    def _is_named(self, at: int, named: list[str]) -> bool:
        return any(_names(one, self._paths[at], self._spelled[at]) for one in named)

    def _files_at(self, name: str) -> list[str]:
        """The first few that are there now."""
        if name not in self._found:
            status = self._versions.work_tree.status
            every = (
                [name] if status(name) else (p for p, as_ in self._listing if _names(name, p, as_))
            )
            self._found[name] = list(islice(filter(status, every), _MOST_HOMES))
        return self._found[name]

    @functools.cached_property
    def _listing(self) -> list[tuple[str, str]]:
        return [
            (path, f"/{path}/".casefold()) for path in files.list_files(self._versions.checkout)
        ]

    def _mentions(self, path: str, word: str) -> bool:
        version = self._versions.now(path)
        return version is not None and word.encode() in version.data

    def _defining(self, word: str) -> list[str]:
        holders = (path for path, words in self._words.items() if word.strip("?!=") in words)
        return [path for path in holders if self._defines(path, word)]

    def _defines(self, path: str, word: str) -> bool:
        versions = filter(None, (self._versions.at(one, path) for one in {None, self._before}))
        if not graph_language(path):
            return any(declares(one.data, word) for one in versions)
        return any(name.rpartition(".")[2] == word for one in versions for name in one.shapes)

    @functools.cached_property
    def _words(self) -> dict[str, set[str]]:
        paths, checkout = self._paths[:_MOST_READ], self._versions.checkout
        specs = [f"{self._before}:./{path}" for path in paths] if self._before else []
        olds = dict(zip(paths, files.read_objects(checkout, specs), strict=False))
        both = (
            (path, (olds.get(path) or b"", self._versions.work_tree.read(path) or b""))
            for path in paths
        )
        return {
            path: set(re.findall(r"[\w$]+", b"\n".join(sides).decode(errors="replace")))
            for path, sides in both
        }


def _names(name: str, path: str, spelled: str) -> bool:
    if f"/{name}/".casefold() in spelled:
        return True
    return bool((pattern := patterns.parse(name)) and pattern.covers(path))
