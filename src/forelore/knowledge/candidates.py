"""The passages of a view that share terms with a query, and what their wording tells.

Hooks use this at every prompt, so it needs neither numpy nor a model.
"""

import heapq
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import pairwise
from typing import NamedTuple, get_args

from forelore import terms
from forelore.knowledge.cache import AMONG, HAS_STEMS
from forelore.knowledge.passages import Kind, Passage
from forelore.knowledge.views import View
from forelore.search.dates import DAY
from forelore.search.question import Question
from forelore.text import on_the_wall

KINDS: tuple[Kind, ...] = get_args(Kind)

# How many of each kind are compared closely. Ten thousand subjects must not crowd out a page.
_PLACES: dict[Kind, int] = {
    "rules": 4,
    "decision": 10,
    "document": 24,
    "changelog": 8,
    "commit": 16,
}
_MEASURED = 8
"""For each place, so many passages have their length looked up."""
_USUAL_LENGTH = {"changelog": 30, "commit": 30}
_PAGE_LENGTH = 90
_LEAST_BODY = 5
_WINDOW = 12
_OF_A_SUCCESSOR = 8
_LETTERHEAD = re.compile(r"\W*(?:date|status|deciders?|authors?|owners?|tags)\W*:", re.IGNORECASE)
_ASKS_WHY = re.compile(r"\b(?:why|reasons?|rationale)\b", re.IGNORECASE)
_ASKS_VERSION = re.compile(
    r"\b(?:since when|when (?:was|were|did)|(?:which|what) (?:version|release))\b", re.IGNORECASE
)


class Reach(NamedTuple):
    """Which of a view's passages may be found."""

    kinds: Collection[Kind] = KINDS
    until: float | None = None
    """Only what is known to have been written by then."""
    without: Collection[str] = ()
    """Ids."""


class Candidate(NamedTuple):
    passage: Passage
    held: list[bool]
    """For each of the query's words."""
    signals: dict[str, float]


