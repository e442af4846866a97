"""The evidence that one file will change with another, as numbers for the model."""

import heapq
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from itertools import islice
from math import log, log1p, sqrt
from typing import NamedTuple

from forelore.code.paths import Name, is_code, name_of
from forelore.git.log import Commit
from forelore.git.subjects import RELEASE
from forelore.impact.history.timeline import RANK_DECAY, Timeline

DEPTH = 200
"""How many of a file's commits are looked at."""
_SHORTLIST = 50
_FOLDER_DEPTH = 60
_RECENT = 80
_COMMON_WORD = 40
_DAY = 86_400


class Change(NamedTuple):
    """One commit of the asked file."""

    id: str
    age: int
    size: int
    files: Sequence[int]


class Joint:
    """Sums over the commits that a candidate shares with the asked file."""

    __slots__ = ("fresh", "ids", "lately", "plain", "rank", "weight")

    def __init__(self, rank: int) -> None:
        self.rank = rank
        self.ids: list[str] = []
        self.weight = self.lately = self.plain = self.fresh = 0.0


class Candidate(NamedTuple):
    file: int
    features: list[float]
    commits: list[str]
    """The shared commits, newest first."""
    record: float
    """The probability that the bare record supports where it is nearly unbroken, or else 0."""
    link: str
    """The best ground for naming it: `commits`, `test`, `name`, `folder`, `partner` or `recent`."""


def _is_named_version(path: str) -> bool:
    return "version" in name_of(path).subject


class Scene:
    """What all questions about one state of a timeline have in common."""

    def __init__(
        self, timeline: Timeline, states_version: Callable[[str], bool] = _is_named_version
    ) -> None:
        self.timeline = timeline
        self._states_version = cache(states_version)
        self.hot: dict[int, float] = defaultdict(float)
        self.warm: dict[int, float] = defaultdict(float)
        self.today: dict[int, float] = defaultdict(float)
        newest = len(timeline) - 1
        recent = range(newest, max(newest - _RECENT, -1), -1)
        self.now = now = max((timeline.times[commit] for commit in recent), default=0)
        for age, commit in enumerate(recent):
            share = timeline.sizes[commit] ** -0.5
            hot, warm = share * 0.5 ** (age / 3), share * 0.5 ** (age / 20)
            today = share * 0.5 ** ((now - timeline.times[commit]) / _DAY)
            for file in timeline.files_in(commit):
                self.hot[file] += hot
                self.warm[file] += warm
                self.today[file] += today
        self._folders: dict[str, dict[int, float]] = {}

    @cached_property
    def _paths(self) -> str:
        """All paths in one string, which is searched many times faster than a list."""
        return "\0".join(["", *self.timeline.paths, ""])

    @cached_property
    def _names(self) -> str:
        return self._paths.lower()

    def named(self, word: str, most: int) -> list[int]:
        """Files whose path holds the word, if there are no more than `most`."""
        names, files, at, file = self._names, [], 0, -1
        if word and names.count(word) <= 2 * most:
            while (found := names.find(word, at)) >= 0:
                file += names.count("\0", at, found)
                files.append(file)
                at = found + len(word)
        return files

    def rarity(self, word: str) -> float:
        return log((len(self.timeline.paths) + 20) / (self._names.count(word) + 1) + 1)

    def idleness(self, file: int) -> float:
        """The logarithm of the hours from the file's last commit to the repository's."""
        last = next(self.timeline.commits_of(file), None)
        hours = 50_000 if last is None else (self.now - self.timeline.times[last]) / 3600
        return log1p(min(max(hours, 0), 50_000))

    def folder_shares(self, folder: str) -> dict[int, float]:
        """How often each file changes when another file of the folder does."""
        if folder not in self._folders:
            timeline, start = self.timeline, f"{folder}/" if folder else ""
            inside_it = re.findall(f"\0({re.escape(start)}[^/\0]+)(?=\0)", self._paths)
            members = {timeline.numbers[path] for path in inside_it}
            sums: dict[int, float] = defaultdict(float)
            total = 0.5
            for rank, commit in enumerate(timeline.commits_of_any(members, _FOLDER_DEPTH)):
                weight = RANK_DECAY**rank / timeline.sizes[commit]
                total += weight
                files = timeline.files_in(commit)
                inside = members.intersection(files)
                for file in files:
                    if len(inside) > 1 or file not in inside:
                        sums[file] += weight
            self._folders[folder] = {file: value / total for file, value in sums.items()}
        return self._folders[folder]

    def changes(self, file: int, older: Iterable[Commit] = (), depth: int = DEPTH) -> list[Change]:
        timeline = self.timeline
        count = len(timeline)
        changes = [
            Change(timeline.ids[at], count - 1 - at, timeline.sizes[at], files)
            for at in islice(timeline.commits_of(file), depth)
            if file in (files := self._evidence(at))
        ]
        for commit in older:
            touched = {timeline.enrol(path) for _, path, _ in commit.changes} - {-1} | {file}
            changes.append(Change(commit.id, count, len(touched), sorted(touched)))
        return changes

    def _evidence(self, commit: int) -> Sequence[int]:
        """Code that a release happened to take along says nothing of what changes with it."""
        paths, files = self.timeline.paths, self.timeline.files_in(commit)
        if self.timeline.routines[commit] != RELEASE:
            return files
        return [one for one in files if not is_code(paths[one]) or self._states_version(paths[one])]


