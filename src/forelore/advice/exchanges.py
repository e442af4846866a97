"""What earlier sessions said about a prompt's subject, or about it in a file that is opened."""

from functools import partial

from forelore.access.standpoint import File
from forelore.advice.offers import MATCHED, Offer
from forelore.advice.tasks import task_of
from forelore.capture.mutes import FAILURE, PROMPT
from forelore.capture.search import Search, Stretch
from forelore.models.counters import byte_length
from forelore.recall import conversations
from forelore.sessions.occasion import Occasion
from forelore.store.captured import exchanges
from forelore.store.captured.origins import Project
from forelore.text import counted

EXCHANGE_BYTES = 1_400
_MOST_STRETCHES = 2
_MOST_FILES, _MOST_TIED, _FEW_SESSIONS = 3, 200, 4
# The least support, for at least so many shared words. A short prompt must be met nearly whole.
_BARS = ((0.75, 3), (0.5, 5), (0.33, 8))
_BARS_LATER = ((0.8, 3), (0.55, 5))
_BARS_IF_BUSY = ((0.6, 3), (0.3, 5))
_BARS_ON_FILE = ((0.5, 2), (0.2, 3), (0.12, 4))


def on_prompt(now: Occasion, own: Project, asked: str) -> list[Offer]:
    search = _search(now, own)
    # Later prompts are mostly about the conversation itself, which the agent has.
    earlier = exchanges.of_session(own, now.journal.key, 4, first=True)
    is_task = sum(one.weight > 0 for one in earlier) <= 1
    found = [one for one in search.find(asked) if _clears(one, _BARS if is_task else _BARS_LATER)]
    return tell(now, own, search, found, asked, PROMPT)


def on_files(now: Occasion, own: Project, files: list[File]) -> list[Offer]:
    """A busy file has been in hundreds of turns, so the task decides which are meant."""
    asked = task_of(now)
    paths = [path for file in files[:_MOST_FILES] if (path := now.path_of(*file))]
    if not (asked and paths):
        return []
    search, found = None, list[Stretch]()
    for path in paths:
        tied = exchanges.touching(own, path, _MOST_TIED)
        sessions = set(tied.values()) - {now.journal.key}
        # Among many conversations, one shares a few words with any task.
        is_busy = len(sessions) > _FEW_SESSIONS
        if sessions and not (is_busy and now.journal.told("exchange")):
            search, bars = search or _search(now, own), _BARS_IF_BUSY if is_busy else _BARS_ON_FILE
            found += [one for one in search.find(asked, among=tied) if _clears(one, bars)]
    found.sort(key=lambda one: -one.support)
    return tell(now, own, search, found, asked, files[0].path) if search else []


def tell(
    now: Occasion,
    own: Project,
    search: Search,
    found: list[Stretch],
    asked: str,
    place: str,
    room: int = EXCHANGE_BYTES,
) -> list[Offer]:
    """Only the best, with what amends it. Asking again must not bring up ever weaker matches."""
    told = now.journal.told("exchange")
    # A host loads its own memory by itself.
    found = [s for s in found if (s.best.kind, s.best.host) != ("note", now.event.host)]
    if not found or not told.isdisjoint(found[0].ids):
        return []
    if any(now.mutes.has("exchange", one, place) for one in found[0].ids):
        return []
    chosen = search.with_amendments(found[0], _MOST_STRETCHES)
    tier = conversations.quoted(
        [s for s in chosen if told.isdisjoint(s.ids)], asked, room, byte_length
    )
    if not tier.items:
        return []
    claims = [("exchange", one) for stretch in (found[0], *chosen) for one in stretch.ids]
    ids, chance = [item["id"] for item in tier.items], max(MATCHED, found[0].support)
    used = partial(conversations.mark_used, now.ctx, own, tier.items)
    what = {PROMPT: "the prompt", FAILURE: "the error"}.get(
        place, "the task, and touched this file"
    )
    why = f"That conversation shares {counted(found[0].shared, 'rare word')} with {what}."
    # It is muted by its first subject, which must not be of a conversation that only amends it.
    ids.sort(key=lambda one: one not in found[0].ids)
    offer = Offer("exchange", ids, tier.text, chance, claims, once_delivered=used)
    return [offer._replace(place=place, why=why)]


def _search(now: Occasion, own: Project) -> Search:
    return Search(own, without_session=now.journal.key)


def _clears(stretch: Stretch, bars: tuple[tuple[float, int], ...]) -> bool:
    return any(stretch.support >= least and stretch.shared >= shared for least, shared in bars)
