"""What is known of the error that a command has failed with."""

import zlib
from functools import partial

from forelore.advice import exchanges, prompts
from forelore.advice.offers import WRITTEN, Offer
from forelore.capture.dialogue.prose import telling_terms
from forelore.capture.mutes import FAILURE
from forelore.capture.screen import query_of
from forelore.capture.search import Search
from forelore.recall.conversations import fix_line
from forelore.sessions.occasion import Occasion
from forelore.store.captured import lessons, origins
from forelore.store.captured.origins import Project

_ALIKE = 0.7
_QUOTED_BYTES = 600


def known_of(now: Occasion, command: str, error: str) -> list[Offer]:
    """Once for each error. Exchanges come only where no fix and no note is known."""
    own = now.captured
    error = query_of(error, origins.veil_of(own.db, now.journal.key) if own else b"")
    # Line numbers, ports and times differ from one run to the next.
    wanted = {term for term in telling_terms(error) if not term.isdigit()}
    if not now.journal.claim("error", [f"{zlib.crc32(' '.join(sorted(wanted)).encode()):08x}"]):
        return []
    fix = _fix(now, own, command, wanted) if own else []
    noted = prompts.on_error(now, error, wanted) if wanted else []
    if fix or noted or not own or len(wanted) < 2:
        return [*fix, *noted]
    search = Search(own, without_session=now.journal.key)
    found = [one for one in search.find(error) if one.support >= _ALIKE and one.shared >= 2]
    return exchanges.tell(now, own, search, found, error, FAILURE, _QUOTED_BYTES)


def _fix(now: Occasion, own: Project, command: str, wanted: set[str]) -> list[Offer]:
    def likeness(error: str) -> float:
        held = {term for term in telling_terms(error) if not term.isdigit()}
        return len(held & wanted) / (len(held | wanted) or 1)

    alike = [one for one in lessons.fixes(own) if one.worked != command.strip()]
    alike = [one for one in alike if likeness(one.error) >= _ALIKE]
    if not alike:
        return []
    best = max(alike, key=lambda one: (one.failed == command.strip(), likeness(one.error), one.at))
    renew = partial(lessons.renew, own, best, now.began) if now.ctx.caller.may("write") else None
    offer = Offer("fix", [best.exchange], fix_line(best), WRITTEN, once_delivered=renew)
    return [offer._replace(place=FAILURE, why="A command has failed with this error before.")]
