"""A history in memory: commits in order, and files that keep their identity when renamed.

Everything is a flat array, so that a stored timeline loads in about a millisecond. An *entry* is
one file's part in one commit, and each points to the same file's entry before it.
"""

import copy
import heapq
import re
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Self

from forelore import git
from forelore.code.paths import is_code
from forelore.git.log import Commit
from forelore.git.subjects import DEPENDENCIES, routine_of

RANK_DECAY = 0.5 ** (1 / 30)
"""What a commit's weight is multiplied by with each later commit of the same file."""
AGE_DECAY = 0.5 ** (1 / 300)
"""The same, with each later commit of the repository."""

RECENT = 180 * 86_400
"""Seconds before the newest commit in which a change is still fresh."""

_LONGEST_SUBJECT = 160
_NOISE = -1
_GONE, _BORN = 1, 2

BULK = 30
"""A commit of more files than this is a sweep (formatting, licences, a move), not one change."""

_NAMES = frozenset(
    """package-lock.json npm-shrinkwrap.json pnpm-lock.yaml packages.lock.json go.sum go.work.sum
    package.resolved .terraform.lock.hcl cabal.project.freeze .ds_store thumbs.db""".split()  # noqa: SIM905
)
_SUFFIXES = frozenset(
    """lock lockb lockfile png jpg jpeg gif ico icns svg bmp webp avif tif tiff psd woff woff2 ttf
    eot otf zip tar gz tgz bz2 xz zst 7z rar jar war whl egg exe dll so dylib a lib o obj class pyc
    wasm bin pdf doc docx xls xlsx ppt pptx mp3 mp4 mov avi wav ogg webm flac mo sqlite db onnx pt
    npy npz parquet pkl""".split()  # noqa: SIM905
)
_BUILT = (".min.js", ".min.css", ".js.map", ".css.map")


