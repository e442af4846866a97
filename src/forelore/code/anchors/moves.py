"""Finding where a file or a definition has gone."""

import functools
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from forelore import git
from forelore.code.anchors.versions import Version, Versions
from forelore.code.grammars import family_of
from forelore.code.lookup import Node
from forelore.code.outline import FUNCTIONS, TYPES
from forelore.git import files

MAX_RENAMES = 20
MAX_NEW_FILES = 2_000
MAX_CANDIDATES = 12
# Fewer tokens than this, such as `return None`, are the same in unrelated functions.
DISTINCTIVE = 12
# How alike two versions must be to count as one, when their name differs and when it does not.
ALIKE = 0.6
ALIKE_BY_NAME = 0.3


class Trail(NamedTuple):
    path: str | None
    """Where the file is now."""
    last_path: str


class _Candidate(NamedTuple):
    likeness: float
    same_name: bool
    node: Node


class Moves:
    def __init__(self, versions: Versions) -> None:
        self._versions = versions
        self._checkout = versions.checkout
        self._trails: dict[tuple[str, str], Trail] = {}

    def follow(self, path: str, baseline: dict[str, Any]) -> Trail:
        if self._versions.work_tree.status(path):
            return Trail(path, path)
        key = (path, baseline.get("blob", ""))
        if key not in self._trails:
            self._trails[key] = self._follow(path, baseline)
        return self._trails[key]

    def _follow(self, start: str, baseline: dict[str, Any]) -> Trail:
        path, head = start, self._checkout.head
        for _ in range(MAX_RENAMES):
            if committed := self._versions.at(head, path) if head else None:
                return Trail(self._most_alike(committed, self._added_since(head)), path)
            if not (renamed := self._renamed_in_history(path)):
                break
            if self._versions.work_tree.status(path := renamed):
                return Trail(path, path)
        # Git has no record: the file was moved before it was committed, or in two steps.
        original = self._versions.original(start, baseline)
        added = self._added_since(baseline.get("commit")) if "blob" in baseline else []
        if original:
            return Trail(self._most_alike(original, added), path)
        read = self._versions.work_tree.read
        same = [
            p
            for p in added[:MAX_NEW_FILES]
            if (d := read(p)) and files.blob_id(d) == baseline["blob"]
        ]
        return Trail(same[0] if len(same) == 1 else None, path)

    def _renamed_in_history(self, path: str) -> str | None:
        root = self._checkout.root
        removal = ("log", "-1", "--format=%H", "--diff-filter=D", "--no-renames", "--", path)
        if not self._checkout.head or not (commit := git.text(root, *removal)):
            return None
        options = ("-r", "-z", "-M", "--diff-filter=R", "--name-status", "--no-commit-id")
        found = (git.text(root, "diff-tree", *options, commit) or "").split("\0")[:-1]
        renames = dict(zip(found[1::3], found[2::3], strict=True))
        # A folder has moved to where most of its files went.
        folders = Counter(
            new.removesuffix(old.removeprefix(path))
            for old, new in renames.items()
            if old.startswith(f"{path}/") and new.endswith(old.removeprefix(path))
        )
        return renames.get(path) or next((name for name, _ in folders.most_common(1)), None)

    @functools.cached_property
    def _listed(self) -> list[str]:
        return files.list_files(self._checkout)

    def _added_since(self, commit: str | None) -> list[str]:
        options = ("-rz", "--name-only", "--full-tree")
        before = git.text(self._checkout.root, "ls-tree", *options, commit) if commit else None
        old = set((before or "").split("\0"))
        return [path for path in self._listed if path not in old]

    def _most_alike(self, old: Version, paths: list[str]) -> str | None:
        name = old.path.rpartition("/")[2]
        ending = name.rpartition(".")[2]
        lines = _lines(old.data)
        paths = sorted(paths, key=lambda p: (not p.endswith(name), not p.endswith(ending)))
        ranked = []
        for path in paths[:MAX_NEW_FILES]:
            data = self._versions.work_tree.read(path)
            same_name = path.rpartition("/")[2] == name
            if data is not None and (same_name or data.strip()):
                likeness = 1.0 if data == old.data else _likeness(lines, _lines(data))
                if likeness >= (ALIKE_BY_NAME if same_name else ALIKE) and (lines or same_name):
                    ranked.append(_Candidate(likeness, same_name, Node(path)))
        best = _clear_winner(ranked)
        return best.node.path if best else None

    def find(
        self, was: Node, baseline: dict[str, Any], home: Version | None
    ) -> tuple[Node, bool] | None:
        """Where a definition is that its file no longer has, and whether it is still the same."""
        original = self._versions.original(was.path, baseline)
        if original and was.qualname not in original.shapes:
            original = None
        found = list(self._candidates(was, baseline, original, home, is_home=True)) if home else []
        if not any(candidate.likeness == 1 for candidate in found):
            for version in self._likely_files(was, baseline, original, home):
                found += self._candidates(was, baseline, original, version, is_home=False)
        best = _clear_winner(found)
        return (best.node, best.likeness == 1) if best else None

    def successor(self, was: Node, commit: str) -> Node | None:
        """What a definition became in the commit that took it from its place, if anything."""
        parent = f"{commit}^"
        old = self._versions.at(parent, was.path)
        if old is None or (shape := old.shapes.get(was.qualname)) is None:
            return None
        options = ("-r", "-z", "--name-only", "--no-renames", "--diff-filter=AM", parent, commit)
        changed = (git.text(self._checkout.root, "diff-tree", *options) or "").split("\0")[:-1]
        paths = [path for path in changed if family_of(path) == family_of(was.path)][:MAX_NEW_FILES]
        blobs = files.read_objects(self._checkout, [f"{commit}:./{path}" for path in paths])
        name, words = was.name.encode(), [word.encode() for word in shape.words]
        likely = [
            path
            for path, data in zip(paths, blobs, strict=True)
            if data and (path == was.path or name in data or all(word in data for word in words))
        ]
        baseline = {"commit": parent, "digest": shape.digest, "size": shape.size}
        best = _clear_winner(
            candidate
            for path in likely[:MAX_CANDIDATES]
            if (version := self._versions.at(commit, path))
            for candidate in self._candidates(was, baseline, old, version, is_home=path == was.path)
        )
        return best.node if best else None

    def _likely_files(
        self, was: Node, baseline: dict[str, Any], original: Version | None, home: Version | None
    ) -> list[Version]:
        words = [was.name, *(original.shapes[was.qualname].words if original else [])]
        scored = []
        for path in files.grep(self._checkout, words):
            if family_of(path) == family_of(was.path) and not (home and path == home.path):
                data = self._versions.work_tree.read(path) or b""
                held = [word.encode() in data for word in words]
                if held[0] or all(held[1:]):
                    scored.append((-sum(held), path))
        paths = [path for _, path in sorted(scored)[:MAX_NEW_FILES]]
        if len(paths) > 2 and (commit := baseline.get("commit")):
            then = files.read_objects(self._checkout, [f"{commit}:./{path}" for path in paths])
            before = dict(zip(paths, then, strict=True))
            paths = [path for path in paths if before[path] != self._versions.work_tree.read(path)]
        return [version for path in paths[:MAX_CANDIDATES] if (version := self._versions.now(path))]

    def _candidates(
        self,
        was: Node,
        baseline: dict[str, Any],
        original: Version | None,
        version: Version,
        *,
        is_home: bool,
    ) -> Iterator[_Candidate]:
        small = baseline["size"] < DISTINCTIVE
        for qualname, shape in version.shapes.items():
            node = Node(version.path, qualname)
            same_name = node.name == was.name
            if is_home and original and qualname in original.shapes:
                continue
            if small and not (qualname == was.qualname or (is_home and original)):
                continue
            if shape.digest == baseline.get("digest"):
                likeness = 1.0
            elif original and (is_home or same_name or not small):
                likeness = _compare(original, was, version, node)
            else:
                likeness = ALIKE_BY_NAME if qualname == was.qualname else 0
            enough = ALIKE_BY_NAME if same_name else 1 if small else ALIKE
            if likeness >= enough and (is_home or self._is_new(node, baseline)):
                yield _Candidate(likeness, same_name, node)

    def _is_new(self, node: Node, baseline: dict[str, Any]) -> bool:
        """A twin that was there all along is not where the code went."""
        commit = baseline.get("commit")
        before = self._versions.at(commit, node.path) if commit else None
        return before is None or node.qualname not in before.shapes


