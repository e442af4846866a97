"""Writing down one session as it goes: from its hooks, or later from its transcript."""

import hashlib
import time
import zlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from forelore.access.lines import ANY_LINE, Line
from forelore.capture import veil
from forelore.capture.dialogue import failures, prose, threads
from forelore.capture.mutes import MOMENTS
from forelore.capture.screen import CUT, screened
from forelore.git.identity import storable
from forelore.guards import secrets
from forelore.store.captured import advice, erasure, exchanges, lessons, origins
from forelore.store.captured.advice import Item, Reply
from forelore.store.captured.exchanges import Exchange, Kind
from forelore.store.captured.lessons import Attempt, Rule, Thread
from forelore.store.captured.origins import Project
from forelore.text import ID_LETTERS

MAX_PROMPT = 4_000
MAX_ANSWER = 6_000
MAX_SUMMARY = 12_000
MOST_RULES = 200

HANDOFF_WEIGHT = 3
"""What a session's exchanges must weigh for it to leave a handoff. An edit, an open thread or a
compaction is enough, and else it takes a conversation."""
_LONG_ANSWER = 1_500
_MOST_SETTLED = 100
_MOST_WAITING = 3
_MOST_PATHS = 12
_OF_FILES = ("partner", "long_shot", "test", "forgotten")
"""Items whose subject is a path, which may give away a private word. An id does not."""
_RECENT = 14 * 86_400


class Kept(NamedTuple):
    rule: Rule
    rival: Rule | None = None


class Said(NamedTuple):
    """A hook's answer, and what it was an answer to."""

    at: float
    occasion: str
    paths: Sequence[str]
    to_subagent: bool
    text: str
    seconds: float


