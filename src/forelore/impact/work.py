"""Co-change for one piece of work: a file's partners, given the task and the lines at stake."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from math import log, log1p, sqrt
from typing import get_args

from forelore.code.paths import is_code, is_prose, name_of
from forelore.code.tests import may_hold_tests
from forelore.git import files
from forelore.git.subjects import Kind, kind_of
from forelore.impact import precedents
from forelore.impact.estimates import Estimate, chance
from forelore.impact.focus import Clue, Focus, compounds, longest
from forelore.impact.history.features import Question
from forelore.impact.history.likeness import ALIKE, Likeness
from forelore.impact.history.predictor import Forecast, Predictor
from forelore.impact.history.scores import Prediction, level_of, logit
from forelore.knowledge.kinds import kind_of as page_kind
from forelore.text import counted

MOST_FOCUSED = 8
"""Of a change's files, the lines of this many are looked into."""
_FROM_HISTORY, _FROM_WORK = 25, 20
_SEARCH_SECONDS = 0.3
_MOST_SEARCHED = 20_000
_MOST_WORDS = 80
_FEW_USERS, _BROKEN = 6, 0.4
_CLOSE_PARTNER = 1.5
_OWN_COMMITS, _RECENT_COMMITS = 60, 150
_ENOUGH, _SERIES = 3, 40
_CLUES: tuple[Clue, ...] = get_args(Clue)
_KINDS: tuple[Kind, ...] = ("fix", "feature", "tidying", "removal", "aside")
_NAMING: dict[Clue, str] = {
    "removed": "still uses {}, which the edit removed",
    "phrase": 'has the old text "{}"',
    "signature": "uses {}, whose declaration was changed",
    "disused": "also uses {}, which the edit stopped using",
    "symbol": "names {}",
    "task": "names {}",
    "new": "names {}",
}

Shares = dict[int, float]