def _compare(old: Version, was: Node, new: Version, now: Node) -> float:
    before, after = old.shapes[was.qualname], new.shapes[now.qualname]
    kinds = {before.kind, after.kind}
    if not (len(kinds) == 1 or kinds <= FUNCTIONS or kinds <= TYPES):
        return 0
    if was.name != now.name and min(before.size, after.size) < max(before.size, after.size) / 3:
        return 0
    tokens = [old.flattened[was.qualname].tokens, new.flattened[now.qualname].tokens]
    # Renaming a function renames its recursive calls, and renaming a class its constructors.
    renamed = dict(zip(was.qualname.split(".")[::-1], now.qualname.split(".")[::-1], strict=False))
    if len(tokens[0]) == len(tokens[1]) and all(
        a == b or renamed.get(a) == b for a, b in zip(*tokens, strict=True)
    ):
        return 1
    pairs = [Counter(pairwise(t for t in each if not t.startswith("\0"))) for each in tokens]
    return _likeness(*pairs)


def _lines(data: bytes) -> Counter[bytes]:
    return Counter(filter(None, map(bytes.strip, data.splitlines())))


def _likeness(a: "Counter[Any]", b: "Counter[Any]") -> float:
    """Dice's coefficient, kept below the 1 that means identical."""
    return min(0.99, 2 * (a & b).total() / max(1, a.total() + b.total()))


def _clear_winner(candidates: Iterable[_Candidate]) -> _Candidate | None:
    """The best, unless another is as good: a guess would send the note to the wrong code."""
    ranked = sorted(candidates, key=_merit, reverse=True)
    if not ranked or (len(ranked) > 1 and _merit(ranked[0]) == _merit(ranked[1])):
        return None
    return ranked[0]


def _merit(candidate: _Candidate) -> tuple[bool, float]:
    return candidate.likeness == 1, candidate.likeness + 0.3 * candidate.same_name
