"""Writing down one session as it goes: from its hooks, or later from its transcript."""

import hashlib
import time
from collections.abc import Mapping
from typing import NamedTuple

from forelore.access.lines import Line
from forelore.capture.dialogue import failures, prose, threads
from forelore.capture.screen import CUT, PRIVATE, screened
from forelore.guards import secrets
from forelore.store.captured import exchanges, lessons, origins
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
_RECENT = 14 * 86_400
_SKEW = 5.0
"""Between a hook's clock and the time that the host's transcript gives the same event."""


class Kept(NamedTuple):
    rule: Rule
    rival: Rule | None = None


class Recorder:
    """A turn is known by when it began. Each call is one transaction."""

    def __init__(self, own: Project, host: str, session: str, *, live: bool = True) -> None:
        self._own, self._host, self._session, self._live = own, host, session, live
        self._veil = b""

    def prompt(self, at: float, line: Line, said: str) -> list[Kept]:
        """Returns the rules that it states and that are new."""
        from forelore.capture.dialogue.rules import SURE, rules_in

        text, veil = screened(said, MAX_PROMPT)
        stated = [one for one in rules_in(text) if PRIVATE not in one and CUT not in one]
        sure = " ".join(rules_in(text, least=SURE)) if stated else ""
        # Nobody is there to drop each doubtful one in a year of transcripts.
        stated = [one for one in stated if self._live or one in sure]
        with self._own.db.write():
            turn = self._turn(at, line)._replace(prompt=text, veil=veil)
            self._save(turn._replace(weight=int(not prose.is_small_talk(text))))
            return [kept for one in stated if (kept := self._rule(turn, one, sure=one in sure))]

    def overhear(self, said: str) -> None:
        """A prompt that is not to be kept, for what its answers must lose."""
        self._veil += screened(said, MAX_PROMPT)[1]

    def touched(self, at: float, line: Line, paths: Mapping[str, bool]) -> None:
        """Each path with whether it was edited."""
        with self._own.db.write():
            self._save(_on(line, self._turn(at, line)), paths, indexed=False)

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
            weight = (not prose.is_small_talk(turn.prompt)) + (len(whole) > _LONG_ANSWER)
            turn = turn._replace(
                answer=whole,
                ended_at=ended_at or time.time(),
                weight=HANDOFF_WEIGHT if opened else weight,
            )
            undone = dict.fromkeys(exchanges.files(self._own, turn.seq or 0), False)
            self._save(turn, undone | dict.fromkeys(edited, True))
            self._follow_threads(turn, line, text, opened)

    def summary(self, at: float, line: Line, said: str) -> None:
        text = self._screened(said, MAX_SUMMARY)
        with self._own.db.write():
            last = exchanges.last_summary(self._own, self._session, line.branch)
            if text and not (last and last.answer == text):
                new = self._turn(at, line, "summary")
                self._save(new._replace(answer=text, weight=HANDOFF_WEIGHT))

    def note(self, at: float, said: str, number: int) -> None:
        """It stays for as long as its file does."""
        if text := screened(said, MAX_ANSWER)[0]:
            new = self._turn(at + number / 1000, Line(), "note")
            self._save(new._replace(answer=text, used_at=None))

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
        if not text:
            return ""
        return screened(text, most, self._veil + exchanges.veil_of(self._own, self._session))[0]

    def _id(self, at: float, kind: Kind = "turn") -> str:
        return _short_id("exc", f"{self._own.origins[0]} {self._session} {kind} {at!r}", 10)

    def _turn(self, at: float, line: Line, kind: Kind = "turn") -> Exchange:
        name, origin = self._id(at, kind), self._own.origins[0]
        new = Exchange(name, origin, self._session, self._host, kind, at, at, time.time())
        return exchanges.get(self._own, name) or _on(line, new)

    def _save(
        self, one: Exchange, paths: Mapping[str, bool] | None = None, *, indexed: bool = True
    ) -> None:
        own, paths = self._own, paths or {}
        one = one._replace(weight=HANDOFF_WEIGHT) if any(paths.values()) else one
        if indexed:
            one = one._replace(terms=" ".join(prose.telling_terms(f"{one.prompt}\n{one.answer}")))
        seq = exchanges.put(own, one, reworded=indexed)
        if paths:
            ordered = sorted(paths, key=lambda path: not paths[path])[: exchanges.MOST_FILES]
            known = exchanges.files(own, seq) if not indexed else {}
            # Reading a file again does not undo its edit.
            named = {_path(path): paths[path] or known.get(_path(path), False) for path in ordered}
            exchanges.touch(own, seq, named)
        if self._live:
            origins.cover(own.db, self._session, one.at - _SKEW, time.time() + _SKEW)

    def _rule(self, turn: Exchange, text: str, *, sure: bool) -> Kept | None:
        from forelore.capture.dialogue.topics import compare

        own, rival = self._own, None
        # A transcript must not bring back a rule that has been dropped since.
        known = lessons.rules(own, ended=not self._live)[:MOST_RULES]
        for other in known:
            verdict = compare(text, other.text)
            if verdict == "same":
                again = max(turn.at, other.repeated_at)
                lessons.put_rule(own, other._replace(repeated_at=again, sure=True))
                return None
            rival = rival or (other if verdict == "contradicts" and not other.ended_at else None)
        name, at = _short_id("rule", f"{turn.id} {text}", 6), turn.at
        rival_id = rival.id if rival else ""
        rule = Rule(name, turn.origin, self._session, turn.id, at, at, None, sure, rival_id, text)
        lessons.put_rule(own, rule)
        return Kept(rule, rival)

    def _follow_threads(self, turn: Exchange, line: Line, text: str, opened: list[str]) -> None:
        own = self._own
        known = lessons.threads(own, _MOST_SETTLED, line.branches) if text else []
        known = [t for t in known if t.at <= turn.ended_at and line.may_hold(*t[4:7])]
        report = threads.Report(text) if known else None
        closed = [
            one.seq
            for one in known
            if (report and report.settles(one.text))
            or any(threads.is_same(one.text, new) for new in opened)
        ]
        lessons.close_threads(own, closed)
        where = (line.branch, line.worktree, line.package)
        for new in opened:
            lessons.add_thread(
                own, Thread(turn.origin, turn.session, turn.id, turn.at, *where, new)
            )


def _on(line: Line, exchange: Exchange) -> Exchange:
    """A turn is of the line that it ends on."""
    return exchange._replace(branch=line.branch, worktree=line.worktree, package=line.package)


def _path(path: str) -> str:
    return secrets.redact(path.encode(errors="replace").decode())


def _short_id(prefix: str, name: str, length: int) -> str:
    """Short, since people type it and agents are shown it."""
    digest = hashlib.sha256(name.encode(errors="replace")).digest()
    return f"{prefix}_{''.join(ID_LETTERS[byte & 31] for byte in digest[:length])}"