class Work:
    """What is known besides the files. A `quick` one searches no files for words, and weighs only
    the likeliest partners."""

    def __init__(
        self,
        predictor: Predictor,
        forecast: Forecast,
        foci: Sequence[Focus],
        likeness: Likeness | None,
        *,
        quick: bool = False,
    ) -> None:
        self.predictor, self.forecast, self.likeness = predictor, forecast, likeness
        self.foci, self.timeline = [focus for focus in foci if focus.lines], predictor.timeline
        self._is_quick, self._asked = quick, {question.file for question in forecast.questions}

    @cached_property
    def clues(self) -> dict[Clue, set[str]]:
        found = {clue: {w for one in self.foci for w in one.clues.get(clue, ())} for clue in _CLUES}
        found["task"] = longest(compounds(self.likeness.task)) if self.likeness else set()
        found["topic"] = self.likeness.topics() if self.likeness else set()
        return found

    def forecast_for(self, estimate: Estimate, done: Container[str] = ()) -> Forecast:
        """`underway` while other files may yet follow, and `finished` for a whole change."""
        if not (self.forecast.questions and (self.foci or self.likeness)):
            return self.forecast
        scored = []
        for before, features in self.candidates(done):
            # Code that uses what is gone has to change, however seldom that has happened before.
            is_broken = self._named["removed"].get(before.candidate.file, 0) > 1 / _FEW_USERS
            is_broken &= is_code(self.predictor.path_of(before))
            fitted = chance(estimate, features)
            # Close partners are rare among the examples, and the network doubts them too readily.
            if before.level == "Critical":
                fitted = max(fitted, min(_CLOSE_PARTNER * fitted, before.probability))
            probability = max(fitted, self._record(before), _BROKEN * is_broken)
            level = level_of(probability, len(before.candidate.commits))
            scored.append(before._replace(probability=probability, level=level))
        scored.sort(key=lambda one: -one.probability)
        listed = self.predictor.listable(scored)
        return self.forecast._replace(
            predictions=[p._replace(ground=self._ground(p)) for p in listed]
        )

    def candidates(self, done: Container[str] = ()) -> Iterator[tuple[Prediction, list[float]]]:
        """The files that history or the work itself speaks for, each with all the evidence."""
        paths, share = self.timeline.paths, 3 if self._is_quick else 1
        known = {p.candidate.file: p for p in self.forecast.predictions}
        chosen = [file for file in known if paths[file] not in done][: _FROM_HISTORY // share]
        rough = Counter[int]()
        for shares in (
            self._votes,
            self._alike,
            self._local[0],
            self._in_task,
            *self._named.values(),
        ):
            rough.update(shares)
        left_out = {*chosen, *self._asked, *self.forecast.ruled_out}
        others = (
            file
            for file in sorted(rough)
            if file not in left_out and not self.timeline.is_gone(file) and paths[file] not in done
        )
        for file in (*chosen, *heapq.nlargest(_FROM_WORK // share, others, key=rough.__getitem__)):
            before = known.get(file) or self._unranked(file)
            yield before, [*self._of_file(before), *self._of_work]

    def by_own_commits(self, forecast: Forecast) -> Forecast | None:
        """Counting only the commits that changed the symbols, if there are enough. A file that
        only the others speak for is left out."""
        ids = {self.timeline.ids[at] for at in self._visits}
        if len(ids) < _ENOUGH:
            return None
        (whole,), kept = forecast.questions, []
        own = Question(forecast.scene, whole.file, [one for one in whole.changes if one.id in ids])
        for before in forecast.predictions:
            candidate = own.candidate(before.candidate.file)
            probability, together = (
                max(before.probability, candidate.record),
                len(candidate.commits),
            )
            if together or before.ground or not before.candidate.commits:
                ground = "" if together > 1 else before.ground
                kept.append(
                    Prediction(probability, level_of(probability, together), own, candidate, ground)
                )
        return forecast._replace(predictions=sorted(kept, key=lambda one: -one.probability))

    def steadiness(self, prediction: Prediction) -> float:
        """How often this file has really followed in this repository: after changes to these
        symbols if there have been enough, and else after those to the file."""
        together, of = self._there(prediction)
        return together / (of + 1) if of >= 2 * _ENOUGH else prediction.share

    def _there(self, prediction: Prediction) -> tuple[int, int]:
        """Its commits among those to the symbols of the file that speaks for it."""
        via = self.timeline.paths[prediction.question.file]
        ids = next((focus.commits for focus in self.foci if focus.path == via), [])
        there = {one.id for one in prediction.question.changes}.intersection(ids)
        return len(there.intersection(prediction.candidate.commits)), len(there)

    @cached_property
    def mentions(self) -> dict[str, set[str]]:
        """By word of the clues, the files that hold it."""
        words = [word for clue in _CLUES for word in sorted(self.clues[clue])][:_MOST_WORDS]
        if not words or self._is_quick or len(self.timeline.paths) > _MOST_SEARCHED:
            return {}
        checkout, head = self.predictor.index.checkout, self.predictor.head
        return files.holders(
            checkout, set(words), None if head == checkout.head else head, _SEARCH_SECONDS
        )

    def _unranked(self, file: int) -> Prediction:
        def shared(question: Question) -> float:
            return question.joint[file].weight if file in question.joint else 0

        question = max(self.forecast.questions, key=shared)
        return Prediction(0, "Low", question, question.candidate(file))

    def _record(self, prediction: Prediction) -> float:
        """A network can stray in a history unlike those that it was fitted on. So a nearly unbroken
        record is a lower bound, as far as the commits to these symbols bear it out."""
        if not (record := prediction.candidate.record):
            return 0
        together, of = self._there(prediction)
        return min(record, (together + 1) / (of + 1)) if of >= _ENOUGH else record

    def _of_file(self, prediction: Prediction) -> list[float]:
        timeline, file, question = self.timeline, prediction.candidate.file, prediction.question
        path = timeline.paths[file]
        name, is_test = name_of(path), may_hold_tests(path)
        ranks = (q.joint[file].rank for q in self.forecast.questions if file in q.joint)
        return [
            logit(prediction.probability),
            log1p(len(prediction.candidate.commits)),
            prediction.share,
            log(timeline.activity(file) + 0.1),
            log1p(timeline.counts[file]),
            is_test,
            name.is_test and not is_test,
            is_prose(path),
            is_code(path) and not name.is_test,
            name.folder == question.name.folder,
            name.subject == question.name.subject,
            prediction.probability / self._tests_expected if is_test else 0,
            sqrt(self._votes.get(file, 0)),
            sqrt(self._alike.get(file, 0)),
            self._of_kind[0].get(file, 0),
            sqrt(self._of_kind[1].get(file, 0)),
            self.likeness.in_path(path) if self.likeness else 0,
            sqrt(self._local[0].get(file, 0)),
            sqrt(self._close.get(file, 0)),
            1 / (1 + min(ranks, default=200)),
            self._latest.get(file, 0),
            max((self._named_after(path, focus) for focus in self.foci), default=0),
            *(sqrt(self._named[clue].get(file, 0)) for clue in _CLUES),
            sqrt(self._among_tests.get(file, 0)),
        ]

    @cached_property
    def _of_work(self) -> list[float]:
        questions, edited = self.forecast.questions, [one for one in self.foci if one.hunks]
        asked = [self.timeline.paths[question.file] for question in questions]
        removed, added = (sum(one.size[side] for one in edited) for side in (0, 1))
        return [
            bool(self.likeness),
            *(bool(self.likeness and self.likeness.kind == kind) for kind in _KINDS),
            log1p(self._local[1]),
            bool(self.foci),
            bool(self.mentions),
            bool(edited),
            bool(edited) and not removed + added,
            log1p(removed),
            log1p(added),
            bool(self.clues["signature"]),
            log1p(len(self.clues["new"])),
            log(len(asked)),
            any(name_of(path).is_test for path in asked),
            any(map(is_prose, asked)),
            any(is_code(path) and not name_of(path).is_test for path in asked),
            min(self._tests_expected, 1.5),
            bool(self._among_tests),
            sum(question.alone for question in questions) / len(questions),
        ]

    @cached_property
    def _tests_expected(self) -> float:
        paths, predictions = self.timeline.paths, self.forecast.predictions
        return 0.05 + sum(
            p.probability for p in predictions if may_hold_tests(paths[p.candidate.file])
        )

    @cached_property
    def _votes(self) -> Shares:
        return precedents.votes(self.likeness) if self.likeness else {}

    @cached_property
    def _own(self) -> list[int]:
        return self.timeline.commits_of_any(self._asked, 3 * _OWN_COMMITS)

    @cached_property
    def _alike(self) -> Shares:
        """Of the asked files' commits, those that are like the task."""
        shares = self.likeness.shares if self.likeness else {}
        weights = {
            at: shares[at] ** 2 * 0.5 ** (rank / 100) / sqrt(self.timeline.sizes[at])
            for rank, at in enumerate(self._own)
            if at in shares
        }
        return self._shares(weights, 0.05)

    @cached_property
    def _of_kind(self) -> tuple[Shares, Shares]:
        """Of the asked files' commits and of all recent ones, those of the task's kind."""
        if not self.likeness:
            return {}, {}
        kind, subjects = self.likeness.kind, self.timeline.subjects

        def among(commits: Sequence[int], half_life: int) -> Shares:
            alike = (at for at in commits if kind_of(subjects[at]) == kind)
            return self._shares({at: 0.5 ** (n / half_life) for n, at in enumerate(alike)}, 1)

        recent = range(len(subjects))[::-1][:_RECENT_COMMITS]
        return among(self._own[:_OWN_COMMITS], 12), among(recent, 20)

    @cached_property
    def _visits(self) -> list[int]:
        ids = {commit for focus in self.foci for commit in focus.commits}
        return [at for at in self._own if self.timeline.ids[at] in ids]

    @cached_property
    def _local(self) -> tuple[Shares, int]:
        """Of the commits that changed these symbols, and how many there are."""
        weights = {at: 0.5 ** (rank / 15) for rank, at in enumerate(self._visits)}
        return self._shares(weights, 1), len(weights)

    @cached_property
    def _close(self) -> Shares:
        """Of those that changed these very lines, mostly the last."""
        ids = {commit for focus in self.foci for commit in focus.close_commits}
        commits = (at for at in self._own if self.timeline.ids[at] in ids)
        return self._shares({at: 0.5 ** (rank / 2) for rank, at in enumerate(commits)}, 0.5)

    @cached_property
    def _latest(self) -> Shares:
        """Work that comes in a series goes on in the files of its last few commits."""
        shares, count = self.likeness.shares if self.likeness else {}, len(self.timeline)
        found: Shares = defaultdict(float)
        for at in range(max(count - _SERIES, 0), count):
            for file in self.timeline.files_in(at) if at in shares else ():
                found[file] = max(found[file], min(shares[at], 1) * 0.5 ** ((count - at) / 15))
        return found

    @cached_property
    def _in_task(self) -> Shares:
        """The files that a rare word of the task names."""
        if not (likeness := self.likeness):
            return {}
        files = {
            f for word in likeness.topics() for f in self.forecast.scene.named(word.lower(), 20)
        }
        return {file: likeness.in_path(self.timeline.paths[file]) / 4 for file in files}

    @cached_property
    def _named(self) -> dict[Clue, Shares]:
        """A word that few files hold points at each of them."""
        own = {self.timeline.paths[file] for file in self._asked}
        found: dict[Clue, Shares] = {clue: defaultdict(float) for clue in _CLUES}
        for clue, words in self.clues.items():
            for word in sorted(words):
                holders = self.mentions.get(word, set()) - own
                for path in sorted(holders) if len(holders) <= 100 else ():
                    if (file := self.timeline.enrol(path)) >= 0:
                        found[clue][file] += (1 - found[clue][file]) / (len(holders) + 0.5)
        return found

    @cached_property
    def _among_tests(self) -> Shares:
        found: Shares = defaultdict(float)
        for word in sorted(
            self.clues["symbol"] | self.clues["task"] | self.clues["changed"] | self.clues["module"]
        ):
            tests = sorted(filter(may_hold_tests, islice(self.mentions.get(word, ()), 2_000)))
            for file in map(self.timeline.enrol, tests if len(tests) <= 30 else ()):
                found[file] += (1 - found[file]) / (len(tests) + 0.5)
        return found

    def _named_after(self, path: str, focus: Focus) -> float:
        """How much of a file's name is in those of the symbols."""
        own = name_of(path).words
        theirs = (name_of(one.qualname.replace(".", "_")).words for one in focus.symbols)
        return max((len(own & words) / (len(own) + 0.5) for words in theirs), default=0)

    def _shares(self, weights: Mapping[int, float], doubt: float) -> Shares:
        total = sum(weights.values()) + doubt
        sums: Shares = defaultdict(float)
        for commit, weight in weights.items():
            for file in self.timeline.files_in(commit):
                sums[file] += weight / total
        return sums

    def _ground(self, prediction: Prediction) -> str:
        """What says more than the file's own record does, if anything."""
        file, path = prediction.candidate.file, self.predictor.path_of(prediction)
        record = len(prediction.candidate.commits) / (len(prediction.question.changes) + 1)
        together, of = self._there(prediction)
        grounds = [(record, "")]
        if together > 1 and of < len(prediction.question.changes):
            via = self.timeline.paths[prediction.question.file]
            names = {one.name for focus in self.foci if focus.path == via for one in focus.symbols}
            place = names.pop() if len(names) == 1 else "this code"
            said = f"in {together} of the last {counted(of, 'commit')} to {place}"
            grounds.append((together / (of + 1), said))
        # A changelog names everything that was ever changed.
        for rank, (clue, wording) in enumerate(
            _NAMING.items() if page_kind(path) != "changelog" else ()
        ):
            held = [word for word in self.clues[clue] if path in self.mentions.get(word, ())]
            # Many things are called by the same plain word.
            held = [word for word in held if " " in word or compounds(word) or word[0].isupper()]
            if word := min(held, key=lambda one: (len(self.mentions[one]), one), default=""):
                said = wording.replace("uses", "mentions") if is_prose(path) else wording
                weight = (3 if rank < 3 else 1) / len(self.mentions[word])
                grounds.append((weight, said.format(word)))
        for match in self.likeness.best[:5] if self.likeness else ():
            if match.likeness >= ALIKE and file in self.timeline.files_in(match.commit):
                said = f"changed in the similar commit {self.timeline.ids[match.commit][:8]}"
                grounds.append((match.likeness / 2, said))
        return max(grounds, key=lambda ground: ground[0])[1]
