"""The one place that decides what a hook says. Sources only make offers.

An offer is said if its chance of helping clears a bar and there is room for it. The bar rises with
all that the turn has been told, so a long task hears less and less that is merely likely.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from forelore.access.place import Place
from forelore.access.receipts import Delivery
from forelore.access.repositories import name_of
from forelore.advice.offers import LEAST, Claim, Offer, quoted_ids
from forelore.backend import send
from forelore.git.checkout import open_checkout
from forelore.models.counters import byte_length
from forelore.recall.budget import BOUND, saving_of
from forelore.sessions.journal import Journal, Source, Told
from forelore.sessions.occasion import Occasion
from forelore.store.captured.advice import Item

ROOM = {"prompt": 3_600}
_USUAL_ROOM = 2_600
"""Bytes for one event, other than its brief."""
_HIGHEST_BAR = 0.5
_FREE, _RISE = 1_200, 4_000
"""The bar starts to rise after so many bytes in a turn, and is highest after so many more."""
_MOST: dict[Source, int] = {"partner": 4, "test": 2, "precedent": 2, "commit": 3, "decision": 2}
"""Of one source under one heading. Asking again must not bring up ever weaker offers, so those
that have been told count too."""


def advise(now: Occasion, offers: Sequence[Offer]) -> str:
    chosen = _claim(now.journal, choose(now, offers))
    now.journal.note_advice(now.event.moment, [told for one in chosen for told in _told(one)])
    now.said += [item for one in chosen for item in one.parts or [_item(one)]]
    now.once_delivered += [one.once_delivered for one in chosen if one.once_delivered]
    quoting = defaultdict(list)
    for one in chosen:
        if one.notes and one.root and now.ctx.has_store:
            moment = "stop_hook" if one.source in ("stale", "forgotten") else "file_hook"
            quoting[moment, one.root].append(one)
    now.once_delivered += [partial(_receipt, now, *key, some) for key, some in quoting.items()]
    return "\n".join(_lines(now, chosen))


def choose(now: Occasion, offers: Sequence[Offer]) -> list[Offer]:
    """In the order in which they were made."""
    journal, began = now.journal, now.journal.turn_began or 0.0
    spent = sum(told.size for _, at, told in journal.advice() if at >= began)
    room = ROOM.get(now.event.moment, _USUAL_ROOM)
    kinds = {kind for one in offers for kind, _ in one.claims}
    told = {(kind, name) for kind in kinds for name in journal.told(kind)}
    counts, headings, chosen = Counter[tuple[Source, str]](), set[str](), set[int]()
    for at, offer in sorted(enumerate(offers), key=lambda pair: -pair[1].chance):
        counts[group := (offer.source, offer.heading)] += 1
        is_told = bool(offer.claims) and offer.claims[0] in told
        if is_told or counts[group] > _MOST.get(offer.source, len(offers)):
            continue
        # A muted one has been counted, so that no weaker one takes its place.
        if not offer.parts and now.mutes.has(offer.source, offer.subjects[0], offer.place):
            continue
        size = byte_length(offer.text) + (offer.heading not in headings) * byte_length(
            offer.heading
        )
        if offer.chance >= _bar(spent) and size + 2 <= room:
            room, spent = room - size - 2, spent + size
            chosen.add(at)
            headings.add(offer.heading)
            told.update(offer.claims)
    return [offers[at] for at in sorted(chosen)]


def _bar(spent: int) -> float:
    return LEAST + (_HIGHEST_BAR - LEAST) * min(max(spent - _FREE, 0) / _RISE, 1)


def _claim(journal: Journal, offers: list[Offer]) -> list[Offer]:
    """Those that no hook beside this one has taken first."""
    names = defaultdict(list)
    for kind, name in (claim for one in offers for claim in one.claims):
        names[kind].append(name)
    won: set[Claim] = {(kind, name) for kind in names for name in journal.claim(kind, names[kind])}
    return [one for one in offers if not one.claims or one.claims[0] in won]


def _told(offer: Offer) -> Iterator[Told]:
    size = byte_length(offer.text) // len(offer.subjects)
    for subject in offer.subjects:
        root, chance = str(offer.root or ""), round(offer.chance, 3)
        yield Told(offer.source, root, subject, offer.files, chance, size)


def _item(offer: Offer) -> Item:
    notes = (one for note in offer.notes for one in quoted_ids(note))
    return Item(
        offer.source,
        offer.subjects[0],
        offer.place,
        offer.text,
        offer.why,
        "\n".join(filter(None, (offer.section, offer.heading))),
        str(offer.root or ""),
        round(offer.chance, 3),
        offer.commits,
        [*(one for one in offer.subjects if one not in offer.files), *offer.quotes, *notes],
    )


def _lines(now: Occasion, offers: list[Offer]) -> Iterator[str]:
    sections: dict[str, dict[Path | None, dict[str, list[str]]]] = {}
    for one in offers:
        headings = sections.setdefault(one.section, {}).setdefault(one.root, {})
        headings.setdefault(one.heading, []).append(one.text)
    for section, roots in sections.items():
        yield from filter(None, [section])
        labels = {root: now.standpoint.label(root).strip() if root else "" for root in roots}
        # What has no label must not seem to belong under another checkout's.
        for root in sorted(roots, key=lambda root: bool(labels[root])):
            yield from filter(None, [labels[root]])
            for heading, texts in roots[root].items():
                yield from filter(None, [heading, *texts])


def _receipt(now: Occasion, moment: str, root: Path, offers: Iterable[Offer]) -> None:
    notes = {note["id"]: note for one in offers for note in one.notes}.values()
    text = "\n".join(one.text for one in offers)
    whole = (note for note in notes if note["content"] in text)
    size = BOUND.size(text, sum(saving_of(note["content"], note["tokens"]) for note in whole))
    usage = {
        "context_tokens": size,
        "emitted_tokens": size,
        "source_tokens": sum(note["tokens"] for note in notes),
        "packed_count": len(notes),
        "token_counter": BOUND.counter.name,
    }
    place = Place(repo=name_of(now.ctx, open_checkout(root, need_git=False)))
    stored = [note["id"] for note in notes if note["id"].startswith("mem_")]
    send(now.ctx, Delivery(moment, place, stored, usage))
