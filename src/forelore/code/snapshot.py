"""The source files of a work tree or a commit, parsed as they are needed."""

import functools
import re
import stat
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from forelore import git
from forelore.code.grammars import graph_language, require_parser
from forelore.code.index import Index
from forelore.code.outline import SKIPPED, Outline
from forelore.git import files, ignore
from forelore.git.checkout import Checkout

Progress = Callable[[int, int], None]
"""Told how many files have been parsed, and how many need it."""

_BATCH = 50
_NOTEBOOK_CODE = 20_000
# Git searches for each word on its own.
_MOST_WORDS = 200
# A file written this recently could be written again without its time changing.
_SETTLED_NS = 2_000_000_000


class Update(NamedTuple):
    changed: list[str]
    """New or different since the last look."""
    removed: list[str]


class Snapshot:
    """Until `update` has indexed everything, it parses at most `budget` bytes of new source."""

    def __init__(
        self, checkout: Checkout, index: Index, commit: str | None = None, *, budget: float = 0
    ) -> None:
        self.checkout = checkout
        self.index = index
        self.commit = commit
        self.budget = budget
        self.is_indexed = False
        self.is_cut_short = False
        """Whether the budget has kept some file from being parsed."""
        self.keys: dict[str, str] = {}
        self.work_tree = files.WorkTree(checkout.root)
        self._outlines: dict[str, Outline] = {}
        self._defining: dict[str, list[str]] = {}
        self._paths_by_key: dict[str, list[str]] = {}

    @functools.cached_property
    def all_paths(self) -> list[str]:
        """Every file, whether it is source or not."""
        return list(self._committed) if self.commit else files.list_files(self.checkout)

    @functools.cached_property
    def paths(self) -> set[str]:
        sources = [path for path in self.all_paths if graph_language(path)]
        return set(sources) - ignore.excluded(self.checkout, sources)

    @functools.cached_property
    def _committed(self) -> dict[str, tuple[str, int]]:
        """The blob and size of each regular file."""
        listing = git.run(self.checkout.root, "ls-tree", "-rlz", "--full-tree", str(self.commit))
        rows = ((*about.split(), path) for about, path in _split_tabs(git.fields(listing)))
        return {
            path: (blob, int(size) if size.isdigit() else files.most_bytes(path) + 1)
            for mode, _, blob, size, path in rows
            if mode.startswith("100") and files.is_own(path)
        }

    def read(self, paths: list[str]) -> list[bytes | None]:
        if not self.commit:
            return [self.work_tree.read(path) for path in paths]
        found = [(path, *self._committed.get(path, ("-", 0))) for path in paths]
        specs = [blob if size <= files.most_bytes(path) else "-" for path, blob, size in found]
        return files.read_objects(self.checkout, specs)

    def update(self, languages: set[str] | None = None, progress: Progress | None = None) -> Update:
        """Index every file that has not been indexed with its present content."""
        require_parser()
        update = self._identify_commit() if self.commit else self._identify_work_tree()
        if languages:
            self.keys = {p: k for p, k in self.keys.items() if graph_language(p) in languages}
        self.index.refill = self._fill
        new = self._fill(progress)
        self.paths = set(self.keys)
        for path, key in sorted(self.keys.items()):
            self._paths_by_key.setdefault(key, []).append(path)
        self.is_indexed = True
        if new and not self.commit:
            self.index.prune(len(self.keys))
        return Update(sorted({*new, *update.changed}), update.removed)

    def _fill(self, progress: Progress | None = None) -> list[str]:
        known = self.index.entries()
        new = sorted(path for path, key in self.keys.items() if key not in known)
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            parsed = {}
            for path, data in zip(batch, self.read(batch), strict=True):
                if not self.commit:
                    # The file may have been saved again since it was identified.
                    self.keys[path] = _key(path, data or b"\0")
                if data is not None or not self.commit:
                    parsed[self.keys[path]] = _parse(path, data)
            self.index.add(parsed)
            if progress:
                progress(start + len(batch), len(new))
        return new

    def _identify_commit(self) -> Update:
        self.keys = {p: f"{graph_language(p)}:{self._committed[p][0]}" for p in self.paths}
        return Update([], [])

    def _identify_work_tree(self) -> Update:
        before = self.index.files()
        changed = {}
        settled = time.time_ns() - _SETTLED_NS
        for path in self.paths:
            status = self.work_tree.status(path)
            if status is None or not stat.S_ISREG(status.st_mode):
                continue
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
            known, key = before.get(path, ("", ""))
            if known != stamp:
                key = _key(path, self.work_tree.read(path) or b"\0")
                changed[path] = (stamp if status.st_mtime_ns < settled else "", key)
            self.keys[path] = key
        removed = sorted(before.keys() - self.keys.keys())
        if changed or removed:
            self.index.save_files(changed, removed)
        return Update([p for p in changed if changed[p][1] != before.get(p, ("", ""))[1]], removed)

    def outline(self, path: str, *, needed: bool = False) -> Outline:
        """A file that is `needed` is parsed whatever is left of the budget."""
        if path not in self._outlines or needed:
            if self.is_indexed:
                found = self.index.outline(self.keys[path]) if path in self.keys else None
            else:
                found = self._outline_now(path, needed)
            self._outlines[path] = found or SKIPPED
        return self._outlines[path]

    def _outline_now(self, path: str, needed: bool) -> Outline | None:
        data = self.read([path])[0] if graph_language(path) else None
        if data is None:
            return None
        key = self.keys[path] = _key(path, data)
        if found := self.index.outline(key):
            return found
        if self.budget <= 0 and not needed:
            self.is_cut_short = True
            return None
        self.budget -= min(len(data), _NOTEBOOK_CODE) if files.is_notebook(path) else len(data)
        found = _parse(path, data)
        self.index.add({key: found})
        return found

    def defining(self, name: str, among: Iterable[str] | None = None) -> list[str]:
        """The files that define a name. Without an index or `among`: those seen so far."""
        if self.is_indexed:
            if (found := self._defining.get(name)) is None:
                found = self._defining[name] = self._with(name, defines=True)
            return found if among is None or not found else sorted(set(among).intersection(found))
        candidates = self._outlines if among is None else self._holding(name, among)
        return sorted(
            path for path in candidates if any(s.name == name for s in self.outline(path).symbols)
        )

    def mentioning(self, names: list[str]) -> list[str]:
        """The files that may refer to any of the names, of which the first matter most."""
        if self.is_indexed:
            return sorted({path for name in names for path in self._with(name, defines=False)})
        self.is_cut_short |= len(names) > _MOST_WORDS
        return [
            path for path in files.grep(self.checkout, names[:_MOST_WORDS]) if path in self.paths
        ]

    def stamp(self) -> str:
        """A value that changes with the commit, and with any file."""
        return files.work_stamp(self.checkout)

    def stamp_of(self, paths: list[str]) -> str:
        """A value that changes when one of these files is saved, or a folder gains or loses one."""
        found = map(self.work_tree.status, paths)
        times = [
            status and (status.st_size, status.st_mtime_ns, status.st_ctime_ns) for status in found
        ]
        return files.blob_id(ascii(times).encode())

    def paths_with(self, key: str) -> list[str]:
        return self._paths_by_key.get(key, [])

    def _with(self, name: str, *, defines: bool) -> list[str]:
        keys = self.index.keys_with(name, defines=defines)
        return sorted(path for key in keys for path in self.paths_with(key))

    def _holding(self, name: str, among: Iterable[str]) -> list[str]:
        word = re.split(r"\W", name)[-1].encode()
        return [p for p in among if p in self._outlines or word in (self.read([p])[0] or b"")]


def outline_of(index: Index, path: str, data: bytes) -> Outline:
    """Of some version of a file. Each content is parsed once."""
    if (found := index.outline(key := _key(path, data))) is None:
        index.add({key: (found := _parse(path, data))})
    return found


def _split_tabs(records: list[str]) -> Iterable[list[str]]:
    return (record.split("\t", 1) for record in records)


def _key(path: str, data: bytes) -> str:
    return f"{graph_language(path)}:{files.blob_id(data)}"


def _parse(path: str, data: bytes | None) -> Outline:
    if data is None or not files.is_source(data, path):
        return SKIPPED
    from forelore.code.extraction import extract

    return extract(str(graph_language(path)), data)