class Finder:
    """One query against one view. Rarity is counted there, so other branches change nothing."""

    def __init__(self, view: View, query: Question, reach: Reach) -> None:
        self.view, self.query, self.total = view, query, len(view.numbers)
        sql = "SELECT 1 FROM passage_terms WHERE passage_terms MATCH ? LIMIT 1"
        stems = query.stems if view.cache.rows(sql, f'"{HAS_STEMS}"') else lambda _: ()
        holders = [view.numbers.intersection(self._holding(w.text, *stems(w))) for w in query.words]
        # Where nothing has a compound or a pair of characters, its parts stand for it.
        kept = [
            at
            for at, word in enumerate(query.words)
            if holders[at] or word.kind not in ("compound", "pair")
        ]
        self.words = [query.words[at] for at in kept]
        self.holders = [holders[at] for at in kept]
        self.telling = [not query.is_minor(at) for at in kept]
        self.rarity = [
            math.log1p((self.total - len(some) + 0.5) / (len(some) + 0.5)) * (1 if tells else 0.5)
            for some, tells in zip(self.holders, self.telling, strict=True)
        ]
        self.weights = [one / sum(self.rarity) for one in self.rarity]
        self.size = min(math.log1p(self.total / 30) / math.log(300), 1.0)
        """From 0 for a handful of passages to 1 for ten thousand."""
        self.allowed = _allowed(view, reach)
        self._weight_of = {w.text: one for w, one in zip(self.words, self.weights, strict=True)}
        self._pairs = set(pairwise(word.text for word in self.words if word.kind != "compound"))
        # That hardly any passage has a word says much of a large project, little of a small one.
        scarcity = (self.size / math.sqrt(1 + len(some)) for some in self.holders)
        self._foreign = [one * weight for one, weight in zip(scarcity, self.weights, strict=True)]
        self._named = [
            weight * _is_name(query.text, word)
            for word, weight in zip(self.words, self.weights, strict=True)
        ]
        self._asks_why = bool(_ASKS_WHY.search(query.text))
        self._asks_version = bool(_ASKS_VERSION.search(query.text))

    def likeliest(self, limit: int) -> list[int]:
        """By shared terms and length: of each kind its usual number, or `limit` if that is more."""
        dated = self._in_period()
        if self.query.only_time:
            return [n for n in dated if n in self.allowed.get("commit", ())][: 2 * limit]
        shared: dict[int, float] = dict.fromkeys(dated, 0.2)
        for some, weight in zip(self.holders, self.weights, strict=True):
            for number in some:
                shared[number] = shared.get(number, 0.0) + weight
        found: list[int] = []
        for kind, allowed in self.allowed.items():
            places = max(_PLACES[kind], limit)
            sharing = sorted(allowed.intersection(shared))
            best = heapq.nlargest(places * _MEASURED, sharing, key=shared.__getitem__)
            sql = f"SELECT number, length FROM passages WHERE number {AMONG}"
            usual = _USUAL_LENGTH.get(kind, _PAGE_LENGTH)
            rough = {
                number: shared[number] / (3 + length / usual)
                for number, length in self.view.cache.rows(sql, json.dumps(best))
            }
            # Half go to the most terms, as a reason is longer than the subjects that it rivals.
            ranked = (*best[: places // 2], *sorted(rough, key=lambda number: -rough[number]))
            found += list(dict.fromkeys(ranked))[:places]
        return found

    def candidates(self, numbers: Iterable[int]) -> list[Candidate]:
        """These, and the records that have superseded any of them."""
        passages = self.view.passages(dict.fromkeys(numbers))
        newer = {latest(self.view, one.path) for one in passages if one.successor}
        more = {n for path in newer for n in self.view.pages[path].numbers[:_OF_A_SUCCESSOR]}
        more &= self.allowed.get("decision", frozenset())
        passages += self.view.passages(sorted(more.difference(one.number for one in passages)))
        passages = [one for one in passages if not self._is_letterhead(one)]
        sql = f"SELECT rowid, title, text, stems <> '' FROM passage_terms WHERE rowid {AMONG}"
        rows = self.view.cache.rows(sql, json.dumps([one.number for one in passages]))
        by_number = {one.number: one for one in passages}
        split = {
            number: self._respelled(by_number[number]) if has_stems else (title, text)
            for number, title, text, has_stems in rows
        }
        return [self._weigh(one, *split[one.number]) for one in passages if one.number in split]

    def _respelled(self, passage: Passage) -> tuple[str, str]:
        found = self.query.terms_in(f"{passage.title}\n{passage.text}")
        in_title = sum(term.start < len(passage.title) for term in found)
        spelled = [term.text for term in found]
        return " ".join(spelled[:in_title]), " ".join(spelled[in_title:])

    def _is_letterhead(self, passage: Passage) -> bool:
        """A record's date or status alone says nothing, and its other passages carry both."""
        if passage.kind != "decision" or len(self.view.pages[passage.path].numbers) < 2:
            return False
        lines = [line for line in passage.text.splitlines() if line.strip()]
        is_status = passage.title.lower().endswith("› status") and len(lines) < 3
        return len(passage.text) < 200 and (is_status or all(map(_LETTERHEAD.match, lines)))

    def _weigh(self, passage: Passage, title: str, text: str) -> Candidate:
        weight_of, is_commit = self._weight_of, passage.kind == "commit"
        # A page such as "Releases" may be named like a changelog, and have no versions.
        is_entry = passage.kind == "changelog" and bool(passage.version)
        is_page = not (is_commit or is_entry)
        head = title.split() if is_page else [t.text for t in self.query.terms_in(heading(passage))]
        every = f"{title} {text}".split()
        content = [term for term in every if term not in terms.STOP_WORDS or term in weight_of]
        places = [(at, term) for at, term in enumerate(content) if term in weight_of]
        counts = Counter(term for _, term in places)
        in_head = weight_of.keys() & head
        counts.update(in_head)
        damping = 0.5 + 0.7 * len(content) / _USUAL_LENGTH.get(passage.kind, _PAGE_LENGTH)
        beside = {(a, b) for (at, a), (then, b) in pairwise(places) if then == at + 1}
        has_body = is_commit and len(every) - len(head) >= _LEAST_BODY
        held = [word.text in counts for word in self.words]
        signals = {
            "terms": sum(weight_of[term] for term in counts),
            "frequency": sum(weight_of[term] * n / (n + damping) for term, n in counts.items()),
            "title": sum(weight_of[term] for term in sorted(in_head)),
            "window": _densest(places, weight_of),
            "phrase": sum(p in beside or p[::-1] in beside for p in self._pairs)
            / max(len(self._pairs), 1),
            "bulk": math.log1p(len(content)),
            "foreign": sum(one for one, has in zip(self._foreign, held, strict=True) if not has),
            "unnamed": sum(one for one, has in zip(self._named, held, strict=True) if not has),
            # Among thousands of changes, some match by chance. Among a few, none does.
            "entry": self.size * is_entry,
            "message": self.size * has_body,
            "subject_line": self.size * (is_commit and not has_body),
            "reason": self.size * (has_body and self._asks_why),
            "unversioned": is_page and self._asks_version,
            "date": self._dated(passage.time),
        }
        return Candidate(passage, held, signals)

    def _holding(self, *forms: str) -> list[int]:
        sql = "SELECT json_group_array(rowid) FROM passage_terms WHERE passage_terms MATCH ?"
        phrases = " OR ".join('"{}"'.format(term.replace('"', '""')) for term in forms)
        numbers: list[int] = json.loads(self.view.cache.rows(sql, phrases)[0][0])
        return numbers

    def _dated(self, time: float) -> float:
        time = on_the_wall(time, self.query.utc_offset)
        return max((w for start, end, w in self.query.periods if start <= time < end), default=0.0)

    def _in_period(self) -> list[int]:
        """Commits and releases: first those that explain something, then the newest."""
        sql = (
            "SELECT number, time FROM passages WHERE time >= ? AND time < ?"
            " ORDER BY why = '', -time"
        )
        return [
            number
            for start, end, _ in self.query.periods[:4]
            for number, time in self.view.cache.rows(sql, start - DAY, end + DAY)
            if start <= on_the_wall(time, self.query.utc_offset) < end
        ]


def heading(passage: Passage) -> str:
    """What a passage says that it is about. For a change, that is its first line."""
    if passage.version or not passage.title:
        return passage.text.partition("\n")[0][:200]
    return passage.title


def latest(view: View, path: str) -> str:
    """The record at the end of a chain of successors, as far as the checkout has them."""
    seen = {path}
    while (successor := view.pages[path].successor) in view.pages and successor not in seen:
        seen.add(path := successor)
    return path


def _allowed(view: View, reach: Reach) -> dict[Kind, frozenset[int]]:
    found = {kind: some for kind, some in view.by_kind.items() if kind in reach.kinds}
    out: set[int] = set()
    if reach.without:
        sql = f"SELECT number FROM passages WHERE id {AMONG}"
        out.update(number for (number,) in view.cache.rows(sql, json.dumps(list(reach.without))))
    if (until := reach.until) is not None:
        sql = "SELECT number, time FROM passages WHERE time <> 0"
        times = {n: page.time or 0.0 for page in view.pages.values() for n in page.numbers}
        times.update(view.cache.rows(sql))
        out.update(number for number in view.numbers if not 0 < times.get(number, 0) <= until)
    return {kind: some - out for kind, some in found.items()} if out else found


def _is_name(text: str, word: terms.Term) -> bool:
    """Such as "Datadog" or "3.8", which a passage cannot say in other words."""
    opens = not (before := text[: word.start].rstrip(" ")) or before[-1] in ".?!\n"
    spelled = text[word.start : word.end]
    return word.kind == "word" and not opens and (spelled != spelled.lower() or spelled.isdigit())


def _densest(places: list[tuple[int, str]], weight_of: dict[str, float]) -> float:
    """The most weight that the query's words have within a few words of each other."""
    last: dict[str, int] = {}
    most = 0.0
    for at, term in places:
        last = {other: then for other, then in last.items() if at - then < _WINDOW} | {term: at}
        most = max(most, sum(map(weight_of.__getitem__, last)))
    return most
