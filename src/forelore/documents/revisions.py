"""Comparing a document as it is now with the passages that the store has, or has erased, of it."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from forelore.documents import formats
from forelore.documents.spellings import Lines, without
from forelore.memory.drafts import content_key
from forelore.store import erasure, imports, marks, memories
from forelore.store.database import Database
from forelore.store.memories import Stored, standing

CHANGED, REMOVED, MOVED = "its source changed", "left its source", "its source was moved"
INDEXED = "it is now read from the checkout"
BY_RULE = (CHANGED, REMOVED, MOVED, INDEXED)
"""The reasons that Forelore gives for ending a passage. Any other ending was someone's choice."""

_MOST_PAIRS = 40_000
# A shorter sentence, found in another document, is too likely to be there by chance.
_TELLING_WORDS = 6


class Revision(NamedTuple):
    kept: dict[int, Stored]
    """By their place in the new document, as in the next two."""
    added: list[int]
    follows: dict[int, Stored]
    """What an added passage takes the place of."""
    removed: list[Stored]
    overruled: dict[int, Stored]
    """For an added passage: the live memory that someone put in its predecessor's place."""


class Erased:
    """The erased passages of a workspace."""

    def __init__(self, db: Database, workspace_id: str) -> None:
        self._db, self._workspace_id = db, workspace_id
        own, others = (
            erasure.passages(db, workspace_id),
            erasure.passages_elsewhere(db, workspace_id),
        )
        # A passage, or its repository, may have been moved. There only its own document counts.
        self._passages = [
            (one.origin.partition(":")[0], set(one.marks.split()), is_own)
            for some, is_own in ((own, True), (others, False))
            for one in some
        ]

    def remains(self, document: str, new: Mapping[int, str], had: list[Stored]) -> dict[int, str]:
        """What is left of those new passages that hold erased text, which may be nothing.

        In its own document each sentence counts, however the file has changed around it. Another
        document is taken for a moved or copied one if it holds much of the passage.
        """
        if not (self._passages and new):
            return {}
        pieces = {at: list(marks.pieces(text)) for at, text in new.items()}
        whole = [{piece.mark for piece in found} for found in pieces.values()]
        words = {piece.mark: piece.words for found in pieces.values() for piece in found}
        name = marks.name(document)
        own: set[str] = set()
        moved: set[str] = set()
        for source, wanted, is_own in self._passages:
            found = wanted & words.keys()
            if source == name:
                own |= found
                continue
            telling = sum(map(words.__getitem__, found)) >= _TELLING_WORDS
            if is_own and (wanted in whole or (3 * len(found) >= len(wanted) and telling)):
                moved |= found
        if not (own or moved):
            return {}
        # What the store holds from a document, and nobody erased, is not what was erased.
        live = (stored.row["content"] for stored in had if stored.row["valid_to"] is None)
        kept = {piece.mark for text in live for piece in marks.pieces(text)}
        left = {}
        for at, text in new.items():
            holders = imports.holders(self._db, self._workspace_id, [content_key(text)])
            gone = (own if any(holders) else own | moved) - kept
            if any(piece.mark in gone for piece in pieces[at]):
                left[at] = marks.without(text, gone)
        return left


def without_dismissed(db: Database, had: list[Stored], new: Mapping[int, str]) -> dict[int, str]:
    """What is left of new passages that repeat one which someone retired, rejected or corrected.

    Only for a passage that an earlier reader made: its file need not have changed, though its
    tables, powers and markup now come out differently.
    """
    older = [s for s in had if s.row["metadata"].get("reading") != formats.READING]
    if not (new and any(stored.row["valid_to"] is not None for stored in older)):
        return {}
    ends, own = _own(db, had)
    dismissed = [s.row["content"] for s in own if s.id in ends and s in older]
    if not dismissed:
        return {}
    gone, kept = Lines(dismissed), Lines(s.row["content"] for s in own if s.id not in ends)
    left = {at: without(text, gone, kept) for at, text in new.items()}
    return {at: text for at, text in left.items() if text != new[at]}


def untouched(had: list[Stored], drafts: Sequence[Mapping[str, Any]]) -> list[Stored]:
    """The live passages in order, if they are approved and just what the drafts say."""
    live = sorted((s for s in had if s.row["valid_to"] is None), key=lambda s: s.row["position"])
    same = len(live) == len(drafts) and all(
        stored.row["review_state"] == "approved"
        and draft.get("sensitivity", "normal") in ("normal", stored.row["sensitivity"])
        and all(stored.row[name] == draft.get(name, "") for name in ("content", "citation"))
        and stored.row["keywords"] == (draft.get("keywords") or [])
        for stored, draft in zip(live, drafts, strict=True)
    )
    return live if same else []