class Timeline:
    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}
        """Every name that a file has had, since a parallel branch may still use an old one."""
        # By file.
        self.paths: list[str] = []
        self.flags = array("b")
        self.last_entry = array("i")
        self.counts = array("i")
        self.weights = array("d")
        self._activity = array("d")
        # By commit.
        self.ids: list[str] = []
        self.subjects: list[str] = []
        self.routines = array("b")
        self.times = array("q")
        self.sizes = array("i")
        self.starts = array("i", [0])
        # By entry.
        self.entry_file = array("i")
        self.entry_commit = array("i")
        self.entry_before = array("i")

    def __len__(self) -> int:
        return len(self.ids)

    def add(self, commit: Commit, *, evidence: bool = True) -> None:
        """Append a commit. One that is no `evidence` still adds, renames and deletes files."""
        files, size = self._apply(commit)
        if (routine := routine_of(commit.subject)) == DEPENDENCIES:
            # Code that had to follow a library has nothing to do with the manifests otherwise.
            files = [file for file in files if not is_code(self.paths[file])]
        if not evidence or not files or size > BULK:
            return
        index, share = len(self.ids), size**-0.5
        for file in files:
            self._activity[file] = self.activity(file) + share
            self.weights[file] = self.weights[file] * RANK_DECAY + 1 / size
            self.counts[file] += 1
            self.entry_before.append(self.last_entry[file])
            self.last_entry[file] = len(self.entry_file)
            self.entry_file.append(file)
            self.entry_commit.append(index)
        self.ids.append(commit.id)
        self.subjects.append(commit.subject[:_LONGEST_SUBJECT])
        self.routines.append(routine)
        self.times.append(commit.time)
        self.sizes.append(size)
        self.starts.append(len(self.entry_file))

    def _apply(self, commit: Commit) -> tuple[list[int], int]:
        numbers, flags = self.numbers, self.flags
        # Looked up first, because one commit may give a file's old name to another.
        moved = {path: self.enrol(old) for _, path, old in commit.changes if old}
        files, size = [], 0
        for status, path, _ in commit.changes:
            file = numbers.get(path)
            if moved.get(path, _NOISE) != _NOISE and not is_noise(path):
                file = self._rename(moved[path], path)
            elif file is None or (status == "A" and file != _NOISE and self.paths[file] != path):
                file = self.create(path, _BORN if status == "A" else 0)
            if file == _NOISE:
                continue
            size += 1
            if status != "D":
                flags[file] &= ~_GONE
                files.append(file)
            elif self.paths[file] == path:
                flags[file] |= _GONE
        return list(dict.fromkeys(files)), size

    def enrol(self, path: str) -> int:
        """A file's number, which is new if it has none yet, and negative for noise."""
        file = self.numbers.get(path)
        return self.create(path) if file is None else file

    def create(self, path: str, flags: int = 0) -> int:
        if is_noise(path):
            self.numbers[path] = _NOISE
            return _NOISE
        self.numbers[path] = len(self.paths)
        self.paths.append(path)
        self.flags.append(flags)
        self.last_entry.append(-1)
        self.counts.append(0)
        self.weights.append(0)
        self._activity.append(0)
        return len(self.paths) - 1

    def _rename(self, file: int, path: str) -> int:
        replaced = self.number(path)
        if replaced is not None and self.paths[replaced] == path:
            self.flags[replaced] |= _GONE
        self.numbers[path] = file
        self.paths[file] = path
        return file

    def number(self, path: str) -> int | None:
        file = self.numbers.get(path, _NOISE)
        return None if file == _NOISE else file

    def is_gone(self, file: int) -> bool:
        return bool(self.flags[file] & _GONE)

    def is_whole(self, file: int) -> bool:
        """Whether the timeline reaches back to the commit that added the file."""
        return bool(self.flags[file] & _BORN)

    def files_in(self, commit: int) -> "array[int]":
        return self.entry_file[self.starts[commit] : self.starts[commit + 1]]

    def commits_of(self, file: int) -> Iterator[int]:
        """Newest first."""
        entry = self.last_entry[file]
        while entry >= 0:
            yield self.entry_commit[entry]
            entry = self.entry_before[entry]

    def commits_of_any(self, files: Iterable[int], limit: int) -> list[int]:
        """The newest commits that touch any of the files."""
        latest = heapq.nlargest(limit, files, key=self.last_entry.__getitem__)
        merged = heapq.merge(*map(self.commits_of, latest), reverse=True)
        return list(dict.fromkeys(islice(merged, 3 * limit)))[:limit]

    @property
    def latest(self) -> int:
        """The time of the newest commit."""
        return max(self.times[-20:], default=0)

    def age(self, file: int) -> int:
        """How many commits have been made since the file's last."""
        entry = self.last_entry[file]
        return len(self.ids) - 1 - (self.entry_commit[entry] if entry >= 0 else -1)

    def activity(self, file: int) -> float:
        """How much the file has changed over the last few hundred commits."""
        return self._activity[file] * AGE_DECAY ** self.age(file)

    def solitude(self, file: int) -> float:
        """The file's mean share of its recent commits: near 1 if it always changes alone."""
        commits = (1 - RANK_DECAY ** self.counts[file]) / (1 - RANK_DECAY)
        return (self.weights[file] + 0.4) / (commits + 1)

    def _arrays(self) -> "list[array[int] | array[float]]":
        by_file = self.flags, self.last_entry, self.counts, self.weights, self._activity
        by_entry = self.entry_file, self.entry_commit, self.entry_before
        return [*by_file, self.routines, self.times, self.sizes, self.starts, *by_entry]

    def copy(self) -> Self:
        twin = type(self)()
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        return twin

    def dump(self) -> bytes:
        others = {
            name: file
            for name, file in self.numbers.items()
            if file != _NOISE and self.paths[file] != name
        }
        # Where a deleted file and a live one share a name, the name belongs to the live one.
        others |= {
            path: self.numbers[path]
            for file, path in enumerate(self.paths)
            if self.numbers[path] != file
        }
        parts = [git.encoded("\0".join([*names, ""])) for names in (self.paths, self.ids, others)]
        parts.append("\0".join([*self.subjects, ""]).encode())
        parts += [values.tobytes() for values in (array("i", others.values()), *self._arrays())]
        return b"".join(len(part).to_bytes(4) + part for part in parts)

    @classmethod
    def load(cls, data: bytes) -> Self:
        parts, at = [], 0
        while at < len(data):
            end = at + 4 + int.from_bytes(data[at : at + 4])
            parts.append(data[at + 4 : end])
            at = end
        timeline = cls()
        timeline.paths, timeline.ids, others = (git.decoded(p).split("\0")[:-1] for p in parts[:3])
        timeline.subjects = parts[3].decode().split("\0")[:-1]
        timeline.numbers = dict(zip(timeline.paths, range(len(timeline.paths)), strict=True))
        timeline.numbers.update(zip(others, array("i", parts[4]), strict=True))
        timeline.starts.pop()
        for values, part in zip(timeline._arrays(), parts[5:], strict=True):
            values.frombytes(part)
        return timeline


def is_noise(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    _, dot, suffix = name.rpartition(".")
    return name in _NAMES or (bool(dot) and suffix in _SUFFIXES) or name.endswith(_BUILT)


def ignored_commits(root: Path) -> frozenset[str]:
    """The commits that the project itself lists as mechanical."""
    path = root / ".git-blame-ignore-revs"
    try:
        listed = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return frozenset()
    return frozenset(re.findall(r"^[ \t]*([0-9a-f]{40,64})\b", listed.lower(), re.MULTILINE))
