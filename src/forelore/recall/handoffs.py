"""A line's handoff as text, with one line about other work."""

from collections.abc import Callable, Sequence
from pathlib import PurePath

from forelore.recall.budget import inline, quote
from forelore.recall.excerpts import opening
from forelore.sessions.outlook import Handoff, OtherLine
from forelore.text import counted, day, shorten

Fits = Callable[[str], bool]

_THREADS = 6


def handoff_text(handoff: Handoff, others: Sequence[OtherLine], fits: Fits) -> str:
    """Open threads are what the next agent acts on, so a long summary gives way to them."""
    elsewhere = [_others(others)] if others else []
    if not handoff:
        return next(filter(fits, elsewhere), "")
    where = _where(handoff["branch"], handoff["package"])
    parts = day(handoff["ended_at"]), shorten(handoff["agent"], 40), where and f"on {where}"
    heading = inline(f"Last session ({', '.join(filter(None, parts))}):")

    def written(summary: str, lines: list[str]) -> str:
        return "\n".join([f"{heading} {quote(summary)}" if summary else heading, *lines])

    lines: list[str] = []
    least = shorten(handoff["summary"], 80)
    for line in (*_details(handoff), *elsewhere):
        if fits(written(least, [*lines, line])):
            lines.append(line)
    summary = opening(handoff["summary"], lambda text: fits(written(text, lines)))
    return written(summary, lines) if (summary or lines) and fits(written(summary, lines)) else ""


def _details(handoff: Handoff) -> list[str]:
    captured, threads = handoff["captured"], handoff["open_threads"]
    # An agent's own list is given whole. Those that sessions have piled up are for `recall`.
    shown = threads[: _THREADS if captured else None]
    details = [("Asked", handoff["asked"] if captured else "")]
    details += [("Open", shorten(thread, 300)) for thread in shown]
    details.append(("Edited", ", ".join(handoff["files"][:8])))
    details.append(
        ("At its compaction" if captured else "Outcome", shorten(handoff["outcome"], 600))
    )
    for later in handoff.get("later", ()):
        details += [("Asked since", later["asked"]), ("Answered since", later["summary"])]
    details.append(("Edited since", ", ".join(handoff.get("edited_since", [])[:8])))
    lines = [f"  {name}: {quote(shorten(text, 600))}" for name, text in details if text]
    if handoff["unanswered"]:
        lines.append("  Its last turn has no answer.")
    if left := len(threads) - len(shown):
        lines.append(f"  And {counted(left, 'older open thread')}.")
    return lines


def _others(others: Sequence[OtherLine]) -> str:
    named = (
        f"{_where(one['branch'], one['package'], one['worktree'])} ({day(one['at'])}) "
        + quote(one["about"])
        for one in others
    )
    return inline(f"Other recent work: {'; '.join(named)}")


def _where(branch: str, package: str, worktree: str = "") -> str:
    folder = "/".join(filter(None, (PurePath(worktree).name, package)))
    return shorten(" in ".join(filter(None, (branch, folder))), 100)