class Question:
    """One asked file, and the files that might change with it."""

    def __init__(self, scene: Scene, file: int, changes: list[Change]) -> None:
        self.scene, self.file, self.changes = scene, file, changes
        self.name = name_of(scene.timeline.paths[file])
        self.joint: dict[int, Joint] = {}
        self.weight = self.lately = self.plain = self.fresh = alone = breadth = 0.0
        for rank, change in enumerate(changes):
            plain = RANK_DECAY**rank
            weight, lately = plain / change.size, 0.5 ** (rank / 3) / change.size
            fresh = 0.5 ** (change.age / 150) / sqrt(change.size)
            self.weight += weight
            self.lately += lately
            self.plain += plain
            self.fresh += fresh
            alone += plain * (change.size == 1)
            breadth += plain * log(change.size)
            for other in change.files:
                joint = self.joint.get(other) or self.joint.setdefault(other, Joint(rank))
                joint.ids.append(change.id)
                joint.weight += weight
                joint.lately += lately
                joint.plain += plain
                joint.fresh += fresh
        self.joint.pop(file, None)
        self.alone = (alone + 0.3) / (self.plain + 1)
        self.breadth = (breadth + 1) / (self.plain + 1)
        self.folder = scene.folder_shares(self.name.folder)
        self.indirect = self._partners_of_partners()
        self.nearby, self.reached = self._surroundings()
        self.rarity = {word: scene.rarity(word) for word in sorted(self.name.words)}

    def _partners_of_partners(self) -> dict[int, float]:
        timeline, shares = self.scene.timeline, defaultdict[int, float](float)
        for partner in heapq.nlargest(4, self.joint, key=lambda file: self.joint[file].weight):
            commits = list(islice(timeline.commits_of(partner), 25))
            total = 0.5 + sum(1 / timeline.sizes[commit] for commit in commits)
            strength = self.joint[partner].weight / (self.weight + 0.5) / total
            for commit in commits:
                for file in timeline.files_in(commit):
                    if file != partner:
                        shares[file] += strength / timeline.sizes[commit]
        return shares

    def _surroundings(self) -> tuple[dict[int, float], dict[str, float]]:
        """What changed in the commits next to this file's, and which folders its own reached."""
        timeline = self.scene.timeline
        nearby, reached = defaultdict[int, float](float), defaultdict[str, float](float)
        commits = list(islice(timeline.commits_of(self.file), 25))
        weights = [0.5 ** (rank / 10) for rank in range(len(commits))]
        for commit, weight in zip(commits, weights, strict=True):
            share = weight / (sum(weights) + 0.5)
            for other in range(max(commit - 2, 0), min(commit + 3, len(timeline))):
                if other != commit and abs(timeline.times[other] - timeline.times[commit]) < _DAY:
                    for file in timeline.files_in(other):
                        nearby[file] += share / sqrt(timeline.sizes[other]) / abs(other - commit)
            others = (timeline.paths[f] for f in timeline.files_in(commit) if f != self.file)
            for folder in {path.rpartition("/")[0] for path in others}:
                reached[folder] += share
        return nearby, reached

    def shortlist(self) -> list[int]:
        """The files worth scoring, by a rough blend of the same evidence."""
        scene, rough = self.scene, defaultdict[int, float](float)
        for file, joint in self.joint.items():
            rough[file] = joint.weight / (self.weight + 0.5) + joint.lately / (self.lately + 0.5)
        for scale, shares in ((0.3, self.folder), (0.3, self.indirect), (0.03, scene.warm)):
            for file, share in shares.items():
                rough[file] += scale * share
        for word in self.rarity:
            for file in scene.named(word, _COMMON_WORD) if len(word) > 1 else ():
                other = name_of(scene.timeline.paths[file])
                rough[file] += 0.1 * (other.subject == self.name.subject) + 0.02 * self._alike(
                    other
                )
        live = (file for file in rough if file != self.file and not scene.timeline.is_gone(file))
        return heapq.nlargest(_SHORTLIST, live, key=rough.__getitem__)

    def _alike(self, other: Name) -> float:
        """How much of this file's name, weighing rare words more, the other path repeats."""
        shared = sum(
            rarity * (1 if word in other.words else 0.6 * (word in other.folder_words))
            for word, rarity in self.rarity.items()
        )
        extra = len(other.words - self.name.words - self.name.folder_words)
        return shared / (sum(self.rarity.values()) + 1.5 * extra + 1)

    def candidate(self, file: int) -> Candidate:
        scene, timeline, name = self.scene, self.scene.timeline, self.name
        joint = self.joint.get(file) or Joint(DEPTH)
        other = name_of(timeline.paths[file])
        folder, indirect = self.folder.get(file, 0), self.indirect.get(file, 0)
        hot, own_hot = scene.hot.get(file, 0), scene.hot.get(self.file, 0)
        today, own_today = scene.today.get(file, 0), scene.today.get(self.file, 0)
        namesake, alike = other.subject == name.subject, self._alike(other)
        is_test = namesake and other.is_test != name.is_test
        folders = name.folder_words | other.folder_words
        plain = joint.plain / (self.plain + 1)
        share = (joint.weight + 0.5 * folder) / (self.weight + 0.5)
        mutual = min(1, joint.weight / (timeline.weights[file] + 0.5))
        features = [
            # The two files' commits.
            log(share + 0.002),
            sqrt(joint.lately / (self.lately + 0.25)),
            sqrt(mutual),
            plain,
            sqrt(joint.fresh / (self.fresh + 0.5)),
            log1p(len(joint.ids)),
            1 / (1 + joint.rank),
            # Indirect ties.
            sqrt(folder),
            sqrt(indirect),
            sqrt(self.nearby.get(file, 0)),
            self.reached.get(other.folder, 0),
            # How much, how lately and how often alone the candidate changes.
            scene.idleness(file),
            timeline.solitude(file),
            log1p(hot),
            log1p(scene.warm.get(file, 0)),
            log(timeline.activity(file) + 0.1),
            log1p(timeline.age(file)),
            log1p(timeline.counts[file]),
            sqrt(min(hot, 1) * min(own_hot, 1)),
            sqrt(min(today, 1) * min(own_today, 1)),
            # Their names.
            is_test,
            namesake,
            alike,
            other.folder == name.folder,
            len(name.folder_words & other.folder_words) / (len(folders) + 0.5),
            other.suffix == name.suffix,
            other.is_test,
            # The asked file, which says how likely it is that anything changes with it.
            name.is_test,
            scene.idleness(self.file),
            log(self.weight + 0.5),
            log1p(own_hot),
            log1p(timeline.age(self.file)),
            self.alone,
            self.breadth,
        ]
        grounds = {
            "commits": joint.ids,
            "test": is_test,
            "name": namesake or alike > 0.3,
            "folder": folder,
            "partner": indirect,
        }
        link = next((link for link, holds in grounds.items() if holds), "recent")
        steady = min(share, plain)
        record = max(steady - 0.1, min(steady, mutual)) if steady >= 0.65 else 0
        return Candidate(file, features, joint.ids, record, link)