def _own(db: Database, had: list[Stored]) -> tuple[dict[str, memories.Ending], list[Stored]]:
    """The endings, and the passages that are live or that someone chose to end."""
    ends = _endings(db, had)
    # A correction inherits the document's name, but it is not the document's text.
    made = {ending.successor for ending in ends.values() if ending.cause != "replaced"}
    ids = {stored.id for stored in had}
    outdated = {
        memory_id
        for memory_id, ending in ends.items()
        if ending.reason in BY_RULE or (ending.cause == "replaced" and ending.successor in ids)
    }
    return ends, [stored for stored in had if stored.id not in made and stored.id not in outdated]


def revise(db: Database, had: list[Stored], now: list[dict[str, Any]]) -> Revision:
    ends, own = _own(db, had)
    waiting: dict[object, list[Stored]] = {}
    for stored in sorted(own, key=lambda stored: stored.id not in ends):
        waiting.setdefault(_identity(stored.row), []).append(stored)
    kept = {
        at: same.pop() for at, values in enumerate(now) if (same := waiting.get(_identity(values)))
    }
    added = [at for at in range(len(now)) if at not in kept]
    left = [stored for same in waiting.values() for stored in same]
    heirs = {stored.id: _heir(db, stored, ends) for stored in left if stored.id in ends}
    left = [stored for stored in left if stored.id not in ends or heirs[stored.id]]
    pairs = _pair(added, now, left)
    follows = {at: old for at, old in pairs.items() if old.id not in ends}
    followed = {old.id for old in follows.values()}
    return Revision(
        kept,
        added,
        follows,
        [stored for stored in left if stored.id not in ends and stored.id not in followed],
        {at: heir for at, old in pairs.items() if (heir := heirs.get(old.id))},
    )


def _identity(values: Mapping[str, Any]) -> object:
    return values["content"], values["citation"], values["sensitivity"], tuple(values["keywords"])


def _endings(db: Database, had: list[Stored]) -> dict[str, memories.Ending]:
    every: dict[str, list[memories.Ending]] = {}
    for ending in memories.endings(db, [s.id for s in had if s.memory["valid_to"] is not None]):
        every.setdefault(ending.memory_id, []).append(ending)
    return {key: left[-1] for key, endings in every.items() if (left := standing(endings))}


def _heir(db: Database, stored: Stored, ends: dict[str, memories.Ending]) -> Stored | None:
    """The live end of the corrections that began at a passage, unless an import has settled it."""
    seen = set()
    while (ending := ends.get(stored.id)) and ending.successor not in seen:
        seen.add(ending.successor)
        following = memories.by_ids(db, [ending.successor]).get(ending.successor)
        if not following or following.workspace_id != stored.workspace_id:
            return None
        if ending.reason in (CHANGED, MOVED):
            return None
        stored, ends = following, _endings(db, [following])
    return stored if stored.memory["valid_to"] is None else None


def _pair(added: list[int], now: list[dict[str, Any]], left: list[Stored]) -> dict[int, Stored]:
    """Each new passage with the old one that it most resembles, under its heading or anywhere."""
    if not added or not left:
        return {}
    if len(added) * len(left) > _MOST_PAIRS:
        return dict(zip(added, sorted(left, key=lambda s: s.memory["position"]), strict=False))
    old_words = [_words(stored.row) for stored in left]
    scored = []
    for at in added:
        words = _words(now[at])
        for index, (stored, theirs) in enumerate(zip(left, old_words, strict=True)):
            likeness = len(words & theirs) / (len(words | theirs) or 1)
            likeness += 0.5 * (stored.row["citation"] == now[at]["citation"])
            scored += [(likeness, index, at)] if likeness >= 0.4 else []
    pairs: dict[int, Stored] = {}
    taken = set()
    for _, index, at in sorted(scored, reverse=True):
        if at not in pairs and index not in taken:
            pairs[at] = left[index]
            taken.add(index)
    return pairs


def _words(values: Mapping[str, Any]) -> set[str]:
    return set(re.findall(r"\w+", values["content"].casefold()))
