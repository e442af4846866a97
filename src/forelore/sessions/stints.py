"""What each session did on a line of work, whether its agent wrote it down or it was captured."""

import re
from collections.abc import Collection
from typing import NotRequired

from typing_extensions import TypedDict

from forelore.access.lines import ANY_LINE, Line
from forelore.capture.dialogue import prose, threads
from forelore.capture.recorder import HANDOFF_WEIGHT
from forelore.records import View
from forelore.store import receipts
from forelore.store.captured import exchanges, lessons
from forelore.store.captured.exchanges import Exchange, Sitting
from forelore.store.captured.origins import Project
from forelore.store.database import Database
from forelore.store.sessions import Session
from forelore.text import shorten

_DEPTH = 200
"""Exchanges that are looked through for the latest sessions."""
_TURNS = 12
_ASKED, _ENDED, _SUMMARY = 240, 320, 600
# A host's summary retells the whole session, and only then says where it stands.
_STANDING = re.compile(
    r"(?im)^[^\w\n]{0,9}(?:\d\W{1,9})?(?:current (?:work|state|progress|status)|task.state)\b.*"
)


class Stint(TypedDict):
    session_id: str
    key: str
    """Its host's session, as the journal names it."""
    agent: str
    branch: str
    worktree: str
    package: str
    at: float
    prompted_at: float
    """When its last turn began, as far as that is known."""
    written: bool
    asked: str
    summary: str
    outcome: str
    open_threads: list[str]
    files: list[str]
    unanswered: NotRequired[bool]


def of_session(session: Session) -> Stint:
    return {
        "session_id": session.id,
        "key": session.host_key.partition(":")[2],
        "agent": session.agent,
        "branch": session.branch,
        "worktree": session.worktree,
        "package": session.package,
        "at": session.ended_at or session.active_at,
        "prompted_at": session.active_at,
        "written": any(session.handoff),
        "asked": session.goal,
        "summary": session.summary,
        "outcome": session.outcome,
        "open_threads": session.still_open,
        "files": list(session.files),
    }


def closing(places: Collection[int]) -> str:
    """For the audit trail, which alone knows when a thread was closed."""
    return ", ".join(f"thread {place + 1}" for place in sorted(places))


def as_it_stood(db: Database, view: View, session: Session, moment: float) -> Session:
    """With the threads open that were closed only later."""
    trail = receipts.audit(db, view, target=session.id) if session.closed_threads else []
    later = " ".join(
        one.detail for one in trail if one.action == "close_thread" and one.ts > moment
    )
    reopened = {int(number) - 1 for number in re.findall(r"thread (\d+)", later)}
    return session._replace(closed_threads=sorted({*session.closed_threads} - reopened))


def sittings(own: Project, line: Line) -> list[Sitting]:
    """The latest of the line's branch and of all, but for a passing question. The latest first."""
    on_branch = exchanges.sittings(own, _DEPTH, line.branches or [])
    found = {one[:4]: one for one in (*exchanges.sittings(own, _DEPTH), *on_branch)}.values()
    return sorted((s for s in found if s.weight >= HANDOFF_WEIGHT), key=lambda s: -s.ended_at)


def outline(sitting: Sitting) -> Stint:
    """Enough to choose it by. `told` has the rest."""
    return {
        "session_id": sitting.session,
        "key": sitting.session,
        "agent": sitting.host,
        "branch": sitting.branch,
        "worktree": sitting.worktree,
        "package": sitting.package,
        "at": sitting.ended_at,
        "prompted_at": sitting.prompted_at,
        "written": False,
        "asked": "",
        "summary": "",
        "outcome": "",
        "open_threads": [],
        "files": [],
    }


def told(own: Project, stint: Stint, since: float = 0.0) -> Stint:
    """With what was asked, where it ended and what was edited, as far as that was captured."""
    if stint["written"] or not stint["key"]:
        return stint
    session, branch = stint["key"], stint["branch"]
    first, last = (
        [one for one in found if one.at > since and one.kind == "turn"]
        for found in (
            exchanges.of_session(own, session, _TURNS, first=True),
            exchanges.on_branch(own, session, branch, _TURNS),
        )
    )
    summary, result = exchanges.last_summary(own, session, branch), stint.copy()
    result["outcome"] = _standing(summary.answer) if summary else ""
    if not last:
        return result
    # The work may have been asked for before its branch was made.
    idle = all(one.weight < HANDOFF_WEIGHT for one in first if one.branch != branch)
    asking = [one for one in (*first, *last) if idle or one.branch == branch]
    endings = ((one, threads.without_open(one.answer)) for one in _by_bearing(last))
    result["asked"] = _asked(asking, lessons.sayings(own)) or stint["asked"]
    result["summary"] = _opening(next((said for one, said in endings if one.answer), []), _ENDED)
    result["files"] = exchanges.edited_in(own, session, branch, since) or stint["files"]
    result["unanswered"] = not last[-1].answer and last[-1].ended_at == last[-1].at
    return result


def with_threads(own: Project, limit: int, line: Line = ANY_LINE) -> list[Stint]:
    """One for each thread that was captured and is open."""
    found = []
    for one in lessons.threads(own, limit, line.branches):
        where = one.branch, one.worktree, one.at, one.ended_at, one.at, 0, one.package
        found.append(outline(Sitting(one.session, "", *where)))
        found[-1]["open_threads"] = [one.text]
    return found


def _by_bearing(turns: list[Exchange]) -> list[Exchange]:
    """On where the work ended, which a last "thanks" or a passing question does not tell."""

    def is_aside(turn: Exchange) -> bool:
        return turn.weight < HANDOFF_WEIGHT and (not turn.weight or turn.prompt.endswith("?"))

    return sorted(turns, key=lambda turn: (is_aside(turn), -turn.at))


def _asked(turns: list[Exchange], rules: dict[str, list[str]]) -> str:
    """The first request, and the last that led to work if the session had moved on to another.

    A rule that was said with one is either among the rules or has been dropped.
    """
    tasks = [(prose.without(one.prompt, rules.get(one.id, ())), one.weight) for one in turns]
    said = [(" ".join(part.text for part in prose.sentences(text)), w) for text, w in tasks]
    named = [one for one in said if prose.has_subject(one[0])]
    first = named[0][0] if named else ""
    latest = next((text for text, weight in reversed(named) if weight >= HANDOFF_WEIGHT), first)
    if latest == first:
        return shorten(first, _ASKED)
    return f"{shorten(first, _ASKED * 2 // 3)} […] {shorten(latest, _ASKED * 2 // 3)}"


def _standing(summary: str) -> str:
    start = found.end() if (found := _STANDING.search(summary)) else 0
    rest = found[0].partition(":")[2] + summary[start:] if found else summary
    said = (one for one in prose.sentences(rest) if one.text[0] != "<")
    return _opening(prose.running(said), _SUMMARY)


def _opening(sentences: list[str], most: int) -> str:
    """Whole sentences, since a cut can turn one into its opposite."""
    kept = shorten(sentences[0], most) if sentences else ""
    for sentence in sentences[1:]:
        if len(kept) + len(sentence) >= most:
            return f"{kept} …"
        kept = f"{kept} {sentence}"
    return kept
