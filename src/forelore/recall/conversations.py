"""The tier below memories: open threads, rules and earlier exchanges, as quotations."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from forelore.capture import vectors
from forelore.capture.dialogue.prose import telling_terms
from forelore.capture.digest import digest
from forelore.capture.search import Search, Stretch
from forelore.context import Context
from forelore.errors import ForeloreError
from forelore.recall.budget import inline
from forelore.recall.results import Quoted
from forelore.recall.rules import RULES, rule_lines, unshared, with_rivals
from forelore.sessions import stints, threads
from forelore.sessions.outlook import Outlook, judge
from forelore.sessions.stints import Stint
from forelore.store.captured import exchanges, lessons
from forelore.store.captured.lessons import Attempt
from forelore.store.captured.origins import Project
from forelore.text import day

Size = Callable[[str], int]

_MOST_STRETCHES = 3
_MOST_LINES = 8
_WORDED, _CLOSE = 0.4, 0.4
_ASKS_FOR_THREADS = {"open", "thread", "todo", "left", "remain", "unfinish", "pend", "outstand"}


class Tier(NamedTuple):
    text: str
    items: list[Quoted]


NOTHING = Tier("", [])


def quoted(stretches: Sequence[Stretch], asked: str, room: int, size: Size) -> Tier:
    """Each gets a share of what is left, and the first the largest."""
    blocks, items = [], list[Quoted]()
    for place, stretch in enumerate(stretches):
        best, left = stretch.best, len(stretches) - place
        source = f"Note in {best.host}'s own memory" if best.kind == "note" else "Earlier session"
        about = day(stretch.turns[-1].at), best.host * (best.kind != "note"), best.id
        order = ", latest first" * (len(stretch.turns) > 1)
        heading = f"{source} ({', '.join(filter(None, about))}){order}:"
        share = room if left == 1 else room * 3 // 5
        if said := digest(stretch, asked, share - size(heading) - 1, size):
            lines = [inline(f'  {one.speaker}: "{one.text}"') for one in said]
            blocks.append(text := "\n".join([heading, *lines]))
            room -= size(text) + 1
            items += [
                Quoted(kind="exchange", id=one.exchange, at=one.at, text=one.text) for one in said
            ]
    return Tier("\n".join(blocks), items)


def fix_line(fix: Attempt) -> str:
    said = f'"{fix.failed}" failed like this, and "{fix.worked}" worked.'
    return inline(f"Known failure ({day(fix.at)}, {fix.exchange}): {said}")


def mark_used(ctx: Context, own: Project, items: Sequence[Quoted]) -> None:
    if ctx.caller.may("write") and (ids := {i["id"] for i in items if i["kind"] == "exchange"}):
        with suppress(ForeloreError), own.db.write(wait=False):
            exchanges.mark_used(own, ids, time.time())


class Findings:
    """For a recall. It is searched once, and may be fitted into several budgets."""

    def __init__(
        self, ctx: Context, outlook: Outlook, stored: list[Stint], asked: str, least: float
    ) -> None:
        self._asked, self._least = asked, max(least, _WORDED)
        self._wanted = telling_terms(asked)
        own = outlook.captured
        kept = stints.with_threads(own, threads.MOST_SEARCHED) if own else []
        self._lines = list(self._threads([*stored, *kept], judge(outlook)))[:_MOST_LINES]
        self._lines += (
            list(self._rules(unshared(ctx, outlook.checkout, lessons.rules(own))))[:_MOST_LINES]
            if own
            else []
        )
        self._lines += list(self._fixes(own))[:_MOST_LINES] if own else []
        self._stretches = self._exchanges(ctx, own) if own else []

    def __bool__(self) -> bool:
        return bool(self._lines or self._stretches)

    def within(self, room: int, size: Size) -> Tier:
        texts, items = list[str](), list[Quoted]()
        for heading, text, item in self._lines:
            longer = [*texts, *([] if heading in ("", *texts) else [heading]), text]
            if size("\n".join(longer)) < room:
                texts, items = longer, [*items, item]
        left = room - (size("\n".join(texts)) + 1 if texts else 0)
        said = quoted(self._stretches, self._asked, left, size)
        text = "\n".join(filter(None, (*texts, said.text)))
        return Tier(text, items + said.items) if size(text) <= room else NOTHING

    def _bears(self, text: str, wanted: set[str]) -> bool:
        # A year leaves a thousand threads, and a stem is nearly always the start of its word.
        lowered = text.lower()
        if text.isascii() and not any(term[:3] in lowered for term in wanted):
            return False
        own = telling_terms(text)
        return len(own & wanted) >= max(self._least * min(len(wanted), len(own)), 1)

    def _threads(
        self, every: list[Stint], is_over: Callable[[Stint], bool]
    ) -> Iterator[tuple[str, str, Quoted]]:
        subject, seen = self._wanted - _ASKS_FOR_THREADS, set()
        for one in sorted(every, key=lambda one: -one["at"]):
            for text in one["open_threads"]:
                wanted = (
                    self._bears(f"{text} {one['branch']}", subject) if subject else self._wanted
                )
                if wanted and text not in seen and not is_over(one):
                    seen.add(text)
                    label = ", ".join(filter(None, (day(one["at"]), one["branch"])))
                    item = Quoted(kind="thread", id=one["session_id"], at=one["at"], text=text)
                    yield "Open threads:", inline(f'- ({label}) "{text}"'), item

    def _rules(self, rules: list[lessons.Rule]) -> Iterator[tuple[str, str, Quoted]]:
        seen = set[str]()
        for rule in rules:
            if rule.id not in seen and self._bears(rule.text, self._wanted):
                group = with_rivals(rule, rules)
                seen |= {one.id for one in group}
                first = group[0]
                item = Quoted(kind="rule", id=first.id, at=first.at, text=first.text)
                yield RULES, "\n".join(rule_lines(group)), item

    def _fixes(self, own: Project) -> Iterator[tuple[str, str, Quoted]]:
        for fix in lessons.fixes(own):
            if self._bears(f"{fix.failed} {fix.error}", self._wanted):
                text = fix_line(fix)
                yield "", text, Quoted(kind="fix", id=fix.exchange, at=fix.at, text=text)

    def _exchanges(self, ctx: Context, own: Project) -> list[Stretch]:
        search, near = Search(own), vectors.nearest(ctx, own, self._asked, 4)
        near = {seq: cosine for seq, cosine in near.items() if cosine >= max(_CLOSE, self._least)}

        def cosine(stretch: Stretch) -> float:
            return max(near.get(turn.seq or 0, 0.0) for turn in stretch.turns)

        found = search.find(self._asked, also=list(near))
        found = [one for one in found if one.support >= self._least or cosine(one)]
        found.sort(key=lambda one: -one.support - cosine(one))
        if not found:
            return []
        chosen = search.with_amendments(found[0], _MOST_STRETCHES)
        taken, bar = (
            {one for s in chosen for one in s.ids},
            0.8 * (found[0].support + cosine(found[0])),
        )
        chosen += [s for s in found if taken.isdisjoint(s.ids) and s.support + cosine(s) >= bar]
        return sorted(chosen[:_MOST_STRETCHES], key=lambda one: -one.turns[-1].at)