class Recorder:
    """A turn is known by when it began. Each call is one transaction."""

    def __init__(self, own: Project, host: str, session: str, *, live: bool = True) -> None:
        self._own, self._host, self._session, self._live = own, host, session, live
        self._veil = origins.veil_of(own.db, session)

    def has_seen(self, at: float, said: str) -> bool:
        """Or is not to, since that time was paused or has been erased."""
        own, session = self._own, self._session
        return origins.has_gap(own, session, at, at) or origins.has_seen(
            own, session, at, _mark(said)
        )

    def overhear(self, said: str) -> str:
        """A prompt as it may be kept. What it has lost, the session's later texts lose too."""
        text, hidden = screened(said, MAX_PROMPT)
        own = self._own
        if more := veil.veil_of(hidden, text, lambda t: bool(exchanges.postings(own, [t], 1)[t])):
            self._veil = veil.joined(self._veil, more)
        if self._veil and self._live:
            origins.put_veil(own.db, self._session, self._veil, time.time())
        return text

    def prompt(self, at: float, line: Line, said: str) -> list[Kept]:
        """Returns the rules that it states and that are new."""
        from forelore.capture.dialogue.rules import SURE, rules_in

        text = self.overhear(said)
        stated = [one for one in rules_in(text) if veil.PRIVATE not in one and CUT not in one]
        sure = " ".join(rules_in(text, least=SURE)) if stated else ""
        # Nobody is there to drop each doubtful one in a year of transcripts.
        stated = [one for one in stated if self._live or one in sure]
        task = prose.without(text, stated)
        weight = int(not (prose.is_small_talk(task) or prose.is_farewell(task)))
        with self._own.db.write():
            turn = self._turn(at, line)._replace(prompt=text, weight=weight)
            self._save(turn)
            origins.see(self._own, at, _mark(said), self._session * self._live)
            return [kept for one in stated if (kept := self._rule(turn, one, sure=one in sure))]

    def touched(self, at: float, line: Line, paths: Mapping[str, bool]) -> None:
        """Each path with whether it was edited."""
        with self._own.db.write():
            turn = _on(line, self._turn(at, line))
            # Reading a file again does not undo its edit.
            edited = {path for path, was in self._files(turn).items() if was}
            self._save(turn, {**paths, **dict.fromkeys(edited, True)}, reworded=False)

    def answer(
        self, at: float, line: Line, said: str, edited: set[str], ended_at: float | None = None
    ) -> None:
        """`edited` is all that the turn has changed. A turn that was prolonged answers twice."""
        text = self._screened(said, MAX_ANSWER)
        # What a transcript left open long ago was most likely done elsewhere, or given up.
        opened = threads.left_open(text) if self._live or at > time.time() - _RECENT else []
        with self._own.db.write():
            turn = _on(line, self._turn(at, line))
            if not (text or edited or turn.seq):
                return
            whole = text if turn.answer in text else f"{turn.answer}\n\n{text}".strip()
            whole = turn.answer if text in turn.answer else whole
            whole = screened(whole, MAX_ANSWER)[0] if len(whole) > MAX_ANSWER else whole
            # "Not supported yet" answers a question, and is nobody's work.
            opened = [] if turn.prompt.endswith("?") and not edited else opened
            weight = min(turn.weight, 1) + (len(whole) > _LONG_ANSWER)
            turn = turn._replace(
                answer=whole,
                ended_at=ended_at or time.time(),
                weight=HANDOFF_WEIGHT if opened else weight,
            )
            undone = dict.fromkeys(self._files(turn), False)
            self._save(turn, undone | dict.fromkeys(edited, True))
            self._follow_threads(turn, line, opened, threads.Report(text, edited))

    def summary(self, at: float, line: Line, said: str) -> None:
        text = self._screened(said, MAX_SUMMARY)
        with self._own.db.write():
            last = exchanges.last_summary(self._own, self._session, line.branch)
            if text and not (last and last.answer == text):
                new = self._turn(at, line, "summary")._replace(answer=text, weight=HANDOFF_WEIGHT)
                self._save(new)
                # The rest of a summary tells of what was open at some time.
                opened = threads.listed_as_open(text) if self._live else []
                self._follow_threads(new, line, opened, None)

    def reply(self, turn_at: float, said: Said, items: Sequence[Item]) -> None:
        own, hide = self._own, self._path
        whose = own.origins[0], self._session, self._host, self._id(turn_at), turn_at, said.at
        paths = [hide(path) for path in said.paths[:_MOST_PATHS] if path]
        cost = said.to_subagent, _size(said.text), said.seconds
        kept = [
            one._replace(
                subject=hide(one.subject) if one.source in _OF_FILES else storable(one.subject),
                place=one.place if one.place in MOMENTS else hide(one.place),
                text=hide(one.text),
                why=hide(one.why),
                heading=hide(one.heading),
                root=storable(one.root),
                quotes=[storable(name) for name in one.quotes if name],
                size=_size(one.text),
            )
            for one in items
        ]
        with own.db.write():
            if not origins.has_gap(own, self._session, turn_at, said.at):
                advice.add(own, Reply(*whose, said.occasion, paths, *cost), kept)

    def notes(self, written: list[tuple[float, str]]) -> int:
        """All that a host's memory has now. Returns how many are new."""
        own, count = self._own, 0
        wanted = {screened(said, MAX_ANSWER)[0]: at for at, said in written}
        with own.db.write():
            for old in exchanges.of_session(own, self._session, 100_000):
                if old.answer not in wanted:
                    erasure.delete(own, erasure.Selection(exchanges=(old.id,)))
                    origins.unsee(own, _timeless(old.answer))
            for text, at in wanted.items():
                name = _timeless(text)
                if not (self.has_seen(name, "") or origins.has_gap(own, self._session, at, at)):
                    origins.see(own, name, _mark(""))
                    new = self._turn(name, ANY_LINE, "note")
                    self._save(new._replace(at=at, ended_at=at, used_at=None, answer=text))
                    count += 1
        return count

    def withdraw(self, at: float) -> None:
        """A turn that has turned out to be about a project that is paused."""
        with self._own.db.write():
            erasure.delete(self._own, erasure.Selection(exchanges=(self._id(at),)))
            origins.add_gap(self._own.db, None, self._session, at, at)

    def failure(self, at: float, command: str, error: str) -> None:
        """It waits for a variant that works."""
        failed, said = (self._screened(one, failures.LONGEST_COMMAND) for one in (command, error))
        own, now = self._own, time.time()
        with own.db.write():
            lessons.drop_attempts(own, lessons.waiting(own, self._session)[_MOST_WAITING - 1 :])
            new = Attempt(own.origins[0], self._session, self._id(at), now, now, failed, said)
            lessons.put_attempt(own, new)

    def success(self, command: str) -> None:
        own = self._own
        if len(command) > failures.LONGEST_COMMAND:
            return
        if not (waiting := lessons.waiting(own, self._session)):
            return
        worked = self._screened(command, failures.LONGEST_COMMAND)
        mended = [one for one in waiting if failures.is_variant(one.failed, one.error, worked)]
        # A command that now works as it is has failed for some other reason.
        if passing := [one for one in waiting if one.failed == worked]:
            lessons.drop_attempts(own, passing)
        elif mended:
            with own.db.write():
                failed = {one.failed for one in mended}
                lessons.drop_attempts(own, [o for o in lessons.fixes(own) if o.failed in failed])
                for one in {one.failed: one for one in mended}.values():
                    lessons.put_attempt(own, one._replace(worked=worked))

    def give_up_waiting(self) -> None:
        """After an edit, there is no telling what has made a command work."""
        if waiting := lessons.waiting(self._own, self._session):
            lessons.drop_attempts(self._own, waiting)

    def _screened(self, text: str, most: int) -> str:
        return screened(text, most, self._veil)[0] if text else ""

    def _id(self, at: float, kind: Kind = "turn") -> str:
        return _short_id("exc", f"{self._own.origins[0]} {self._session} {kind} {at!r}", 10)

    def _turn(self, at: float, line: Line, kind: Kind = "turn") -> Exchange:
        name, origin = self._id(at, kind), self._own.origins[0]
        new = Exchange(name, origin, self._session, self._host, kind, at, at, time.time())
        return exchanges.get(self._own, name) or _on(line, new)

    def _files(self, turn: Exchange) -> dict[str, bool]:
        return exchanges.files(self._own, turn.seq) if turn.seq else {}

    def _save(
        self, one: Exchange, paths: Mapping[str, bool] | None = None, *, reworded: bool = True
    ) -> None:
        paths = paths or {}
        one = one._replace(weight=HANDOFF_WEIGHT) if any(paths.values()) else one
        if reworded:
            one = one._replace(terms=" ".join(prose.telling_terms(f"{one.prompt}\n{one.answer}")))
        seq = exchanges.put(self._own, one, reworded=reworded)
        if paths:
            ordered = sorted(paths, key=lambda path: not paths[path])[: exchanges.MOST_FILES]
            exchanges.touch(self._own, seq, {self._path(path): paths[path] for path in ordered})

    def _path(self, path: str) -> str:
        return veil.veiled(secrets.redact(path.encode(errors="replace").decode()), self._veil)

    def _rule(self, turn: Exchange, text: str, *, sure: bool) -> Kept | None:
        from forelore.capture.dialogue.topics import compare

        own, rival = self._own, None
        name = _short_id("rule", f"{turn.id} {text}", 6)
        rule = Rule(name, turn.origin, self._session, turn.id, turn.at, None, sure, "", "", text)
        # A transcript must not bring back a rule that has been dropped or reworded since.
        former = {} if self._live else lessons.reworded(own)
        for other in lessons.rules(own, ended=not self._live)[:MOST_RULES]:
            verdict = compare(text, other.text)
            if verdict == "same" or (
                other.id in former and compare(text, former[other.id]) == "same"
            ):
                lessons.say_again(own, other.id, rule)
                return None
            rival = rival or (other if verdict == "contradicts" and not other.ended_at else None)
        lessons.add_rule(own, rule := rule._replace(rival=rival.id if rival else ""))
        return Kept(rule, rival)

    def _follow_threads(
        self, turn: Exchange, line: Line, opened: list[str], report: threads.Report | None
    ) -> None:
        own = self._own
        closed = [
            one.seq
            for one in lessons.threads(own, _MOST_SETTLED, line.branches)
            if one.at <= turn.ended_at
            and line.may_hold(one.branch, one.worktree, one.package)
            and ((report and report.settles(one.text)) or threads.is_among(one.text, opened))
        ]
        lessons.close_threads(own, closed)
        whose = turn.origin, turn.session, turn.id, turn.at, turn.ended_at
        for text in opened:
            lessons.add_thread(own, Thread(*whose, line.branch, line.worktree, line.package, text))


def _on(line: Line, exchange: Exchange) -> Exchange:
    """A turn is of the line that it ends on."""
    return exchange._replace(branch=line.branch, worktree=line.worktree, package=line.package)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _mark(prompt: str) -> int:
    return zlib.crc32(prompt[:1000].encode(errors="replace")) & 0xFFF


def _timeless(note: str) -> float:
    """In place of its time, since a note is the same one whenever its file was last written."""
    return -1.0 - (zlib.crc32(note.encode()) & 0xFFFFFF)


def _short_id(prefix: str, name: str, length: int) -> str:
    """Short, since people type it and agents are shown it."""
    digest = hashlib.sha256(name.encode(errors="replace")).digest()
    return f"{prefix}_{''.join(ID_LETTERS[byte & 31] for byte in digest[:length])}"
